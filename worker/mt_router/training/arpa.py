"""Writes a model in the ARPA format that KenLM, SRILM and Moses read."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from mt_router.compiled.jit import Array, inline, kernel, offsets_of
from mt_router.compiled.writing import as_array, write_bytes, write_decimal
from mt_router.training.kneser_ney import Model
from mt_router.training.ngrams import NgramIndex

_TAB, _SPACE, _NEWLINE, _MINUS = map(ord, "\t \n-")
_PLACES = 7  # about all that a float32 reader such as KenLM keeps
_LINES_AT_ONCE = 200_000  # bounds the buffer to some 10 MB
_ROOM_FOR_NUMBERS = 32  # bytes for two logarithms of up to 12 characters, their tabs and the line end


@inline
def _write_logarithm(out: Array, at: int, value: float) -> int:
    out[at] = _MINUS
    units = max(0, round(-np.log10(value) * 10**_PLACES))
    return write_decimal(out, at + (units > 0), units, _PLACES)


@kernel
def _write_lines(
    ngrams: Array, probabilities: Array, backoffs: Array, spelling: Array, offsets: Array, out: Array
) -> int:
    """Write an ARPA line for each row of `ngrams`, and return the number of bytes.

    Requires probabilities and back-offs in (0, 1], and `out` to have room for the words and `_ROOM_FOR_NUMBERS`
    a line. `backoffs` is empty at the highest order.
    """
    at = 0
    for line in range(len(ngrams)):
        at = _write_logarithm(out, at, probabilities[line])
        for position in range(ngrams.shape[1]):
            word = ngrams[line, position]
            out[at] = _SPACE if position else _TAB
            at = write_bytes(out, at + 1, spelling[offsets[word] : offsets[word + 1]])
        if len(backoffs):
            out[at] = _TAB
            at = _write_logarithm(out, at + 1, backoffs[line])
        out[at] = _NEWLINE
        at += 1
    return at


def _word_ids(index: NgramIndex, rows: Array, order: int) -> Array:
    ngrams = np.empty((len(rows), order), np.int32)
    for position in reversed(range(order)):
        ngrams[:, position], rows = index.words[rows], index.contexts[rows]
    return ngrams


def write_arpa(file: BinaryIO, index: NgramIndex, model: Model, vocabulary: Sequence[str]) -> None:
    """Write the n-grams that `model` has seen, with base-10 logarithms of their probabilities and back-offs."""
    encoded = [word.encode() for word in vocabulary]
    lengths = np.array([len(word) for word in encoded])
    spelling, offsets = as_array(b"".join(encoded)), offsets_of(lengths)
    orders, bounds = range(1, len(index.rows) + 1), np.searchsorted(model.rows, index.order_offsets)
    file.write(b"\\data\\\n")
    for order in orders:
        file.write(b"ngram %d=%d\n" % (order, bounds[order] - bounds[order - 1]))
    for order in orders:
        file.write(b"\n\\%d-grams:\n" % order)
        for first in range(bounds[order - 1], bounds[order], _LINES_AT_ONCE):
            own = slice(first, min(first + _LINES_AT_ONCE, bounds[order]))
            ngrams = _word_ids(index, model.rows[own], order)
            out = np.empty(lengths[ngrams].sum() + len(ngrams) * (_ROOM_FOR_NUMBERS + order), np.uint8)
            end = _write_lines(ngrams, model.probabilities[own], model.backoffs[own], spelling, offsets, out)
            file.write(out[:end].data)
    file.write(b"\n\\end\\\n")
