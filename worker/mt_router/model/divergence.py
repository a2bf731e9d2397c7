"""Computes the Jensen-Shannon divergence of texts from every domain, as Jaja et al. use it."""

from typing import Any, NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel
from mt_router.compiled.memory import flat
from mt_router.compiled.rows import Rows, entry_lane, fetch_row, first_entry, locate, row_count
from mt_router.compiled.simd import LANES, WIDE, load, log, splat, store
from mt_router.compiled.table import ABSENT
from mt_router.model.markers import END
from mt_router.model.measures import WEIGHTS

_WORDS_PER_SUM = 256  # float32 sums stay exact enough up to about here
_NEARLY_ZERO = 1e-30  # keeps q log q finite, and adds nothing that float32 can hold


class Tally(NamedTuple):
    """Scratch arrays for counting a text's terms. None needs to be cleared."""

    counts: Array  # [term]
    distinct: Array
    places: Array  # [2, word of one sum]
    pairs: Array  # [p | q | lane, entry]: the sparse shares of one sum's words
    sums: Array  # as float64, with room for the measures that add up

    @classmethod
    def of(cls, terms: int, longest: int, width: int) -> Tally:
        """Make room for a text of at most `longest` terms, whose numbers are below `terms`."""
        counts, distinct = np.empty(terms, np.int32), np.empty(min(terms, longest) + 1, np.int32)
        pairs = np.empty((3, _WORDS_PER_SUM * width + WIDE), np.float32)
        return cls(counts, distinct, np.empty((2, _WORDS_PER_SUM), np.int32), pairs, np.empty(WEIGHTS * width))


@kernel
def count_distinct(terms: Array, tally: Tally, least: int) -> int:
    """Count the terms, list those that occur at least so often, and return how many. Markers are not listed."""
    term, counts, distinct, found = flat(terms), flat(tally.counts), flat(tally.distinct), 0
    for index in range(len(terms)):
        counts[max(term[index], 0)] = 0
    for index in range(len(terms)):
        own = distinct[found] = max(term[index], 0)
        counts[own] += 1
        found += (counts[own] == least) & (own > END)
    return found


@inline
def _overlap(p: Any, q: Any) -> Any:
    q += _NEARLY_ZERO
    scale = 1 / (p + q)
    return p * log(p * scale) + q * log(q * scale)


@inline
def _sum_overlaps(dense: Array, words: int, lane: int, sums: Any, tally: Tally) -> None:
    for index in range(words):
        q = load(dense, flat(tally.places[1])[index] * dense.shape[1] + lane, sums)
        sums += _overlap(flat(tally.pairs)[index], q)
    store(tally.pairs[1], lane, sums)


@inline
def _add_dense(shares: Rows, words: Array, places: Array, per_token: float, tally: Tally) -> None:
    chosen, found, width = flat(tally.places[1]), 0, shares.dense.shape[1]
    for index in range(len(words)):
        chosen[found] = index
        found += flat(places)[index] >= 0
    for index in range(found):
        flat(tally.pairs)[index] = flat(tally.counts)[flat(words)[chosen[index]]] * per_token
        chosen[index] = flat(places)[chosen[index]]
        fetch_row(shares.dense, chosen[index])
    for lane in range(0, width - LANES, WIDE):
        _sum_overlaps(shares.dense, found, lane, splat(0, WIDE), tally)
    if width % WIDE:
        _sum_overlaps(shares.dense, found, width - LANES, splat(0, LANES), tally)
    for lane in range(width):
        tally.sums[lane] += tally.pairs[1, lane]


@inline
def _add_sparse(shares: Rows, words: Array, places: Array, per_token: float, tally: Tally) -> None:
    p, q, lanes, found = flat(tally.pairs[0]), flat(tally.pairs[1]), flat(tally.pairs[2]), 0
    for index in range(len(words)):
        entry, has_more = first_entry(flat(places)[index]), flat(places)[index] < ABSENT
        while has_more:
            lanes[found], has_more = entry_lane(shares.lanes, entry)
            p[found], q[found] = flat(tally.counts)[flat(words)[index]] * per_token, flat(shares.values)[entry]
            entry, found = entry + 1, found + 1
    store(p, found, splat(1, WIDE))
    store(q, found, splat(1, WIDE))
    for index in range(0, found, WIDE):
        store(p, index, _overlap(load(p, index, WIDE), load(q, index, WIDE)))
    for index in range(found):
        flat(tally.sums)[int(lanes[index])] += p[index]


@kernel
def diverge(shares: Rows, ids: Array, size: float, tally: Tally, out: Array) -> None:
    """Set `out[domain]` to a text's divergence in bits. `size` is the number of its tokens that count, known or not.

    JS = 1 - 1/2 sum of [(p + q) log2 (p + q) - p log2 p - q log2 q], over the words in both.
    """
    distinct, places = tally.distinct[: count_distinct(ids, tally, 1)], tally.places[0]
    width, per_token = shares.dense.shape[1], 1 / max(size, 1)
    tally.sums[:width] = 0
    for first in range(0, len(distinct), _WORDS_PER_SUM):
        words = distinct[first : first + _WORDS_PER_SUM]
        locate(shares, words, places)
        _add_dense(shares, words, places, per_token, tally)
        if len(shares.lanes):
            _add_sparse(shares, words, places, per_token, tally)
    for lane in range(width):
        out[lane] = min(max(1 + tally.sums[lane] / (2 * np.log(2)), 0), 1)


@kernel
def _diverge_all(shares: Rows, ids: Array, offsets: Array, sizes: Array, tally: Tally, out: Array) -> None:
    for text in range(len(out)):
        diverge(shares, ids[offsets[text] : offsets[text + 1]], sizes[text], tally, out[text])


def jensen_shannon(ids: Array, offsets: Array, sizes: Array, shares: Rows) -> Array:
    """Return the divergence of each run of int32 word ids, as `[text, lane]`. `shares` has relative frequencies."""
    out = np.empty((len(sizes), shares.dense.shape[1]), np.float32)
    tally = Tally.of(row_count(shares), len(ids), out.shape[1])
    _diverge_all(shares, ids, offsets, sizes.astype(float), tally, out)
    return out
