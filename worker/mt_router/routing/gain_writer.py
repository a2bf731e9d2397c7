"""Writes a batch's expected gains as the `mt_router` field of each decision, with no Python object for any number."""

from collections.abc import Mapping, Sequence

import numpy as np
import orjson

from mt_router.compiled.jit import Array, kernel, offsets_of
from mt_router.compiled.writing import as_array, pieces_of, write_bytes, write_decimal

_PLACES = 2
_MOST_GAIN = 1e9  # so that any figure in a table fits an integer
_MINUS = ord("-")
_ROOM_FOR_A_NUMBER = 24  # bytes; a 64-bit integer with its sign and point


@kernel
def _write_gains(out: Array, ends: Array, text: Array, offsets: Array, gains: Array, base: int) -> None:
    """Write each row's numbers between the pieces of `text`, and set `ends[row + 1]` to where the row ends.

    Gains are counted from those in the column `base`, unless that is negative.
    Requires one more piece than columns, and the room that `GainWriter.write` works out.
    """
    at, columns = 0, gains.shape[1]
    for row in range(len(gains)):
        for column in range(columns):
            gain = min(max(gains[row, column] - (gains[row, base] if base >= 0 else 0), -_MOST_GAIN), _MOST_GAIN)
            at, value = write_bytes(out, at, text[offsets[column] : offsets[column + 1]]), round(10**_PLACES * gain)
            out[at] = _MINUS
            at = write_decimal(out, at + (value < 0), abs(value), _PLACES)
        at = ends[row + 1] = write_bytes(out, at, text[offsets[columns] :])


class GainWriter:
    """Writes the field for some engines, with other fields that are the same in every decision."""

    def __init__(self, engines: Sequence[str], base: int | None, others: Mapping[str, object]) -> None:
        """Prepare to write each engine's gain over the engine with the index `base`, if there is one."""
        self._base = -1 if base is None else base
        pieces = [b"," * (index > 0) + orjson.dumps(name) + b":" for index, name in enumerate(engines)]
        pieces.append(b"}," + orjson.dumps(others)[1:])
        pieces[0] = b',"mt_router":{"gains":{' + pieces[0]
        self._text, self._offsets = as_array(b"".join(pieces)), offsets_of(list(map(len, pieces)))

    def write(self, gains: Array) -> list[memoryview]:
        """Return each document's field, to follow others, from `[document, engine]` gains."""
        out = np.empty(len(gains) * len(self._text) + _ROOM_FOR_A_NUMBER * gains.size, np.uint8)
        ends = np.zeros(len(gains) + 1, np.int64)
        _write_gains(out, ends, self._text, self._offsets, gains, self._base)
        return pieces_of(out, ends)
