"""Reading a table as people save them. Whatever is ambiguous is refused, with its row and column."""

import csv
import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from linbandit_envs.foundation.arms import MAX_DIMENSION
from linbandit_envs.foundation.arrays import Floats, Ints
from linbandit_envs.foundation.errors import InputError, unknown
from linbandit_envs.tables.cells import decimal_mark, name_key
from linbandit_envs.tables.columns import Categories, Column, Numbers, looks_numeric
from linbandit_envs.tables.sheets import Sheet, open_sheet, second_header, source_name
from linbandit_envs.tables.suspects import UNNAMED, check_feature, check_totals

MAX_ENTRIES = 2**27
Names = Sequence[str] | str


@dataclasses.dataclass(frozen=True)
class Regression:
    names: list[str]  # of the features; a text column gives "name=value" for each value but its baseline
    features: Floats
    target: Any  # (rows,); with `classes`, each row's place among them
    rows: Ints  # each sample's row, as a spreadsheet numbers them or, in a DataFrame, counted from 0
    target_name: str
    baselines: dict[str, str]  # of each text column that has one: its first value in sorted order
    classes: list[str]
    extra: Floats | None

    def report(self, target_as: str | None = None) -> dict[str, Any]:
        """How the table was read, to print and to store."""
        about = {
            "rows": len(self.rows),
            "target": self.target_name,
            "features": self.names,
            "baselines": self.baselines,
        }
        return about | {"target_as": target_as or f"numbers from {self.target.min():.6g} to {self.target.max():.6g}"}


def read_regression(
    source: Any,
    target: str,
    features: Names | None = None,
    categorical: Names = (),
    *,
    classes: bool = False,
    extra: str | None = None,
    intercept: bool = True,
) -> Regression:
    """The `target` column, and the `features` (by default all the others) with text columns one-hot encoded.

    With `classes` the target holds categories. `extra` names one more column of numbers, which is not a feature.
    `intercept` says whether the caller will add one.
    """
    try:
        sheet = open_sheet(source, str(target))
        columns = _choose(sheet, str(target), features, categorical, classes, extra)
        rows = _gather(sheet, columns, columns[0])
        del sheet  # and with it the file's text
        wanted, others = columns[0], columns[1 + (extra is not None) :]
        check_totals(wanted, others, rows)
        for column in others if features is None else ():
            if not getattr(column, "listed", False):
                check_feature(column)
        levels, values = wanted.levels() if isinstance(wanted, Categories) else ([], wanted.values())
        names, matrix, baselines = _encode(others, len(rows), intercept)
        extras = None if extra is None else columns[1].values()
        return Regression(names, matrix, values, rows, wanted.name, baselines, levels, extras)
    except (InputError, csv.Error) as error:
        name = source_name(source)
        raise InputError(str(error) if name in str(error) else f"{name}: {error}") from None


def _choose(
    sheet: Sheet, target: str, features: Names | None, categorical: Names, classes: bool, extra: str | None
) -> list[Column]:
    """The target, the extra column if there is one, and the features. The first chunk says which hold numbers."""
    header, places = sheet.header, defaultdict(list)
    if features is None and sum(map(bool, header)) > MAX_DIMENSION + 1:
        raise InputError(f"{len(header):,} columns is above the limit of {MAX_DIMENSION - 1:,} features")
    for index, name in enumerate(header):
        places[name_key(name)].append(index)

    def pick(name: str) -> int:
        similar = places.get(name_key(name), [])
        found = [index for index in similar if header[index] == name.strip()] or similar
        if not found:
            raise unknown("column", name, header)
        if len(found) > 1:
            raise InputError(f"{len(found)} columns are called {name!r}")
        return found[0]

    first = next(sheet.chunks(), None)
    if first is None:
        raise InputError("there are no rows below the header")
    special = [pick(target), *([] if extra is None else [pick(str(extra))])]
    if features is None:
        named = [index for index, name in enumerate(header) if not UNNAMED.fullmatch(name)]
        _check_unnamed(sheet, sorted(set(range(len(header))) - {*named, *special}), min(named, default=0))
        used = [pick(header[index]) for index in named if index not in special]
    else:
        used = list(dict.fromkeys(map(pick, _listed(features))))
    listed = set(map(pick, _listed(categorical)))
    if clash := (set(special) & set(used)) or (listed - {*used, *special[:classes]}):
        raise InputError(f"column {header[min(clash)]!r} is listed, but it cannot be among the features")
    columns: list[Column] = [Numbers(index, header[index], is_feature=False) for index in special]
    if classes:
        columns[0] = Categories(special[0], header[special[0]], special[0] in listed, True)
    for index in used:
        typed = index in listed or index in sheet.categorical
        is_text = typed or not looks_numeric(first[1][index])
        columns.append(Categories(index, header[index], typed, False) if is_text else Numbers(index, header[index]))
    return columns


