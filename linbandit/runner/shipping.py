"""Sending tasks to other processes. Users' code travels by value, so workers need none of their registrations."""

import contextlib
import dataclasses
import functools
import pickle
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cloudpickle

from linbandit.runner.identity import code_digest
from linbandit.runner.source import Source
from linbandit_envs.foundation.errors import InputError
from linbandit_envs.foundation.sources import is_ours

Payload = tuple[int, tuple[str, str], bytes]  # the task's index, the versions, and the task


def versions() -> tuple[str, str]:
    return ".".join(map(str, sys.version_info[:2])), code_digest()


def pack(tasks: Sequence[Any], has_users_code: bool, shares_disk: bool) -> Iterator[Payload]:
    """One at a time, since each holds its environment's data."""
    modules = _users_modules() if has_users_code else []
    sources: dict[int, Source] = {}
    for index, task in enumerate(tasks):
        with _by_value(modules):
            if not shares_disk and hasattr(task, "setting"):
                source = task.setting.source
                sources[id(source)] = sources.get(id(source)) or _self_contained(source)
                task = dataclasses.replace(task, setting=dataclasses.replace(task.setting, source=sources[id(source)]))
            try:
                packed = cloudpickle.dumps(task)
            except (TypeError, pickle.PicklingError) as error:
                raise InputError(f"this cannot be sent to other processes ({error}): use jobs=1") from error
        yield index, versions(), packed


def work(index: int, expected: tuple[str, str], packed: bytes) -> tuple[int, Any]:
    """Functions travel as bytecode, which crashes another version of Python, so the versions are checked first."""
    python, code = versions()
    if python != expected[0]:
        raise InputError(
            f"a worker has Python {python}, and this process has {expected[0]}; use the same one everywhere"
        )
    if code != expected[1]:
        raise InputError(
            "a worker has another version of linbandit or NumPy; install the same ones everywhere, and restart"
        )
    task = pickle.loads(packed)
    try:
        return index, task.run()
    finally:
        if hasattr(task, "setting"):
            task.setting.source.close()


def _self_contained(source: Source) -> Source:
    """A plain environment is made here, where its files are, and travels ready-made if it can be pickled."""
    if source.native is None:
        with contextlib.closing(source.origin()) as env, contextlib.suppress(TypeError, pickle.PicklingError):  # type: ignore[operator]
            return dataclasses.replace(source, origin=functools.partial(pickle.loads, cloudpickle.dumps(env)))
    return source


@contextlib.contextmanager
def _by_value(modules: list[Any]) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for module in modules:
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def _users_modules() -> list[Any]:
    """Those that are loaded but not installed. Only what a task refers to is really sent."""
    loaded = ((name, module, getattr(module, "__dict__", {})) for name, module in list(sys.modules.items()))
    return [
        module
        for name, module, members in loaded
        if name == members.get("__name__") != "__main__"
        and not is_ours(name)
        and (file := members.get("__file__") or next(iter(members.get("__path__") or ()), None))
        and not _is_installed(str(file))
    ]


@functools.cache
def _is_installed(file: str) -> bool:
    path = Path(file).resolve()
    in_library = {"site-packages", "dist-packages"} & set(path.parts) or path.is_relative_to(
        Path(sysconfig.get_path("stdlib")).resolve()
    )
    return bool(in_library) or (path.suffix != ".py" and not path.is_dir())
