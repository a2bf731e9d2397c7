"""Trains one-against-the-rest linear SVMs by dual coordinate descent (Hsieh et al. 2008).

A sentence is a list of terms, and a term a list of weighted features. Expanding them on the fly,
with all classes in SIMD lanes, keeps the feature matrix out of memory and makes it cheap to train
again for every calibration fold.
"""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, kernel
from mt_router.compiled.simd import LANES, load, padded, splat, store

_EPOCHS = 8  # set by hand, to bound the time of a build


class Examples(NamedTuple):
    """Training sentences, as lists of terms, with each term's weighted features."""

    terms: Array
    term_offsets: Array  # sentence -> terms
    scales: Array  # sentence -> what its features are multiplied by
    features: Array
    values: Array
    feature_offsets: Array  # term -> features and values


@kernel
def _squared_norms(examples: Examples, scratch: Array, out: Array) -> None:
    """Add each sentence's squared feature norm to `out`. Requires `scratch` to have a zero for every feature."""
    for sentence in range(len(out)):
        terms = examples.terms[examples.term_offsets[sentence] : examples.term_offsets[sentence + 1]]
        for term in terms:
            for entry in range(examples.feature_offsets[term], examples.feature_offsets[term + 1]):
                scratch[examples.features[entry]] += examples.values[entry] * examples.scales[sentence]
        for term in terms:
            for entry in range(examples.feature_offsets[term], examples.feature_offsets[term + 1]):
                out[sentence] += scratch[examples.features[entry]] ** 2
                scratch[examples.features[entry]] = 0


@kernel
def _epoch(
    examples: Examples,
    order: Array,
    labels: Array,
    slack: Array,
    norms: Array,
    duals: Array,
    lanes: Array,
    weights: Array,
) -> None:
    """Take one coordinate step for each sentence in `order`, and each class.

    With y = 1 for the sentence's class and -1 for the others: G = y w.x - 1 + slack * a, then
    a' = max(a - G / (x.x + slack), 0) and w += (a' - a) y x. For the squared hinge loss, slack = 1 / (2 cost).

    Requires float32 `weights` in whole vectors that agree with `duals`, and `lanes` to hold one vector.
    """
    width = weights.shape[1]
    for sentence in order:
        terms = examples.terms[examples.term_offsets[sentence] : examples.term_offsets[sentence + 1]]
        scale = examples.scales[sentence]
        for lane in range(0, width, LANES):
            score = splat(0, LANES)
            for term in terms:
                for entry in range(examples.feature_offsets[term], examples.feature_offsets[term + 1]):
                    score += examples.values[entry] * load(weights, examples.features[entry] * width + lane, LANES)
            store(lanes, 0, score)
            moved = False
            for label in range(lane, lane + LANES):
                change = 0.0
                if label < duals.shape[1]:
                    sign, dual = 1 if label == labels[sentence] else -1, duals[sentence, label]
                    gradient = sign * lanes[label - lane] * scale - 1 + slack[sentence] * dual
                    change = max(-dual, -gradient / (norms[sentence] + slack[sentence]))
                    duals[sentence, label] += change
                    change *= sign * scale
                lanes[label - lane] = change
                moved |= change != 0
            if moved:
                update = load(lanes, 0, LANES)
                for term in terms:
                    for entry in range(examples.feature_offsets[term], examples.feature_offsets[term + 1]):
                        at = examples.features[entry] * width + lane
                        store(weights, at, load(weights, at, LANES) + examples.values[entry] * update)


def train(examples: Examples, labels: Array, classes: int, features: int, costs: Array) -> Array:
    """Return `[feature, class]` weights under the squared hinge loss, padded to whole vectors."""
    norms = np.zeros(len(labels))
    _squared_norms(examples, np.zeros(features), norms)
    weights = np.zeros((features, padded(classes)), np.float32)
    duals, lanes = np.zeros((len(labels), classes)), np.empty(LANES, np.float32)
    random = np.random.default_rng(0)
    for _ in range(_EPOCHS):
        _epoch(examples, random.permutation(len(labels)), labels, 1 / (2 * costs), norms, duals, lanes, weights)
    return weights
