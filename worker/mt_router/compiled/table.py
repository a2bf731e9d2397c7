"""A read-only hash table from 64-bit keys to row numbers: one array of (key, row) slots."""

import numpy as np

from mt_router.compiled.jit import Array, kernel, step
from mt_router.compiled.simd import prefetch

ABSENT = -1
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_LOOK_AHEAD = 16
HASH_SEED = 0x2545F4914F6CDD1D


@step
def extend_hash(state: int, character: int) -> int:
    """Fold one more code point into a running hash."""
    mixed = (np.uint64(state) ^ np.uint64(character)) * _GOLDEN
    return np.int64(mixed ^ (mixed >> _HALF))  # type: ignore[return-value]


@step
def home_slot(key: int, slots: int) -> int:
    spread = (np.uint64(key) * _GOLDEN) >> _HALF
    return np.int64((spread * np.uint64(slots)) >> _HALF)  # type: ignore[return-value]


@step
def _slot_of(table: Array, key: int) -> int:
    """The slot that holds `key`, or the free one where it belongs."""
    slot = home_slot(key, len(table))
    while (table[slot, 1] != ABSENT) & (table[slot, 0] != key):
        slot = slot + 1 if slot + 1 < len(table) else 0
    return slot


@step
def find(table: Array, key: int) -> int:
    return table[_slot_of(table, key), 1]  # type: ignore[no-any-return]


@kernel
def _insert_all(table: Array, keys: Array, first_row: int) -> None:
    for index in range(len(keys)):
        slot = _slot_of(table, keys[index])
        table[slot, 0] = keys[index]
        table[slot, 1] = first_row + index


@kernel
def find_all(table: Array, keys: Array, rows: Array) -> None:
    """Look up every key, fetching later slots while earlier ones are compared."""
    for index in range(len(keys)):
        if index + _LOOK_AHEAD < len(keys):
            prefetch(table, 2 * home_slot(keys[index + _LOOK_AHEAD], len(table)))
        rows[index] = find(table, keys[index])


def make_table(keys: Array, first_row: int = 0) -> Array:
    table = np.full((2 * len(keys) + 8, 2), ABSENT, np.int64)
    _insert_all(table, keys, first_row)
    return table
