"""The general seam: anything that turns assumptions and data into intervals."""

import copy
import inspect
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from linbandit.theory.proxies import LEAST_DEVIATION, range_proxy
from linbandit_envs.foundation.arrays import Floats, Ints
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import InputError, fraction

PAPER, PUBLISHED, PROJECT = "the paper, repaired", "published", "this project"


class Band(NamedTuple):
    """Intervals centre ± radius·spread, in the layout that the kernels read. Valid until the set next changes."""

    centre: Floats  # (arms, runs)
    spread: Floats  # (arms, runs)
    radius: Floats  # (runs,)

    def bounds(self) -> tuple[Floats, Floats]:
        width = self.radius * self.spread
        return (self.centre - width).T, (self.centre + width).T


def constructor_repr(instance: object) -> str:
    """Class(name=value, …), for the constructor's parameters that the instance keeps under the same name."""
    names = inspect.signature(type(instance)).parameters
    values = {name: getattr(instance, name, None) for name in names}
    shown = (f"{name}={value!r}" for name, value in values.items() if value is not None)
    return f"{type(instance).__name__}({', '.join(shown)})"


class ConfidenceSet:
    """Intervals for the offered arms' means, in a batch of independent runs.

    requires: the fields of `Assumptions` that must be declared; "a or b" admits either.
    guarantee: whether it is proved that, with probability 1 − δ, every interval holds in every round.
    """

    delta = 0.05  # for a subclass whose constructor does not call this one
    requires: tuple[str, ...] = ()
    needs_horizon = False
    guarantee = False
    origin = "plug-in"

    def __init_subclass__(cls) -> None:
        # A proof covers the class it was written for, so neither it nor the credit is inherited.
        for name in ("guarantee", "origin"):
            if name not in vars(cls):
                setattr(cls, name, getattr(ConfidenceSet, name))

    def __init__(self, delta: float = 0.05) -> None:
        self.delta = fraction("delta", delta)

    def __repr__(self) -> str:
        return constructor_repr(self)

    @property
    def u(self) -> float:
        """ln(1/δ)."""
        return -math.log(self.delta)

    def with_delta(self, delta: float) -> Self:
        """A copy at another δ. The constructor runs again if its arguments are kept under their own names."""
        clone = copy.deepcopy(self)
        names = inspect.signature(type(self)).parameters
        if "delta" in names and all(hasattr(self, name) for name in names):
            type(self).__init__(clone, **{name: getattr(clone, name) for name in names} | {"delta": delta})
        clone.delta = fraction("delta", delta)
        return clone

    def check(self, assumptions: Assumptions, horizon: int | None) -> None:
        """Refuse assumptions that lack something this set relies on."""
        if not isinstance(assumptions, Assumptions):
            raise InputError(f"expected an Assumptions object, got {assumptions!r}")
        missing = self.lacks(assumptions)
        if missing:
            raise InputError(f"{type(self).__name__} needs {' and '.join(missing)}, which is not declared")
        if range_proxy(assumptions) < LEAST_DEVIATION * assumptions.mean_bound:
            raise InputError(
                f"a noise bound below {LEAST_DEVIATION:g} × theta_norm × arm_norm is lost in rounding: raise it"
            )
        if self.needs_horizon and horizon is None:
            raise InputError(f"{type(self).__name__} needs the horizon: pass horizon=")

    def lacks(self, assumptions: Assumptions) -> list[str]:
        """Those of `requires` that are not declared."""
        return [need for need in self.requires if not any(map(assumptions.declares, need.split(" or ")))]

    def relies_on(self, assumptions: Assumptions) -> list[str]:
        """Those of `requires` that are declared."""
        return [name for need in self.requires for name in need.split(" or ") if assumptions.declares(name)]

    def copies(self, assumptions: Assumptions, horizon: int) -> int:
        """How many ridge states' worth of memory a run takes. The runner sizes batches by it."""
        return 1

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        """Forget all data."""
        self.check(assumptions, horizon)
        self.assumptions, self.runs, self.horizon = assumptions, runs, horizon

    def offer(self, arms: Floats, fixed: bool) -> None:
        """Take (runs, arms, dimension) arms. `fixed` ones stay on offer; others are offered anew each round."""
        raise NotImplementedError

    def intervals(self) -> tuple[Floats, Floats]:
        """Lower and upper ends for the offered arms, each (runs, arms)."""
        raise NotImplementedError

    def update(self, actions: Ints, rewards: Floats) -> None:
        """Learn that offered arm `actions[i]` paid `rewards[i]` in run i."""
        raise NotImplementedError

    def fit(self, features: Floats, rewards: Floats) -> None:
        """Learn from logged rows, in order, in a batch of one run."""
        first = np.zeros(1, np.int64)
        for row, reward in zip(features[:, None, None], rewards[:, None], strict=True):
            self.offer(row, False)
            self.update(first, reward)


class BandSet(ConfidenceSet):
    """A set that keeps its intervals as a `Band`, which agents read without a copy."""

    def band(self) -> Band:
        raise NotImplementedError

    def intervals(self) -> tuple[Floats, Floats]:
        return self.band().bounds()


def band_reader(confidence_set: ConfidenceSet, assumptions: Assumptions, runs: int) -> Callable[[], Band]:
    """The quickest function that gives this set's `intervals()` as a band."""
    if isinstance(confidence_set, BandSet) and type(confidence_set).intervals is BandSet.intervals:
        return confidence_set.band
    return partial(_band_from_intervals, confidence_set, 1024 * assumptions.mean_bound, runs)


def checked_intervals(confidence_set: ConfidenceSet, runs: int) -> tuple[Floats, Floats]:
    lower, upper = (np.asarray(end, np.float64) for end in confidence_set.intervals())
    name = type(confidence_set).__name__
    if lower.ndim != 2 or lower.shape != upper.shape or len(lower) != runs:
        raise InputError(f"{name}.intervals must return two (runs, arms) arrays, got {lower.shape} and {upper.shape}")
    if np.isnan(lower).any() or np.isnan(upper).any():
        raise InputError(f"{name}.intervals returned NaN")
    return lower, upper


def _band_from_intervals(confidence_set: ConfidenceSet, far: float, runs: int) -> Band:
    """An infinite end becomes ±`far`, which no mean reaches."""
    ends: Any = checked_intervals(confidence_set, runs)
    lower, upper = (np.where(np.isinf(end), np.copysign(far, end), end).T.copy() for end in ends)
    return Band((upper + lower) / 2, (upper - lower) / 2, np.ones(runs))
