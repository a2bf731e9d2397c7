"""The subword models in a bundle: how they are built, kept, checked and reloaded."""

import asyncio
import json

import numpy as np
import pytest
import torch

from helpers.bilingual import SAMPLE, mirrored, write
from helpers.commands import cli_here
from helpers.models import save_tiny_model, tiny_project, tiny_tokenizer
from mt_router import Router, build, load_settings
from mt_router.engine import MixtureLogitsProcessor, SubwordMixture
from mt_router.errors import BundleError, ConfigError
from mt_router.runtime.metrics import Metrics
from mt_router.translation.connectors import connect
from mt_router.translation.translator import Translator


def change(config, old, new):
    assert old in config.read_text()
    config.write_text(config.read_text().replace(old, new))
    return load_settings(config)


@pytest.fixture(scope="module")
def mixture(tiny):
    return SubwordMixture(tiny.parent / "bundle", "de-DE", tiny_tokenizer())


def test_the_manifest_records_the_tokeniser(tiny, mixture):
    (entry,) = json.loads((tiny.parent / "bundle/manifest.json").read_text())["subwords"]
    assert entry == {
        "language": "de",
        "model": "model",
        "fingerprint": mixture.subwords.fingerprint,
        "domains": ["government", "manuals"],
        "order": 5,
    }


def test_a_domain_without_target_text_gives_its_weight_to_the_background(mixture):
    assert mixture.components == ["government", "manuals", "background"]
    news, manuals = (mixture.weigh(SAMPLE[name][:10], "en").values for name in ("news", "manuals"))
    assert news[:, 2].min() > 0.95 < manuals[:, 1].min()
    np.testing.assert_allclose(news.sum(axis=1), 1, atol=1e-4)


@pytest.mark.parametrize("source", ["fr", None])
def test_text_without_a_profile_is_foreign(mixture, source):
    weights, scores = mixture.weigh(SAMPLE["manuals"][:2], source), torch.randn(2, 608)
    assert weights.values.tolist() == [[0, 0, 1]] * 2
    assert MixtureLogitsProcessor(mixture, weights)(torch.zeros(2, 1, dtype=int), scores) is scores
    assert MixtureLogitsProcessor(mixture, weights, foreign_strength=0.1).strengths.tolist() == [0.1, 0.1]


def test_a_source_that_is_no_tag_is_named(mixture):
    with pytest.raises(ValueError, match="source_lang must be a language tag"):
        mixture.weigh(["Close it."], "not a tag")


def test_the_mixture_is_a_distribution_over_the_vocabulary(mixture):
    processor = MixtureLogitsProcessor(mixture, mixture.weigh(SAMPLE["manuals"][:1], "en"), 1, 1, discount=0)
    written = [0, *tiny_tokenizer()(mirrored(SAMPLE["manuals"])[0])["input_ids"]]
    for length in 1, 2, 5, 9:
        gains = processor.gains(np.array([written[:length]]), np.arange(600)[None])
        assert np.exp(gains).sum() == pytest.approx(1, abs=1e-3)


def test_no_subword_overtakes_the_candidates_and_none_is_unbarred(mixture):
    processor = MixtureLogitsProcessor(mixture, mixture.weigh(SAMPLE["manuals"][:2], "en"), 1, 1)
    scores = torch.randn(6, 608, generator=torch.Generator().manual_seed(0))
    scores[:, 600:] += 9  # ids that the model has and its tokeniser has not
    scores[5, 1:] = -torch.inf
    before = scores.clone()
    after = processor(torch.tensor([[0, 605, 40]] * 6), scores)
    assert torch.equal(scores, before)
    assert torch.equal(after.isfinite(), scores.isfinite())
    assert torch.equal(*(one[:5].topk(30).indices.sort().values for one in (after, scores)))
    with pytest.raises(ValueError, match="weights for 2 sentences, but 5 rows"):
        processor(torch.zeros(5, 1, dtype=int), scores[:5])


