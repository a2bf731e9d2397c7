"""Estimates interpolated modified Kneser-Ney models (Chen and Goodman 1998), as KenLM's `lmplz` does."""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.model.markers import BEGIN, UNKNOWN
from mt_router.training.ngrams import NgramIndex

_FIXED_DISCOUNTS = np.array([0.0, 0.5, 1.0, 1.5])  # those of lmplz's --discount_fallback


class Model(NamedTuple):
    """An n-gram model, with a value for each n-gram that it has seen."""

    rows: Array  # in the index, in order
    probabilities: Array
    backoffs: Array  # for the rows below the highest order
    ratios: Array  # of each probability to what backing off would give
    used_fixed_discounts: bool

    def compact(self) -> Model:
        """Return it in 32 bits, for holding many at once."""
        probabilities, backoffs, ratios = (own.astype(np.float32) for own in self[1:4])
        return Model(self.rows.astype(np.int32), probabilities, backoffs, ratios, self.used_fixed_discounts)


def _discounts(counts: Array) -> Array | None:
    """Estimate the discounts of one order, or return None if the text is too small.

    D(k) = k - (k + 1) Y n[k+1] / n[k], where Y = n[1] / (n[1] + 2 n[2]) and n[k] counts the n-grams seen k times.
    """
    n = np.bincount(np.minimum(counts, 5), minlength=6)
    if not n[1:4].all():
        return None
    k = np.arange(1, 4)
    discounts = k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[2:5] / n[1:4]
    return np.concatenate([[0.0], discounts]) if (discounts > 0).all() else None


def _adjusted_counts(index: NgramIndex) -> Array:
    """Count each n-gram: plainly at the highest order and after `<s>`, elsewhere by its distinct left words."""
    order, size = len(index.rows), len(index.words)
    counts = np.zeros(size, np.int64)
    for level in range(order, 0, -1):
        span = index.span(level)
        rows = index.rows[level - 1]
        plain = np.bincount(rows[rows >= 0] - span.start, minlength=span.stop - span.start)
        counts[span] = plain
        if level < order:
            longer = index.span(level + 1)
            extended = index.suffixes[longer][counts[longer] > 0] - span.start
            left_words = np.bincount(extended, minlength=len(plain))
            counts[span] = np.where(left_words > 0, left_words, plain)
    counts[BEGIN] = 0
    return counts


def estimate(whole: NgramIndex, positions: Array, vocabulary_size: int) -> Model:
    """Estimate the model of the text at `positions`. `vocabulary_size` counts `<unk>` and `</s>`, not `<s>`."""
    index, rows = whole.within(positions)
    counts = _adjusted_counts(index)
    probabilities, backed_off = np.empty((2, len(counts)))
    backoffs = np.ones(index.order_offsets[-2])
    used_fixed = False
    for level in range(1, len(index.rows) + 1):
        span = index.span(level)
        count = counts[span]
        discounts = _discounts(count)
        used_fixed |= discounts is None
        discount = (_FIXED_DISCOUNTS if discounts is None else discounts)[np.minimum(count, 3)]
        if level == 1:
            probabilities[span] = (count - discount + discount.sum() / vocabulary_size) / count.sum()
            backed_off[span] = probabilities[UNKNOWN]
            continue
        # p(w | h) = (c(hw) - D) / c(h) + gamma(h) p(w | shorter h), where gamma(h) = sum of D / c(h)
        shorter = index.span(level - 1)
        context = index.contexts[span] - shorter.start
        totals = np.bincount(context, count, shorter.stop - shorter.start)
        freed = np.bincount(context, discount, len(totals))
        gamma = np.where(totals > 0, freed / np.maximum(totals, 1), 1.0)
        backoffs[shorter] = gamma
        backed_off[span] = gamma[context] * probabilities[index.suffixes[span]]
        probabilities[span] = (count - discount) / np.maximum(totals, 1)[context] + backed_off[span]
    probabilities[BEGIN] = 1.0
    return Model(rows, probabilities, backoffs, probabilities / backed_off, used_fixed)
