"""Coefficient intervals for a table read from a file."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from linbandit.confidence.base import ConfidenceSet
from linbandit.offline.intervals import intervals
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import AssumptionError, InputError, RowError
from linbandit_envs.tables.regression import Regression


def coefficient_intervals(
    confidence_set: ConfidenceSet, table: Regression, bounds: Mapping[str, Any], intercept: bool, sequence: bool
) -> pd.DataFrame:
    """A row for each coefficient, after the last sample or, with `sequence`, after each."""
    names, features = table.names, table.features
    if intercept:
        names, features = ["intercept", *names], np.column_stack([np.ones(len(features)), features])
    if not names:
        raise InputError("the table has no features")
    counts = np.arange(1, len(features) + 1) if sequence else np.array([len(features)])
    assumptions = Assumptions(len(names), **bounds)
    try:
        lower, upper = intervals(confidence_set, features, table.target, assumptions, sequence=counts)
    except RowError as error:
        raise AssumptionError(str(RowError(table.rows[error.row], error.problem))) from None
    keys = {"samples": counts.repeat(len(names)), "coefficient": names * len(counts)}
    return pd.DataFrame(keys | {"lower": lower.ravel(), "upper": upper.ravel()})