def test_stand_ins_are_left_to_the_engine(mixture):
    processor = MixtureLogitsProcessor(mixture, mixture.weigh(["Close [1] now.", "Close it now."], "en"), 1, 1)
    opening, one, closing = tiny_tokenizer().convert_tokens_to_ids(list("[1]"))
    candidates = np.array([[opening, one, closing]] * 2)
    assert (processor.gains(np.array([[0, 40]] * 2), candidates) == 0).tolist() == [[True, False, True], [False] * 3]
    assert (processor.gains(np.array([[0, opening]] * 2), candidates) == 0).tolist() == [[True] * 3, [False] * 3]


@pytest.mark.parametrize("engine", ['target_langs = "fr"', ""])
def test_no_target_text_is_an_error_at_build(tmp_path, engine):
    config = tiny_project(tmp_path, engine)
    if not engine:
        config.write_text("".join(line for line in config.read_text().splitlines(True) if not line.startswith("de =")))
    with pytest.raises(ConfigError, match=r"engines.general.connector.mixture: no domain has text in (fr|the target)"):
        build(load_settings(config))
    assert not (tmp_path / "bundle").exists()


def test_one_target_without_text_is_a_warning(own_tiny):
    report = build(change(own_tiny, 'target_langs = "de"', 'target_langs = ["de", "fr"]'))
    assert "general: no domain has text in fr, which is decoded without the mixture" in report.warnings


def test_another_tokeniser_is_refused_until_the_next_build(own_tiny):
    save_tiny_model(own_tiny.parent / "model", size=500)
    with pytest.raises(
        BundleError, match=r"connector.mixture: .* the tokeniser of model \(\w+\), and this model's differs"
    ):
        connect(settings := load_settings(own_tiny), "general")
    build(settings)
    assert connect(settings, "general").mixture_for("de").subwords.count == 500


def test_a_bundle_without_the_models_is_refused(own_tiny):
    with pytest.raises(BundleError, match="has target models for de, not fr"):
        connect(change(own_tiny, 'target_langs = "de"', 'target_langs = "fr"'), "general")
    build(change(own_tiny, '"hybrid"', '"off"'))
    with pytest.raises(BundleError, match=r"no target models for a decoder; .*`mt-router build`"):
        connect(change(own_tiny, '"off"', '"hybrid"'), "general")


def test_damaged_models_are_refused_and_built_again(own_tiny):
    (path,), settings = own_tiny.parent.glob("bundle/subwords-*/models.entries.npy"), load_settings(own_tiny)
    path.write_bytes(path.read_bytes()[:-4] + b"oops")
    with pytest.raises(BundleError, match=r"models\.entries\.npy is damaged"):
        connect(settings, "general")
    build(settings)
    assert connect(settings, "general").mixtures


def test_the_models_are_kept_until_their_text_changes_if_only_in_case(own_tiny):
    settings, steps = load_settings(own_tiny), []
    before = Router(settings).bundle.hash
    assert build(settings, own_tiny.parent / "candidate", steps.append).hash == before
    assert "de: the target models for model are unchanged, and are kept" in steps
    assert cli_here("publish", own_tiny.parent / "candidate", "-c", own_tiny).returncode == 0
    first, *rest = mirrored(SAMPLE["manuals"][:120])
    write(own_tiny.parent / "manuals.de", [first.upper(), *rest])
    assert build(settings).hash != before


def test_a_new_bundle_brings_new_target_models_and_keeps_the_engines_model(own_tiny):
    async def reload():
        translator = Translator(router := Router.from_config(own_tiny), Metrics(), 0)
        first = translator.dispatchers["general"].connector
        translator.prepare(same := Router(router.settings))
        translator.adopt(same)
        assert translator.dispatchers["general"].connector is first
        write(own_tiny.parent / "manuals.de", [*mirrored(SAMPLE["manuals"][:120]), "A line that is new."])
        build(router.settings)
        translator.prepare(router := Router(router.settings))
        translator.adopt(router)
        await translator.close()
        return first, translator.dispatchers["general"].connector, router

    first, second, router = asyncio.run(reload())
    assert [one.mixture_for("de").has_seen("A line that is new.") for one in (first, second)] == [False, True]
    assert second._decoder._model is first._decoder._model
    assert second.mixture_for("de").bundle is router.bundle
