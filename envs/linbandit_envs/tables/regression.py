"""Reading a CSV file as people save them. Whatever is ambiguous is refused, with its row and column."""

import csv
import dataclasses
import io
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from linbandit_envs.batch import MAX_DIMENSION
from linbandit_envs.foundation.arrays import Floats, Ints
from linbandit_envs.foundation.errors import InputError, unknown
from linbandit_envs.tables.cells import NUMBER_LIKE, Column, decimal_mark, tidy

DELIMITERS = ",;\t|"
HEADER_WITHIN = 100  # rows
MAX_FILE_BYTES = 2**30
MAX_ENTRIES = 2**27


@dataclasses.dataclass(frozen=True)
class Regression:
    names: list[str]  # of the features; a text column gives "name=value" for each value but the first in sorted order
    features: Floats
    target: Floats
    rows: Ints  # each sample's row in the file, as a spreadsheet numbers them


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is above the limit of 1 GiB")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it again as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def read_regression(
    path: str | os.PathLike[str],
    target: str,
    features: Sequence[str] | str | None = None,
    categorical: Sequence[str] | str = (),
) -> Regression:
    """The `target` column, and the `features` (by default all the others) with text columns one-hot encoded."""
    text = read_text(Path(path))
    try:
        delimiter, header_row = _find_header(text, str(target))
        columns, rows = _split(text, delimiter, header_row)
        wanted = _pick(columns, str(target))
        others = [column for column in columns if column is not wanted]
        if features is not None:
            others = [_pick(others, name) for name in dict.fromkeys(_listed(features))]
        for column in others:
            if not column.name:
                raise InputError("a column has no name: name it, delete it, or list the features to use")
            _pick(columns, column.name)
        forced = [_pick(others, name) for name in _listed(categorical)]
        numeric = [wanted, *(column for column in others if column not in forced and column.is_numeric())]
        mark = decimal_mark(numeric, delimiter)
        levels = {column: column.levels() for column in others if column not in numeric}
        _check_width(len(rows), len(numeric) - 1, levels)
        blocks = [
            column.indicators(levels[column]) if column in levels else {column.name: column.numbers(mark)}
            for column in others
        ]
        names = [name for block in blocks for name in block]
        values = np.array([value for block in blocks for value in block.values()], np.float64)
        return Regression(names, values.reshape(len(names), len(rows)).T.copy(), wanted.numbers(mark), rows)
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _key(name: str) -> str:
    return tidy(name.replace("_", " ")).casefold()


def _listed(names: Sequence[str] | str) -> list[str]:
    return [str(name) for name in (names if isinstance(names, list | tuple) else str(names).split(","))]


def _records(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)


def _find_header(text: str, target: str) -> tuple[str, int]:
    """The delimiter and the row that give the most names beside the target's. A title may mention it too."""
    start = "\n".join(text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN])
    candidates = []
    names: set[str] = set()
    for delimiter in DELIMITERS:
        try:
            records = list(_records(start, delimiter))
        except csv.Error:
            continue
        for row, record in enumerate(records):
            filled = [cell.strip() for cell in record if cell.strip()]
            if _key(target) in map(_key, filled):
                words = sum(not NUMBER_LIKE.match(cell) for cell in filled)
                candidates.append((words, len(filled), -row, -DELIMITERS.index(delimiter)))
            if len(filled) > 1:
                names.update(cell for cell in filled if any(map(str.isalpha, cell)))
    if not candidates:
        nearest = f": {unknown('column', target, sorted(names))}".partition(" (valid")[0] if names else ""
        raise InputError(f"no header in the first {HEADER_WITHIN} rows names the target {target!r}{nearest}")
    *_, row, delimiter_index = max(candidates)
    return DELIMITERS[-delimiter_index], -row


def _split(text: str, delimiter: str, header_row: int) -> tuple[list[Column], Ints]:
    records = list(_records(text, delimiter))
    header = [name.strip() for name in records[header_row]]
    width = len(header)
    rows = [row for row in range(header_row + 1, len(records)) if "".join(records[row]).strip()]
    if not rows:
        raise InputError("there are no rows below the header")
    for row in rows:
        record = records[row]
        if len(record) != width:
            if "".join(record[width:]).strip() or "".join(header[len(record) :]):
                raise InputError(
                    f"row {row + 1} has {len(record)} cell(s), but the header has {width}; "
                    f"check its quotes, its decimal commas, and that it is data"
                )
            records[row] = (record + [""] * width)[:width]
    numbers = np.array(rows) + 1
    cells = zip(*(records[row] for row in rows), strict=True)
    columns = [Column(name, column, numbers) for name, column in zip(header, cells, strict=True)]
    return [column for column in columns if column.name or "".join(column.cells).strip()], numbers


def _pick(columns: list[Column], name: str) -> Column:
    exact = [column for column in columns if column.name == name.strip()]
    found = exact or [column for column in columns if _key(column.name) == _key(name)]
    if not found:
        raise unknown("column", name, [column.name for column in columns])
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are called {name!r}")
    return found[0]


def _check_width(rows: int, numeric: int, levels: dict[Column, list[str]]) -> None:
    width = numeric + sum(len(values) - 1 for values in levels.values())
    if width >= MAX_DIMENSION or rows * width > MAX_ENTRIES:
        widest = max(levels, key=lambda column: len(levels[column]), default=None)
        cause = f"; column {widest.name!r} has {len(levels[widest]):,} different values" if widest else ""
        raise InputError(
            f"{rows:,} rows × {width:,} features is above the limit of {MAX_DIMENSION - 1:,} features "
            f"or {MAX_ENTRIES:,} entries{cause}"
        )
