"""Sentences as an n-gram model sees them: word ids between a begin marker and an end marker."""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, kernel, ragged_take

UNKNOWN, BEGIN, END = range(3)
MARKERS = ("<unk>", "<s>", "</s>")


class Sentences(NamedTuple):
    """Word ids, each sentence between its begin and end markers."""

    ids: Array
    offsets: Array

    def take(self, chosen: Array) -> "Sentences":
        """Return the sentences with the chosen indexes."""
        positions, offsets = ragged_take(self.offsets, chosen)
        return Sentences(self.ids[positions], offsets)


@kernel
def _insert_markers(ids: Array, offsets: Array, marked: Array) -> None:
    """Copy `ids` into `marked`, with markers around each sentence.

    Requires `marked` to have two more elements than `ids` for each sentence.
    """
    for sentence in range(len(offsets) - 1):
        shift = 2 * sentence + 1
        marked[offsets[sentence] + shift - 1] = BEGIN
        for token in range(offsets[sentence], offsets[sentence + 1]):
            marked[token + shift] = max(ids[token], UNKNOWN)
        marked[offsets[sentence + 1] + shift] = END


def with_markers(ids: Array, offsets: Array) -> Sentences:
    """Wrap each sentence in its markers. A negative id is an unknown word."""
    marked = np.empty(len(ids) + 2 * (len(offsets) - 1), np.int32)
    _insert_markers(ids, offsets, marked)
    return Sentences(marked, offsets + 2 * np.arange(len(offsets)))
