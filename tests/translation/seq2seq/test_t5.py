"""The real t5-small, with models of real memories. KenLM is the oracle for the mixture."""

import json
import re

import numpy as np
import pytest
from sacrebleu.metrics import CHRF
from transformers import AutoModelForSeq2SeqLM

from helpers.commands import cli
from helpers.models import T5, project_with, t5_tokenizer
from helpers.reference import load_models
from helpers.shared_data import corpus, lines_of
from helpers.texts import document
from mt_router import build, load_settings
from mt_router.analysis.tuning import results_of, translator_with
from mt_router.compiled.jit import offsets_of
from mt_router.engine import MixtureLogitsProcessor, SubwordMixture
from mt_router.model.markers import MARKERS, with_markers
from mt_router.text.markup.masking import visible
from mt_router.training.arpa import write_arpa
from mt_router.training.kneser_ney import estimate
from mt_router.training.ngrams import index_ngrams
from mt_router.translation.seq2seq.alphabet import GAP, Alphabet

DOMAINS, LINES = ("law", "medical"), 2000
pytestmark = pytest.mark.xdist_group("t5")


def side(domain, language):
    return corpus("opus-de-en", domain, "train", language)


def held_out(domain, count):
    pairs = zip(side(domain, "en")[4700:], side(domain, "de")[4700:], strict=True)
    return tuple(map(list, zip(*[pair for pair in pairs if 40 < len(pair[0]) < 90][:count], strict=True)))


@pytest.fixture(scope="module")
def config(shared, tmp_path_factory):
    t5_tokenizer()
    corpora = {domain: {tag: side(domain, tag)[:LINES] for tag in ("en", "de")} for domain in DOMAINS}
    config = project_with(tmp_path_factory.mktemp("t5"), corpora, T5 | {"mixture": "hybrid"})
    build(load_settings(config))
    return config


def decoded(config, lines, **changes):
    translator = translator_with(load_settings(config), "general", **changes)
    return results_of(translator, [document(lines)])[0]["translation"]


def write_model(path, lines, size):
    """Estimate a model by the path that is held to lmplz, apart from the bundle's tables."""
    ids = t5_tokenizer()(lines, add_special_tokens=False)["input_ids"]
    marked = with_markers(np.concatenate(ids).astype(np.int64) + len(MARKERS), offsets_of(list(map(len, ids))))
    index = index_ngrams(marked.ids, size + len(MARKERS), 5)
    with open(path, "wb") as file:
        write_arpa(
            file, index, estimate(index, np.arange(len(marked.ids)), size + 2), [*MARKERS, *map(str, range(size))]
        )


