"""Python objects whose fields and methods compiled code can use too.

An instance keeps a table of its numbers, its arrays' addresses and its methods' machine code, and compiled code
holds only a pointer to that table. So each method is compiled and cached once, whoever calls it, and a subclass's
override is always the one that runs. numba's own classes offer neither inheritance nor caching.
"""

import functools
import inspect
import pickle
import typing
from collections.abc import Callable
from types import MethodType, ModuleType
from typing import Any, ClassVar, NamedTuple, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, errors
from numba.core.compiler_lock import global_compiler_lock
from numba.core.imputils import lower_getattr_generic
from numba.core.typeconv.castgraph import Conversion
from numba.core.typing import templates
from numba.extending import NativeValue, models, register_model, unbox
from numba.np.arrayobj import populate_array

from linbandit_envs.foundation.errors import InputError
from linbandit_envs.foundation.kernels import Function, dispatcher
from linbandit_envs.foundation.sources import is_ours

_WORD = ir.IntType(64)
_NUMBERS = {float: types.float64, int: types.int64, bool: types.boolean}


def compiled(function: Function) -> Function:
    """Mark a method as one that compiled code may run in its place. Called from Python, it stays plain Python.

    Put it above a `RadiusProvider`'s `radius` to play whole blocks of rounds without returning to Python. The method
    is then compiled by numba for one run at a time. It may use arithmetic, `if`, NumPy's functions of numbers, the
    numbers and float arrays on `self`, `self.assumptions`, `range_proxy` and `sharp_proxy`, and the ridge's `lam`,
    `count`, `log_det` and `residual_sum`. If it uses more, the first round raises an `InputError`.

    function: the method.
    """
    function.is_compiled = True  # type: ignore[attr-defined]
    return function


def is_compiled(function: Any) -> bool:
    return getattr(function, "is_compiled", False) is True


class _Native:
    is_compiled = True

    def __init__(self, function: Callable[..., Any], virtual: bool) -> None:
        self.function, self.virtual = function, virtual

    def __set_name__(self, owner: type, name: str) -> None:
        self.owner = owner

    @functools.cached_property
    def code(self) -> Any:
        return _compile(self.function, Layout(self.owner), _signature(self.function), nogil=not self.virtual)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self.code.entry_point, instance)


def method(function: Function) -> Function:
    """A method that always runs as machine code, called from Python or from compiled code."""
    return cast(Function, _Native(function, True))


def entry(function: Function) -> Function:
    """The same for a method that only Python calls. Arrays must arrive contiguous and as annotated."""
    return cast(Function, _Native(function, False))


class SeenAs(NamedTuple):
    """In Annotated[T, SeenAs(kind)]: compiled code sees kind(value), a `Compiled`, in place of the value."""

    kind: type


