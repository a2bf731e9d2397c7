"""A read-only hash table from 64-bit keys to row numbers: one array of (key, row) slots."""

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel
from mt_router.compiled.simd import prefetch

ABSENT = -1
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2 ** 64 over the golden ratio
_HALF = np.uint64(32)
_LOOK_AHEAD = 16  # elements; set by hand, so that a prefetch has about a memory access's time to arrive
HASH_SEED = 0x2545F4914F6CDD1D  # arbitrary, and part of the bundle's format


@inline
def extend_hash(state: int, character: int) -> int:
    """Fold one more code point into a running hash."""
    mixed = (np.uint64(state) ^ np.uint64(character)) * _GOLDEN
    return np.int64(mixed ^ (mixed >> _HALF))  # type: ignore[return-value]


@inline
def home_slot(key: int, slots: int) -> int:
    """Map a key to a slot by Fibonacci hashing. Requires fewer than 2 ** 32 slots."""
    spread = (np.uint64(key) * _GOLDEN) >> _HALF
    return np.int64((spread * np.uint64(slots)) >> _HALF)  # type: ignore[return-value]


@inline
def _slot_of(table: Array, key: int) -> int:
    """Find the slot that holds `key`, or the free one where it belongs. Requires a free slot in the table."""
    slot = home_slot(key, len(table))
    while (table[slot, 1] != ABSENT) & (table[slot, 0] != key):
        slot = slot + 1 if slot + 1 < len(table) else 0
    return slot


@inline
def find(table: Array, key: int) -> int:
    """Return the row of `key`, or `ABSENT`."""
    return table[_slot_of(table, key), 1]  # type: ignore[no-any-return]


@kernel
def _insert_all(table: Array, keys: Array, first_row: int) -> None:
    """Give the keys consecutive rows, from `first_row`. Requires more free slots than keys."""
    for index in range(len(keys)):
        slot = _slot_of(table, keys[index])
        table[slot, 0] = keys[index]
        table[slot, 1] = first_row + index


@kernel
def find_all(table: Array, keys: Array, rows: Array) -> None:
    """Look up every key, fetching later slots while earlier ones are compared. Requires room in `rows`."""
    for index in range(len(keys)):
        if index + _LOOK_AHEAD < len(keys):
            prefetch(table, 2 * home_slot(keys[index + _LOOK_AHEAD], len(table)))
        rows[index] = find(table, keys[index])


def make_table(keys: Array, first_row: int = 0) -> Array:
    """Build a table that is at most half full, and that gives the keys consecutive rows from `first_row`."""
    table = np.full((2 * len(keys) + 8, 2), ABSENT, np.int64)
    _insert_all(table, keys, first_row)
    return table
