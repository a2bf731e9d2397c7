"""Finds domains in unlabelled sentences, from their bags of words."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from mt_router.compiled.jit import Array
from mt_router.model.markers import END
from mt_router.text.tokens import WORD
from mt_router.training.corpus import Corpus

type Bags = sparse.csr_matrix  # [sentence, word]
# These, and the numbers of rounds and starts below, were set by hand. benchmarks/papers.py measures the result.
MOST_SUGGESTED = 12
_SAMPLE = 40_000  # sentences that shape the clusters before all are assigned
_SMOOTHING = 0.1  # added to every word's count in every cluster
_STABLE = 0.88  # adjusted Rand index between two halves' clusterings


def bags_of(sides: Sequence[Corpus]) -> Bags:
    """Count each sentence's words, with the source's and the target's side by side."""
    blocks = []
    for corpus in sides:
        ids, offsets = corpus.sentences
        block = sparse.csr_matrix(
            (np.ones(len(ids), np.float32), ids.copy(), offsets), (len(corpus), len(corpus.words))
        )
        block.sum_duplicates()
        blocks.append(block[:, END + 1 :])
    return sparse.hstack(blocks, "csr")


def _totals(bags: Bags, memberships: Array) -> Array:
    return np.asarray(bags.T @ memberships.astype(np.float32))


def by_cosine(bags: Bags, clusters: int, seed: int) -> Array:
    """Cluster by the paper's direct method: a sentence joins the cluster whose summed bag is closest in cosine."""
    labels: Array = np.random.default_rng(seed).permutation(bags.shape[0]) % clusters
    for _ in range(30):
        before, labels = (labels, (bags @ normalize(_totals(bags, np.eye(clusters)[labels]), axis=0)).argmax(axis=1))
        if (before == labels).mean() > 0.999:
            break
    return labels


def _embed(bags: Bags, dimensions: int, seed: int) -> Array:
    """Return the leading singular vectors of the sentence-word graph, without the trivial first one."""
    frequencies = bags.getnnz(axis=0)
    rarity = np.log((1 + bags.shape[0]) / (1 + frequencies)) * (frequencies > 1)
    weighted = normalize(bags.sign() @ sparse.diags(rarity.astype(np.float32)))
    degrees = weighted @ np.asarray(weighted.sum(axis=0)).ravel()
    # Padding the degrees keeps small knots of near-repeats from taking the leading vectors.
    graph = sparse.diags(1 / np.sqrt(degrees + degrees.mean() + 1e-9)) @ weighted
    vectors: Array = randomized_svd(graph, dimensions + 1, n_iter=7, random_state=seed)[0]
    return vectors[:, 1:] if vectors.shape[1] > 1 else vectors


def _log_shares(counts: Array) -> Array:
    return np.log((counts + _SMOOTHING) / (counts + _SMOOTHING).sum(axis=0)).astype(np.float32)


def _refine(bags: Bags, labels: Array, clusters: int, rounds: int) -> tuple[Array, float]:
    """Run EM on a mixture of unigram models. Returns the word counts and the fit.

    Each sentence is scored without its own words, or rare words would hold it where it started,
    and its evidence is tempered, as its words are far from independent.
    """
    memberships = np.eye(clusters, dtype=np.float32)[labels]
    lengths, fit = np.asarray(bags.sum(axis=1)), 0.0
    rows = np.repeat(np.arange(bags.shape[0]), np.diff(bags.indptr))
    by_sentence = sparse.csr_matrix((bags.data, np.arange(bags.nnz), bags.indptr), (bags.shape[0], bags.nnz))
    for _ in range(rounds):
        counts = _totals(bags, memberships)
        others = np.maximum(counts[bags.indices] - memberships[rows], 0)
        likelihoods = by_sentence @ np.log(others + _SMOOTHING) - lengths * np.log((counts + _SMOOTHING).sum(axis=0))
        fit = float(likelihoods.max(axis=1).sum())
        memberships = softmax(2 * likelihoods / np.sqrt(lengths + 1), axis=1).astype(np.float32)
    return _totals(bags, memberships), fit


def _assign(bags: Bags, counts: Array) -> Array:
    return np.asarray(bags @ _log_shares(counts)).argmax(axis=1)


def _fit(bags: Bags, embedding: Array, clusters: int, seed: int, extra_dimensions: Sequence[int]) -> Array:
    starts = []
    for extra in extra_dimensions:
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):  # Repeated lines coincide.
            points = normalize(embedding[:, : max(1, clusters + extra)])
            labels = KMeans(clusters, n_init=3, random_state=seed).fit_predict(points)
        starts.append(_refine(bags, labels, clusters, 8))
    return _refine(bags, _assign(bags, max(starts, key=lambda start: start[1])[0]), clusters, 15)[0]


def _prepared(bags: Bags, seed: int) -> tuple[Bags, Array]:
    """Return which of the recurring words each sentence has, and a random sample of the sentences."""
    sample = np.random.default_rng(seed).permutation(bags.shape[0])[:_SAMPLE]
    recurring = bags[sample].getnnz(axis=0) > 1
    return (bags[:, recurring] if recurring.any() else bags).sign(), sample


def by_likelihood(bags: Bags, clusters: int, seed: int) -> Array:
    """Cluster from several spectral starts, refine each by likelihood, and keep the likeliest."""
    present, sample = _prepared(bags, seed)
    shaping = present[sample]
    counts = _fit(shaping, _embed(shaping, 2 * clusters + 4, seed), clusters, seed, (-1, 0, 2, clusters + 4))
    return _assign(present, counts)


def stabilities(bags: Bags, seed: int, most: int = MOST_SUGGESTED) -> dict[int, float]:
    """Measure, for each number of clusters, how well the clusterings of two separate halves agree."""
    present, sample = _prepared(bags, seed)
    halves = [present[half] for half in np.array_split(sample[: _SAMPLE // 2], 2)]
    embeddings = [_embed(half, most + 2, seed) for half in halves]
    agreement = {}
    for clusters in range(2, min(most, halves[1].shape[0]) + 1):
        fits = (
            _fit(half, embedding, clusters, seed, (-1, 2)) for half, embedding in zip(halves, embeddings, strict=True)
        )
        agreement[clusters] = float(adjusted_rand_score(*(_assign(present[sample], counts) for counts in fits)))
    return agreement


def suggest(agreement: dict[int, float]) -> int:
    """Return the most clusters that are stable, or nearly as stable as any."""
    enough = min(_STABLE, max(agreement.values(), default=0) - 0.03)
    return max((clusters for clusters, score in agreement.items() if score >= enough), default=2)


def telling_words(corpus: Corpus, labels: Array, count: int = 20, least: int = 1) -> list[list[str]]:
    """List, for each cluster, the words that add most to its divergence from the rest, if `least` texts have them."""
    counts = _totals(bags_of([corpus]).sign(), np.eye(labels.max() + 1)[labels])
    own, rest = _log_shares(counts), _log_shares(counts.sum(axis=1, keepdims=True) - counts)
    merits = np.sqrt(counts) * (own - rest) * (corpus.vocabulary.kinds[END + 1 :] == WORD)[:, None] * (counts >= least)
    return [
        [corpus.words[END + 1 + word] for word in np.argsort(-merit)[:count] if merit[word] > 0] for merit in merits.T
    ]
