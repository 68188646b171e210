"""One column of a table, gathered chunk by chunk as numbers or as categories."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from linbandit_envs.foundation.arms import MAX_DIMENSION
from linbandit_envs.foundation.arrays import Floats, Ints
from linbandit_envs.foundation.errors import InputError
from linbandit_envs.tables.cells import DATE_LIKE, MISSING, NUMBER_LIKE, bare, cell_error, numbers, tidy

LIST_FEATURES = "delete it, or list the features to use"


class Column:
    def __init__(self, index: int, name: str) -> None:
        self.index, self.name = index, name
        self._parts: list[Any] = []

    def add(self, rows: Ints, cells: Sequence[str] | Floats, mark: str) -> None:
        raise NotImplementedError

    @property
    def width(self) -> int:
        """How many features it becomes."""
        return 1

    def values(self) -> Any:
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts)]
        return self._parts[0]

    def release(self) -> None:
        self._parts = []


class Numbers(Column):
    def __init__(self, index: int, name: str, is_feature: bool = True) -> None:
        super().__init__(index, name)
        self.is_feature = is_feature

    def add(self, rows: Ints, cells: Sequence[str] | Floats, mark: str) -> None:
        values = cells if isinstance(cells, np.ndarray) else numbers(cells, mark)
        if not np.isfinite(values).all():
            index = int(np.isfinite(values).argmin())
            cell, problem = str(cells[index]), f"is not a number with {mark!r} as its decimal mark"
            if MISSING.fullmatch(cell.strip()):
                problem = "marks a missing value"
            elif not self.is_feature and np.isnan(values).mean() > 0.2:
                problem += "; remove any unit or currency, and recode words as numbers (or use Classification-v0)"
            elif DATE_LIKE.fullmatch(cell):
                problem = f"is a date or a time, not a number: {LIST_FEATURES}"
            elif np.isnan(values).mean() > 0.2:
                problem += "; remove any unit or currency or, if the column holds categories, list it as categorical"
            raise cell_error(rows[index], self.name, cell, problem)
        self._parts.append(values)


class Categories(Column):
    """If the user `listed` it as categorical, any text but an empty cell is a category."""

    def __init__(self, index: int, name: str, listed: bool, numbers_allowed: bool) -> None:
        super().__init__(index, name)
        self.listed, self._numbers_allowed = listed, listed or numbers_allowed
        self.spellings: list[str] = []  # by code
        self.first_rows: list[int] = []  # by code
        self._codes: dict[Any, int] = {}  # by cell
        self._by_key: dict[str, int] = {}
        self._by_bare: dict[str, str] = {}

    @property
    def width(self) -> int:
        return len(self.spellings) - 1

    def add(self, rows: Ints, cells: Sequence[str] | Floats, mark: str) -> None:
        listed: Sequence[Any] = cells.tolist() if isinstance(cells, np.ndarray) else cells
        for index, cell in enumerate(listed):
            if cell not in self._codes:
                text = cell if isinstance(cell, str) else "" if cell != cell else f"{cell:.15g}"
                self._codes[cell] = self._code(int(rows[index]), text)
        self._parts.append(np.array([self._codes[cell] for cell in listed], np.int32))

    def levels(self) -> tuple[list[str], Ints]:
        """The categories in sorted order, and each row's place among them."""
        order = [self._by_key[key] for key in sorted(self._by_key)]
        return [self.spellings[code] for code in order], np.argsort(order)[self.values()]

    def _code(self, row: int, cell: str) -> int:
        text = tidy(cell)
        if not text or (MISSING.fullmatch(text) and not self.listed):
            raise cell_error(
                row, self.name, cell, "marks a missing value; if it is a category, list the column as categorical"
            )
        if "\n" in cell.strip() and any(delimiter in cell.strip() for delimiter in ",;\t|"):
            raise cell_error(row, self.name, cell, "spans several rows; is a quote left open?")
        if NUMBER_LIKE.match(text) and not self._numbers_allowed:
            raise cell_error(
                row, self.name, cell, "is a number among text; if all are categories, list the column as categorical"
            )
        code = self._by_key.setdefault(text.casefold(), len(self.spellings))
        if code == len(self.spellings):
            self.spellings.append(text)
            self.first_rows.append(row)
        if self.spellings[code] != text:
            raise cell_error(row, self.name, cell, f"differs only in case from {self.spellings[code]!r}")
        if (twin := self._by_bare.setdefault(bare(text), text)) != text and not self.listed:
            problem = f"is nearly {twin!r}; if they are different categories, list the column as categorical"
            raise cell_error(row, self.name, cell, problem)
        if code >= MAX_DIMENSION:
            raise InputError(
                f"column {self.name!r} has over {MAX_DIMENSION:,} different values, like an id: {LIST_FEATURES}"
            )
        return code


def looks_numeric(cells: Sequence[str] | Floats) -> bool:
    """One number is enough: a column of numbers and text is an error unless it is declared categorical."""
    return isinstance(cells, np.ndarray) or any(map(NUMBER_LIKE.match, cells))
