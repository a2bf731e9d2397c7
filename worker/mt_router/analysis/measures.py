"""Ways to measure how far apart two bags of words are. Logarithms are to base 2."""

from typing import TypedDict

import numpy as np
from scipy.special import rel_entr

from mt_router.compiled.jit import Array

_ALPHA = 0.99  # the usual value for the skew and Rényi divergences, which makes both nearly KL
_ADDED_COUNT = 0.5  # Jeffreys' prior, for the measures that a count of zero would make infinite


class Divergences(TypedDict):
    """How far apart two texts are. The Bhattacharyya distance of disjoint texts is infinite, and given as None."""

    js: float
    kl: float
    skew: float
    renyi: float
    cosine: float
    variational: float
    euclidean: float
    bhattacharyya: float | None


def _kl_terms(p: Array, q: Array) -> Array:
    return np.asarray(rel_entr(p, q) / np.log(2))


def js_terms(first: Array, second: Array) -> Array:
    """Return each word's part of the Jensen-Shannon divergence between two vectors of counts."""
    p, q = first / first.sum(), second / second.sum()
    return np.maximum(_kl_terms(p, (p + q) / 2) + _kl_terms(q, (p + q) / 2), 0) / 2  # type: ignore[no-any-return]


def _tidy(value: float) -> float:
    """Round away the noise that would show as a tiny or negative divergence between equal texts."""
    return max(0.0, round(float(value), 10))


def all_measures(first: Array, second: Array) -> Divergences:
    """Compute every measure between two vectors of counts, over the words that either has."""
    either = (first + second) > 0
    first, second = first[either], second[either]
    p, q = first / first.sum(), second / second.sum()
    smooth_p, smooth_q = ((counts + _ADDED_COUNT) / (counts + _ADDED_COUNT).sum() for counts in (first, second))
    overlap = np.sqrt(p * q).sum()
    return Divergences(
        js=_tidy(min(js_terms(first, second).sum(), 1)),
        kl=_tidy(_kl_terms(smooth_p, smooth_q).sum()),
        skew=_tidy(_kl_terms(p, _ALPHA * q + (1 - _ALPHA) * p).sum()),
        renyi=_tidy(np.log2((smooth_p**_ALPHA * smooth_q ** (1 - _ALPHA)).sum()) / (_ALPHA - 1)),
        cosine=_tidy((p * q).sum() / np.sqrt((p * p).sum() * (q * q).sum())),
        variational=_tidy(abs(p - q).sum()),
        euclidean=_tidy(np.sqrt(((p - q) ** 2).sum())),
        bhattacharyya=_tidy(-np.log2(overlap)) if overlap else None,
    )
