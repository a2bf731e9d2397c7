"""Finds every model's probability for every token, with one hash probe for each n-gram."""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, kernel
from mt_router.compiled.simd import LANES, load, log, prefetch, splat, store
from mt_router.compiled.table import ABSENT, find_all
from mt_router.model.markers import BEGIN, Sentences

_LOOK_AHEAD = 12  # elements; set by hand, so that a prefetch has about a memory access's time to arrive


class ModelTables(NamedTuple):
    """The n-gram models of all components. Each is a column, and the rows are padded with ones to whole vectors."""

    ngrams: Array  # hash table: (context row, word) -> row
    probabilities: Array
    backoffs: Array


@kernel
def _longer_keys(ids: Array, shorter: Array, keys: Array, ends: Array) -> int:
    """Write the keys of the n-grams whose context and suffix both exist, and return how many there are.

    `shorter` has the rows of the order below, and `ends` gets the position at which each n-gram ends.
    Requires `keys` and `ends` to be as long as `ids`.
    """
    count = 0
    for position in range(1, len(ids)):
        keys[count] = (np.int64(shorter[position - 1]) << 32) | ids[position]
        ends[count] = position
        count += (shorter[position - 1] >= 0) & (shorter[position] >= 0) & (ids[position] != BEGIN)
    return count


@kernel
def _scatter(found: Array, ends: Array, rows: Array) -> None:
    """Set `rows[ends[i]]` to `found[i]`. Requires `ends` to be at least as long as `found`."""
    for index in range(len(found)):
        rows[ends[index]] = found[index]


def find_rows(ngrams: Array, ids: Array, order: int) -> Array:
    """Look up the row of the n-gram that ends at each position, as `[n - 1, position]`. It is -1 if absent."""
    rows = np.full((order, len(ids)), ABSENT, np.int32)
    rows[0] = ids
    keys, ends, found = np.empty((3, len(ids)), np.int64)
    for level in range(1, order):
        count = _longer_keys(ids, rows[level - 1], keys, ends)
        find_all(ngrams, keys[:count], found)
        _scatter(found[:count], ends, rows[level])
    return rows


@kernel
def _back_off(rows: Array, longest: Array, probabilities: Array, backoffs: Array, out: Array) -> None:
    """Fill `out[position]` with each model's probability, by the back-off rule of the ARPA format.

    p(w | h) = p(hw) if the n-gram hw is stored, and backoff(h) * p(w | h without its first word) if not.

    Requires an order of at least 2, `longest[position]` to be the longest stored n-gram that ends there, and
    float32 rows in whole vectors. Position 0 must be a begin marker.
    """
    width, length = out.shape[1], len(out)
    for position in range(length):
        ahead = min(position + _LOOK_AHEAD, length - 1)
        for lane in range(0, width, 2 * LANES):
            prefetch(probabilities, longest[ahead] * width + lane)
            prefetch(backoffs, max(rows[-2, ahead], 0) * width + lane)
        for lane in range(0, width, LANES):
            value = load(probabilities, longest[position] * width + lane)
            for level in range(1, len(rows)):
                # Each context too long for this word to have followed it charges its back-off.
                context = rows[level - 1, position - 1]
                charged = (rows[level, position] < 0) & (context >= 0)
                value *= load(backoffs, (context if charged else 0) * width + lane)  # Row 0 is all ones.
            store(out, position * width + lane, value)


def token_probabilities(tables: ModelTables, rows: Array) -> Array:
    """Return each token's probability, as `[position, component]`. The values at begin markers mean nothing."""
    out = np.empty((rows.shape[1], tables.probabilities.shape[1]), np.float32)
    _back_off(rows, rows.max(axis=0), tables.probabilities, tables.backoffs, out)
    return out


@kernel
def _sum_logs(probabilities: Array, offsets: Array, out: Array) -> None:
    """Fill `out[sentence]` with the sum of ln p over its positions, less the begin marker.

    Requires positive probabilities, and float32 rows of equal width in whole vectors.
    """
    width = out.shape[1]
    for sentence in range(len(out)):
        for lane in range(0, width, LANES):
            logs = splat(0.0)
            for position in range(offsets[sentence] + 1, offsets[sentence + 1]):
                logs += log(load(probabilities, position * width + lane))
            store(out, sentence * width + lane, logs)


def log_likelihoods(probabilities: Array, sentences: Sentences) -> Array:
    """Return each sentence's log-likelihood in nats, as `[sentence, component]`."""
    out = np.empty((len(sentences.offsets) - 1, probabilities.shape[1]), np.float32)
    _sum_logs(probabilities, sentences.offsets, out)
    return out
