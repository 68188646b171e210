"""Intervals from logged data: any regression whose noise is a martingale difference."""

import copy
from typing import Any

import numpy as np

from linbandit.confidence.base import ConfidenceSet, checked_intervals
from linbandit.confidence.names import confidence_set as named_set
from linbandit.theory.plausibility import check_rows
from linbandit_envs.foundation.arrays import Floats, read_only
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import InputError, float_array


def intervals(
    confidence_set: ConfidenceSet | str,
    features: Any,
    rewards: Any,
    assumptions: Assumptions,
    at: Any = None,
    sequence: Any = False,
) -> tuple[Floats, Floats]:
    """Lower and upper ends for ⟨θ*, x⟩ at each row x of `at`, or for each coefficient if `at` is None.

    `features` (rows, dimension) and `rewards` (rows,) must be in the order in which they arose. The ends have shape
    (len(at),). With `sequence=True` they have a row for each sample, as of just after it; `sequence` may also list,
    in rising order, the sample counts that you want. The guarantee covers all of them at once.
    """
    if isinstance(confidence_set, str):
        confidence_set = named_set(confidence_set)
    if not isinstance(confidence_set, ConfidenceSet):
        raise InputError(f"expected a confidence set or its name, got {confidence_set!r}")
    confidence_set.check(assumptions, 0)
    dimension = assumptions.dimension
    for axis, name, other in (("columns", "at", at), ("index", "rewards", rewards)):
        labels = [getattr(table, axis, None) for table in (features, other)]
        if all(hasattr(each, "equals") for each in labels) and not labels[0].equals(labels[1]):  # type: ignore[union-attr]
            raise InputError(f"features and {name} differ in their {axis}: align them, or pass plain arrays")
    features = read_only(np.ascontiguousarray(float_array("features", features, (None, dimension))))
    rewards = np.array(float_array("rewards", rewards, (len(features),)))
    at = np.eye(dimension) if at is None else float_array("at", at, (None, dimension))
    whole = isinstance(sequence, bool | np.bool_)
    counts = range(1 if sequence else len(rewards), len(rewards) + 1) if whole else _counts(sequence, rewards)
    check_rows(assumptions, features, rewards)

    model = copy.deepcopy(confidence_set)
    model.reset(assumptions, 1, max(1, len(rewards)))
    ends = np.empty((2, len(counts), len(at)))
    queries = read_only(np.ascontiguousarray(at.T).T[None])
    seen = 0
    for index, count in enumerate(counts):
        model.fit(features[seen:count], rewards[seen:count])
        model.offer(queries, False)
        ends[0, index], ends[1, index] = checked_intervals(model, 1)
        seen = count
    lower, upper = ends[:, 0] if whole and not sequence else ends
    return lower, upper


def _counts(sequence: Any, rewards: Floats) -> Any:
    counts = np.asarray(sequence)
    if counts.ndim != 1 or counts.dtype.kind not in "iu" or (np.diff([0, *counts.tolist(), len(rewards)]) < 0).any():
        raise InputError(f"sequence must be True, False, or rising whole numbers from 0 to {len(rewards)}")
    return counts.tolist()
