"""Hashes the character n-grams of words into buckets."""

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel
from mt_router.compiled.memory import flat
from mt_router.compiled.table import HASH_SEED, extend_hash, home_slot

# Both are part of the bundle's format. The range, from 2 up, is that of the linear SVM in docs/results.md.
_LONGEST = 5
_LONGEST_WORD = 40  # Letters past this say nothing more about a word.
MOST_GRAMS = (_LONGEST - 1) * (_LONGEST_WORD + 1)  # of one word
_EDGE = ord(" ")


@inline
def hash_word(letters: Array, start: int, end: int, buckets: int, out: Array, count: int) -> int:
    """Append the buckets of a word's 2- to 5-grams, edges included, and return the new count.

    Requires room in `out` for four more than are appended.
    """
    length, bucket = min(end - start, _LONGEST_WORD), flat(out)
    one = two = three = four = extend_hash(HASH_SEED, _EDGE)  # the n-grams that end at the last character
    for position in range(length + 1):
        character = flat(letters)[start + position] if position < length else _EDGE
        five, four, three = extend_hash(four, character), extend_hash(three, character), extend_hash(two, character)
        two, one = extend_hash(one, character), extend_hash(HASH_SEED, character)
        bucket[count], bucket[count + 1] = home_slot(two, buckets), home_slot(three, buckets)
        bucket[count + 2], bucket[count + 3] = home_slot(four, buckets), home_slot(five, buckets)
        count += min(position + 1, _LONGEST - 1)
    return count


@kernel
def _hash_words(letters: Array, starts: Array, ends: Array, buckets: int, out: Array, offsets: Array) -> None:
    for word in range(len(starts)):
        offsets[word + 1] = hash_word(letters, starts[word], ends[word], buckets, out, offsets[word])


def character_grams(letters: Array, starts: Array, ends: Array, buckets: int) -> tuple[Array, Array]:
    """Return the buckets of each word's n-grams, and each word's offset among them."""
    grams = np.empty((_LONGEST - 1) * (np.minimum(ends - starts, _LONGEST_WORD) + 2).sum(), np.int32)
    offsets = np.zeros(len(starts) + 1, np.int64)
    _hash_words(letters, starts, ends, buckets, grams, offsets)
    return grams[: offsets[-1]], offsets
