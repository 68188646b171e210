"""A user's file, as text."""

import gzip
import os
import zlib
from pathlib import Path

from linbandit_envs.foundation.errors import InputError

MAX_FILE_BYTES = 2**30


def read_text(path: str | os.PathLike[str]) -> str:
    """UTF-8, UTF-16 with a byte-order mark, or Windows-1252, which are what Excel and Notepad write."""
    from bs4 import UnicodeDammit

    file = Path(path).expanduser()
    try:
        check_file_size(file)
        with gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1 if file.suffix.lower() == ".gz" else -1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path} unpacks to more than the limit of 1 GiB")
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or "" if data else ""


def check_file_size(file: Path) -> None:
    if file.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{file} is above the limit of 1 GiB")
