"""Hashes the character n-grams of words into buckets."""

import numpy as np

from mt_router.compiled.jit import Array, kernel, offsets_of
from mt_router.compiled.table import HASH_SEED, extend_hash, home_slot

# Both are part of the bundle's format. The range is that of the linear SVM in docs/results.md.
_SHORTEST, _LONGEST = 2, 5
_LONGEST_WORD = 40  # Letters past this say nothing more about a word.
_EDGE = ord(" ")


@kernel
def _hash_grams(letters: Array, starts: Array, lengths: Array, buckets: int, out: Array) -> None:
    """Write each word's buckets into `out`, end to end. Requires the room that `character_grams` counts."""
    count = 0
    for word in range(len(starts)):
        length = lengths[word] + 2
        for first in range(length - 1):
            state = HASH_SEED
            for position in range(first, min(first + _LONGEST, length)):
                inside = 0 < position < length - 1
                state = extend_hash(state, letters[starts[word] + position - 1] if inside else _EDGE)
                if position - first + 1 >= _SHORTEST:
                    out[count] = home_slot(state, buckets)
                    count += 1


def character_grams(letters: Array, starts: Array, ends: Array, buckets: int) -> tuple[Array, Array]:
    """Return the buckets of each word's 2- to 5-grams, edges included, and each word's offset among them."""
    lengths = np.minimum(ends - starts, _LONGEST_WORD)
    offsets = offsets_of(np.maximum(lengths[:, None] + 3 - np.arange(_SHORTEST, _LONGEST + 1), 0).sum(axis=1))
    grams = np.empty(offsets[-1], np.int32)
    _hash_grams(letters, starts, lengths, buckets, grams)
    return grams, offsets
