"""A block of `LANES` vectors as one value inside kernels, so that a loop over tokens keeps it in registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from mt_router.compiled.memory import address
from mt_router.compiled.simd import LANES, WIDE, Vector, add, multiply, read, shuffled, write

_NARROW, _WIDE = Vector(LANES), Vector(WIDE)
_BLOCK = types.UniTuple(_WIDE, LANES)
_INDEX = ir.IntType(64)


def _vectors(builder: Any, block: Any) -> list[Any]:
    return [builder.extract_value(block, index) for index in range(LANES)]


def _zero_block(_context: Any) -> Any:
    return _BLOCK(), lambda context, builder, *_: context.make_tuple(builder, _BLOCK, [_WIDE.floats(None)] * LANES)


def _load_block(_context: Any, array: Any, starts: Any, first: Any, shift: Any) -> Any:
    """Load a wide vector from `shift` past each of the `starts` from number `first` on."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        origin, own = address(context, builder, array, args[0], args[3]), address(context, builder, starts, *args[1:3])
        places = (builder.load(builder.gep(own, [_INDEX(index)])) for index in range(LANES))
        return context.make_tuple(builder, _BLOCK, [read(builder, builder.gep(origin, [at]), WIDE) for at in places])

    return _BLOCK(array, starts, types.intp, types.intp), emit


def _add_products(_context: Any, sums: Any, block: Any, factor: Any) -> Any:
    """Add to each vector of `sums` that of `block` times `factor`."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        pairs = zip(_vectors(builder, args[0]), _vectors(builder, args[1]), strict=True)
        return context.make_tuple(builder, _BLOCK, [add(builder, a, multiply(builder, b, args[2])) for a, b in pairs])

    return _BLOCK(_BLOCK, _BLOCK, _WIDE), emit


def _weighted_sum(_context: Any, block: Any, weights: Any) -> Any:
    """Sum the vectors, each times its lane of `weights`."""

    def emit(_target: Any, builder: Any, _signature: Any, args: Any) -> Any:
        terms = [
            multiply(builder, vector, shuffled(builder, args[1], args[1], [lane] * WIDE))
            for lane, vector in enumerate(_vectors(builder, args[0]))
        ]
        while len(terms) > 1:
            terms = [add(builder, *pair) for pair in zip(terms[::2], terms[1::2], strict=True)]
        return terms[0]

    return _WIDE(_BLOCK, _NARROW), emit


def _halves(builder: Any, left: Any, right: Any, size: int) -> tuple[Any, Any]:
    """Emit the first halves of every run of `size` lanes in two vectors, and the second halves."""
    firsts = [lane for lane in range(2 * left.type.count) if lane % size < size // 2]
    seconds = [lane + size // 2 for lane in firsts]
    return shuffled(builder, left, right, firsts), shuffled(builder, left, right, seconds)


def _totals(_context: Any, block: Any) -> Any:
    """Sum the lanes of each vector, into one lane of the result."""

    def emit(_target: Any, builder: Any, _signature: Any, args: Any) -> Any:
        vectors, size = _vectors(builder, args[0]), WIDE
        while len(vectors) > 1:
            pairs = zip(vectors[::2], vectors[1::2], strict=True)
            vectors, size = [add(builder, *_halves(builder, a, b, size)) for a, b in pairs], size // 2
        sums = add(builder, *_halves(builder, vectors[0], vectors[0], size))
        return shuffled(builder, sums, sums, [*range(LANES)])

    return _NARROW(_BLOCK), emit


def _transpose(_context: Any, source: Any, start: Any, stride: Any, out: Any, out_start: Any, out_stride: Any) -> Any:
    """Copy a square of `LANES` rows, each `stride` after the last, so that its columns become rows."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        def rows(kind: Any, array: Any, first: Any, step: Any) -> list[Any]:
            origin = address(context, builder, kind, array, first)
            return [builder.gep(origin, [builder.mul(step, _INDEX(row))]) for row in range(LANES)]

        vectors = [read(builder, row, LANES) for row in rows(source, *args[:3])]
        for distance in (1, 2, 4):  # Each round swaps one bit of the row's number with that of the lane's.
            upper = [lane + (LANES - distance) * bool(lane & distance) for lane in range(LANES)]
            for row in (row for row in range(LANES) if not row & distance):
                pair = vectors[row], vectors[row + distance]
                vectors[row] = shuffled(builder, *pair, upper)
                vectors[row + distance] = shuffled(builder, *pair, [lane + distance for lane in upper])
        for row, vector in zip(rows(out, *args[3:]), vectors, strict=True):
            write(builder, row, vector)

    return types.void(source, types.intp, types.intp, out, types.intp, types.intp), emit


zero_block = intrinsic(_zero_block)
load_block = intrinsic(_load_block)
add_products = intrinsic(_add_products)
weighted_sum = intrinsic(_weighted_sum)
totals = intrinsic(_totals)
transpose = intrinsic(_transpose)
