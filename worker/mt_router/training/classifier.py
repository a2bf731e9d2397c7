"""Trains the classifier: a linear SVM on tokens, their pairs or triples, and the character n-grams of words.

Its features add up term by term, so a known word's character n-grams fold into one row here, and
routing adds two or three rows a token.
"""

import numpy as np
from scipy import sparse

from mt_router.compiled.jit import Array, kernel, ragged_sum, ragged_take
from mt_router.model.markers import MARKERS, UNKNOWN
from mt_router.model.measures import width_for
from mt_router.model.spelling import character_grams
from mt_router.training import svm
from mt_router.training.corpus import Corpus
from mt_router.training.ngrams import NgramIndex
from mt_router.training.packing import FeatureValues

# These were set by hand, and not fitted.
_GRAM_WEIGHT = 0.7  # A word has many character n-grams; this keeps them from drowning it.
_LEAST_CONTRAST = 0.1  # so that a feature that all domains use equally still counts a little
_BUCKETS_PER_WORD, _MOST_BUCKETS = 32, 1 << 18  # about a word's n-grams; 8 MB for up to seven domains
_MOST_SENTENCES = 200_000  # More add little, and the n-gram models still see them all.


@kernel
def _sentence_frequencies(examples: svm.Examples, labels: Array, last_seen: Array, out: Array) -> None:
    """Add to `out[feature, domain]` the sentences that have the feature. Requires `last_seen` to start as -1."""
    for sentence in range(len(examples.scales)):
        for term in examples.terms[examples.term_offsets[sentence] : examples.term_offsets[sentence + 1]]:
            for feature in examples.features[examples.feature_offsets[term] : examples.feature_offsets[term + 1]]:
                out[feature, labels[sentence]] += last_seen[feature] != sentence
                last_seen[feature] = sentence


def _term_features(corpus: Corpus, terms: int, buckets: int) -> sparse.csr_matrix:
    """Return each term's features as `[term, feature]`: the term itself, then its character n-gram buckets."""
    offsets = corpus.vocabulary.letter_offsets[len(MARKERS) :]
    grams, gram_offsets = character_grams(corpus.vocabulary.letters, offsets[:-1], offsets[1:], buckets)
    # The n-grams of one character only repeat it, and would drown the pairs in Chinese and Japanese.
    values = np.repeat(np.diff(offsets) > 1, np.diff(gram_offsets)).astype(np.float32)
    pointers = np.pad(gram_offsets, (len(MARKERS), terms - len(corpus.words)), "edge")
    spelling = sparse.csr_matrix((values, grams, pointers), (terms, buckets))
    return sparse.hstack([sparse.identity(terms, np.float32, "csr"), spelling], "csr")


def _sample(chosen: Array, labels: Array, domains: int) -> Array:
    random = np.random.default_rng(0)
    members = (chosen[labels[chosen] == domain] for domain in range(domains))
    return np.concatenate([random.permutation(member)[: _MOST_SENTENCES // domains] for member in members])


def _feature_scales(examples: svm.Examples, labels: Array, domains: int, features: int) -> tuple[Array, Array]:
    """Weigh each feature, and count its domains. It weighs more if it is rare, or if they use it unequally."""
    counts = np.zeros((features, domains), np.float32)
    _sentence_frequencies(examples, labels, np.full(features, -1), counts)
    counts[UNKNOWN] = 0
    frequencies = counts.sum(axis=1)
    sizes, spreads = counts.sum(axis=0, dtype=np.float64), np.count_nonzero(counts, axis=1)
    counts *= (sizes.sum() / sizes).astype(np.float32)
    contrast = np.log1p(counts, out=counts).std(axis=1) + _LEAST_CONTRAST
    inverse_frequency = np.log((1 + len(labels)) / (1 + frequencies)) + 1
    return np.asarray(np.sqrt(inverse_frequency * contrast) * (frequencies > 0), np.float64), spreads


def gram_buckets(corpus: Corpus) -> int:
    """Return the number of buckets that the corpus's character n-grams are hashed into."""
    return min(_MOST_BUCKETS, _BUCKETS_PER_WORD * len(corpus.words))


def fit_classifier(
    corpus: Corpus, index: NgramIndex, labels: Array, domains: int, chosen: Array
) -> tuple[FeatureValues, FeatureValues]:
    """Train on the chosen sentences, and return the evidence tables for terms and for character n-grams."""
    chosen = _sample(chosen, labels, domains)
    order = min(len(index.rows), corpus.rules.term_order)
    terms, buckets = int(index.order_offsets[order]), gram_buckets(corpus)
    features = _term_features(corpus, terms, buckets)
    positions, offsets = ragged_take(corpus.sentences.offsets, chosen)
    sentence_terms = np.maximum(index.rows[:order, positions].T, UNKNOWN).ravel()
    examples = svm.Examples(
        sentence_terms, order * offsets, np.ones(len(chosen)), features.indices, features.data, features.indptr
    )
    importance, spreads = _feature_scales(examples, labels[chosen], domains, terms + buckets)
    importance[terms:] *= _GRAM_WEIGHT
    features.data *= importance[features.indices].astype(np.float32)
    squares = ragged_sum(features.data**2, features.indptr)
    scales = 1 / np.sqrt(ragged_sum(squares[sentence_terms], examples.term_offsets))
    # Every domain weighs the same in the loss, whatever its size.
    costs = len(chosen) / domains / np.bincount(labels[chosen])[labels[chosen]]
    weights = svm.train(examples._replace(scales=scales), labels[chosen], domains, len(importance), costs)[:, :domains]

    def table(evidence: Array, squared_norms: Array, own_spreads: Array) -> FeatureValues:
        rows = np.zeros((len(evidence), 1, width_for(domains)), np.float32)
        rows[:, 0, :domains], rows[:, 0, domains] = evidence, squared_norms
        return FeatureValues(rows, own_spreads)

    of_terms, scales = table(features @ weights, squares, spreads[:terms]), importance[terms:].astype(np.float32)
    return of_terms, table(weights[terms:] * scales[:, None], scales**2, spreads[terms:])
