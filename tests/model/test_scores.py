"""The compiled path against KenLM and SciPy."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import reference
from helpers.shared_data import ROOT, SETS, corpus, lines_of, runs_of, write_project
from helpers.texts import document
from mt_router import Router, build, load_settings, tokenise
from mt_router.compiled.simd import WIDE, padded
from mt_router.model.mixture import weights_of
from mt_router.text.markup.masking import visible

WORDS = (ROOT / "profiles/manuals.train.en").read_text().split() + (ROOT / "profiles/news.train.en").read_text().split()
SENTENCES = st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=25).map(" ".join)


def check_decision(decision, sentences, models, profiles):
    counts = Counter(token for tokens in sentences for token in tokens)
    for domain, profile in profiles.items():
        assert decision["js"][domain] == pytest.approx(
            reference.js(counts, profile, profile.total()) if counts else 1, abs=1e-5
        )
    probabilities = [reference.token_probabilities(models, tokens) for tokens in sentences]
    problems = [(np.concatenate(probabilities), decision["weights"])]
    problems += zip(probabilities, (one["weights"] for one in decision["sentences"]), strict=True)
    for index, group in enumerate(decision["hybrid"]):
        members = [place for place, one in enumerate(decision["sentences"]) if one["group"] == index]
        problems.append((np.concatenate([probabilities[place] for place in members]), group["weights"]))
        for weights in (decision["sentences"][place]["weights"] for place in members):
            assert weights[decision["components"].index(group["component"])] > max(weights) - 1e-5
    for tokens, weights in problems:
        assert sum(weights) == pytest.approx(1, abs=1e-9)
        assert reference.likelihood_gap(tokens, weights) < 1e-3


@pytest.fixture(scope="module", params=[(2, 1), (3, 1), (6, 1), (3, 3), (4, 14)], ids=str)
def scored_sample(request, tmp_path_factory):
    """Models of some order, with each domain dealt into some parts. Many parts make most rows sparse."""
    order, parts = request.param
    corpora = {
        f"{name}{part}": {"en": lines_of(ROOT / f"profiles/{name}.train.en")[part::parts]}
        for name in ("government", "manuals", "news")
        for part in range(parts)
    }
    config = write_project(tmp_path_factory.mktemp("order"), corpora, extra=f"[profiles]\norder = {order}\n")
    build(load_settings(config))
    models = reference.load_models(config.parent / "bundle/en", [*corpora, "background"])
    return (
        Router.from_config(config),
        models,
        {name: reference.profile_of(f["en"]) for name, f in corpora.items()},
    )


@settings(max_examples=150)
@given(st.lists(SENTENCES, min_size=1, max_size=8))
def test_scores_of_any_text(scored_sample, segments):
    router, models, profiles = scored_sample
    check_decision(router.route(document(segments)), list(map(tokenise, segments)), models, profiles)


@pytest.mark.parametrize("language", ["en", "ar", "zh"])
def test_scores_of_real_documents(real_project, language):
    router, (folder, domains) = Router.from_config(real_project(language)), SETS[language]
    models = reference.load_models(router.settings.bundle / language, [*domains, "background"])
    profiles = {}
    for domain in domains:
        lines = corpus(folder, domain, "train", language)
        distinct = dict(zip(visible(lines), lines, strict=True)).values()
        profiles[domain] = Counter(token for line in distinct for token in tokenise(line))
    tests = [corpus(folder, domain, "test", language) for domain in domains]
    for segments in [tests[0], *(run for lines in tests for run in runs_of(lines, 20)[:5])]:
        decision = router.route(document(segments, source_lang=language))
        check_decision(decision, list(map(tokenise, segments)), models, profiles)


@settings(max_examples=300)
@given(st.integers(0, 2**32 - 1), st.integers(2, 70), st.integers(1, 3000), st.sampled_from([0.01, 1, 8, 25]))
def test_weights_are_optimal_for_any_probabilities(seed, components, tokens, spread):
    random = np.random.default_rng(seed)
    probabilities = np.zeros((padded(components), tokens + 2 * WIDE), np.float32)
    probabilities[:components] = np.exp(
        -spread * random.random((components, tokens + 2 * WIDE)) ** random.uniform(0.2, 3)
    )
    (weights,) = weights_of(probabilities, np.array([0, tokens + 1]), np.array([0, 1]))
    assert weights[:components].sum() == pytest.approx(1, abs=1e-5)
    assert reference.likelihood_gap(probabilities[:, 1 : tokens + 1].T.astype(float), weights) < 1e-3


def test_js_of_a_domain_against_itself_is_zero(router):
    assert router.route(document(lines_of(ROOT / "profiles/news.train.en")))["js"]["news"] == pytest.approx(0, abs=2e-6)


def test_a_batch_gives_each_document_its_own_result(router):
    documents = [document(" ".join(WORDS[n : n + n % 70]), id=n) for n in range(0, 3000, 7)] + [
        document([]),
        document([""]),
    ]
    assert list(router.route_many(documents)) == [router.route(one) for one in documents]
