"""Ways to measure how far apart two bags of words are. Logarithms are to base 2."""

import numpy as np
from scipy.special import rel_entr

from mt_router.compiled.jit import Array

_ALPHA = 0.99
_ADDED_COUNT = 0.5


def _kl_terms(p: Array, q: Array) -> Array:
    return np.asarray(rel_entr(p, q) / np.log(2))


def js_terms(first: Array, second: Array) -> Array:
    """Each word's part of the Jensen-Shannon divergence between two vectors of counts."""
    p, q = first / first.sum(), second / second.sum()
    return np.maximum(_kl_terms(p, (p + q) / 2) + _kl_terms(q, (p + q) / 2), 0) / 2  # type: ignore[no-any-return]


def all_measures(first: Array, second: Array) -> dict[str, float | None]:
    """Over the words of either. The Bhattacharyya distance of disjoint texts is infinite, given as None."""
    either = (first + second) > 0
    first, second = first[either], second[either]
    p, q = first / first.sum(), second / second.sum()
    smooth_p, smooth_q = ((counts + _ADDED_COUNT) / (counts + _ADDED_COUNT).sum() for counts in (first, second))
    overlap = np.sqrt(p * q).sum()
    values = {
        "js": min(js_terms(first, second).sum(), 1),
        "kl": _kl_terms(smooth_p, smooth_q).sum(),
        "skew": _kl_terms(p, _ALPHA * q + (1 - _ALPHA) * p).sum(),
        "renyi": np.log2((smooth_p**_ALPHA * smooth_q ** (1 - _ALPHA)).sum()) / (_ALPHA - 1),
        "cosine": (p * q).sum() / np.sqrt((p * p).sum() * (q * q).sum()),
        "variational": abs(p - q).sum(),
        "euclidean": np.sqrt(((p - q) ** 2).sum()),
        "bhattacharyya": -np.log2(overlap) if overlap else None,
    }
    return {name: None if value is None else max(0.0, round(float(value), 10)) for name, value in values.items()}
