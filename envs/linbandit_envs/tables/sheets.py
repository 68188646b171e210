"""A file or a DataFrame, as a header and chunks of columns. Only one chunk's cells are in memory at a time."""

import contextlib
import csv
import dataclasses
import itertools
import os
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from linbandit_envs.foundation.arrays import Floats, Ints
from linbandit_envs.foundation.errors import InputError, suggestion
from linbandit_envs.tables.cells import NUMBER_LIKE, name_key
from linbandit_envs.tables.text import check_file_size, read_text

DELIMITERS = ",;\t|"
HEADER_WITHIN = 100  # rows
CHUNK_CELLS = 2**16
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_PACKAGES = {".xlsx": "openpyxl", ".xlsm": "openpyxl", ".xls": "xlrd", ".ods": "odfpy", ".parquet": "pyarrow"}

Chunk = tuple[Ints, Sequence[Sequence[str] | Floats]]  # the rows' numbers, and each column's cells
Records = Callable[[], Iterable[list[str]]]


@dataclasses.dataclass(frozen=True)
class Sheet:
    header: list[str]
    chunks: Callable[[], Iterator[Chunk]]
    delimiter: str | None = None  # of a text file, in which the decimal mark is in doubt
    categorical: frozenset[int] = frozenset()  # the columns that the source itself types as categories


def source_name(source: Any) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the DataFrame"


def open_sheet(source: Any, target: str) -> Sheet:
    if not isinstance(source, str | os.PathLike):
        return _from_frame(source)
    if Path(source).suffix.lower() in _PACKAGES:
        return _through_pandas(Path(source).expanduser(), target)
    text = read_text(source)

    def reader(delimiter: str) -> Records:
        return lambda: csv.reader(
            (line[0] for line in _LINE.finditer(text)), delimiter=delimiter, skipinitialspace=True
        )

    options = {delimiter: reader(delimiter) for delimiter in DELIMITERS}
    delimiter, header_row = _find_header(options, target)
    return _from_records(options[delimiter], header_row, delimiter)


def _through_pandas(file: Path, target: str) -> Sheet:
    import pandas as pd

    suffix = file.suffix.lower()
    try:
        check_file_size(file)
        if suffix == ".parquet":
            return _from_frame(pd.read_parquet(file))
        book = pd.read_excel(file, sheet_name=None, header=None, dtype=object, keep_default_na=False)
    except ImportError:
        raise InputError(f"reading {suffix} files needs {_PACKAGES[suffix]}: pip install {_PACKAGES[suffix]}") from None
    except Exception as error:  # each engine has errors of its own
        raise InputError(f"cannot read it as a {suffix} file: {error}") from None

    def reader(frame: Any) -> Records:
        return lambda: (["" if pd.isna(cell) else str(cell) for cell in row] for row in frame.itertuples(index=False))

    options = {str(name): reader(frame) for name, frame in book.items()}
    naming = [
        name
        for name, records in options.items()
        if _headers(list(itertools.islice(records(), HEADER_WITHIN)), target, 2)
    ]
    if len(naming) > 1:
        raise InputError(f"the sheets {naming[0]!r} and {naming[1]!r} both name the target: save one of them alone")
    name, header_row = _find_header(options, target)
    return _from_records(options[name], header_row, None)


