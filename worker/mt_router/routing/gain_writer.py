"""Writes a batch's expected gains as the `mt_router` field of each decision, with no Python object for any number."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import orjson

from mt_router.compiled.jit import Array, kernel, offsets_of
from mt_router.compiled.writing import as_array, write_bytes, write_decimal

PLACES = 2
ONE = 10**PLACES
_MINUS = ord("-")
_ROOM_FOR_A_NUMBER = 24  # bytes; a 64-bit integer with its sign and point


@kernel
def _write_gains(out: Array, ends: Array, text: Array, offsets: Array, hundredths: Array) -> None:
    """Write each row's numbers between the pieces of `text`, and set `ends[row + 1]` to where the row ends.

    Requires one more piece than columns, and the room that `GainWriter.write` works out.
    """
    at, columns = 0, hundredths.shape[1]
    for row in range(len(hundredths)):
        for column in range(columns):
            at, value = write_bytes(out, at, text[offsets[column] : offsets[column + 1]]), hundredths[row, column]
            out[at] = _MINUS
            at = write_decimal(out, at + (value < 0), abs(value), PLACES)
        at = ends[row + 1] = write_bytes(out, at, text[offsets[columns] :])


class GainWriter:
    """Writes the field for some engines, with other fields that are the same in every decision."""

    def __init__(self, engines: Sequence[str], others: Mapping[str, object]) -> None:
        pieces = [b"," * (index > 0) + orjson.dumps(name) + b":" for index, name in enumerate(engines)]
        pieces.append(b"}," + orjson.dumps(others)[1:])
        pieces[0] = b',"mt_router":{"gains":{' + pieces[0]
        self._text, self._offsets = as_array(b"".join(pieces)), offsets_of(list(map(len, pieces)))

    def write(self, hundredths: Array) -> list[memoryview]:
        """Return each document's field, to follow others, from `[document, engine]` gains."""
        out = np.empty(len(hundredths) * len(self._text) + _ROOM_FOR_A_NUMBER * hundredths.size, np.uint8)
        ends = np.zeros(len(hundredths) + 1, np.int64)
        _write_gains(out, ends, self._text, self._offsets, hundredths)
        view = out.data
        return [view[start:end] for start, end in pairwise(ends.tolist())]
