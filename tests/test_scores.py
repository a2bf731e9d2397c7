"""The compiled path against lmplz, KenLM and SciPy."""

import gzip
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reference
from mt_router import Router, build, load_settings, tokenise
from mt_router.compiled.simd import padded
from mt_router.scoring.mixture import mixture_weights
from shared_data import ROOT, SETS, corpus, lines_of, runs_of, write_project
from texts import document

WORDS = (ROOT / "profiles/manuals.train.en").read_text().split() + (ROOT / "profiles/news.train.en").read_text().split()
SENTENCES = st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=25).map(" ".join)


def read_arpa(lines):
    rows = (line.rstrip("\n").split("\t") for line in lines)
    return {row[1]: [float(row[0]), float(row[2]) if len(row) > 2 else 0.0] for row in rows if len(row) > 1}


def built_model(folder, corpora, order):
    config = write_project(folder, corpora, extra=f"[profiles]\norder = {order}\n")
    build(load_settings(config))
    return read_arpa(lines_of(folder / "bundle/en/law.arpa"))


@pytest.mark.parametrize(("oracle", "order", "vocabulary"), [("o3", 3, 0), ("o5", 5, 0), ("o3.pad50000", 3, 50000)])
def test_models_match_lmplz(shared, tmp_path, oracle, order, vocabulary):
    corpora = {"law": {"en": shared / "oracles/law.tok.txt"}}
    if vocabulary:  # Another domain pads the shared vocabulary, which counts <unk> and </s>.
        own = len(set(corpora["law"]["en"].read_text(encoding="utf-8").split())) + 2
        corpora["padding"] = {
            "en": [" ".join(run) for run in np.array_split([f"pad{n}" for n in range(vocabulary - own)], 500)]
        }
    ours = built_model(tmp_path, corpora, order)
    with gzip.open(shared / f"oracles/law.{oracle}.arpa.gz", "rt", encoding="utf-8") as file:
        theirs = read_arpa(file)
    assert ours.keys() == theirs.keys()
    assert np.abs(np.array([ours[ngram] for ngram in theirs]) - list(theirs.values())).max() < 1e-5


def test_a_model_small_enough_to_check_by_hand(tmp_path):
    # Adjusted counts: a 1, b 2, </s> 1. Fixed discounts free 0.5 + 1 + 0.5 of 4, spread over 4 words.
    model = built_model(tmp_path, {"law": {"en": ["a b", "b"]}}, 2)
    assert 10 ** model["<unk>"][0] == pytest.approx(0.5 / 4)
    assert 10 ** model["b"][0] == pytest.approx((2 - 1) / 4 + 0.5 / 4)
    assert 10 ** model["a b"][0] == pytest.approx(0.5 + 0.5 * 0.375)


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


@pytest.fixture(scope="module", params=[2, 3, 6])
def scored_sample(request, tmp_path_factory):
    corpora = {name: {"en": ROOT / f"profiles/{name}.train.en"} for name in ("government", "manuals", "news")}
    config = write_project(tmp_path_factory.mktemp("order"), corpora, extra=f"[profiles]\norder = {request.param}\n")
    build(load_settings(config))
    models = reference.load_models(config.parent / "bundle/en", [*corpora, "background"])
    return (
        Router.from_config(config),
        models,
        {name: reference.profile_of(lines_of(f["en"])) for name, f in corpora.items()},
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
        distinct = {" ".join(line.split()) for line in corpus(folder, domain, "train", language)}
        profiles[domain] = Counter(token for line in distinct for token in tokenise(line))
    tests = [corpus(folder, domain, "test", language) for domain in domains]
    for segments in [tests[0], *(run for lines in tests for run in runs_of(lines, 20)[:5])]:
        decision = router.route(document(segments, source_lang=language))
        check_decision(decision, list(map(tokenise, segments)), models, profiles)


@settings(max_examples=300)
@given(st.integers(0, 2**32 - 1), st.integers(2, 40), st.integers(1, 3000), st.sampled_from([0.01, 1, 8, 25]))
def test_weights_are_optimal_for_any_probabilities(seed, components, tokens, spread):
    random = np.random.default_rng(seed)
    probabilities = np.exp(-spread * random.random((tokens + 1, padded(components))) ** random.uniform(0.2, 3)).astype(
        np.float32
    )
    weights = mixture_weights(probabilities, components, np.array([0, tokens + 1]), np.array([0, 1]))
    assert reference.likelihood_gap(probabilities[1:, :components].astype(float), weights.documents[0]) < 1e-3


def test_js_of_a_domain_against_itself_is_zero(router):
    assert router.route(document(lines_of(ROOT / "profiles/news.train.en")))["js"]["news"] == pytest.approx(0, abs=2e-6)


def test_a_batch_gives_each_document_its_own_result(router):
    documents = [document(" ".join(WORDS[n : n + n % 70]), id=n) for n in range(0, 3000, 7)] + [
        document([]),
        document([""]),
    ]
    assert list(router.route_many(documents)) == [router.route(one) for one in documents]
