"""A table with a row for each feature and a lane for each domain, in which a rare feature's row lists only its own.

A dense row is added as whole vectors. A sparse one keeps the table from growing with features times domains.
"""

from typing import Any, NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel, plain
from mt_router.compiled.memory import LOOK_AHEAD, flat, prefetch, signed
from mt_router.compiled.simd import LANES, WIDE, WIDEST, load, splat, store
from mt_router.compiled.table import ABSENT


class Rows(NamedTuple):
    """A table. A row's place is its number in `dense`, `ABSENT` if it has nothing, or below that if it is sparse."""

    places: Array  # [row], as int32; empty if every row is dense and in order
    dense: Array  # [dense row, lane], in whole vectors
    lanes: Array  # [entry], as int16; the last of each row's is stored as ~lane
    values: Array  # [entry]
    scales: Array  # [lane]: what multiplies the stored values, which may be int16

    @classmethod
    def all_dense(cls, dense: Array) -> Rows:
        """Wrap a float32 array."""
        nothing = np.empty(0, np.int16), np.empty(0, np.float32)
        return cls(np.empty(0, np.int32), dense, *nothing, np.ones(dense.shape[1], np.float32))


@plain
def row_count(table: Rows) -> int:
    """Return the number of rows."""
    return len(table.places) if len(table.places) else len(table.dense)


@inline
def first_entry(place: int) -> int:
    """Return where a sparse row's entries start."""
    return ABSENT - 1 - place


@inline
def entry_lane(lanes: Array, entry: int) -> tuple[int, bool]:
    """Return an entry's lane, and whether its row has more."""
    stored = signed(flat(lanes)[entry])
    return stored ^ (stored >> 63), stored >= 0


@kernel
def locate(table: Rows, rows: Array, out: Array) -> None:
    """Put the places of the rows into `out`, which may be `rows` itself. A negative row must be `ABSENT`."""
    row, place, places = flat(rows), flat(out), flat(table.places)
    for index in range(len(rows)):
        place[index] = places[max(row[index], 0)] | (row[index] >> 31) if len(table.places) else row[index]


@inline
def _add_dense(table: Rows, places: Array, first: int, last: int, lane: int, sums: Any, out: Any, at: int) -> None:
    """Add one vector of the dense rows among some places. Any other counts as row 0."""
    place, width, ahead = flat(places), table.dense.shape[1], min(LOOK_AHEAD, len(places) - last)
    for index in range(first, last):
        prefetch(table.dense, place[index + ahead] * width + lane)
        sums += load(table.dense, max(place[index], 0) * width + lane, sums)
    store(out, at + lane, load(out, at + lane, sums) + sums * load(table.scales, lane, sums))


@inline
def _add_sparse(table: Rows, place: int, factor: float, out: Any, at: int) -> None:
    entry, has_more = first_entry(place), True
    while has_more:
        lane, has_more = entry_lane(table.lanes, entry)
        out[at + lane] += np.float32(flat(table.values)[entry]) * flat(table.scales)[lane] * np.float32(factor)
        entry += 1


@kernel
def add_runs(table: Rows, places: Array, offsets: Array, starts: Array, out: Array) -> None:
    """Add each run of places that `offsets` marks to `out`, at its element in `starts`.

    Requires `out` to be float32, and dense row 0 to be zeros if any place is negative.
    """
    width, sums, place = table.dense.shape[1], flat(out), flat(places)
    for run in range(len(starts)):
        first, last, whole = offsets[run], offsets[run + 1], width - width % WIDEST
        for lane in range(0, whole, WIDEST):
            _add_dense(table, places, first, last, lane, splat(0, WIDEST), sums, starts[run])
        if width & WIDE:
            _add_dense(table, places, first, last, whole, splat(0, WIDE), sums, starts[run])
        if width & LANES:
            _add_dense(table, places, first, last, width - LANES, splat(0, LANES), sums, starts[run])
    for run in range(len(starts) if len(table.lanes) else 0):
        for index in range(offsets[run], offsets[run + 1]):
            ahead = max(first_entry(place[min(index + LOOK_AHEAD, len(places) - 1)]), 0)
            prefetch(table.lanes, ahead)
            prefetch(table.values, ahead)
            if place[index] < ABSENT:
                _add_sparse(table, place[index], 1, sums, starts[run])


@inline
def add_multiple(table: Rows, place: int, factor: float, out: Any) -> None:
    """Add `factor` times the row at `place` to the float32 that `out` points to."""
    width = table.dense.shape[1]
    if place < ABSENT:
        _add_sparse(table, place, factor, out, 0)
    for lane in range(0, width if place >= 0 else 0, LANES):
        row = load(table.dense, place * width + lane, LANES) * load(table.scales, lane, LANES)
        store(out, lane, load(out, lane, LANES) + factor * row)


@inline
def fetch_row(dense: Array, place: int) -> None:
    """Start to fetch a dense row into the cache."""
    for lane in range(0, dense.shape[1], WIDE):
        prefetch(dense, place * dense.shape[1] + lane)


def sum_runs(table: Rows, rows: Array, offsets: Array) -> Array:
    """Sum each run of int32 `rows` that `offsets` marks, as `[run, lane]`."""
    out = np.zeros((len(offsets) - 1, table.dense.shape[1]), np.float32)
    locate(table, rows, places := np.empty_like(rows))
    add_runs(table, places, offsets, np.arange(len(out)) * out.shape[1], out)
    return out
