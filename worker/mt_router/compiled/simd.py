"""Eight float32 lanes as one value inside kernels.

A sentence is only about three vectors long, which is too short for LLVM's loop vectoriser to pay
off, so the kernels name their vectors. LLVM lowers these to whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from mt_router.compiled.jit import inline

LANES = 8
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INT32 = ir.IntType(32)
_INTS = ir.VectorType(_INT32, LANES)


def padded(count: int) -> int:
    """Round `count` up to whole vectors."""
    return -(-count // LANES) * LANES


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="float32x8")


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


register_model(_VectorType)(_VectorModel)
_vector = _VectorType()


def _unary(result: Any, emit: Callable[..., Any], operand: Any = _vector) -> Any:
    def typer(_context: Any, value: Any) -> Any:
        return result(operand), lambda _target, builder, _signature, args: emit(builder, *args)

    return intrinsic(typer)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [args[1]])


def _load(_context: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, args), _FLOATS.as_pointer())
        return builder.load(address, align=4)

    return (_vector(array, types.intp), emit) if array.dtype == types.float32 else None


def _store(_context: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), _FLOATS.as_pointer())
        builder.store(args[2], address, align=4)

    return (types.void(array, types.intp, _vector), emit) if array.dtype == types.float32 else None


def _prefetch(_context: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])  # read, keep, data

    return types.void(array, types.intp), emit


def _splat(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_FLOATS(None), scalar, _INT32(0))
    return builder.shuffle_vector(first, first, _INTS([0] * LANES))


def _total(builder: Any, value: Any) -> Any:
    for distance in (4, 2, 1):
        swapped = _INTS([lane ^ distance for lane in range(LANES)])
        value = builder.fadd(value, builder.shuffle_vector(value, value, swapped))
    return builder.extract_element(value, _INT32(0))


def _exponent_bits(builder: Any, value: Any) -> Any:
    """Emit the power of two that leaves a mantissa between sqrt(1/2) and sqrt(2)."""
    bits = builder.sub(builder.bitcast(value, _INTS), _INTS([0x3F3504F3] * LANES))
    return builder.ashr(bits, _INTS([23] * LANES))


def _mantissa_of(builder: Any, value: Any) -> Any:
    scale = builder.shl(_exponent_bits(builder, value), _INTS([23] * LANES))
    return builder.bitcast(builder.sub(builder.bitcast(value, _INTS), scale), _FLOATS)


def _define_operator(python_operator: Any, instruction: str) -> None:
    def typer(_context: Any, left: Any, right: Any) -> Any:
        def emit(_target: Any, builder: Any, _signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args, flags=("contract",))

        return _vector(_vector, _vector), emit

    apply = intrinsic(typer)

    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba compares the two signatures.
        return (lambda left, right: apply(left, right)) if left == right == _vector else None

    overload(python_operator, jit_options={"forceinline": True})(choose)


for _operator, _instruction in (
    (operator.add, "fadd"),
    (operator.iadd, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.imul, "fmul"),
    (operator.truediv, "fdiv"),
):
    _define_operator(_operator, _instruction)

# Indexes count elements from the start of a C-contiguous array, whatever its shape.
load = intrinsic(_load)
store = intrinsic(_store)
prefetch = intrinsic(_prefetch)
splat = _unary(_vector, _splat, types.float32)
total = _unary(types.float32, _total)
_exponent = _unary(_vector, lambda builder, value: builder.sitofp(_exponent_bits(builder, value), _FLOATS))
_mantissa = _unary(_vector, _mantissa_of)
_LN2 = float(np.log(2))


@inline
def log(value: Any) -> Any:
    """Take the natural logarithm of each lane. Requires positive, normal numbers.

    ln(m * 2 ** e) = e ln 2 + 2 atanh(r), with r = (m - 1) / (m + 1) and atanh(r) = r + r**3/3 + r**5/5 + ...
    """
    mantissa = _mantissa(value)
    ratio = (mantissa - splat(1.0)) / (mantissa + splat(1.0))
    square = ratio * ratio
    series = splat(2.0) + square * (splat(2 / 3) + square * (splat(2 / 5) + square * splat(2 / 7)))
    return _exponent(value) * splat(_LN2) + ratio * series
