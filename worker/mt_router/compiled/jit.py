"""The one way our kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from mt_router.compiled.cache import keep_on_disk

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Callers allocate. Without Numba's runtime, passing an array costs no atomic reference count.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile on first use and keep the machine code on disk."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    keep_on_disk(dispatcher, function)
    return cast(Function, dispatcher)


def step(function: Function) -> Function:
    """A part of a kernel, inlined where it is called."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def offsets_of(lengths: Array | list[int]) -> Array:
    """Item `i` of a ragged array lies between `offsets[i]` and `offsets[i + 1]`."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ragged_take(offsets: Array, chosen: Array) -> tuple[Array, Array]:
    """The positions that the chosen items of a ragged array cover, and the items' new offsets."""
    lengths = offsets[chosen + 1] - offsets[chosen]
    taken = offsets_of(lengths)
    return np.arange(taken[-1]) + np.repeat(offsets[chosen] - taken[:-1], lengths), taken


def ragged_sum(values: Array, offsets: Array) -> Array:
    """The sum of each item's rows, zero for an item without any."""
    sums = np.zeros((len(offsets) - 1, *values.shape[1:]))
    filled = offsets[1:] > offsets[:-1]
    if filled.any():
        sums[filled] = np.add.reduceat(values, offsets[:-1][filled], axis=0, dtype=np.float64)
    return sums
