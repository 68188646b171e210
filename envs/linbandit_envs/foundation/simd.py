"""A vector of WIDTH floats for use inside kernels, built on numba's extension interface.

numba only vectorises innermost loops, and sets each one up afresh, which is most of the cost of loops as short as
ours. A vector stays in registers across any loop, and every lane rounds the same way. LLVM lowers it to whatever the
processor has. Vectors support + − × / < > ≤ ≥, abs, min and max, also with a number on either side.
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
_binary(min, VECTOR, _choice("<"))
_binary(max, VECTOR, _choice(">"))
for _function, _name in ((abs, "fabs"), (math.sqrt, "sqrt")):
    type_callable(_function)(lambda context: lambda a: VECTOR if a == VECTOR else None)
    lower_builtin(_function, Vector)(_lanewise(_builtin(_name)))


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
def some(context: Any, mask: Any) -> Any:
    """Whether the comparison holds in any lane."""
    bits = ir.IntType(WIDTH)
    emit = _lanewise(lambda builder, flags: builder.icmp_unsigned("!=", builder.bitcast(flags, bits), bits(0)))
    return types.boolean(mask), emit


@_operation
def lane(context: Any, vector: Any, index: Any) -> Any:
    return types.float64(vector, index), lambda context, builder, signature, values: builder.extract_element(*values)


@_operation
def greatest(context: Any, vector: Any) -> Any:
    name = f"vector.reduce.fmax.v{WIDTH}f64"
    return types.float64(vector), _lanewise(lambda builder, lanes: _call(builder, name, ir.DoubleType(), lanes))


def _access(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Read a vector or, given a third value, write it."""
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    parts = zip(cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True)
    index = [context.cast(builder, part, part_kind, types.intp) for part, part_kind in parts]
    shape, width = cgutils.unpack_tuple(builder, array.shape), index[0].type(WIDTH)
    whole = len(index) < kind.ndim
    if whole:
        index, shape = [*index, width.type(0)], [*shape[:-1], width]
    offset = index[0]
    for size, part in zip(shape[1:], index[1:], strict=True):
        offset = builder.add(builder.mul(offset, size), part)
    pointer = builder.bitcast(builder.gep(array.data, [offset]), _FLOATS.as_pointer())

    def plain() -> Any:
        return builder.store(values[2], pointer, align=8) if values[2:] else builder.load(pointer, align=8)

    if whole:
        return plain()
    left, result = builder.sub(shape[-1], index[-1]), cgutils.alloca_once(builder, _FLOATS)
    with builder.if_else(builder.icmp_signed(">=", left, width), likely=True) as (inside, at_the_end):
        with inside:
            plain() if values[2:] else builder.store(plain(), result)
        with at_the_end:
            lanes = ir.VectorType(left.type, WIDTH)(list(range(WIDTH)))
            place = pointer, _INDEX(8), builder.icmp_signed("<", lanes, _repeat(builder, left))
            if values[2:]:
                _call(builder, f"masked.store.v{WIDTH}f64.p0", ir.VoidType(), values[2], *place)
            else:
                builder.store(_call(builder, f"masked.load.v{WIDTH}f64.p0", _FLOATS, *place, _FLOATS(None)), result)
    return builder.load(result)


def _fits(array: Any, index: Any) -> bool:
    return bool(array.dtype == types.float64 and array.layout == "C" and array.ndim - len(index) in (0, 1))


@_operation
def load(context: Any, array: Any, index: Any) -> Any:
    """The entries from the tuple `index` on, along the last axis, with zeros past its end.

    If `index` leaves that axis out, it must be WIDTH long, and the load is quicker.
    """
    return (VECTOR(array, index), _access) if _fits(array, index) else None


@_operation
def store(context: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write to the entries that `load` reads."""

    def generate(context: Any, *rest: Any) -> Any:
        _access(context, *rest)
        return context.get_dummy_value()

    return (types.none(array, index, VECTOR), generate) if _fits(array, index) and array.mutable else None
