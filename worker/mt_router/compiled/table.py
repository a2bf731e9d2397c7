"""A read-only hash table from 64-bit keys to 64-bit values, in which no two keys share a slot.

Keys fall into small buckets, and each bucket has a pilot that sends its keys to free slots, as in PTHash (Pibiri and
Trani 2021). A look-up then reads one pilot and one slot, and takes no branch.
"""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel, offsets_of
from mt_router.compiled.memory import LOOK_AHEAD, flat, pick, prefetch

ABSENT = -1
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2 ** 64 over the golden ratio
_HALF = np.uint64(32)
HASH_SEED = 0x2545F4914F6CDD1D  # arbitrary, and part of the bundle's format
_KEYS_PER_BUCKET, _LOAD = 3, 0.92  # A pilot is then found in some tens of tries.
_PILOTS = 1 << 16
_KEYS_AT_ONCE = 1024  # whose pilots, and then whose slots, are fetched before any is read


class Table(NamedTuple):
    """A hash table."""

    pilots: Array  # [bucket]
    slots: Array  # [slot, key | value]; a free one has `ABSENT`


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
def _slot_under(pilot: int, key: int, slots: int) -> int:
    return home_slot(extend_hash(key, pilot), slots)


@inline
def _value_in(table: Table, slot: int, key: int) -> int:
    return pick(flat(table.slots)[2 * slot] == key, flat(table.slots)[2 * slot + 1], ABSENT)  # type: ignore[no-any-return]


@inline
def find(table: Table, key: int) -> int:
    """Return the value of `key`, or `ABSENT`."""
    return _value_in(table, _slot_under(table.pilots[home_slot(key, len(table.pilots))], key, len(table.slots)), key)


@kernel
def find_all(table: Table, keys: Array, values: Array) -> None:
    """Look up every key, as `find` does but a step at a time. Requires room in `values`, as int64."""
    key, found = flat(keys), flat(values)
    for first in range(0, len(keys), _KEYS_AT_ONCE):
        last = min(first + _KEYS_AT_ONCE, len(keys))
        for index in range(first, last):
            found[index] = home_slot(key[index], len(table.pilots))
        for index in range(first, last):
            found[index] = flat(table.pilots)[found[index]]
        for index in range(first, last):
            found[index] = _slot_under(found[index], key[index], len(table.slots))
        for index in range(first, last):
            prefetch(table.slots, 2 * found[min(index + LOOK_AHEAD, last - 1)])
            found[index] = _value_in(table, found[index], key[index])


@kernel
def _find_buckets(keys: Array, buckets: int, out: Array) -> None:
    for index in range(len(keys)):
        out[index] = home_slot(keys[index], buckets)


@inline
def _take_slots(keys: Array, pilot: int, is_taken: Array, places: Array) -> bool:
    """Take the slots that a pilot gives these keys, unless one of them is taken."""
    for index in range(len(keys)):
        places[index] = _slot_under(pilot, keys[index], len(is_taken))
        if is_taken[places[index]]:
            for place in places[:index]:
                is_taken[place] = False
            return False
        is_taken[places[index]] = True
    return True


@kernel
def _place(keys: Array, offsets: Array, order: Array, pilots: Array, is_taken: Array, places: Array) -> bool:
    """Find a pilot for each bucket in `order`, and a slot for each key. `offsets` marks the buckets' keys."""
    for bucket in order:
        first, last = offsets[bucket], offsets[bucket + 1]
        while not _take_slots(keys[first:last], pilots[bucket], is_taken, places[first:last]):
            if pilots[bucket] == _PILOTS - 1:
                return False
            pilots[bucket] += 1
    return True


def make_table(keys: Array, values: Array) -> Table:
    """Build the table that gives each key its value. Raises `ValueError` if a key occurs twice."""
    pilots, buckets = np.zeros(len(keys) // _KEYS_PER_BUCKET + 1, np.uint16), np.empty(len(keys), np.int64)
    slots = np.full((int(len(keys) / _LOAD) + 32, 2), ABSENT, np.int64)
    _find_buckets(keys, len(pilots), buckets)
    sizes, order, places = np.bincount(buckets, minlength=len(pilots)), np.argsort(buckets), buckets
    keys, largest_first = keys[order], np.argsort(-sizes, kind="stable")
    if not _place(keys, offsets_of(sizes), largest_first, pilots, np.zeros(len(slots), bool), places):
        raise ValueError("a hash table's keys must differ")
    slots[places] = np.column_stack([keys, values[order]])
    return Table(pilots, slots)
