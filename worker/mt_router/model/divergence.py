"""Computes the Jensen-Shannon divergence of documents from every domain, as Jaja et al. use it."""

import numpy as np

from mt_router.compiled.jit import Array, kernel
from mt_router.compiled.simd import LANES, load, log, prefetch, splat, store
from mt_router.model.markers import END

_WORDS_PER_SUM = 256  # float32 sums stay exact enough up to about here
_NEARLY_ZERO = 1e-30  # keeps q log q finite, and adds nothing that float32 can hold


@kernel
def count_distinct(ids: Array, counts: Array, distinct: Array) -> int:
    """Add each word's occurrences to `counts`, list the distinct ones in `distinct`, and return how many there are.

    Markers and unknown words are counted but not listed. Requires ids that index `counts`, a count of 0 for every
    word, and room in `distinct` for one more than are listed. The caller sets the listed words' counts back to 0.
    """
    found = 0
    for word in ids:
        distinct[found] = word
        found += (counts[word] == 0) & (word > END)
        counts[word] += 1
    return found


@kernel
def _divergences(
    ids: Array, offsets: Array, sizes: Array, shares: Array, counts: Array, distinct: Array, sums: Array, out: Array
) -> None:
    """Subtract from `out[document, domain]` the overlap of the two texts.

    JS = 1 - 1/2 sum of [(p + q) log2 (p + q) - p log2 p - q log2 q], over the words in both.

    Requires `out` to start as ones, and `counts` as zeros. `shares` and `sums` are float32, and they and `out`
    are as wide as a whole number of vectors.
    """
    width = shares.shape[1]
    for document in range(len(out)):
        found = count_distinct(ids[offsets[document] : offsets[document + 1]], counts, distinct)
        per_token = 1 / max(sizes[document], 1)
        for first in range(0, found, _WORDS_PER_SUM):
            words = distinct[first : min(first + _WORDS_PER_SUM, found)]
            for word in words:
                prefetch(shares, word * width)
            for lane in range(0, width, LANES):
                overlap = splat(0.0)
                for word in words:
                    p = splat(counts[word] * per_token)
                    q = load(shares, word * width + lane) + splat(_NEARLY_ZERO)
                    scale = splat(1.0) / (p + q)
                    overlap += p * log(p * scale) + q * log(q * scale)
                store(sums, lane, overlap)
            for lane in range(width):
                out[document, lane] += sums[lane] / (2 * np.log(2))
            for word in words:
                counts[word] = 0


def jensen_shannon(ids: Array, offsets: Array, sizes: Array, shares: Array) -> Array:
    """Return each document's divergence from each domain in bits, as `[document, domain]`.

    `shares[word, domain]` is a word's relative frequency, and `sizes` the number of each document's
    tokens that count, known or not.
    """
    out = np.ones((len(sizes), shares.shape[1]))
    counts, distinct = np.zeros(len(shares), np.int32), np.empty(len(ids) + 1, np.int32)
    _divergences(ids, offsets, sizes, shares, counts, distinct, np.empty(shares.shape[1], np.float32), out)
    return out.clip(0, 1, out=out)
