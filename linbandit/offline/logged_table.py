"""Intervals for the coefficients and contrasts of a table that was read from a file."""

import dataclasses
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from linbandit.confidence.base import ConfidenceSet
from linbandit.confidence.weighted_bernstein import WeightedBernstein
from linbandit.estimators.data_check import SHARE
from linbandit.offline.contrasts import parse_contrast
from linbandit.offline.intervals import intervals
from linbandit_envs.foundation.arrays import Floats, Ints
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import AssumptionError, InputError, RowError
from linbandit_envs.tables.regression import Regression

if TYPE_CHECKING:
    import pandas as pd


@dataclasses.dataclass(frozen=True)
class Ends:
    """`lower` and `upper` are (counts, names): after the last sample, or after each."""

    names: list[str]
    counts: Ints
    lower: Floats
    upper: Floats

    def first_without_zero(self) -> list[int | None]:
        """For each name, the number of samples at which its interval first excluded zero."""
        excluded = (self.lower > 0) | (self.upper < 0)
        return [int(self.counts[column.argmax()]) if column.any() else None for column in excluded.T]

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        keys = {"samples": self.counts.repeat(len(self.names)), "coefficient": self.names * len(self.counts)}
        return pd.DataFrame(keys | {"lower": self.lower.ravel(), "upper": self.upper.ravel()})


def table_intervals(
    confidence_set: ConfidenceSet,
    table: Regression,
    bounds: Mapping[str, Any],
    intercept: bool,
    contrasts: Sequence[str],
    sequence: bool,
    horizon: int | None,
) -> tuple[Ends, Ends | None]:
    """Those of the coefficients, and those of the contrasts, which are always followed through every row."""
    names, features = table.names, table.features
    if intercept:
        names, features = ["intercept", *names], np.column_stack([np.ones(len(features)), features])
    if not names:
        raise InputError("the table has no features")
    directions = np.array([parse_contrast(text, names, table.baselines) for text in contrasts])
    assumptions = Assumptions(len(names), **bounds, prefer_sub_gaussian=bounds["sub_gaussian"] is not None)

    def ends(labels: Sequence[str], at: Floats | None, every_row: bool) -> Ends:
        counts = np.arange(1 if every_row else len(features), len(features) + 1)
        try:
            lower, upper = intervals(
                confidence_set, features, table.target, assumptions, at, counts, variance=table.extra, horizon=horizon
            )
            return Ends(list(labels), counts, lower, upper)
        except RowError as error:
            raise AssumptionError(str(RowError(table.rows[error.row], error.problem))) from None

    coefficients = ends(names, None, sequence)
    if not intercept:
        _check_no_intercept(table, assumptions)
    return coefficients, ends(contrasts, directions, True) if contrasts else None


def _check_no_intercept(table: Regression, known: Assumptions) -> None:
    """If the model is right, it is also right with a constant feature whose coefficient is 0."""
    count, L = len(table.target), known.arm_norm
    wider = dataclasses.replace(known, dimension=known.dimension + 1, arm_norm=math.sqrt(2) * L)
    features = np.column_stack([np.full(count, L), table.features])
    model = WeightedBernstein(SHARE)  # not through `intervals`, whose data check would spend the false alarms again
    model.reset(wider, 1, count)
    lower, upper = model.trace(features, table.target, None, np.eye(1, wider.dimension), np.array([count])).ravel()
    if not lower <= 0 <= upper:
        raise AssumptionError("the data contradict a model without an intercept: add --intercept")
    if (blank := ~table.features.any(axis=1)).any():
        warnings.warn(
            f"every feature of row {table.rows[blank.argmax()]} is 0, so these intervals assume that its mean is 0; "
            "add --intercept unless you know that",
            stacklevel=3,
        )