class Compiled:
    """Compiled code sees the attributes that are annotated as a number, an array with axes, or another `Compiled`.

    It changes arrays in place, and never assigns to an attribute.
    """

    plain_formulas: ClassVar[bool] = False  # whether an unmarked override stays in Python; else it is compiled too

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)
        table = self.__dict__.get("_table")
        if table is not None and name in table.slots:
            table.write(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_table", "_address")}

    @functools.cached_property
    def _address(self) -> int:
        self._table = _Table(self)
        return int(self._table.words.ctypes.data)

    def unbind(self) -> None:
        """Forget the table. Whatever pointed to this object must be made anew."""
        for name in ("_table", "_address"):
            self.__dict__.pop(name, None)

    def formulas_are_compiled(self) -> bool:
        names = (name for name, slot in Layout(type(self)).slots.items() if isinstance(slot.kind, templates.Signature))
        return all(is_compiled(inspect.getattr_static(self, name)) for name in names)


class _Slot(NamedTuple):
    offset: int
    kind: Any  # a numba type, or a method's signature without `self`
    convert: Callable[[Any], Any] | None = None


class Layout(types.Type):
    """The numba type of a `Compiled`. A subclass's slots follow its parent's, so it can stand in for it."""

    def __init__(self, owner: type, extras: tuple[tuple[str, Any], ...] = ()) -> None:
        self.owner, self.extras = owner, extras
        super().__init__(f"{owner.__module__}.{owner.__qualname__}")

    @property
    def key(self) -> Any:
        return self.owner, self.extras

    @property
    def slots(self) -> dict[str, _Slot]:
        return _slots(self.owner, self.extras)

    def can_convert_to(self, context: Any, other: Any) -> Any:
        fits = isinstance(other, Layout) and issubclass(self.owner, other.owner)
        return Conversion.safe if fits else None


def _kind(annotation: Any) -> Any:
    """The numba type that an annotation stands for, or None."""
    if typing.get_origin(annotation) is typing.Annotated:
        first, *axes = annotation.__metadata__
        if isinstance(first, SeenAs):
            return Layout(first.kind)
        if isinstance(first, type):
            return _kind(first)
        return types.Array(numba.from_dtype(first), axes[0], "C") if axes else numba.from_dtype(first)
    if hasattr(annotation, "_fields"):  # a named tuple
        return types.BaseTuple.from_types(list(map(_kind, typing.get_type_hints(annotation).values())), annotation)
    if isinstance(annotation, type):
        return Layout(annotation) if issubclass(annotation, Compiled) else _NUMBERS.get(annotation)
    return types.none if annotation is None else None


def _signature(function: Callable[..., Any]) -> Any:
    *arguments, result = inspect.get_annotations(function, eval_str=True).values()
    return templates.signature(_kind(result), *map(_kind, arguments))


@functools.lru_cache(maxsize=1024)
def _slots(owner: type, extras: tuple[tuple[str, Any], ...]) -> dict[str, _Slot]:
    slots: dict[str, _Slot] = {}
    size = 0

    def add(name: str, kind: Any, convert: Any = None) -> None:
        nonlocal size
        if name in slots:  # a subclass may narrow the class of a field
            slots[name] = slots[name]._replace(kind=kind)
        else:
            slots[name] = _Slot(size, kind, convert)
            size += 1 + getattr(kind, "ndim", 0)

    for parent in reversed(owner.__mro__):
        if issubclass(parent, Compiled) and is_ours(parent.__module__):
            for name, annotation in inspect.get_annotations(parent, eval_str=True).items():
                if (kind := _kind(annotation)) is not None:
                    seen_as = getattr(annotation, "__metadata__", [None])[0]
                    add(name, kind, seen_as.kind if isinstance(seen_as, SeenAs) else None)
            for name, member in vars(parent).items():
                if name not in slots and is_compiled(member) and getattr(member, "virtual", True):
                    add(name, _signature(getattr(member, "function", member)))
    for name, kind in extras:
        add(name, kind)
    return slots


def _extras(instance: Compiled) -> tuple[tuple[str, Any], ...]:
    """The numbers and float arrays of a user's object, which need no annotations."""
    if is_ours(type(instance).__module__):
        return ()
    extras: list[tuple[str, Any]] = []
    known = Layout(type(instance)).slots
    for name in dir(instance):
        value = inspect.getattr_static(instance, name)
        if name in known or name.startswith("__"):
            continue
        if isinstance(value, np.ndarray) and value.dtype == np.float64 and value.flags.c_contiguous:
            extras.append((name, types.Array(types.float64, value.ndim, "C", readonly=True)))
        elif isinstance(value, int | float | np.integer | np.floating):
            extras.append((name, types.float64))
    return tuple(extras)


class _Table:
    def __init__(self, instance: Compiled) -> None:
        in_python = instance.plain_formulas and not instance.formulas_are_compiled()
        self.layout = Layout(type(instance), () if in_python else _extras(instance))
        slots = self.slots = self.layout.slots
        self.words = np.zeros(sum(1 + getattr(slot.kind, "ndim", 0) for slot in slots.values()), np.int64)
        self._floats = self.words.view(np.float64)
        self._alive: dict[str, Any] = {}  # whatever the table points to
        for name, slot in slots.items():
            if isinstance(slot.kind, templates.Signature):
                member = inspect.getattr_static(instance, name)
                if isinstance(member, _Native) or not in_python:
                    code = self._alive[name] = self._code(member, slot.kind)
                    self.words[slot.offset] = code.library.get_pointer_to_function(code.fndesc.llvm_func_name)
            elif (value := getattr(instance, name, None)) is not None:
                self.write(name, value)

    def _code(self, member: Any, signature: Any) -> Any:
        if isinstance(member, _Native):
            return member.code
        if is_ours(member.__module__):
            owner = next(parent for parent in self.layout.owner.__mro__ if member in vars(parent).values())
            return _compile(member, Layout(owner), signature)
        try:
            return _compile(member, self.layout, signature, frozen=_frozen_values(member))
        except errors.NumbaError as error:
            reason = " ".join(str(error).split("\n\n")[0].split("\n")[1:3])
            raise InputError(f"numba cannot compile {member.__qualname__}: {reason}") from error

    def write(self, name: str, value: Any) -> None:
        offset, kind, convert = self.slots[name]
        value = self._alive[name] = convert(value) if convert else value
        if isinstance(kind, Layout):
            self.words[offset] = value._address
        elif isinstance(kind, types.Array):
            assert value.flags.c_contiguous and value.ndim == kind.ndim, name
            self.words[offset : offset + 1 + kind.ndim] = value.ctypes.data, *value.shape
        else:
            (self._floats if kind == types.float64 else self.words)[offset] = value


def _frozen_values(function: Callable[..., Any]) -> bytes:
    """The constants that numba would bake into a user's function, which must be compiled again when they change."""
    found = inspect.getclosurevars(function)
    values = [*found.nonlocals.values(), *found.globals.values()]
    for value in values:  # grows, to reach module.submodule.CONSTANT
        if isinstance(value, ModuleType):
            members = (vars(value)[name] for name in function.__code__.co_names if name in vars(value))
            values.extend(member for member in members if not any(member is known for known in values))
    return pickle.dumps([value if isinstance(value, np.ndarray) else repr(value) for value in values])


@global_compiler_lock  # type: ignore[untyped-decorator]
@functools.lru_cache(maxsize=1024)
def _compile(function: Any, layout: Layout, signature: Any, nogil: bool = False, frozen: bytes = b"") -> Any:
    jitted, arguments = dispatcher(function, nogil=nogil), (layout, *signature.args)
    jitted.compile(signature.return_type(*arguments))
    return jitted.overloads[arguments]


register_model(Layout)(lambda manager, kind: models.PrimitiveModel(manager, kind, _WORD.as_pointer()))
numba.extending.lower_cast(Layout, Layout)(lambda context, builder, source, target, value: value)


@unbox(Layout)  # type: ignore[untyped-decorator]
def _unbox(kind: Layout, instance: Any, c: Any) -> Any:
    address, pointer = c.pyapi.object_getattr_string(instance, "_address"), _WORD.as_pointer()
    failed, result = cgutils.is_null(c.builder, address), cgutils.alloca_once(c.builder, pointer, zfill=True)
    with c.builder.if_then(c.builder.not_(failed)):
        c.builder.store(c.builder.bitcast(c.pyapi.long_as_voidptr(address), pointer), result)
        c.pyapi.decref(address)
    return NativeValue(c.builder.load(result), is_error=failed)


def _word(builder: Any, table: Any, offset: int, kind: Any = _WORD) -> Any:
    word = builder.load(builder.bitcast(builder.gep(table, [_WORD(offset)]), kind.as_pointer()))
    word.set_metadata("invariant.load", builder.module.add_metadata([]))  # only Python writes to a table
    return word


class _BoundMethod(types.Callable):
    """The type of `instance.method` in compiled code."""

    def __init__(self, layout: Layout, name: str) -> None:
        self.layout, self.method = layout, name
        super().__init__(f"{layout}.{name}")

    @property
    def key(self) -> Any:
        return self.layout, self.method

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        signature = self.layout.slots[self.method].kind
        fits = len(arguments) == len(signature.args) and all(map(context.can_convert, arguments, signature.args))
        return signature.replace(recvr=self) if fits and not keywords else None

    def get_call_signatures(self) -> Any:
        return [self.layout.slots[self.method].kind], False

    def get_impl_key(self, signature: Any) -> Any:
        return _BoundMethod


register_model(_BoundMethod)(lambda manager, kind: models.PrimitiveModel(manager, kind, _WORD.as_pointer()))


@numba.extending.lower_builtin(_BoundMethod, _BoundMethod, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
def _call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    bound, result = signature.args[0], signature.return_type
    kinds = (bound.layout, *signature.args[1:])
    pointer_type = context.call_conv.get_function_type(result, kinds).as_pointer()
    function = _word(builder, values[0], bound.layout.slots[bound.method].offset, pointer_type)
    status, value = context.call_conv.call_function(builder, function, result, kinds, values)
    with cgutils.if_unlikely(builder, status.is_error):
        context.call_conv.return_status_propagate(builder, status)
    return value


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = Layout

    def generic_resolve(self, layout: Layout, name: str) -> Any:  # type: ignore[override]
        kind = layout.slots[name].kind if name in layout.slots else None
        return _BoundMethod(layout, name) if isinstance(kind, templates.Signature) else kind


@lower_getattr_generic(Layout)  # type: ignore[untyped-decorator]
def _read(context: Any, builder: Any, layout: Layout, table: Any, name: str) -> Any:
    builder.function.attributes.add("optsize")  # our loops are so short that LLVM's unrolling only slows them
    offset, kind, _ = layout.slots[name]
    if isinstance(kind, templates.Signature):
        return table
    if kind == types.boolean:
        return builder.trunc(_word(builder, table, offset), ir.IntType(1))
    if not isinstance(kind, types.Array):
        return _word(builder, table, offset, context.get_value_type(kind))
    array, item = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
    shape = [_word(builder, table, offset + 1 + axis) for axis in range(kind.ndim)]
    strides = [_WORD(context.get_abi_sizeof(item))]
    for size in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], size))
    data = _word(builder, table, offset, item.as_pointer())
    populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()
