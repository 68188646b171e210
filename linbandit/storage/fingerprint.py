"""A digest of an object's data and of the user's code behind it, wherever that code was defined.

Stored results are only reused under the same digest. It follows functions into the globals, closures and modules
that they use, so editing a helper or a constant changes it; moving a file or editing a comment does not.
"""

import dis
import functools
import hashlib
import importlib.util
import sys
import sysconfig
import types
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

import linbandit
import linbandit_envs

_OWN = ("linbandit", "linbandit_envs")
_CLASS_NOISE = {"__module__", "__doc__", "__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "_abc_impl"}


@functools.cache
def code_digest() -> str:
    """Of the parts of this package that decide a run's numbers, and of NumPy's version, which decides its draws."""
    package, envs = Path(linbandit.__file__).parent, Path(linbandit_envs.__file__).parent
    patterns = ("ridge*.py", "confidence/*.py", "agents/*.py", "experiment/loop.py", "experiment/plain.py")
    files = [file for pattern in patterns for file in sorted(package.glob(pattern))] + sorted(envs.glob("*.py"))
    return fingerprint([np.__version__.split(".")[:2], *(file.read_text("utf-8") for file in files)])


def fingerprint(value: Any) -> str:
    return _Walk().digest(value)


def user_modules(value: Any) -> list[types.ModuleType]:
    """The modules behind `value` that a worker elsewhere may be unable to import."""
    walk = _Walk()
    walk.digest(value)
    return [sys.modules[name] for name in walk.modules if name in sys.modules and name != "__main__"]


@functools.cache
def _is_installed(file: str) -> bool:
    path = Path(file).resolve()
    in_library = {"site-packages", "dist-packages"} & set(path.parts) or path.is_relative_to(
        Path(sysconfig.get_path("stdlib")).resolve()
    )
    return bool(in_library) or path.suffix != ".py"


def _is_users(module: str | None) -> bool:
    if module == "__main__" or module not in sys.modules:
        return True
    file = getattr(sys.modules[module], "__file__", None)
    return module.partition(".")[0] not in _OWN and file is not None and not _is_installed(file)


def _source_of(module: str) -> bytes:
    """An installed plug-in may be reinstalled with new source under the same version."""
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    foreign = module.partition(".")[0] not in (*_OWN, *sys.stdlib_module_names)
    return Path(file).read_bytes() if foreign and file.endswith(".py") and Path(file).is_file() else b""


def _contents(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not yet assigned
        return None


class _Walk:
    def __init__(self) -> None:
        self.modules: set[str] = set()
        self._seen: dict[int, tuple[Any, str]] = {}

    def digest(self, value: Any) -> str:
        if value is None or isinstance(value, str | bytes | int | float | complex):
            data = value if isinstance(value, bytes) else ascii(value).encode()
        elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            data = f"{value.dtype}{value.shape}".encode() + value.tobytes()
        elif id(value) in self._seen:
            return self._seen[id(value)][1]
        else:
            self._seen[id(value)] = value, "cycle"
            data = " ".join([type(value).__name__, *map(self.digest, self._parts(value))]).encode()
            self._seen[id(value)] = value, hashlib.sha256(data).hexdigest()[:16]
        return hashlib.sha256(data).hexdigest()[:16]

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, list | tuple):
            return list(value)
        if isinstance(value, dict | types.MappingProxyType):
            return list(value.items())
        if isinstance(value, set | frozenset):
            return sorted(map(self.digest, value))
        if isinstance(value, np.random.Generator):  # unseeded ones would never match
            return []
        if isinstance(value, EnvSpec):
            return [value.entry_point, value.kwargs, value.max_episode_steps, value.additional_wrappers]
        if isinstance(value, types.CodeType):
            return [value.co_code, value.co_consts, value.co_names]
        if isinstance(value, types.ModuleType):
            return self._module_parts(value)
        if isinstance(value, type | types.FunctionType):
            return self._definition_parts(value)
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, types.MethodType):
            return [value.__func__, value.__self__]
        if hasattr(value, "__wrapped__"):  # compiled, cached, static and class functions
            return [value.__wrapped__]
        if isinstance(value, functools.cached_property):
            return [value.func]
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:  # files, locks and the like hold no settings
            return [type(value)]
        if isinstance(reduced, str):
            return [reduced]
        return [type(value), *reduced[1:3], *(list(items or ()) for items in reduced[3:5])]

    def _module_parts(self, module: types.ModuleType) -> list[Any]:
        if not _is_users(module.__name__):
            return [module.__name__]
        self.modules.add(module.__name__)
        return [item for item in vars(module).items() if not item[0].startswith("__")]

    def _definition_parts(self, value: type | types.FunctionType) -> list[Any]:
        closure = [_contents(cell) for cell in getattr(value, "__closure__", None) or ()]
        if not _is_users(value.__module__):
            return [value.__module__, value.__qualname__, _source_of(value.__module__), closure]
        self.modules.add(value.__module__)
        if isinstance(value, type):
            return [
                value.__name__,
                value.__bases__,
                [item for item in vars(value).items() if item[0] not in _CLASS_NOISE],
            ]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, closure, self._used(value.__code__, value)]

    def _used(self, code: types.CodeType, function: types.FunctionType) -> list[Any]:
        """The globals that `code` reads, and the user's modules that it imports."""
        used: list[Any] = [self._used(inner, function) for inner in code.co_consts if isinstance(inner, types.CodeType)]
        for step in dis.get_instructions(code):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                used.append(function.__globals__.get(step.argval))
            elif step.opname == "IMPORT_NAME" and step.argval:
                spec = importlib.util.find_spec(step.argval.partition(".")[0])
                if spec and spec.has_location and spec.origin and not _is_installed(spec.origin):
                    used.append([importlib.import_module(step.argval)])
        return used
