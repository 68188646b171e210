"""Errors that name bad input, and the checks that raise them."""

import difflib
import inspect
import math
import numbers
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from linbandit_envs.foundation.arrays import Floats


class InputError(ValueError):
    """Something the user passed cannot be used.

    It is a `ValueError`. The command line prints it on one line, and exits with status 2.
    """


class AssumptionError(InputError):
    """Data or an environment contradict the declared assumptions.

    It is an `InputError`. Its message names the assumption, and the row or round that broke it.
    """


class RowError(AssumptionError):
    """One row of the data contradicts the assumptions. `row` counts from 0."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)
        self.row, self.problem = row, problem

    def __str__(self) -> str:
        return f"row {self.row} contradicts the assumptions: {self.problem}"


def unknown(kind: str, name: object, valid: Iterable[str], brief: bool = False) -> InputError:
    names = list(valid)
    if not names:
        return InputError(f"unknown {kind} {name!r}; there are none")
    listing = f" (valid: {', '.join(names)})" if len(names) <= 40 and not brief else ""
    return InputError(f"unknown {kind} {name!r}{suggestion(name, names)}{listing}")


def suggestion(name: object, valid: Iterable[str]) -> str:
    """A question that names what was probably meant, or nothing."""
    text, names = str(name).casefold(), {each.casefold(): each for each in valid}
    near = difflib.get_close_matches(text, names, n=1, cutoff=0.7)
    near = near or sorted((each for each in names if len(text) > 2 and text in each), key=len)
    return f"; did you mean {names[near[0]]!r}?" if near else ""


def check_keywords(owner: str, function: Callable[..., Any], given: Iterable[str]) -> None:
    """Refuse keywords that `function` does not take, and name those that it needs."""
    parameters = inspect.signature(function).parameters.values()
    named = {p.name: p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    given = list(given)
    if not any(p.kind is p.VAR_KEYWORD for p in parameters):
        for key in given:
            if key not in named:
                raise unknown(f"{owner} keyword", key, named)
    missing = [name for name, p in named.items() if p.default is p.empty and name not in given]
    if missing:
        raise InputError(f"{owner} needs {' and '.join(missing)}")


def real(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, got {value!r}")
    return float(value)


def positive(name: str, value: Any) -> float:
    if real(name, value) <= 0:
        raise InputError(f"{name} must be positive, got {value!r}")
    return float(value)


def non_negative(name: str, value: Any) -> float:
    if real(name, value) < 0:
        raise InputError(f"{name} must not be negative, got {value!r}")
    return float(value)


def fraction(name: str, value: Any) -> float:
    if not 0 < real(name, value) < 1:
        raise InputError(f"{name} must lie strictly between 0 and 1, got {value!r}")
    return float(value)


def integer(name: str, value: Any, least: int = 1) -> int:
    if not real(name, value).is_integer() or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, got {value!r}")
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, got {value!r}")
    return bool(value)


def _is_masked(value: Any) -> bool:
    """NumPy drops a mask when it converts an array, or a list of arrays."""
    parts = value if isinstance(value, list | tuple) else [value]
    return any(hasattr(part, "mask") and np.ma.is_masked(part) for part in parts)


def float_array(name: str, value: Any, shape: tuple[int | None, ...] | None = None) -> Floats:
    """`value` as a finite float64 array. None in `shape` admits any length."""
    if _is_masked(value):
        raise InputError(f"{name} must have no masked entries: leave those rows out, or fill them in")
    try:
        if np.iscomplexobj(array := np.asarray(value)):
            raise TypeError("they are complex")
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None
    if shape is not None and (
        array.ndim != len(shape) or any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True))
    ):
        wanted = ", ".join("any" if size is None else str(size) for size in shape) + "," * (len(shape) == 1)
        raise InputError(f"{name} must have shape ({wanted}), got {array.shape}")
    if not np.isfinite(array).all():
        where = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        raise InputError(f"{name} must be finite, but entry {where} is {np.atleast_1d(array)[tuple(where)]}")
    return array
