"""Each small kernel against the plain way to the same numbers."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import reference
from helpers.shared_data import ROOT
from mt_router.compiled.jit import offsets_of, ragged_sum
from mt_router.compiled.rows import Rows
from mt_router.compiled.simd import LANES, WIDE
from mt_router.model.divergence import Tally
from mt_router.model.evidence import discount_repeats
from mt_router.model.lookup import look_up
from mt_router.model.markers import END, UNKNOWN
from mt_router.model.measures import (
    COMMON,
    EVIDENCE,
    JS,
    KNOWN,
    LIKELIHOODS,
    SPELLING_KEYNESS,
    STOPS,
    WORD_KEYNESS,
    WORDS,
)
from mt_router.model.mixture import weigh_sentences
from mt_router.model.optimiser import Workspace
from mt_router.model.scorer import ScoredSentences, score
from mt_router.model.smoothing import forward_backward
from mt_router.model.spelling import character_grams
from mt_router.text.characters import code_points
from mt_router.text.tokens import WORD

VOCABULARY = (ROOT / "profiles/manuals.train.en").read_text().split()
SENTENCES = st.lists(st.lists(st.sampled_from(VOCABULARY) | st.text("xkqé", max_size=6), max_size=9).map(" ".join))
SEEDS = st.integers(0, 2**32 - 1)


@pytest.fixture(scope="module")
def profile(router):
    return router.bundle.profiles["en"]


def sentence_measures(profile, sentences):
    return ScoredSentences(profile.tables, profile.tokeniser.tokenise(sentences)).measures


def values_of(table):
    """A table whose rows are all dense, as floats."""
    return table.dense * table.scales


@given(st.lists(st.integers(0, 3), max_size=6))
def test_ragged_sums_allow_empty_items(lengths):
    values, offsets = np.arange(2.0 * sum(lengths)).reshape(-1, 2), offsets_of(lengths)
    expected = [values[offsets[item] : offsets[item + 1]].sum(axis=0).tolist() for item in range(len(lengths))]
    assert ragged_sum(values, offsets).tolist() == expected


def test_the_vector_logarithm_is_as_exact_as_float32():
    values = np.geomspace(1e-30, 1, 2000 * LANES, dtype=np.float32).reshape(-1, LANES)
    space = Workspace.of(np.pad(np.repeat(values, 2, axis=0), ((0, 2 * WIDE), (0, 0)), constant_values=1).T.copy())
    one_token_each, out = 2 * np.arange(len(values) + 1), np.zeros((len(values), JS, LANES), np.float32)
    weigh_sentences(space, one_token_each, LANES, out)
    assert out[:, LIKELIHOODS] == pytest.approx(np.log(values.astype(float)), rel=3e-7, abs=1e-7)


def test_log_likelihoods_are_kenlms(router, profile):
    sentences = ["Close the valve.", "", "The xkq Committee adopted the filter on Friday"]
    models = reference.load_models(router.settings.bundle / "en", [*profile.domains, "background"])
    expected = [np.log(reference.token_probabilities(models, reference.plain_tokens(s))).sum(axis=0) for s in sentences]
    likelihoods = sentence_measures(profile, sentences).values[:, LIKELIHOODS, : len(models)]
    assert likelihoods == pytest.approx(np.array(expected), abs=1e-4)


@given(st.lists(st.text(min_size=1, max_size=45), max_size=4))
def test_character_grams_are_those_of_the_padded_word(words):
    offsets = offsets_of([len(word) for word in words])
    buckets, gram_offsets = character_grams(code_points("".join(words)).copy(), offsets[:-1], offsets[1:], 1000)
    found = [sorted(buckets[start:end].tolist()) for start, end in pairwise(gram_offsets)]
    assert found == [sorted(reference.gram_buckets(word, 1000)) for word in words]


@given(SENTENCES)
def test_evidence_sums_each_word_each_pair_and_the_spelling_of_unknown_words(profile, sentences):
    terms, words, grams = map(values_of, profile.tables.arrays.features[1:])
    expected = np.zeros((len(sentences), 3 * LANES))
    for row, sentence in zip(expected, sentences, strict=True):
        tokens = profile.tokeniser.tokenise([sentence])
        rows = look_up(profile.tables.arrays.models, tokens.hashes, tokens.sentence_offsets, 2).rows
        row += [*words[rows[0]].sum(axis=0), *terms[rows.clip(0).ravel()].sum(axis=0)]
        for token in np.flatnonzero(rows[0, 1:-1] == UNKNOWN):
            sums = grams[reference.gram_buckets(*tokens.spell(token[None]), len(grams))].sum(axis=0)
            row[LANES:] += sums * np.repeat([tokens.kinds[token] == WORD, 1], LANES)
    found = sentence_measures(profile, sentences).values[:, [WORD_KEYNESS, SPELLING_KEYNESS, EVIDENCE]]
    assert found.reshape(expected.shape) == pytest.approx(expected, rel=1e-4, abs=1e-3)


@pytest.mark.parametrize(("times", "counted"), [(1, 1), (2, 1 + np.log(2)), (401, 2 + np.log(400))])
def test_a_repeated_word_counts_logarithmically_within_each_window(times, counted):
    word = END + 1
    terms, evidence = Rows.all_dense(np.ones((word + 1, LANES), np.float32)), np.full(LANES, times, np.float32)
    discount_repeats(terms, np.full(times, word, np.int32), Tally.of(word + 1, times, LANES), LANES - 1, evidence)
    assert evidence == pytest.approx([counted] * (LANES - 1) + [times], abs=1e-3)


def test_a_documents_margins_are_its_sentences_less_the_repeats(profile):
    arrays, tokens = profile.tables.arrays, profile.tokeniser.tokenise(["valve", "valve"])
    valve = values_of(arrays.features.terms)[
        look_up(arrays.models, tokens.hashes, tokens.sentence_offsets, 2).rows[0, 1], :3
    ]
    expected = sentence_measures(profile, ["valve", "valve"]).by_domain(EVIDENCE).sum(axis=0) - (1 - np.log(2)) * valve
    assert score(profile.tables, tokens, np.array([0, 2])).by_domain(EVIDENCE)[0] == pytest.approx(expected, abs=1e-5)


def test_words_and_full_stops_are_counted(profile):
    counts = sentence_measures(profile, ["The valve, 12 xkq. The end. Yes.", "No stop"]).counts
    assert counts[0, [WORDS, KNOWN, COMMON, STOPS]].tolist() == [6, 4, 2, 3]
    assert counts[1, STOPS] == 1


@given(SEEDS, st.integers(1, 4), st.sampled_from([3, 9]))
def test_smoothing_finds_each_sentences_most_probable_domain(seed, sentences, domains):
    probabilities, found = np.random.default_rng(seed).dirichlet([0.4] * domains, sentences), np.empty(sentences, int)
    rows = np.pad(probabilities, ((0, 1), (0, -domains % LANES))).astype(np.float32)
    forward_backward(rows, domains, 0.08, np.empty_like(rows), found)
    assert found.tolist() == reference.posteriors(probabilities, 0.08).argmax(axis=1).tolist()
