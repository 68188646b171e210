"""What a cell's text means."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.errors import InputError

_CURRENCY = r"[$¢-¥₠-₿]"
# A cell that starts like this was meant as a number, even if a currency comes first, or a unit or a typo follows.
NUMBER_LIKE = re.compile(
    rf"[-+−(<>≤≥~'\s]*(?:[A-Z]{{0,3}}{_CURRENCY}|(?:USD|EUR|GBP|CHF|JPY|CNY|INR|BRL|CAD|AUD|Rs\.?|Rp|kr\.?|zł)\s?)?"
    r"[-−\s]*[.,]?\d|\s*[^\W\d]{1,3}\.?\s-?[\d.,]*\d[.,]\d\d\s*$"
)
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mär|mai|okt|dez"
DATE_LIKE = re.compile(
    rf"\s*(?:\d{{1,4}}([-/.])\d\d?\1\d{{2,4}}(?:[ T].*)?|\d{{4}}[-/]\d\d?|\d\d?:\d\d.*|q[1-4][- ]\d{{4}}"
    rf"|(?:[a-z]{{3,9}},? )?(?:\d\d?(?:st|nd|rd|th|\.)?[- ])?(?:{_MONTH})[a-z]*\.?[- ,]+\d.*"
    rf"|\d\d?[- ](?:{_MONTH})[a-z]*)\s*",
    re.IGNORECASE,
)
MISSING = re.compile(r"#?n[/.]?a\.?|<na>|nan|nat|null|\\n|[-–—?.]+|#[a-z/0]+[!?]|\(blank\)", re.IGNORECASE)
_AMBIGUOUS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 may have a decimal mark or a thousands mark
_STRAY = re.compile(r"</?[a-z]+ ?/?>|\x1b\[[\d;]*m|[\0-\x1f\u200b\ufeff]")
_TRUTH = {"true": "1", "false": "0"}
_SPACES = " \u00a0\u202f'’"


def tidy(text: str) -> str:
    """One spelling for texts that look the same."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def bare(text: str) -> str:
    """A category without the case, markup and stray marks that are more likely a slip than a meaning."""
    return _STRAY.sub("", unicodedata.normalize("NFKC", text)).strip(" .,;:*_").casefold()


def name_key(name: str) -> str:
    return tidy(name.replace("_", " ")).casefold()


def cell_error(row: int, column: str, cell: str, problem: str) -> InputError:
    what = f"{cell.strip()[:40]!r} {problem}" if cell.strip() else "the cell is empty"
    return InputError(f"row {row}, column {column!r}: {what}")


def numbers(cells: Sequence[str], mark: str) -> Floats:
    """The cells' values for this decimal mark, with NaN for each that is not a number."""
    joined, other = "\0".join(cells), ",."[mark == ","]
    if "_" not in joined and other not in joined:
        try:
            return np.array(list(map(float, cells if mark == "." else joined.replace(",", ".").split("\0"))))
        except ValueError:
            pass
    pattern, plain = _number_pattern(mark), str.maketrans(mark, ".", other + _SPACES)
    texts = (_TRUTH.get(text.lower(), text) for text in (cell.strip().replace("−", "-") for cell in cells))
    return np.array([float(text.translate(plain)) if pattern.fullmatch(text) else np.nan for text in texts])


@functools.cache
def _number_pattern(mark: str) -> re.Pattern[str]:
    group, point = re.escape(",."[mark == ","]), re.escape(mark)
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}{_SPACES}]\d{{3}})+)"
    return re.compile(rf"[-+]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?")


def decimal_mark(cells: Iterable[tuple[int, str, str]], delimiter: str) -> str:
    """The mark that most of the unambiguous (row, column, cell) use. The others are then refused as mistyped."""
    votes = {".": 0, ",": 0}
    doubtful = None
    for row, column, cell in cells:
        mark = cell[max(cell.rfind("."), cell.rfind(","))]
        if _AMBIGUOUS.fullmatch(cell.strip()) and (mark, delimiter) != (".", ","):
            doubtful = doubtful or (row, column, cell)
        else:
            votes[mark if cell.count(mark) == 1 else ",."[mark == ","]] += 1
            if votes["."] + votes[","] >= 1000:
                break
    if doubtful and not any(votes.values()):
        raise cell_error(*doubtful, "could have a decimal or a thousands mark, and no other cell tells which")
    return max(votes, key=votes.__getitem__)
