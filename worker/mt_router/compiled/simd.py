"""Several float32 lanes as one value inside kernels.

A sentence is only a few vectors long, which is too short for LLVM's loop vectoriser to pay off, so the kernels name
their vectors. LLVM lowers these to whatever the processor has. Arithmetic may mix a vector with a number.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from mt_router.compiled.jit import inline
from mt_router.compiled.memory import address

LANES, WIDE, WIDEST = 8, 16, 32  # the sizes of vectors
_FLOAT, _INT32 = ir.FloatType(), ir.IntType(32)
_LOADABLE = types.float32, types.int16, types.uint32  # The last only for code points, which are small.


def padded(count: int) -> int:
    """Round `count` up to whole vectors."""
    return -(-count // LANES) * LANES


class Vector(types.Type):  # type: ignore[misc]
    """Numba's type for a vector of some size."""

    def __init__(self, lanes: int) -> None:
        self.lanes, self.floats, self.ints = lanes, ir.VectorType(_FLOAT, lanes), ir.VectorType(_INT32, lanes)
        super().__init__(name=f"float32x{lanes}")

    def filled(self, number: int) -> Any:
        """Return a constant with this integer in every lane."""
        return self.ints([number] * self.lanes)


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, kind.floats)


register_model(Vector)(_VectorModel)


def shuffled(builder: Any, left: Any, right: Any, lanes: list[int]) -> Any:
    """Emit a vector of the chosen lanes, in which those of `right` are numbered after those of `left`."""
    return builder.shuffle_vector(left, right, ir.VectorType(_INT32, len(lanes))(lanes))


def _spread(builder: Any, scalar: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, lanes)(None), scalar, _INT32(0))
    return shuffled(builder, first, first, [0] * lanes)


def as_vector(context: Any, builder: Any, value: Any, kind: Any, lanes: int) -> Any:
    """Emit a vector as it is, or a number in every lane."""
    is_vector = isinstance(kind, Vector)
    return value if is_vector else _spread(builder, context.cast(builder, value, kind, types.float32), lanes)


def read(builder: Any, pointer: Any, lanes: int) -> Any:
    """Emit a load of float32 or of signed integers, as a vector."""
    loaded = builder.load(builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, lanes).as_pointer()), align=1)
    return loaded if pointer.type.pointee == _FLOAT else builder.sitofp(loaded, ir.VectorType(_FLOAT, lanes))


def write(builder: Any, pointer: Any, value: Any) -> None:
    """Emit a store of a vector."""
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=1)