def _from_frame(frame: Any) -> Sheet:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"a table must be a path or a pandas DataFrame, got {type(frame).__name__}")

    def cells(column: Any) -> Sequence[str] | Floats:
        if column.dtype.kind in "iuf":
            return np.asarray(column.to_numpy(np.float64, na_value=np.nan))
        return [str(cell) if present else "" for cell, present in zip(column, column.notna(), strict=True)]

    def chunks() -> Iterator[Chunk]:
        step = max(1024, 16 * CHUNK_CELLS // max(1, frame.shape[1]))
        for start in range(0, len(frame), step):
            part = frame.iloc[start : start + step]
            yield start + np.arange(len(part)), [cells(column) for _, column in part.items()]

    typed = frozenset(index for index, dtype in enumerate(frame.dtypes) if isinstance(dtype, pd.CategoricalDtype))
    return Sheet([str(name).strip() for name in frame.columns], chunks, None, typed)


def _headers(head: list[list[str]], target: str, least: int = 1) -> list[tuple[int, int, int]]:
    """For each row that names the target: its words, its filled cells, and its place, negated."""
    found, key = [], name_key(target)
    for row, record in enumerate(head):
        filled = [cell.strip() for cell in record if cell.strip()]
        if len(filled) >= least and (
            key in filled or any(name_key(cell) == key for cell in filled if not _is_float(cell, key))
        ):
            found.append((sum(not NUMBER_LIKE.match(cell) for cell in filled), len(filled), -row))
    return found


def _is_float(cell: str, key: str) -> bool:
    """A quick way past the cells of data, which cannot spell a target that starts with a letter."""
    return cell[0] in "-0123456789" and key[:1].isalpha()


def _find_header(options: dict[str, Records], target: str) -> tuple[str, int]:
    """The way of reading, and the row, that give the most names beside the target's. A title may mention it too."""
    best: tuple[tuple[int, int, int], str, list[list[str]]] | None = None
    names: set[str] = set()
    widest: list[str] = []
    for option, records in options.items():
        head: list[list[str]] = []
        with contextlib.suppress(csv.Error):  # with the wrong delimiter, a long line is one huge cell
            head.extend(itertools.islice(records(), HEADER_WITHIN))
        rank = max(_headers(head, target), default=None)
        if rank is not None and (best is None or rank > best[0]):
            best = rank, option, head
        names.update(cell.strip() for record in head[:10] if len(record) > 1 for cell in record[:1000])
        widest = max([widest, *head[:10]], key=len)
    if best is None:
        hint = suggestion(target, sorted(name for name in names if any(map(str.isalpha, name))))
        hint = hint or f"; the columns seem to be {textwrap.shorten(repr(widest[:50])[1:-1], 300)}" * (len(widest) > 1)
        raise InputError(f"no header in the first {HEADER_WITHIN} rows names the target {target!r}{hint}")
    (_, _, chosen), option, head = best
    for words, filled, place in _headers(head[:-chosen], target, 2):
        below = next((record for record in head[1 - place : -chosen] if "".join(record).strip()), [])
        if words == filled and sum(map(bool, below)) >= filled and any(map(NUMBER_LIKE.match, below)):
            raise second_header(1 - chosen)
    return option, -chosen


def second_header(row: int) -> InputError:
    return InputError(f"row {row} is a second header: keep one table in the file")


def _from_records(records: Records, header_row: int, delimiter: str | None) -> Sheet:
    header = [name.strip() for name in next(itertools.islice(records(), header_row, None))]
    width = len(header)

    def chunks() -> Iterator[Chunk]:
        numbered = itertools.islice(enumerate(records(), 1), header_row + 1, None)
        filled = (
            each if len(each[1]) == width else _fitted(*each, header)
            for each in numbered
            if any(map(str.strip, each[1]))
        )
        while part := list(itertools.islice(filled, max(64, CHUNK_CELLS // width))):
            numbers, rows = zip(*part, strict=True)
            yield np.array(numbers), list(zip(*rows, strict=True))

    return Sheet(header, chunks, delimiter)


def _fitted(number: int, record: list[str], header: list[str]) -> tuple[int, list[str]]:
    """A row may only differ from the header in empty cells at the end."""
    width = len(header)
    if "".join(record[width:]).strip() or "".join(header[len(record) :]):
        if sum(name_key(cell) in map(name_key, header[:50]) for cell in record[:50] if cell.strip()) > 1:
            raise second_header(number)
        raise InputError(
            f"row {number} has {len(record)} cell(s), but the header has {width}; "
            f"check its quotes, its decimal commas, and that it is data"
        )
    return number, (record + [""] * width)[:width]
