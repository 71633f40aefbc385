"""A vector of 16 float32 for Numba kernels, so that sums can stay in registers.

LLVM splits it into whatever the processor has.
"""

import math
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
_INTEGER, _LONG = ir.IntType(32), ir.IntType(64)
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INTEGER, LANES)
_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"lombard.lanes{LANES}")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, _FLOATS)


_lanes = _Lanes()


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """The same number in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _splat(builder, arguments[0])

    return _lanes(types.float32), build


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The values from flat `index` on, of a contiguous float32 array. Nothing is checked."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, arguments, _FLOATS), align=4)

    return _lanes(array, types.int64), build


@intrinsic
def broadcast(typing: Any, array: Any, index: Any) -> Any:
    """The value at flat `index` of a contiguous float32 array, in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, arguments, ir.FloatType())
        return _splat(builder, builder.load(address))

    return _lanes(array, types.int64), build


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Set the values from flat `index` on, of a contiguous float32 array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, arguments, _FLOATS), align=4)

    return types.void(array, types.int64, _lanes), build


@intrinsic
def add_to_doubles(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Add to the values from flat `index` on, of a contiguous float64 array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        doubles = ir.VectorType(ir.DoubleType(), LANES)
        address = _address(context, builder, array, arguments, doubles)
        total = builder.fadd(builder.load(address, align=8), builder.fpext(arguments[2], doubles))
        builder.store(total, address, align=8)

    return types.void(array, types.int64, _lanes), build


@intrinsic(prefer_literal=True)
def add_powers(
    typing: Any, sums: Any, squares: Any, index: Any, values: Any,
    starts: Any, weights: Any, count: Any, shift: Any, width: Any,
) -> Any:  # fmt: skip
    """Add Σ w x and Σ w x², in float64, to a constant `width` of values from `index + shift` on.

    The sum is over `count` rows, with x from `starts[i] + shift` on and w = `weights[i]`.
    `width` is 1 or a multiple of 8.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(which: int, place: Any, pointee: Any, part: int = 0) -> Any:
            pair = (arguments[which], builder.add(place, _LONG(part)))
            return _address(context, builder, signature.args[which], pair, pointee)

        size = min(width.literal_value, LANES // 2)
        parts, home = range(0, width.literal_value, size), builder.add(arguments[2], arguments[7])
        floats, doubles = (ir.VectorType(kind, size) for kind in (ir.FloatType(), ir.DoubleType()))
        homes = [address(which, home, doubles, part) for part in parts for which in (0, 1)]
        totals = [cgutils.alloca_once_value(builder, builder.load(at, align=8)) for at in homes]
        with cgutils.for_range(builder, arguments[6]) as loop:
            start = builder.add(builder.load(address(4, loop.index, _LONG)), arguments[7])
            weight = _splat(builder, builder.load(address(5, loop.index, ir.DoubleType())), size)
            for part, first, second in zip(parts, totals[::2], totals[1::2], strict=True):
                x = builder.fpext(builder.load(address(3, start, floats, part), align=4), doubles)
                weighted = builder.fmul(weight, x)
                square = builder.fmul(weighted, x, flags=["contract"])
                builder.store(builder.fadd(builder.load(first), weighted), first)
                builder.store(
                    builder.fadd(builder.load(second), square, flags=["contract"]), second
                )
        for total, at in zip(totals, homes, strict=True):
            builder.store(builder.load(total), at, align=8)

    long = types.int64
    return types.void(sums, squares, long, values, starts, weights, long, long, width), build


@intrinsic
def transpose(
    typing: Any, array: Any, index: Any, values: Any, starts: Any, first: Any, shift: Any
) -> Any:
    """Load vectors at `starts[first + i] + shift`, and store them from `index` on as columns."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        rows = []
        for row in range(LANES):
            at = builder.add(arguments[4], _LONG(row))
            start = builder.load(_address(context, builder, starts, (arguments[3], at), _LONG))
            place = (arguments[2], builder.add(start, arguments[5]))
            rows.append(builder.load(_address(context, builder, values, place, _FLOATS), align=4))
        # Interleaving the first half of the rows with the second, four times, transposes them.
        zipped = [lane + side * LANES for lane in range(LANES) for side in (0, 1)]
        for _ in range(LANES.bit_length() - 1):
            rows = [
                builder.shuffle_vector(a, b, _INTEGERS(zipped[half : half + LANES]))
                for a, b in zip(rows[: LANES // 2], rows[LANES // 2 :], strict=True)
                for half in (0, LANES)
            ]
        for number, column in enumerate(rows):
            place = (arguments[0], builder.add(arguments[1], _LONG(number * LANES)))
            builder.store(column, _address(context, builder, array, place, _FLOATS), align=4)

    return types.void(array, types.int64, values, starts, types.int64, types.int64), build


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start bringing flat `index` of a contiguous array into the cache."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, arguments, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[_INTEGER] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INTEGER(0), _INTEGER(2), _INTEGER(1)])

    return types.void(array, types.int64), build


@intrinsic
def add(typing: Any, a: Any, b: Any) -> Any:
    return _lanes(_lanes, _lanes), lambda context, builder, signature, pair: builder.fadd(*pair)


@intrinsic
def subtract(typing: Any, a: Any, b: Any) -> Any:
    return _lanes(_lanes, _lanes), lambda context, builder, signature, pair: builder.fsub(*pair)


@intrinsic
def multiply(typing: Any, a: Any, b: Any) -> Any:
    return _lanes(_lanes, _lanes), lambda context, builder, signature, pair: builder.fmul(*pair)


@intrinsic
def divide(typing: Any, a: Any, b: Any) -> Any:
    return _lanes(_lanes, _lanes), lambda context, builder, signature, pair: builder.fdiv(*pair)


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "fmuladd", *arguments)

    return _lanes(_lanes, _lanes, _lanes), build


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    return _lanes(_lanes, _lanes), lambda context, builder, signature, pair: _max(builder, *pair)


@intrinsic
def square_root(typing: Any, a: Any) -> Any:
    return _lanes(_lanes), lambda context, builder, signature, one: _call(builder, "sqrt", *one)


@intrinsic
def greater(typing: Any, a: Any, b: Any) -> Any:
    """An integer whose bit i says whether lane i of a is greater than that of b."""

    def build(context: Any, builder: Any, signature: Any, pair: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *pair), ir.IntType(LANES))
        return builder.zext(bits, _LONG)

    return types.int64(_lanes, _lanes), build


@intrinsic
def exp(typing: Any, a: Any) -> Any:
    """For values up to 0, to a relative 1e-6. Any below -60 counts as -60: denormals are slow."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        octaves = builder.fmul(_max(builder, arguments[0], _all(-60.0)), _all(1 / math.log(2)))
        whole = _call(builder, "rint", octaves)
        series = [math.log(2) ** power / math.factorial(power) for power in range(7)]
        fraction = _polynomial(builder, series, builder.fsub(octaves, whole))
        exponent = builder.shl(builder.fptosi(whole, _INTEGERS), _all(_MANTISSA_BITS))
        return builder.bitcast(builder.add(builder.bitcast(fraction, _INTEGERS), exponent), _FLOATS)

    return _lanes(_lanes), build


@intrinsic
def log(typing: Any, a: Any) -> Any:
    """For positive, normal numbers, to an absolute 1e-6."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], _INTEGERS)
        octaves = builder.sub(builder.lshr(bits, _all(_MANTISSA_BITS)), _all(_EXPONENT_BIAS))
        rest = builder.sub(bits, builder.shl(octaves, _all(_MANTISSA_BITS)))
        mantissa = builder.bitcast(rest, _FLOATS)
        # log m = 2 atanh((m - 1) / (m + 1))
        ratio = builder.fdiv(builder.fsub(mantissa, _all(1.0)), builder.fadd(mantissa, _all(1.0)))
        series = [2 / power for power in range(1, 12, 2)]
        small = builder.fmul(ratio, _polynomial(builder, series, builder.fmul(ratio, ratio)))
        return _call(builder, "fmuladd", builder.sitofp(octaves, _FLOATS), _all(math.log(2)), small)

    return _lanes(_lanes), build


def _all(value: float) -> Any:
    return (_INTEGERS if isinstance(value, int) else _FLOATS)([value] * LANES)


def _splat(builder: Any, value: Any, width: int = LANES) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, width)(None), value, _INTEGER(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INTEGER, width)(None))


def _max(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _polynomial(builder: Any, coefficients: Sequence[float], x: Any) -> Any:
    value = _all(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        value = _call(builder, "fmuladd", value, x, _all(coefficient))
    return value


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(arguments))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, arguments)


def _address(context: Any, builder: Any, kind: Any, arguments: Any, pointee: Any) -> Any:
    data = context.make_array(kind)(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), pointee.as_pointer())
