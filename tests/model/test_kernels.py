"""Each small kernel against the plain way to the same numbers."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import reference
from helpers.shared_data import ROOT
from mt_router.compiled.jit import offsets_of, ragged_sum
from mt_router.compiled.simd import LANES
from mt_router.model.evidence import COMMON, KNOWN, STOPS, WORDS, repeated_evidence
from mt_router.model.lookup import find_rows, log_likelihoods
from mt_router.model.markers import END, Sentences, with_markers
from mt_router.model.scorer import score, word_ids
from mt_router.model.smoothing import smooth
from mt_router.model.spelling import character_grams
from mt_router.text.characters import code_points

VOCABULARY = (ROOT / "profiles/manuals.train.en").read_text().split()
SENTENCES = st.lists(st.lists(st.sampled_from(VOCABULARY) | st.text("xkqé", max_size=6), max_size=9).map(" ".join))
SEEDS = st.integers(0, 2**32 - 1)


@pytest.fixture(scope="module")
def profile(router):
    return router.bundle.profiles["en"]


def sentence_measures(profile, sentences):
    return score(profile.tables, profile.tokeniser.tokenise(sentences), np.array([0, len(sentences)])).sentences


@given(st.lists(st.integers(0, 3), max_size=6))
def test_ragged_sums_allow_empty_items(lengths):
    values, offsets = np.arange(2.0 * sum(lengths)).reshape(-1, 2), offsets_of(lengths)
    expected = [values[offsets[item] : offsets[item + 1]].sum(axis=0).tolist() for item in range(len(lengths))]
    assert ragged_sum(values, offsets).tolist() == expected


def test_the_vector_logarithm_is_as_exact_as_float32():
    values = np.geomspace(1e-30, 1, 2000 * LANES, dtype=np.float32).reshape(-1, LANES)
    one_token_each = Sentences(np.empty(0), 2 * np.arange(len(values) + 1))
    found = log_likelihoods(np.repeat(values, 2, axis=0), one_token_each)
    assert found == pytest.approx(np.log(values.astype(float)), rel=3e-7, abs=1e-7)


def test_log_likelihoods_are_kenlms(router, profile):
    sentences = ["Close the valve.", "", "The xkq Committee adopted the filter on Friday"]
    models = reference.load_models(router.settings.bundle / "en", [*profile.domains, "background"])
    expected = [np.log(reference.token_probabilities(models, reference.plain_tokens(s))).sum(axis=0) for s in sentences]
    assert sentence_measures(profile, sentences).log_likelihoods == pytest.approx(np.array(expected), abs=1e-4)


@given(st.lists(st.text(min_size=1, max_size=45), max_size=4))
def test_character_grams_are_those_of_the_padded_word(words):
    offsets = offsets_of([len(word) for word in words])
    buckets, gram_offsets = character_grams(code_points("".join(words)).copy(), offsets[:-1], offsets[1:], 1000)
    found = [sorted(buckets[start:end].tolist()) for start, end in pairwise(gram_offsets)]
    assert found == [sorted(reference.gram_buckets(word, 1000)) for word in words]


@given(SENTENCES)
def test_evidence_sums_each_word_each_pair_and_the_spelling_of_unknown_words(profile, sentences):
    arrays, expected = profile.tables.arrays, np.zeros((len(sentences), LANES))
    for row, sentence in zip(expected, sentences, strict=True):
        tokens = profile.tokeniser.tokenise([sentence])
        ids = word_ids(profile.tables, tokens)
        terms = find_rows(arrays.ngrams, with_markers(ids, tokens.sentence_offsets).ids, 2)
        row += arrays.term_evidence[terms.clip(0).ravel()].sum(axis=0)
        for word in tokens.spell(np.flatnonzero(ids < 0)):
            row += arrays.gram_evidence[reference.gram_buckets(word, len(arrays.gram_evidence))].sum(axis=0)
    assert sentence_measures(profile, sentences).evidence == pytest.approx(expected[:, :4], rel=1e-4, abs=1e-3)


@pytest.mark.parametrize(("times", "counted"), [(1, 1), (2, 1 + np.log(2)), (401, 2 + np.log(400))])
def test_a_repeated_word_counts_logarithmically_within_each_window(times, counted):
    word = END + 1
    terms, ids = np.ones((word + 1, LANES), np.float32), np.full(2 * times, word, np.int32)
    surplus = repeated_evidence(terms, ids[None], np.array([0, times, 2 * times]), len(terms))
    assert times - surplus[:, 0] == pytest.approx([counted] * 2, abs=1e-3)


def test_a_documents_margins_are_its_sentences_less_the_repeats(profile):
    scores = score(profile.tables, profile.tokeniser.tokenise(["valve", "valve"]), np.array([0, 2]))
    (valve,) = profile.tables.arrays.term_evidence[word_ids(profile.tables, profile.tokeniser.tokenise(["valve"])), :3]
    expected = scores.sentences.margins.sum(axis=0) - (1 - np.log(2)) * valve
    assert scores.documents.margins[0] == pytest.approx(expected, abs=1e-5)


def test_words_and_full_stops_are_counted(profile):
    counts = sentence_measures(profile, ["The valve, 12 xkq. The end. Yes.", "No stop"]).word_counts
    assert counts[0, [WORDS, KNOWN, COMMON, STOPS]].tolist() == [6, 4, 2, 3]
    assert counts[1, STOPS] == 1


@given(SEEDS, st.lists(st.integers(0, 5), max_size=3))
def test_smoothing_finds_each_sentences_most_probable_domain(seed, lengths):
    probabilities, offsets = np.random.default_rng(seed).dirichlet([0.4] * 3, sum(lengths)), offsets_of(lengths)
    expected = [reference.posteriors(one, 0.08) for one in np.split(probabilities, offsets[1:-1]) if len(one)]
    assert smooth(probabilities, offsets).tolist() == [domain for one in expected for domain in one.argmax(axis=1)]
