"""The decoder and its connector, on tiny models whose answers are scripted."""

import asyncio
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.bilingual import SAMPLE
from helpers.models import script_generate, tiny_tokenizer
from helpers.texts import GOVERNMENT, MANUALS, document
from helpers.translating import outcomes, translated
from mt_router import Router, load_settings
from mt_router.engine import TargetMixture
from mt_router.translation.connectors import connect
from mt_router.translation.connectors.protocol import Pair
from mt_router.translation.halving import halves
from mt_router.translation.logits import MixtureLogitsProcessor
from mt_router.translation.sentences import STAND_IN

LONG = ", ".join(line.rstrip(".") for line in SAMPLE["manuals"][:25]) + "."
END, UNKNOWN = 1, 2


@pytest.fixture
def through(tiny):
    router = Router.from_config(tiny)

    def run(*documents, **changes):
        connector = {"kind": "transformers", "model": str(tiny.parent / "model"), "mixture": "hybrid"} | changes
        return outcomes(translated(router, connector, documents, bundle=tiny.parent / "bundle"))

    return run


@given(st.lists(st.sampled_from(["word", " ", ", ", ". ", "[1]", "[12]", "字", "。"]), max_size=30).map("".join))
def test_halves_keep_all_the_text_and_every_stand_in(text):
    if both := halves(text := text.strip()):
        assert all(both)
        assert "".join(both).replace(" ", "") == text.replace(" ", "")
        assert STAND_IN.findall(both[0]) + STAND_IN.findall(both[1]) == STAND_IN.findall(text)
    else:
        assert " " not in text


def test_halves_meet_at_the_strongest_break_near_the_middle():
    assert halves("Yes. One, two and three; four, five and six") == ("Yes. One, two and three;", "four, five and six")
    assert halves("请关闭阀门，然后打开水泵") == ("请关闭阀门，", "然后打开水泵")
    assert halves("Donaudampfer") is None


def test_a_sentence_past_the_models_reach_goes_in_parts(through, monkeypatch):
    calls = script_generate(monkeypatch, lambda ids, _: ids)
    assert through(document([LONG])) == [[LONG]]
    lengths = [len(ids) for call in calls for ids in call["inputs"]]
    assert max(lengths) <= 110 < sum(lengths) / 4


@pytest.mark.parametrize(
    "answer",
    [
        lambda ids, _: ids if len(ids) < 25 else [*ids[:12], END],
        lambda ids, _: ids if len(ids) < 25 else ids[:-1] * 99,
        lambda ids, options: ids if len(ids) < 25 else [*(ids[:-1] * 99)[: options["max_new_tokens"] - 1], END],
        lambda ids, _: ids if len(ids) < 25 else [END],
    ],
    ids=["stops early", "runs on", "is made to end", "says nothing"],
)
def test_an_answer_that_is_not_whole_is_made_again_in_parts(through, monkeypatch, answer):
    script_generate(monkeypatch, answer)
    assert through(document([LONG, "Close it."])) == [[LONG, "Close it."]]


def test_a_terse_language_keeps_its_whole_answer(through, monkeypatch):
    calls = script_generate(monkeypatch, lambda ids, _: [*ids[:-1:2], END])
    (answer,) = through(document([LONG[:150]]))
    assert len(calls) > 1
    assert answer == [tiny_tokenizer().decode(calls[0]["inputs"][0][:-1:2]).strip()]


def test_a_model_that_never_ends_fails_only_that_document(through, monkeypatch):
    poison = tiny_tokenizer()("zq")["input_ids"][-2]
    script_generate(monkeypatch, lambda ids, _: [poison] * 999 if poison in ids else ids)
    assert through(document("Open the zq now."), document("Close it.")) == ["bad_answer", "Close it."]


def test_what_the_model_cannot_read_is_kept(through, monkeypatch):
    calls, text = (
        script_generate(monkeypatch, lambda ids, _: ids),
        "Ask <b>Özil</b> &amp; M&uuml;ller if p ≥ 5 µg 😀 or 中文.",
    )
    assert through(document(text, format="html")) == [text]
    assert UNKNOWN not in [one for call in calls for ids in call["inputs"] for one in ids]