def test_every_step_of_a_beam_search_adds_kenlms_mixture(config, tmp_path):
    tokenizer, texts = (
        t5_tokenizer(),
        {name: list(dict.fromkeys(filter(None, visible(side(name, "de")[:LINES])))) for name in DOMAINS},
    )
    for name, lines in (texts | {"background": texts["law"] + texts["medical"]}).items():
        write_model(tmp_path / f"{name}.arpa", lines, len(tokenizer))
    mixture, sources = (
        SubwordMixture(config.parent / "bundle", "de", tokenizer),
        [held_out(name, 1)[0][0] for name in DOMAINS],
    )
    weights, models, steps = mixture.weigh(sources, "en"), load_models(tmp_path, mixture.components), []
    assert weights.values.argmax(axis=1).tolist() == [0, 1]
    processor = MixtureLogitsProcessor(mixture, weights, strength=0.25, foreign_strength=0.25, discount=0)
    discounted = MixtureLogitsProcessor(mixture, weights, strength=0.25, foreign_strength=0.25, discount=0.5)

    def watched(written, scores):
        best = scores.topk(30)
        steps.append(
            (
                written.tolist(),
                best.indices,
                *(one(written, scores).gather(1, best.indices) - best.values for one in (processor, discounted)),
            )
        )
        return processor(written, scores)

    inputs = tokenizer([T5["prefix"] + line for line in sources], padding=True, return_tensors="pt")
    AutoModelForSeq2SeqLM.from_pretrained(T5["model"]).generate(
        **inputs, num_beams=2, max_new_tokens=40, logits_processor=[watched]
    )
    frequencies, checked = mixture.models.tables.log_frequencies[len(MARKERS) :], []
    for written, candidates, gains, discounted_gains in steps:
        for row, (_, *past) in enumerate(written):
            for column, token in enumerate(candidates[row].tolist() if tokenizer.eos_token_id not in past else ()):
                if (is_end := token == tokenizer.eos_token_id) or token not in tokenizer.all_special_ids:
                    text = " ".join(map(str, past if is_end else [*past, token]))
                    own = [10 ** list(model.full_scores(text, eos=is_end))[-1][0] for model in models]
                    expected = 0.25 * np.log(weights.values[row // 2] @ own)
                    assert gains[row, column] == pytest.approx(expected, abs=1e-4)
                    assert is_end or discounted_gains[row, column] == pytest.approx(
                        expected - 0.125 * frequencies[token], abs=1e-4
                    )
                    checked.append(is_end)
    assert len(checked) > 1000
    assert any(checked)


def test_the_frequencies_are_of_the_language_and_not_of_the_corpora(config):
    mixture = SubwordMixture(config.parent / "bundle", "de", tokenizer := t5_tokenizer())
    ich, artikel = mixture.models.tables.log_frequencies[
        np.add(tokenizer.convert_tokens_to_ids(["▁ich", "▁Artikel"]), 3)
    ]
    assert ich > artikel


def test_the_mixture_brings_familiar_text_nearer_its_references(config):
    lines, references = held_out("medical", 24)
    plain, mixed = (
        CHRF().corpus_score(decoded(config, lines, mixture=way), [references]).score for way in ("off", "hybrid")
    )
    assert 40 < plain < mixed


def test_foreign_text_is_decoded_as_without_it(config, shared):
    lines = [line for line in lines_of(shared / "traffic/social.wmt22.en") if len(line) < 70][:8]
    assert (
        decoded(config, lines) == decoded(config, lines, mixture="off") != decoded(config, lines, foreign_strength=0.4)
    )


def test_the_end_of_a_long_sentence_is_translated(config):
    clauses = [f"patient number {number} must take the tablets with water" for number in range(101, 113)]
    (translation,) = decoded(config, [f"{', and '.join(clauses)}."], beams=1)
    assert re.findall(r"\d{3}", translation) == list(map(str, range(101, 113)))


def test_letters_and_superscripts_that_t5_lacks_are_not_lost(config):
    austria, cells = decoded(config, ["Austria is a member.", "The count is below 10⁹ cells."], beams=2)
    assert "Österreich" in austria
    assert "10⁹" in cells


@pytest.mark.parametrize(
    ("written", "spelt"),
    [("Die _rzte", "Die Ärzte"), ("_nderungsklauseln", "Änderungsklauseln"), ("_qzx", "_qzx"), ("a _ b", "a _ b")],
)
def test_a_gap_is_filled_only_from_the_word_list(written, spelt):
    assert Alphabet(t5_tokenizer()).filled(written.replace("_", GAP), "de") == spelt.replace("_", GAP)


def test_markup_comes_back_from_the_command(config):
    text = "<p>Do not use <b>Emselex</b> after %s.</p><p>Take {count} tablets if your weight is ≥ 50 kg.</p>"
    done = cli("translate", "-c", config, stdin=json.dumps(document(text, format="html")))
    assert done.returncode == 0
    assert all(re.match(r"\d+ result", line) for line in done.stderr.splitlines())
    translation = json.loads(done.stdout)["translation"]
    assert re.findall(r"<[^>]*>|%s|\{\w+\}|≥", translation) == re.findall(r"<[^>]*>|%s|\{\w+\}|≥", text)
    assert "Tabletten" in translation


def test_run_engines_decodes_with_the_mixture(config, new_pipeline):
    lines, _ = held_out("law", 4)
    pipeline = new_pipeline("partitions = 1", config)
    reader = pipeline.reader("translations", keep=lambda message: json.loads(message.value()))
    pipeline.start()
    runner = pipeline.run_engines()
    pipeline.send(document(lines), "key")
    pipeline.flush()
    assert reader.until(1)[0]["translation"] == decoded(config, lines) != decoded(config, lines, mixture="off")
    assert runner.stop() == 0
    assert runner.events("ready")
