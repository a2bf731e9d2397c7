"""Writes numbers and byte strings into a buffer from inside a kernel.

Each function returns the position after what it wrote, and requires the buffer to have room for it.
"""

from itertools import pairwise

import numpy as np

from mt_router.compiled.jit import Array, inline

_ZERO, _POINT = map(ord, "0.")
_TEN = np.uint64(10)


@inline
def write_bytes(out: Array, at: int, source: Array) -> int:
    """Copy `source`."""
    for index in range(len(source)):
        out[np.uint64(at + index)] = source[index]
    return at + len(source)


@inline
def write_digits(out: Array, at: int, value: int, width: int) -> int:
    """Write the last `width` digits of `value`, which is not negative."""
    rest = np.uint64(value)
    for digit in range(width):
        out[np.uint64(at + width - 1 - digit)] = np.uint64(_ZERO) + rest % _TEN
        rest //= _TEN
    return at + width


@inline
def write_integer(out: Array, at: int, value: int) -> int:
    """Write `value`, which is not negative."""
    width, bound = 1, 10
    while value >= bound:
        width, bound = width + 1, bound * 10
    return write_digits(out, at, value, width)


@inline
def write_decimal(out: Array, at: int, units: int, places: int) -> int:
    """Write `units` / 10 ** `places`, which is not negative."""
    scale = 10**places
    at = write_integer(out, at, units // scale)
    out[at] = _POINT
    return write_digits(out, at + 1, units % scale, places)


def pieces_of(out: Array, ends: Array) -> list[memoryview]:
    """Cut what a kernel wrote at these offsets, without copying it."""
    view = out.data
    return [view[start:end] for start, end in pairwise(ends.tolist())]


def as_array(text: bytes) -> Array:
    """Wrap bytes as an array that a kernel can read."""
    return np.frombuffer(text, np.uint8)
