"""A vector of WIDTH floats for use inside kernels, built on numba's extension interface.

numba only vectorises innermost loops, and sets each one up afresh, which is most of the cost of loops as short as
ours. A vector stays in registers across any loop, and every lane rounds the same way. LLVM lowers it to whatever the
processor has. Vectors support + − × / < > ≤ ≥, abs, min, max and math.sqrt, also with a number on either side.
An array that vectors are loaded from is `padded` along its last axis.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from linbandit_envs.foundation.arrays import Floats

WIDTH = 8
_FLOATS, _FLAGS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(1), WIDTH)
_INDEX = ir.IntType(32)


def padded(count: int) -> int:
    """`count`, rounded up to whole vectors."""
    return -(-count // WIDTH) * WIDTH


def aligned(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    room = np.zeros(size + WIDTH)
    start = -room.__array_interface__["data"][0] // 8 % WIDTH
    return room[start : start + size].reshape(shape)


class Vector(types.Type):
    pass


class Mask(types.Type):
    pass


VECTOR, MASK = Vector("linbandit.Vector"), Mask("linbandit.Mask")
register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))
register_model(Mask)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLAGS))


def _repeat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, WIDTH)(ir.Undefined), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, WIDTH)(None))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}"), values)


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """A code generator that gives `emit` the builder and the arguments, with numbers spread over all lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = (
            value if kind in (VECTOR, MASK) else _repeat(builder, context.cast(builder, value, kind, types.float64))
            for kind, value in zip(signature.args, values, strict=True)
        )
        return emit(builder, *vectors)

    return generate


def _binary(function: Any, result: Any, emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda context: lambda a, b: result if VECTOR in (a, b) else None)
    for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, *kinds)(_lanewise(emit))


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _choice(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def _builtin(name: str) -> Callable[..., Any]:
    return lambda builder, *vectors: _call(builder, f"{name}.v{WIDTH}f64", _FLOATS, *vectors)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _binary(getattr(operator, _prefix + _name), VECTOR, getattr(ir.IRBuilder, _instruction))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _binary(getattr(operator, _name), MASK, _comparison(_symbol))
for _function, _name in ((operator.and_, "and_"), (operator.or_, "or_")):
    type_callable(_function)(lambda context: lambda a, b: MASK if a == b == MASK else None)
    lower_builtin(_function, Mask, Mask)(_lanewise(getattr(ir.IRBuilder, _name)))
_binary(min, VECTOR, _choice("<"))
_binary(max, VECTOR, _choice(">"))
for _unary, _name in ((abs, "fabs"), (math.sqrt, "sqrt")):
    type_callable(_unary)(lambda context: lambda a: VECTOR if a == VECTOR else None)
    lower_builtin(_unary, Vector)(_lanewise(_builtin(_name)))


def _operation(typer: Callable[..., Any]) -> Any:
    return intrinsic(typer)


@_operation
def splat(context: Any, number: Any) -> Any:
    """The number in every lane."""
    return VECTOR(number), _lanewise(lambda builder, vector: vector)


@_operation
def fma(context: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, in one instruction where there is one."""
    return VECTOR(a, b, c), _lanewise(_builtin("fmuladd"))


@_operation
def where(context: Any, mask: Any, a: Any, b: Any) -> Any:
    return VECTOR(mask, a, b), _lanewise(ir.IRBuilder.select)


@_operation
def bits(context: Any, mask: Any) -> Any:
    """An integer whose bit i says whether the comparison holds in lane i."""
    emit = _lanewise(lambda builder, flags: builder.zext(builder.bitcast(flags, ir.IntType(WIDTH)), ir.IntType(64)))
    return types.int64(mask), emit


@_operation
def lowest_bit(context: Any, number: Any) -> Any:
    """The place of the lowest bit that is set, or 64 if none is."""
    return types.int64(types.int64), lambda context, builder, signature, values: builder.cttz(
        *values, cgutils.false_bit
    )


@_operation
def bit_count(context: Any, number: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, values: builder.ctpop(*values)


@_operation
def lane_numbers(context: Any) -> Any:
    """0, 1, …, WIDTH − 1."""
    return VECTOR(), lambda *unused: _FLOATS(list(map(float, range(WIDTH))))


@_operation
def lane(context: Any, vector: Any, index: Any) -> Any:
    return types.float64(vector, index), lambda context, builder, signature, values: builder.extract_element(*values)


def _fold(combine: Callable[..., Any]) -> Callable[..., Any]:
    """Combine the halves of a vector until one lane is left."""

    def emit(builder: Any, vector: Any) -> Any:
        while (half := vector.type.count // 2) >= 1:
            picks = (ir.VectorType(_INDEX, half)(list(range(start, start + half))) for start in (0, half))
            vector = combine(builder, *(builder.shuffle_vector(vector, vector, pick) for pick in picks))
        return builder.extract_element(vector, _INDEX(0))

    return _lanewise(emit)


@_operation
def greatest(context: Any, vector: Any) -> Any:
    return types.float64(vector), _fold(_choice(">"))


@_operation
def total(context: Any, vector: Any) -> Any:
    return types.float64(vector), _fold(ir.IRBuilder.fadd)


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    parts = zip(cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True)
    offset, *rest = (context.cast(builder, part, part_kind, types.intp) for part, part_kind in parts)
    for size, part in zip(cgutils.unpack_tuple(builder, array.shape)[1:], rest, strict=True):
        offset = builder.add(builder.mul(offset, size), part)
    return builder.gep(array.data, [offset])


def _fits(array: Any, index: Any) -> bool:
    return bool(array.layout == "C" and array.ndim == len(index))


@_operation
def load(context: Any, array: Any, index: Any) -> Any:
    """WIDTH floats along the last axis, from the tuple `index` on."""

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        stored = ir.VectorType(context.get_data_type(array.dtype), WIDTH)
        vector = builder.load(builder.bitcast(_pointer(context, builder, *call), stored.as_pointer()), align=4)
        return vector if array.dtype == types.float64 else builder.fpext(vector, _FLOATS)

    return (VECTOR(array, index), generate) if _fits(array, index) and isinstance(array.dtype, types.Float) else None


@_operation
def item(context: Any, array: Any, index: Any) -> Any:
    """array[index], without numba's test for negative indices, which is slow in a short loop."""

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        return context.unpack_value(builder, array.dtype, _pointer(context, builder, *call))

    return (array.dtype(array, index), generate) if _fits(array, index) else None


@_operation
def store(context: Any, array: Any, index: Any, value: Any) -> Any:
    """Write a vector where `load` reads, or a number where `item` does."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = builder.bitcast(_pointer(context, builder, signature, values), values[2].type.as_pointer())
        builder.store(values[2], pointer, align=8)
        return context.get_dummy_value()

    fits = _fits(array, index) and array.mutable and array.dtype == (types.float64 if value == VECTOR else value)
    return (types.none(array, index, value), generate) if fits else None
