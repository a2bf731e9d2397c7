"""Finds every model's probability for every token, with one hash probe for each n-gram."""

from typing import Any, NamedTuple

import numpy as np

from mt_router.compiled.blocks import transpose
from mt_router.compiled.jit import Array, inline, kernel
from mt_router.compiled.memory import LOOK_AHEAD, aligned, flat, pick, prefetch, signed
from mt_router.compiled.rows import first_entry
from mt_router.compiled.simd import LANES, WIDE, load, splat, store
from mt_router.compiled.table import ABSENT, Table, find_all
from mt_router.model.markers import BEGIN, UNKNOWN, insert_markers

_KEYS_AT_ONCE = 4096  # so that their memory accesses overlap
_BLOCK_FLOATS, _SHORTEST_BLOCK = 1 << 13, 256  # A block of tokens' probabilities stays in the cache.


class ModelTables(NamedTuple):
    """The n-gram models of all components. Each is a lane, and any lanes after them have a probability of 0.

    An n-gram has a row, which is its number, and a place, as in `Rows`. A hash table's value has the place in its high
    half. A dense place has every component's probability, backed off if need be, so its context and suffix must be
    dense too. Dense places keep the order of their rows, and the markers' are their word ids.

    A sparse place has an entry for each component that saw the n-gram: its lane, as ~lane in the last; its probability
    as a multiple of the backed-off one; and below the highest order, its back-off.
    """

    vocabulary: Table  # token hash -> word
    ngrams: Table  # (context row, word id) -> n-gram
    probabilities: Array  # [dense place, lane]
    backoffs: Array  # likewise, below the highest order
    entries: Array  # float32, end to end


class Ngrams(NamedTuple):
    """The n-grams of some sentences, with their markers."""

    rows: Array  # [n - 1, position]: the n-gram that ends there, or `ABSENT`; the first are the word ids
    places: Array  # likewise
    offsets: Array  # sentence -> positions


def with_places(table: Table, places: Array) -> Table:
    """Turn a hash table of rows into one of `ModelTables`."""
    slots = table.slots.copy()
    rows = slots[:, 1]
    rows[rows != ABSENT] |= places[rows[rows != ABSENT]].astype(np.int64) << 32
    return Table(table.pilots, slots)


@inline
def _find_words(vocabulary: Table, hashes: Array, offsets: Array, found: Array, out: Ngrams) -> None:
    """Fill in the first order, using the second's room."""
    for first in range(0, len(hashes), _KEYS_AT_ONCE):
        own, rows, places = hashes[first : first + _KEYS_AT_ONCE], out.rows[1, first:], out.places[1, first:]
        find_all(vocabulary, own, found)
        for index in range(len(own)):
            value = pick(flat(found)[index] == ABSENT, UNKNOWN, flat(found)[index])
            flat(rows)[index], flat(places)[index] = value, value >> 32
    insert_markers(out.rows[1], offsets, out.rows[0], out.offsets)
    insert_markers(out.places[1], offsets, out.places[0], out.offsets)


@kernel
def _look_up(vocabulary: Table, ngrams: Table, hashes: Array, offsets: Array, scratch: Array, out: Ngrams) -> None:
    """Fill `out`, looking up only the n-grams whose context and suffix both exist."""
    _find_words(vocabulary, hashes, offsets, scratch[2], out)
    ids, keys, ends, found = flat(out.rows[0]), flat(scratch[0]), flat(scratch[1]), flat(scratch[2])
    for level in range(1, len(out.rows)):
        shorter, rows, places = flat(out.rows[level - 1]), flat(out.rows[level]), flat(out.places[level])
        for position in range(out.rows.shape[1]):
            rows[position] = places[position] = ABSENT
        for first in range(1, out.rows.shape[1], _KEYS_AT_ONCE):
            count = 0
            for position in range(first, min(first + _KEYS_AT_ONCE, out.rows.shape[1])):
                context, word = np.int64(shorter[position - 1]), ids[position]
                is_possible = (min(context, shorter[position]) > UNKNOWN) & (word != BEGIN)
                keys[count], ends[count] = (context << 32) | word, position
                count += is_possible
            find_all(ngrams, scratch[0, :count], scratch[2])
            for index in range(count):
                rows[ends[index]], places[ends[index]] = found[index], found[index] >> 32


def look_up(models: ModelTables, hashes: Array, offsets: Array, order: int) -> Ngrams:
    """Find the n-grams of the sentences that `offsets` marks among tokens' hashes. Requires an order of at least 2."""
    shape = order, len(hashes) + 2 * len(offsets) - 2
    out = Ngrams(np.empty(shape, np.int32), np.empty(shape, np.int32), np.empty(len(offsets), np.int64))
    _look_up(models.vocabulary, models.ngrams, hashes, offsets, np.empty((3, _KEYS_AT_ONCE), np.int64), out)
    return out