def _listed(names: Names) -> list[str]:
    return [str(name) for name in (names.split(",") if isinstance(names, str) else np.ravel(names).tolist())]


def _check_unnamed(sheet: Sheet, unnamed: list[int], first_named: int) -> None:
    """A column without a name is left out if it is empty, or if it leads and is the saved index of pandas or R."""
    for _, cells in sheet.chunks() if unnamed else ():
        for index in unnamed:
            texts = [f"{cell:.15g}" if isinstance(cell, float) else cell.strip() for cell in cells[index]]
            is_index = (
                index < first_named
                and len(set(texts)) == len(texts)
                and not any("." in text or "," in text for text in texts)
            )
            if any(texts) and not is_index:
                raise InputError(f"column {index + 1} has no name: name it, delete it, or list the features to use")


def _gather(sheet: Sheet, columns: list[Column], target: Column) -> Ints:
    """Fill the columns, and return the rows' numbers."""
    mark = "." if sheet.delimiter is None else decimal_mark(_marked_cells(sheet, columns), sheet.delimiter)
    parts, count = [], 0
    for rows, cells in sheet.chunks():
        if not isinstance(own := cells[target.index], np.ndarray) and target.name in own:
            raise second_header(rows[own.index(target.name)])
        for column in columns:
            column.add(rows, cells[column.index], mark)
        parts.append(rows)
        count += len(rows)
        _check_size(count, columns[1:])
    return np.concatenate(parts)


def _marked_cells(sheet: Sheet, columns: list[Column]) -> Iterator[tuple[int, str, str]]:
    for rows, cells in sheet.chunks():
        for column in columns:
            own: Any = cells[column.index]
            if isinstance(column, Numbers) and ("." in (joined := "".join(own)) or "," in joined):
                yield from (
                    (row, column.name, cell) for row, cell in zip(rows, own, strict=True) if "." in cell or "," in cell
                )


def _check_size(rows: int, features: list[Column]) -> None:
    width = sum(column.width for column in features)
    if width >= MAX_DIMENSION or rows * width > MAX_ENTRIES:
        widest = max(features, key=lambda column: column.width)
        cause = f"; column {widest.name!r} has {widest.width + 1:,} different values" * (widest.width > 1)
        raise InputError(
            f"its first {rows:,} rows have {width:,} features, which is above the limit of {MAX_DIMENSION - 1:,} "
            f"features or {MAX_ENTRIES:,} entries{cause}"
        )


def _encode(columns: list[Column], rows: int, intercept: bool) -> tuple[list[str], Floats, dict[str, str]]:
    """With no constant feature, a baseline's mean would be forced to 0. So the first text column then has none."""
    constants = (each for each in columns if isinstance(each, Numbers) and not np.ptp(each.values()))
    has_constant = intercept or any(each.values()[0] for each in constants)
    whole = None if has_constant else next((each for each in columns if isinstance(each, Categories)), None)
    names: list[str] = []
    baselines, matrix = {}, np.empty((sum(column.width for column in columns) + (whole is not None), rows))
    for column in columns:
        if isinstance(column, Categories):
            (levels, places), first = column.levels(), int(column is not whole)
            if first:
                baselines[column.name] = levels[0]
            matrix[len(names) :][: len(levels) - first] = places == np.arange(first, len(levels))[:, None]
            names += [f"{column.name}={level}" for level in levels[first:]]
        else:
            matrix[len(names)] = column.values()
            names.append(column.name)
        column.release()
    return names, matrix.T, baselines
