"""Plain access to an array's memory from inside a kernel, for the innermost loops."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

CACHE_LINE = 64  # bytes
LOOK_AHEAD = 64  # elements; set by hand, so that a prefetch has about a memory access's time to arrive
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


def address(context: Any, builder: Any, kind: Any, array: Any, index: Any = None) -> Any:
    """Emit the address of an element, counted from the start of a C-contiguous array or from a pointer."""
    start = array if isinstance(kind, types.CPointer) else context.make_array(kind)(context, builder, array).data
    return start if index is None else builder.gep(start, [index])


def _flat(_context: Any, array: Any) -> Any:
    """Return a pointer to the elements. An index into it is not tested for a minus sign, as one into an array is."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return address(context, builder, array, *args)

    return (types.CPointer(array.dtype)(array), emit) if array.layout == "C" else None


def _aligned(_context: Any, array: Any) -> Any:
    """Return a pointer to the first element that starts a cache line."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        start = address(context, builder, array, *args)
        gap = builder.and_(builder.neg(builder.ptrtoint(start, _INT64)), _INT64(CACHE_LINE - 1))
        return builder.bitcast(builder.gep(builder.bitcast(start, cgutils.voidptr_t), [gap]), start.type)

    return types.CPointer(array.dtype)(array), emit


def _prefetch(_context: Any, array: Any, index: Any) -> Any:
    """Start to fetch an element into the cache. The index may lie outside the array."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        target = builder.bitcast(address(context, builder, array, *args), cgutils.voidptr_t)
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        builder.call(function, [target, _INT32(0), _INT32(3), _INT32(1)])  # read, keep, data

    return types.void(array, types.intp), emit


def _pick(_context: Any, condition: Any, chosen: Any, other: Any) -> Any:
    """Return one of two integers without a branch. LLVM would make one of `a if condition else b` after a load."""

    def emit(_target: Any, builder: Any, _signature: Any, args: Any) -> Any:
        picked = builder.select(*args)
        picked.set_metadata("unpredictable", builder.module.add_metadata([]))
        return picked

    return types.int64(types.boolean, types.int64, types.int64), emit


signed: Any = np.int64  # what `int` is to Python; inside a kernel, that would keep an unsigned type
pick = intrinsic(_pick)
flat = intrinsic(_flat)
aligned = intrinsic(_aligned)
prefetch = intrinsic(_prefetch)
