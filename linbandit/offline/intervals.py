"""Intervals from logged data: any regression whose noise is a martingale difference."""

import copy
from typing import Any

import numpy as np

from linbandit.confidence.base import ConfidenceSet, refuse_empty
from linbandit.confidence.names import confidence_set as named_set
from linbandit.estimators.data_check import DataCheck
from linbandit.parameters import split_name
from linbandit_envs.foundation.arrays import Floats, read_only
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import InputError, float_array, integer

MAX_ENDS = 2**28


def intervals(
    confidence_set: ConfidenceSet | str,
    features: Any,
    rewards: Any,
    assumptions: Assumptions,
    at: Any = None,
    sequence: Any = False,
    *,
    delta: float | None = None,
    variance: Any = None,
    horizon: int | None = None,
) -> tuple[Floats, Floats]:
    """Lower and upper ends for ⟨θ*, x⟩ from logged rows. The guarantee covers all of them, at all counts, at once.

    Data that contradict the assumptions raise `AssumptionError`, and other bad input raises `InputError`.

    confidence_set: a set or its name, which may be "name:key=value".
    features: (rows, dimension), in the order in which they arose.
    rewards: (rows,).
    assumptions: what is known, chosen without looking at the data.
    at: (n, dimension) directions x, by default each coefficient's. The ends have shape (n,).
    sequence: True for a row of ends after every sample, or a rising list of the sample counts that you want.
    delta: the probability δ with which it may fail, in place of the set's own.
    variance: (rows,) bounds on each row's variance, if each was fixed before that row's noise was drawn.
    horizon: the planned number of rows, which `lofav`, `zhou`, `zhao` and `faury` tune themselves to. It must not
        depend on the data, so give it if the number of rows, which is the default, does.

    >>> known = Assumptions(dimension=1, theta_norm=1, arm_norm=1, noise_bound=0.5)
    >>> lower, upper = intervals("losan", np.ones((400, 1)), np.tile([0.1, 0.5], 200), known)
    >>> bool(lower[0] < 0.3 < upper[0])
    True
    """
    model = chosen_set(confidence_set, delta)
    model.check(assumptions, 0)
    dimension = assumptions.dimension
    for axis, name, other in (("columns", "at", at), ("index", "rewards", rewards), ("index", "variance", variance)):
        labels = [getattr(table, axis, None) for table in (features, other)]
        if all(hasattr(each, "equals") for each in labels) and not labels[0].equals(labels[1]):  # type: ignore[union-attr]
            raise InputError(f"features and {name} differ in their {axis}: align them, or pass plain arrays")
    features = read_only(np.ascontiguousarray(float_array("features", features, (None, dimension))))
    rewards = np.array(float_array("rewards", rewards, (len(features),)))
    at = np.eye(dimension) if at is None else float_array("at", at, (None, dimension))
    whole = isinstance(sequence, bool | np.bool_)
    counts = np.arange(1 if sequence else len(rewards), len(rewards) + 1) if whole else _counts(sequence, rewards)
    if len(counts) * len(at) > MAX_ENDS:
        raise InputError(
            f"{len(counts):,} × {len(at):,} intervals is above the limit of {MAX_ENDS:,}: list fewer counts"
        )
    variances = DataCheck(assumptions).admit(features, rewards, variance)

    model.reset(assumptions, 1, max(1, len(rewards)) if horizon is None else integer("horizon", horizon))
    ends = model.trace(features, rewards, variances, at, counts)
    refuse_empty(model, *ends)
    lower, upper = ends[:, 0] if whole and not sequence else ends
    return lower, upper


def chosen_set(given: ConfidenceSet | str, delta: float | None) -> ConfidenceSet:
    """A new set, at `delta` if that is given."""
    if isinstance(given, str):
        if delta is not None and split_name(given)[1].get("delta", delta) != delta:
            raise InputError(f"delta is {delta}, but {given!r} says otherwise")
        return named_set(given) if delta is None else named_set(given, delta=delta)
    if not isinstance(given, ConfidenceSet):
        raise InputError(f"expected a confidence set or its name, got {given!r}")
    return copy.deepcopy(given) if delta is None else given.with_delta(delta)


def _counts(sequence: Any, rewards: Floats) -> Any:
    counts = np.asarray(sequence)
    if counts.ndim != 1 or counts.dtype.kind not in "iu" or (np.diff([0, *counts.tolist(), len(rewards)]) < 0).any():
        raise InputError(f"sequence must be True, False, or rising whole numbers from 0 to {len(rewards)}")
    return counts.astype(np.int64)
