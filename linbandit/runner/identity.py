"""Names for what was run. They tell settings apart, but cannot prove that users' code is unchanged: see evidence.py."""

import contextlib
import functools
import hashlib
import inspect
import json
import re
import sys
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium.envs.registration import EnvSpec

from linbandit_envs.foundation.sources import PACKAGES, is_ours, loaded_sources

# The rooms that only show or move numbers. Every other file counts as deciding them.
_PRESENTATION = ("analysis/", "auditing/", "cli/", "offline/", "plots/")
_STRING = r'''"""(?:\\.|[^\\])*?"""|"(?:\\.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*\''''
_DOCSTRING = r'''(?:\A|(?<=:\n))\s*"""(?:[^\\"]|\\.|"(?!""))*"""'''
_PROSE = re.compile(rf"{_DOCSTRING}|({_STRING})|#[^\n]*", re.DOTALL)
DEPTH = 8
_HEAP_TYPE = 1 << 9  # the flag of a class that was made at run time, and not written in C


def digest(value: Any) -> str:
    """Of a value that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def without_prose(source: bytes) -> list[str]:
    """The lines of code, less comments, docstrings and blank lines."""
    code = _PROSE.sub(r"\1", source.decode().replace("\r\n", "\n"))
    return [line.rstrip() for line in code.splitlines() if line.strip()]


@functools.cache
def code_digest() -> str:
    """Of the parts of this package that decide a run's numbers, and of NumPy's version, which decides its draws."""
    files = (item for package in PACKAGES for item in loaded_sources(package).items())
    code = [without_prose(source) for name, source in files if not name.startswith(_PRESENTATION)]
    return digest([np.__version__.split(".")[:2], code])


class Identity(NamedTuple):
    digest: str
    is_users: bool  # whether any code of the user's is involved


def identify(value: Any, plugins: str) -> Identity:
    """From an object's data, the source of the user's classes and functions in it and, if it has any, `plugins`."""
    sources: list[str] = []
    data = _data(value, sources, {}, DEPTH)
    return Identity(digest([data, sorted(set(sources)), plugins if sources else ""]), bool(sources))


def _data(value: Any, sources: list[str], seen: dict[int, Any], depth: int) -> Any:
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return [
            str(value.dtype),
            value.shape,
            hashlib.sha256(np.ascontiguousarray(value).view(np.uint8).data).hexdigest(),
        ]
    if isinstance(value, type | types.FunctionType | types.BuiltinFunctionType):
        return _definition(value, sources)
    if not depth or id(value) in seen:
        return None
    seen = seen | {id(value): value}
    if isinstance(value, set | frozenset):
        return sorted(digest(_data(part, sources, seen, depth - 1)) for part in value)
    return [_definition(type(value), sources), *(_data(part, sources, seen, depth - 1) for part in _parts(value))]


def _parts(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if isinstance(value, types.MethodType):
        return value.__func__, value.__self__
    if isinstance(value, EnvSpec):
        return value.entry_point, value.kwargs, value.max_episode_steps, value.additional_wrappers
    if type(value).__module__.startswith("pandas") and hasattr(value, "to_numpy"):
        return sys.modules["pandas"].util.hash_pandas_object(value).to_numpy(), list(
            map(str, getattr(value, "columns", ()))
        )
    if isinstance(value, Path | bytes | complex):
        return [str(value)]
    state = {} if isinstance(value, types.ModuleType) else getattr(value, "__dict__", {})
    return sorted((name, part) for name, part in state.items() if name not in ("spec", "_np_random", "_np_random_seed"))


def _definition(value: Any, sources: list[str]) -> str:
    """Its name. If it is the user's, its source joins `sources`."""
    module = getattr(value, "__module__", None) or ""
    is_library = module.partition(".")[0] in ("gymnasium", "numpy", "pandas", *sys.stdlib_module_names)
    is_named_there = getattr(sys.modules.get(module), value.__name__, None) is value
    if not is_ours(module) and not (
        is_library and isinstance(value, type) and (is_named_there or not value.__flags__ & _HEAP_TYPE)
    ):
        sources.extend(
            map(_source, [parent for parent in getattr(value, "__mro__", [value]) if not is_ours(parent.__module__)])
        )
    return str(value.__qualname__)


def _source(value: Any) -> str:
    """A module's whole file. A script or a notebook also holds the request, so there it is the functions alone."""
    file = getattr(sys.modules.get(value.__module__), "__file__", None)
    if value.__module__ != "__main__" and file and Path(file).is_file():
        return hashlib.sha256(Path(file).read_bytes()).hexdigest() if file.endswith(".py") else ""
    text = ""
    for member in vars(value).values() if isinstance(value, type) else [value]:
        with contextlib.suppress(OSError, TypeError):  # it is no function, or was typed at a prompt
            text += inspect.getsource(member) if inspect.isfunction(member) and not is_ours(member.__module__) else ""
    return text
