"""Columns and rows that read well enough, but are probably not data."""

import re

import numpy as np

from linbandit_envs.foundation.arrays import Floats, Ints
from linbandit_envs.foundation.errors import InputError
from linbandit_envs.tables.cells import DATE_LIKE, name_key
from linbandit_envs.tables.columns import LIST_FEATURES, Categories, Column, Numbers

ENOUGH_ROWS = 8  # below this, a pattern may be chance
UNNAMED = re.compile(r"(unnamed: \d+(\.\d+)?)?|\.\.\.\d+", re.IGNORECASE)
_ID_NAME = re.compile(r"(.* )?(id|uuid|guid)|id .*|index|idx|level \d|row( ?(no|num|number|id))?\.?|no\.?|#")
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp)|date .*|(created|updated) at")
_TOTAL = re.compile(r"(.* )?(sub-?)?totals?:?|total .*|sum|summe|gesamt|mean|average|overall", re.IGNORECASE)


def check_feature(column: Column) -> None:
    """Refuse a counter, an id or a date that is a feature only because all columns are."""
    name = name_key(re.sub(r"(?<=[a-z])(?=I[Dd]$|Date)", " ", column.name))
    values, kind = column.values(), None
    if isinstance(column, Categories):
        distinct = len(column.spellings)
        if all(map(DATE_LIKE.fullmatch, column.spellings)):
            kind = "dates"
        elif distinct == len(values) > 2 or 2 * distinct > len(values) >= 2 * ENOUGH_ROWS:
            kind = "an id, as it differs in most rows"
    elif _DATE_NAME.fullmatch(name) or _are_dates(values, name):
        kind = "dates"
    elif (values == np.rint(values)).all() and (_ID_NAME.fullmatch(name) or _is_counter(values)):
        kind = "a counter or an id"
    if kind:
        raise InputError(f"column {column.name!r} looks like {kind}: {LIST_FEATURES}")


def _is_counter(values: Floats) -> bool:
    """Whole numbers that only rise or only fall, or a shuffled run of them."""
    steps = np.diff(values)
    if len(values) >= 2 * ENOUGH_ROWS and ((steps > 0).all() or (steps < 0).all()):
        return True
    return len(values) >= ENOUGH_ROWS and np.ptp(values) == len(values) - 1 == len(np.unique(values)) - 1


def _are_dates(values: Floats, name: str) -> bool:
    """As 20240131, perhaps with a time after it, or as seconds or milliseconds since 1970 under a name like "time"."""
    low, high = values.min(), values.max()
    if "time" in name and any(1e9 * unit <= low and high <= 2.5e9 * unit for unit in (1, 1e3)):
        return True
    for unit in (1, 1e4, 1e6):
        if 19e6 * unit <= low and high <= 21e6 * unit and (values == np.rint(values)).all():
            month, day = np.divmod(values // unit % 10_000, 100)
            return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())
    return False


def check_totals(target: Column, features: list[Column], rows: Ints) -> None:
    """Refuse a row that is labelled as a total, or that holds the sums or the means of all the others."""
    for column in (target, *features):
        if isinstance(column, Categories) and not column.listed:
            counts = np.bincount(column.values())
            for code, text in enumerate(column.spellings):
                if _TOTAL.fullmatch(text) and (counts[code] == 1 < len(rows) / 4 or text.casefold().startswith("sub")):
                    raise _total(column.first_rows[code], f"its {column.name!r} is {text!r}")
    numeric = [column.values() for column in (target, *features) if isinstance(column, Numbers)]
    if len(rows) < ENOUGH_ROWS or not numeric:
        return
    for name, others in (("sums", 1), ("means", len(rows) - 1)):
        places = np.arange(len(rows)) if name == "sums" and len(numeric) > 1 else np.array([0, len(rows) - 1])
        for values in numeric:
            own = values[places]
            # A total of unrounded values differs a little from that of the rounded ones that were saved.
            rounding = 1e-3 * values.std() * (values != np.rint(values)).any() + 1e-12 * np.abs(values).max()
            places = places[np.abs(own - (values.sum() - own) / others) <= rounding]
            if not len(places):
                break
        if len(places) == 1 and (name == "sums" or len(numeric) > 2):
            raise _total(rows[places[0]], f"it holds the {name} of the other rows")


def _total(row: int, reason: str) -> InputError:
    return InputError(f"row {row} looks like a row of totals, since {reason}: delete it")