@inline
def _take_rows(table: Array, rows: Array, is_factor: bool, like: Any, lanes: int, out: Array) -> None:
    """Copy a dense row to each token of the block, or multiply by it, in vectors of so many lanes."""
    row, width = flat(rows), table.shape[1]
    ahead = max(LOOK_AHEAD * WIDE // width, 2)
    for token in range(len(rows)):
        source, later, at = row[token] * width, row[min(token + ahead, len(rows) - 1)] * width, (token + 1) * width
        lane = 0
        while lane < width:
            prefetch(table, later + lane)
            value = load(table, source + lane, like)
            store(aligned(out), at + lane, load(aligned(out), at + lane, like) * value if is_factor else value)
            lane += lanes


@inline
def _start_from_dense(models: ModelTables, places: Array, first: int, count: int, chosen: Array, out: Array) -> None:
    """Give each token the probabilities of its longest dense n-gram, times the back-offs of longer dense contexts."""
    longest, order = flat(chosen[0]), len(places)
    for level in range(order):
        ending, contexts = flat(places[level, first:]), flat(places[max(level - 1, 0), first - 1 :])
        for token in range(count):
            longest[token] = max(longest[token] if level else UNKNOWN, ending[token])
        for token in range(count if level else 0):
            flat(chosen[level])[token] = max(contexts[token], UNKNOWN) if ending[token] < 0 else UNKNOWN  # all ones
    for level in range(order):
        table = models.backoffs if level else models.probabilities
        if models.probabilities.shape[1] % WIDE:
            _take_rows(table, chosen[level, :count], level > 0, splat(0, LANES), LANES, out)
        else:
            _take_rows(table, chosen[level, :count], level > 0, splat(0, WIDE), WIDE, out)


@inline
def _list_sparse(models: ModelTables, places: Array, chosen: Array) -> int:
    """List the tokens whose place is sparse, and start to fetch their entries."""
    place, token, found = flat(places), flat(chosen), 0
    for index in range(len(places)):
        token[found] = index
        found -= (place[index] - ABSENT) >> 63  # This is -1 for a sparse one.
    for index in range(found):
        prefetch(models.entries, first_entry(place[token[index]]))
    return found


@inline
def _apply_sparse(models: ModelTables, places: Array, chosen: Array, has_backoffs: bool, out: Array) -> None:
    """Multiply by each entry's probability where its n-gram ends, and by its back-off at the token after."""
    entries, width = flat(models.entries), models.probabilities.shape[1]
    for token in chosen:
        entry, has_more = first_entry(flat(places)[token]), True
        while has_more:
            lane = signed(entries[entry])
            at, has_more = token * width + (lane ^ (lane >> 63)), lane >= 0
            aligned(out)[at] *= entries[entry + 1]
            if has_backoffs:
                aligned(out)[at + width] *= entries[entry + 2]
            entry += 2 + has_backoffs


@kernel
def _back_off(models: ModelTables, places: Array, size: int, scratch: Array, block: Array, out: Array) -> None:
    """Fill `out[component, position]`, `size` positions at a time, by the back-off rule of the ARPA format.

    p(w | h) = p(hw) if the n-gram hw is stored, and backoff(h) * p(w | h without its first word) if not.

    Requires the room that `token_probabilities` gives. The block's first row is for the token before it.
    """
    (order, positions), (width, stride), found = places.shape, out.shape, scratch[-1]
    for first in range(1, positions, size):
        count = min(size, positions - first)
        for level in range(order):
            found[level] = _list_sparse(models, places[level, first - 1 : first + count], scratch[level])
        _start_from_dense(models, places, first, count, scratch[order:], block)
        for lane in range(0, width, LANES):
            store(aligned(block), lane, splat(1, LANES))
            store(aligned(block), (count + 1) * width + lane, splat(1, LANES))
        for level in range(order):
            own = places[level, first - 1 :]
            _apply_sparse(models, own, scratch[level, : found[level]], level + 1 < order, block)
        for lane in range(0, width, LANES):
            for token in range(0, count, LANES):
                at = lane * stride + first + token
                for row in range(LANES if token % WIDE else 0):  # the lines that the next components will fill
                    prefetch(out, at + (LANES + row) * stride)
                transpose(aligned(block), (token + 1) * width + lane, width, out, at, stride)
    for component in range(width):  # The last sentence's last vector reaches past it.
        store(out, component * stride + positions, splat(1, WIDE))


def token_probabilities(models: ModelTables, ngrams: Ngrams) -> Array:
    """Return each token's probability, as `[component, position]`, with some spare positions at the end.

    The values at begin markers mean nothing.
    """
    (order, positions), width = ngrams.rows.shape, models.probabilities.shape[1]
    size = max(_BLOCK_FLOATS // width // LANES * LANES, _SHORTEST_BLOCK)
    # With an odd number of cache lines to each, the components do not all compete for one set of the cache.
    out = np.empty((width, ((positions // WIDE + 2) | 1) * WIDE), np.float32)
    scratch, block = np.empty((2 * order + 1, size + 2), np.int32), np.empty((size + 2) * width + WIDE, np.float32)
    _back_off(models, ngrams.places, size, scratch, block, out)
    return out