def test_a_gap_that_no_word_explains_is_decoded_again_without_one(through, monkeypatch):
    def answer(ids, options):
        return ids if UNKNOWN in options.get("suppress_tokens", ()) else [*ids[:-1], UNKNOWN, END]

    calls = script_generate(monkeypatch, answer)
    assert through(document("Close it.")) == ["Close it."]
    assert len(calls) == 2


def test_a_segment_goes_a_sentence_at_a_time(through, monkeypatch):
    calls = script_generate(monkeypatch, lambda ids, _: ids)
    assert through(document(["Close the valve. Open the cover."])) == [["Close the valve. Open the cover."]]
    assert sorted(weights_sent(calls)) == ["Close the valve.", "Open the cover."]


def weights_sent(calls):
    """The weights that each sentence was decoded under."""
    tokenizer, found = tiny_tokenizer(), {}
    for call in calls:
        (processor,) = (one for one in call["logits_processor"] if isinstance(one, MixtureLogitsProcessor))
        texts = tokenizer.batch_decode(call["inputs"], skip_special_tokens=True)
        found |= dict(zip(texts, processor._weights.values, strict=True))
    return found


@pytest.mark.parametrize("weighting", ["document", "sentence", "hybrid", "background"])
def test_each_sentence_has_its_decisions_weights_however_it_is_batched(tiny, through, monkeypatch, weighting):
    calls = script_generate(monkeypatch, lambda ids, _: ids)
    runs = [[own[120 + at + n] for own in SAMPLE.values() for n in range(size)] for at, size in ((0, 2), (2, 3))]
    documents = [document(run) for run in runs]
    assert through(*documents, mixture=weighting, batch_size=4) == runs
    sent, router, target = weights_sent(calls), Router.from_config(tiny), TargetMixture(tiny.parent / "bundle", "de")
    for run, decision in zip(runs, map(router.route, documents), strict=True):
        expected = [target.weights(decision, number, weighting) for number in range(len(run))]
        np.testing.assert_allclose([sent[line] for line in run], expected, atol=2e-3)


def test_pieces_that_go_again_are_weighed_with_their_document(through, monkeypatch):
    bracket = tiny_tokenizer().convert_tokens_to_ids("]")
    calls = script_generate(monkeypatch, lambda ids, _: [one for one in ids if one != bracket])
    text = f"{GOVERNMENT}Close the <b>valve</b> now."
    assert through(document(text, format="html"), mixture="document") == [text]
    assert weights_sent(calls)["valve"][0] > 0.5


def test_a_target_without_models_is_decoded_plainly(through, monkeypatch):
    calls = script_generate(monkeypatch, lambda ids, _: ids)
    assert through(document(MANUALS, target_lang="fr")) == [MANUALS]
    assert not any(isinstance(one, MixtureLogitsProcessor) for one in calls[0]["logits_processor"])


def test_a_prefix_keeps_another_source_from_the_model(through):
    french = document("Bonjour.", source_lang="fr")
    assert through(french, prefix="translate English to German: ") == ["no_engine"]


def test_decoding_stops_once_nobody_waits(tiny, monkeypatch):
    steps = []

    def endless(_ids, options):
        for _ in range(2000):
            steps.append(options["logits_processor"][0](None, None))
            time.sleep(0.005)

    async def give_up(connector):
        task = asyncio.create_task(connector.translate(["Close it."], Pair("en", "de")))
        while not steps:
            await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)

    script_generate(monkeypatch, endless)
    asyncio.run(give_up(connector := connect(load_settings(tiny), "general")))
    connector._thread.shutdown()
    assert len(steps) < 2000


def test_an_error_in_the_model_is_logged_without_the_text(through, monkeypatch, caplog):
    def fail(*_):
        raise KeyError("Secret")

    script_generate(monkeypatch, fail)
    assert through(document("Secret words."), retries=0) == ["engine_failed"]
    assert "model_failed" in caplog.text
    assert "Secret" not in caplog.text
