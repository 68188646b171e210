"""Writing files so that an interruption never leaves half of one."""

import contextlib
import json
import os
import re
import sys
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from linbandit_envs.foundation.errors import InputError

FORMAT = 2
LOCK = ".lock"


def user_path(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected a path, got {path!r}")
    return Path(path).expanduser()


def check_writable(folder: Path) -> None:
    """Refuse a folder that cannot be made or written to, before any work is done. Permissions alone do not tell."""
    try:
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists() or path.is_symlink())
        with tempfile.TemporaryFile(dir=existing):
            pass
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other commands out of `folder`. The system frees the lock when its process ends, however that happens."""
    import filelock

    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / LOCK)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        print(f"Waiting for another command that is using {folder}", file=sys.stderr, flush=True)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def plain(value: Any) -> Any:
    """`value` as JSON would give it back."""
    return json.loads(json.dumps(value, default=_describe))


def write_json(path: Path, content: dict[str, Any]) -> None:
    with atomic(path) as file:
        file.write(json.dumps({"format": FORMAT} | content, indent=1, default=_describe).encode())


def read_json(path: Path) -> dict[str, Any]:
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        version = content.pop("format")
    except (ValueError, KeyError, AttributeError, TypeError):
        raise InputError(f"{path} is damaged, or was not written by linbandit") from None
    if version not in range(1, FORMAT + 1):
        raise InputError(f"{path} has format {version}, and this linbandit reads formats 1 to {FORMAT}; upgrade it")
    return content


def slug(label: str) -> str:
    """A part of a file name that is safe everywhere. A digest beside it keeps labels apart."""
    return re.sub(r"[^a-z0-9]+", "-", label.lower())[:40].strip("-") or "x"


def _describe(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if hasattr(value, "columns"):
        return f"a table of {len(value):,} rows"
    return os.fspath(value) if isinstance(value, os.PathLike) else getattr(value, "__name__", type(value).__name__)
