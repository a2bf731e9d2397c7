"""Sentences as an n-gram model sees them: word ids between a begin marker and an end marker."""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, kernel, ragged_take
from mt_router.compiled.memory import flat

UNKNOWN, BEGIN, END = range(3)
MARKERS = ("<unk>", "<s>", "</s>")


class Sentences(NamedTuple):
    """Word ids, each sentence between its begin and end markers."""

    ids: Array
    offsets: Array

    def take(self, chosen: Array) -> Sentences:
        """Return the sentences with the chosen indexes."""
        positions, offsets = ragged_take(self.offsets, chosen)
        return Sentences(self.ids[positions], offsets)


@kernel
def insert_markers(ids: Array, offsets: Array, marked: Array, marked_offsets: Array) -> None:
    """Copy `ids` into `marked`, with markers around each sentence, and note where each one starts.

    Requires `marked` to have two more elements than `ids` for each sentence.
    """
    marked_offsets[0] = 0
    for sentence in range(len(offsets) - 1):
        shift = 2 * sentence + 1
        marked[offsets[sentence] + shift - 1] = BEGIN
        marked_offsets[sentence + 1] = offsets[sentence + 1] + shift + 1
        for token in range(offsets[sentence], offsets[sentence + 1]):
            flat(marked)[token + shift] = flat(ids)[token]
        marked[offsets[sentence + 1] + shift] = END


def with_markers(ids: Array, offsets: Array) -> Sentences:
    """Wrap each sentence in its markers."""
    marked = Sentences(np.empty(len(ids) + 2 * (len(offsets) - 1), np.int32), np.empty_like(offsets))
    insert_markers(ids, offsets, *marked)
    return marked
