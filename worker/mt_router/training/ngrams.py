"""Numbers every n-gram of a corpus once, so that all models share one row per n-gram."""

from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.model.markers import BEGIN, END


class NgramIndex(NamedTuple):
    """A row number for every n-gram of a corpus. The orders follow each other, and a unigram's row is its word id."""

    order_offsets: Array  # order - 1 -> rows
    contexts: Array  # row -> the row without its last word
    suffixes: Array  # row -> the row without its first word
    words: Array  # row -> its last word
    rows: Array  # [order - 1, position] -> the n-gram that ends there, or -1

    def span(self, order: int) -> slice:
        """Return the rows of the n-grams of one order."""
        return slice(int(self.order_offsets[order - 1]), int(self.order_offsets[order]))

    def within(self, positions: Array) -> tuple[NgramIndex, Array]:
        """Return an index of only the sentences at `positions`, and the row that each of its n-grams has here."""
        rows, is_used = self.rows[:, positions], np.zeros(len(self.words) + 1, bool)  # The last is for -1.
        is_used[rows] = is_used[: END + 1] = True
        used, renumbered = np.flatnonzero(is_used[:-1]), np.empty(len(is_used), np.int32)
        renumbered[used], renumbered[-1] = np.arange(len(used)), -1
        contexts, suffixes = renumbered[self.contexts[used]], renumbered[self.suffixes[used]]
        order_offsets = np.searchsorted(used, self.order_offsets)
        return NgramIndex(order_offsets, contexts, suffixes, self.words[used], renumbered[rows]), used

    def keys(self) -> Array:
        """Return the hash table's keys for every row past the unigrams."""
        first = self.order_offsets[1]
        keys: Array = (self.contexts[first:].astype(np.int64) << 32) | self.words[first:]
        return keys


def index_ngrams(ids: Array, vocabulary_size: int, order: int) -> NgramIndex:
    """Give a row to each n-gram of marked sentences, up to `order`."""
    rows = np.full((order, len(ids)), -1, np.int32)
    rows[0] = ids
    nothing = np.full(vocabulary_size, -1, np.int32)
    contexts, suffixes, words = [nothing], [nothing], [np.arange(vocabulary_size, dtype=np.int32)]
    order_offsets = [0, vocabulary_size]
    for level in range(1, order):
        ends = np.flatnonzero((rows[level - 1, :-1] >= 0) & (ids[1:] != BEGIN)) + 1
        keys, inverse = np.unique((rows[level - 1, ends - 1].astype(np.int64) << 32) | ids[ends], return_inverse=True)
        rows[level, ends] = inverse + order_offsets[-1]
        suffix = np.empty(len(keys), np.int32)
        suffix[inverse] = rows[level - 1, ends]
        contexts.append((keys >> 32).astype(np.int32))
        words.append((keys & 0xFFFFFFFF).astype(np.int32))
        suffixes.append(suffix)
        order_offsets.append(order_offsets[-1] + len(keys))
    return NgramIndex(
        np.array(order_offsets), np.concatenate(contexts), np.concatenate(suffixes), np.concatenate(words), rows
    )
