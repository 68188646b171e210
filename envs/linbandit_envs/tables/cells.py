"""One column of a CSV file, as numbers or as categories."""

import dataclasses
import functools
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from linbandit_envs.foundation.arrays import Floats, Ints
from linbandit_envs.foundation.errors import InputError

# A cell that starts like this was meant as a number, even if a unit, a typo or a date follows.
NUMBER_LIKE = re.compile(r"[-+−(<>~'$€£¥\s]*[.,]?\d")
_AMBIGUOUS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 may have a decimal mark or a thousands mark
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "?"}
_TRUTH = {"true": "1", "false": "0"}


@dataclasses.dataclass(eq=False)
class Column:
    name: str
    cells: Sequence[str]
    rows: Ints

    @functools.cached_property
    def plain(self) -> Floats | None:
        """The values, if every cell is a finite number as Python writes them."""
        try:
            values = np.array(list(map(float, self.cells)))
        except ValueError:
            return None
        return values if np.isfinite(values).all() and "_" not in "".join(self.cells) else None

    def is_numeric(self) -> bool:
        """One number is enough: a column of numbers and text is an error unless it is declared categorical."""
        if self.plain is not None:
            return True
        return any(NUMBER_LIKE.match(cell) for cell in set(self.cells))

    def numbers(self, mark: str) -> Floats:
        if self.plain is not None and (mark == "." or "." not in "".join(self.cells)):
            return self.plain
        group = re.escape("," if mark == "." else ".")
        point = re.escape(mark)
        whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group} \u00a0\u202f'’]\d{{3}})+)"
        pattern = re.compile(rf"[-+]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?")
        grouping = str.maketrans(mark, ".", f"{group[-1]} \u00a0\u202f'’")
        values = np.empty(len(self.cells))
        for index, cell in enumerate(self.cells):
            text = cell.strip().replace("−", "-")
            text = _TRUTH.get(text.lower(), text)
            values[index] = float(text.translate(grouping)) if pattern.fullmatch(text) else np.nan
        if not np.isfinite(values).all():
            index = int(np.isfinite(values).argmin())
            hint = "; if the column holds categories, list it as categorical" if np.isnan(values).mean() > 0.2 else ""
            raise self.error(index, f"is not a number with {mark!r} as its decimal mark{hint}")
        return values

    def levels(self) -> list[str]:
        """The categories, in sorted order."""
        spellings: dict[str, str] = {}
        for cell in dict.fromkeys(self.cells):
            text = tidy(cell)
            if text.casefold() in _MISSING and (not text or {c.strip().casefold() for c in self.cells} <= _MISSING):
                raise self.error(self.cells.index(cell), "marks a missing value")
            if "\n" in cell.strip() and any(delimiter in cell.strip() for delimiter in ",;\t|"):
                raise self.error(self.cells.index(cell), "spans several rows; is a quote left open?")
            if spellings.setdefault(text.casefold(), text) != text:
                raise self.error(self.cells.index(cell), f"differs only in case from {spellings[text.casefold()]!r}")
        return [spellings[key] for key in sorted(spellings)]

    def indicators(self, levels: list[str]) -> dict[str, Floats]:
        if len(levels) == len(self.cells) > 2:
            raise InputError(f"column {self.name!r} differs in every row, like an id: list the features to use")
        code = {level: index for index, level in enumerate(levels)}
        spelt = {cell: code[tidy(cell)] for cell in set(self.cells)}
        codes = np.array([spelt[cell] for cell in self.cells])
        return {f"{self.name}={level}": (codes == code[level]).astype(np.float64) for level in levels[1:]}

    def error(self, index: int, problem: str) -> InputError:
        text = self.cells[index].strip()
        what = f"{text[:40]!r} {problem}" if text else "the cell is empty"
        return InputError(f"row {self.rows[index]}, column {self.name!r}: {what}")


def tidy(text: str) -> str:
    """One spelling for texts that look the same."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def decimal_mark(columns: list[Column], delimiter: str) -> str:
    """The mark that most of the unambiguous cells use. Cells that disagree are then refused as mistyped."""
    votes = {".": 0, ",": 0}
    doubtful = None
    for column in columns:
        for index, cell in enumerate(column.cells):
            last = max(cell.rfind("."), cell.rfind(","))
            if last < 0:
                continue
            mark = cell[last]
            if _AMBIGUOUS.fullmatch(cell.strip()) and (mark, delimiter) != (".", ","):
                doubtful = doubtful or (column, index)
            else:
                votes[mark if cell.count(mark) == 1 else ",."[mark == ","]] += 1
                if votes["."] + votes[","] >= 1000:
                    return max(votes, key=votes.__getitem__)
    if doubtful and not any(votes.values()):
        raise doubtful[0].error(doubtful[1], "could have a decimal or a thousands mark, and no other cell tells which")
    return max(votes, key=votes.__getitem__)
