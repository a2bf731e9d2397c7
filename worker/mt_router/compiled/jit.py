"""Compiles our kernels, and works with the ragged arrays that they take.

No kernel allocates or checks an index. Each states what it requires, and the function that calls it sees to that.
Arrays are C-contiguous, and offsets rise from 0 to the length of what they index.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from mt_router.compiled.cache import keep_on_disk

Array = NDArray[Any]

# Callers allocate. Without Numba's runtime, passing an array costs no atomic reference count.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}


def _dispatcher(function: Callable[..., Any], **options: bool) -> Any:
    dispatcher = numba.njit(**options, **_OPTIONS)(function)
    # Called from another kernel, it would be compiled again for each constant that it is given.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, named: template(tuple(map(numba.types.unliteral, kinds)), named)
    return dispatcher


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use and keep the machine code on disk."""
    dispatcher = _dispatcher(function)
    keep_on_disk(dispatcher, function)
    return cast(Function, dispatcher)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a part of a kernel, to be inlined where it is called."""
    return cast(Function, _dispatcher(function, forceinline=True, no_cpython_wrapper=True))


def plain[Function: Callable[..., Any]](function: Function) -> Function:
    """Leave a function as Python, and let kernels call it too."""
    return cast(Function, register_jitable(forceinline=True)(function))


def offsets_of(lengths: Array | list[int]) -> Array:
    """Return the offsets of a ragged array, whose item `i` lies between `offsets[i]` and `offsets[i + 1]`."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def lengths_of(offsets: Array) -> Array:
    """Return the length of each item of a ragged array. On a small one, this is far quicker than `np.diff`."""
    return offsets[1:] - offsets[:-1]


def ragged_take(offsets: Array, chosen: Array) -> tuple[Array, Array]:
    """Return the positions that the chosen items of a ragged array cover, and the items' new offsets."""
    lengths = offsets[chosen + 1] - offsets[chosen]
    taken = offsets_of(lengths)
    return np.arange(taken[-1]) + np.repeat(offsets[chosen] - taken[:-1], lengths), taken


def ragged_sum(values: Array, offsets: Array) -> Array:
    """Sum each item's rows. An item without any has zeros."""
    filled = offsets[1:] > offsets[:-1]
    if len(own := np.add.reduceat(values, offsets[:-1][filled], axis=0, dtype=np.float64)) == len(filled):
        return own
    sums = np.zeros((len(filled), *values.shape[1:]))
    sums[filled] = own
    return sums


@inline
def first_highest(values: Array, count: int) -> int:
    """Return the index of the highest of the first `count` values."""
    best, most = 0, values[0]
    for index in range(1, count):
        best, most = index if values[index] > most else best, max(most, values[index])
    return best