def _load(_context: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return read(builder, address(context, builder, array, *args[:2]), size)

    size = lanes.lanes if isinstance(lanes, Vector) else lanes.literal_value
    return (Vector(size)(array, types.intp, lanes), emit) if array.dtype in _LOADABLE else None


def _store(_context: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        write(builder, address(context, builder, array, *args[:2]), args[2])

    return (types.void(array, types.intp, value), emit) if array.dtype == types.float32 else None


def _splat(_context: Any, number: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return as_vector(context, builder, args[0], number, lanes.literal_value)

    return Vector(lanes.literal_value)(number, lanes), emit


def _lanes_below(_context: Any, count: Any, lanes: Any) -> Any:
    def emit(_target: Any, builder: Any, _signature: Any, args: Any) -> Any:
        limit = _spread(builder, builder.trunc(args[0], _INT32), kind.lanes)
        return builder.uitofp(builder.icmp_signed("<", kind.ints(list(range(kind.lanes))), limit), kind.floats)

    kind = Vector(lanes.literal_value)
    return kind(types.intp, lanes), emit


def _set_lanes(_context: Any, vector: Any) -> Any:
    def emit(_target: Any, builder: Any, _signature: Any, args: Any) -> Any:
        is_set = builder.fcmp_ordered(">", args[0], vector.floats(None))
        return builder.zext(builder.bitcast(is_set, ir.IntType(vector.lanes)), ir.IntType(64))

    return types.int64(vector), emit


def _lane_of(_context: Any, vector: Any, number: Any) -> Any:
    def emit(_target: Any, builder: Any, _signature: Any, args: Any) -> Any:
        equal = builder.fcmp_ordered("==", args[0], _spread(builder, args[1], vector.lanes))
        bits = builder.zext(builder.bitcast(equal, ir.IntType(vector.lanes)), ir.IntType(64))
        return builder.and_(builder.cttz(bits, ir.IntType(1)(0)), bits.type(vector.lanes - 1))

    return types.int64(vector, types.float32), emit


def _first_set(_context: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _target, builder, _signature, args: builder.cttz(*args, ir.IntType(1)(0))


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, left, right: getattr(builder, instruction)(left, right, flags=("contract",))


def _choice(comparison: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.select(builder.fcmp_ordered(comparison, left, right), left, right)


def _define(function: Any, emit: Callable[..., Any]) -> None:
    """Let a function of two numbers take a vector for either or both, and work lane by lane."""

    def typer(left, right):  # type: ignore[no-untyped-def]  # Numba reads the signature.
        vectors = {one for one in (left, right) if isinstance(one, Vector)}
        return vectors.pop() if len(vectors) == 1 else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = zip(args, signature.args, strict=True)
        return emit(builder, *(as_vector(context, builder, *one, signature.return_type.lanes) for one in operands))

    type_callable(function)(lambda _context: typer)
    for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, *kinds)(lower)


def larger(left: Any, right: Any) -> Any:
    """Take the larger of each lane, inside a kernel."""


def exceeds(left: Any, right: Any) -> Any:
    """Put 1 in the lanes where `left` is the larger and 0 in the others, inside a kernel."""


def _exceeds(builder: Any, left: Any, right: Any) -> Any:
    return builder.uitofp(builder.fcmp_ordered(">", left, right), left.type)


add, multiply = _arithmetic("fadd"), _arithmetic("fmul")
for _function, _emit in {
    operator.add: add,
    operator.iadd: add,
    operator.sub: _arithmetic("fsub"),
    operator.mul: multiply,
    operator.imul: multiply,
    operator.truediv: _arithmetic("fdiv"),
    larger: _choice(">"),
    exceeds: _exceeds,
}.items():
    _define(_function, _emit)


def _reduction(combine: Callable[..., Any]) -> Any:
    def typer(_context: Any, vector: Any) -> Any:
        def emit(_target: Any, builder: Any, _signature: Any, args: Any) -> Any:
            value, distance = args[0], vector.lanes
            while distance := distance // 2:
                swapped = shuffled(builder, value, value, [lane ^ distance for lane in range(vector.lanes)])
                value = combine(builder, value, swapped)
            return builder.extract_element(value, _INT32(0))

        return types.float32(vector), emit

    return intrinsic(typer)


def _on_bits(change: Callable[..., Any]) -> Any:
    def typer(_context: Any, vector: Any) -> Any:
        def emit(_target: Any, builder: Any, _signature: Any, args: Any) -> Any:
            return builder.bitcast(change(builder, vector, builder.bitcast(args[0], vector.ints)), vector.floats)

        return vector(vector), emit

    return intrinsic(typer)


def _exponent_bits(builder: Any, kind: Vector, bits: Any) -> Any:
    """Emit the power of two that leaves a mantissa between sqrt(1/2) and sqrt(2)."""
    return builder.ashr(builder.sub(bits, kind.filled(0x3F3504F3)), kind.filled(23))


def _mantissa_bits(builder: Any, kind: Vector, bits: Any) -> Any:
    return builder.sub(bits, builder.shl(_exponent_bits(builder, kind, bits), kind.filled(23)))


# Indexes count elements from a pointer, or from the start of a C-contiguous array whatever its shape.
load = intrinsic(prefer_literal=True)(_load)  # (array, index, the size or a vector of that size)
store = intrinsic(_store)  # (array, index, vector)
splat = intrinsic(prefer_literal=True)(_splat)  # (number, size)
lanes_below = intrinsic(prefer_literal=True)(_lanes_below)  # (count, size): 1 in so many lanes, and then 0
lane_of = intrinsic(_lane_of)  # (vector, number): the first lane that has it
first_set = intrinsic(_first_set)  # (integer): the number of its lowest bit that is set
set_lanes = intrinsic(_set_lanes)  # (vector): an integer with a bit for each positive lane
total, highest, lowest = _reduction(add), _reduction(_choice(">")), _reduction(_choice("<"))
_exponent = _on_bits(lambda builder, kind, bits: builder.sitofp(_exponent_bits(builder, kind, bits), kind.floats))
_mantissa = _on_bits(_mantissa_bits)
_power_of_two = _on_bits(lambda builder, kind, bits: builder.shl(builder.add(bits, kind.filled(127)), kind.filled(23)))
_LN2 = float(np.log(2))
_ROUNDER = 1.5 * 2**23  # Adding this leaves a float32's nearest integer in its last bits.
_LEAST_POWER = -72.0  # Products of anything smaller would be subnormal, which is slow.


@inline
def log(value: Any) -> Any:
    """Take the natural logarithm of each lane. Requires positive, normal numbers, and is finite for 0.

    ln(m * 2 ** e) = e ln 2 + 2 atanh(r), with r = (m - 1) / (m + 1) and atanh(r) = r + r**3/3 + r**5/5 + ...
    """
    mantissa = _mantissa(value)
    ratio = (mantissa - 1) / (mantissa + 1)
    square = ratio * ratio
    return _exponent(value) * _LN2 + ratio * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))


@inline
def exp(power: Any) -> Any:
    """Take the exponential of each lane, as 2 ** n * e ** r with a small r. Requires powers that are not positive."""
    power = larger(power, _LEAST_POWER)
    rounded = power * (1 / _LN2) + _ROUNDER
    r = power - (rounded - _ROUNDER) * _LN2
    tail = 1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720)))
    return _power_of_two(rounded) * (1 + r * (1 + r * (1 / 2 + r * tail)))
