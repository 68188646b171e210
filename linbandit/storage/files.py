"""Writing files so that an interruption never leaves half of one."""

import contextlib
import json
import os
import re
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from linbandit_envs.foundation.errors import InputError

FORMAT = 1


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
    if version != FORMAT:
        raise InputError(f"{path} has format {version}, and this linbandit reads format {FORMAT}; upgrade it")
    return content


def slug(label: str) -> str:
    """A part of a file name that is safe everywhere. A digest beside it keeps labels apart."""
    return re.sub(r"[^a-z0-9]+", "-", label.lower())[:40].strip("-") or "x"


def _describe(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else getattr(value, "__name__", type(value).__name__)
