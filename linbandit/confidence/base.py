"""The general seam: anything that turns assumptions and data into intervals."""

import copy
import functools
import inspect
import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from linbandit.confidence.bands import Band
from linbandit.estimators.sample import query_rows
from linbandit.theory.proxies import LEAST_DEVIATION, range_proxy
from linbandit_envs.foundation.arrays import Floats, Ints, read_only
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import AssumptionError, InputError, float_array, fraction

PAPER, PUBLISHED, PROJECT = "the paper, repaired", "published", "this project"
SUB_GAUSSIAN = "noise_bound or sub_gaussian"  # what a set needs to have a constant R


class Ellipsoid(NamedTuple):
    """All θ with (θ − centre)ᵀ·matrix·(θ − centre) ≤ radius², in each run.

    centre: (runs, dimension).
    matrix: (runs, dimension, dimension), positive definite.
    radius: (runs,), or one number.
    """

    centre: Floats
    matrix: Floats
    radius: Any


def constructor_repr(instance: object) -> str:
    """Class(name=value, …), for the constructor's parameters that the instance keeps under the same name."""
    names = inspect.signature(type(instance)).parameters
    values = {name: getattr(instance, name, None) for name in names}
    shown = (f"{name}={value!r}" for name, value in values.items() if value is not None)
    return f"{type(instance).__name__}({', '.join(shown)})"


class ConfidenceSet:
    """The base of all sets: intervals for arms' mean rewards, in a batch of independent runs.

    A subclass writes `reset`, and either `intervals_at` and `observe`, or `offer`, `intervals` and `update`. It gets
    the others. Its `requires` lists the fields of `Assumptions` that must be declared, where "a or b" admits either.
    Its `guarantee` says whether it is proved that, with probability 1 − δ, every interval holds in every round.

    delta: that δ.
    """

    delta = 0.05  # for a subclass whose constructor does not call this one
    requires: tuple[str, ...] = (SUB_GAUSSIAN,)
    needs_horizon = False
    needs_fixed_arms = False
    guarantee = False
    holds_surely = False  # whether it never fails, and so takes no share of δ in an intersection
    effort = 1  # roughly how many times slower than most its rounds are; the audit gives a slow set fewer large runs
    origin = "plug-in"
    variances: Floats | None = None  # (runs,): those of the sample being learnt, where they are revealed
    _offer: tuple[Floats, bool] | None = None

    def __init_subclass__(cls) -> None:
        # A proof covers the class it was written for, so neither it nor the credit is inherited.
        for name in ("guarantee", "holds_surely", "origin"):
            if name not in vars(cls):
                setattr(cls, name, getattr(ConfidenceSet, name))
        if isinstance(cls.requires, str):
            cls.requires = (cls.requires,)
        _complete(cls)

    def __init__(self, delta: float = 0.05) -> None:
        self.delta = fraction("delta", delta)

    def __repr__(self) -> str:
        return constructor_repr(self)

    @property
    def u(self) -> float:
        """ln(1/δ)."""
        return -math.log(self.delta)

    def with_delta(self, delta: float) -> Self:
        """A copy at another `delta`. The constructor runs again if its arguments are kept under their own names."""
        clone = copy.deepcopy(self)
        names = inspect.signature(type(self)).parameters
        if "delta" in names and all(hasattr(self, name) for name in names):
            type(self).__init__(clone, **{name: getattr(clone, name) for name in names} | {"delta": delta})
        clone.delta = fraction("delta", delta)
        return clone

    def check(self, assumptions: Assumptions, horizon: int | None) -> None:
        """Raise an `InputError` if the `assumptions` or the `horizon` lack something that this set relies on."""
        if not isinstance(assumptions, Assumptions):
            raise InputError(f"expected an Assumptions object, got {assumptions!r}")
        missing = self.lacks(assumptions)
        if missing:
            raise InputError(f"{type(self).__name__} needs {' and '.join(missing)}, which is not declared")
        if min(range_proxy(assumptions), assumptions.bound) < LEAST_DEVIATION * assumptions.mean_bound:
            raise InputError(
                f"a noise bound below {LEAST_DEVIATION:g} × theta_norm × arm_norm is lost in rounding: raise it"
            )
        if self.needs_horizon and horizon is None:
            raise InputError(f"{type(self).__name__} needs the horizon: pass horizon=")

    def lacks(self, assumptions: Assumptions) -> list[str]:
        """Those of `requires` that the `assumptions` do not declare."""
        return [need for need in self.requires if not any(map(assumptions.declares, need.split(" or ")))]

    def relies_on(self, assumptions: Assumptions) -> list[str]:
        """Those of `requires` that the `assumptions` declare, beyond some constant R."""
        needs = (need for need in self.requires if need != SUB_GAUSSIAN)
        return [name for need in needs for name in need.split(" or ") if assumptions.declares(name)]

    def constants(self, assumptions: Assumptions, horizon: int | None) -> dict[str, float]:
        """The `R` and the `ridge` that it would use with these `assumptions` and this `horizon`, if it has them."""
        return {}

    def copies(self, assumptions: Assumptions, horizon: int) -> int:
        """How many ridge states' worth of memory a run takes with these `assumptions` and this `horizon`."""
        return 1

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        """Forget all data, and begin `runs` runs under these `assumptions`. The `horizon` may be unknown."""
        self.check(assumptions, horizon)
        self.assumptions, self.runs, self.horizon = assumptions, runs, horizon
        self._offer = self.variances = None

    def intervals_at(self, directions: Any) -> tuple[Floats, Floats]:
        """Lower and upper ends, each (runs, n), for ⟨θ*, x⟩ at (runs, n, dimension) `directions`. Nothing changes."""
        raise NotImplementedError

    def observe(self, features: Any, rewards: Any) -> None:
        """Learn that the (runs, dimension) `features` paid the (runs,) `rewards`."""
        raise NotImplementedError

    def offer(self, arms: Floats, fixed: bool) -> None:
        """Take (runs, arms, dimension) `arms`. `fixed` ones stay on offer; others are offered anew each round."""
        self._offer = arms, fixed

    def intervals(self) -> tuple[Floats, Floats]:
        """Lower and upper ends for the offered arms, each (runs, arms)."""
        raise NotImplementedError

    def update(self, actions: Ints, rewards: Floats) -> None:
        """Learn that offered arm `actions[i]` paid `rewards[i]` in run i."""
        raise NotImplementedError

    def reveal(self, variances: Floats | None) -> None:
        """Take the (runs,) `variances` of the next sample's noise, or None once that sample is learnt."""
        if variances is not None and not np.min(variances) >= 0:
            raise InputError(f"variances must be 0 or more, got {variances!r}")
        self.variances = variances

    def ellipsoid(self) -> Ellipsoid | None:
        """An `Ellipsoid` that holds the set, or None. `Thompson` and `RarelySwitchingOFUL` need one."""
        return None

    def fit(self, features: Floats, rewards: Floats, variances: Floats | None = None) -> None:
        """`observe` (rows, dimension) `features`, their `rewards` and `variances` in order, in a batch of one run."""
        for row in range(len(rewards)):
            self.reveal(None if variances is None else variances[row : row + 1])
            self.observe(features[row : row + 1], rewards[row : row + 1])
        self.reveal(None)

    def trace(self, features: Floats, rewards: Floats, variances: Floats | None, at: Floats, counts: Ints) -> Floats:
        """`fit` the `features`, `rewards` and `variances`, and give (2, len(counts), len(at)) ends for the directions
        `at` after each of the rising `counts` of rows. Whatever was on offer is forgotten."""
        ends, queries = np.empty((2, len(counts), len(at))), read_only(at[None])
        for index, rows in enumerate(itertools.starmap(slice, itertools.pairwise([0, *counts.tolist()]))):
            self._offer = None
            self.fit(features[rows], rewards[rows], None if variances is None else variances[rows])
            self.offer(queries, False)
            ends[0, index], ends[1, index] = checked(self, "intervals", self.intervals(), len(at))
        return ends

    def read_band(self, old: Band | None, whole: bool = False) -> Band:
        """`intervals()` as a `Band`, written over the `old` one if it fits.

        Unless it must be `whole`, the intervals that do not reach highest may be wider than they need be.
        """
        lower, upper = checked(self, "intervals", self.intervals())
        band = old if type(old) is Band and old.count == lower.shape[1] else Band(*lower.shape)
        band.assign(lower, upper, self.assumptions)
        return band

    def has_on_offer(self, arms: Floats) -> bool:
        """Whether this very array of `arms` was the last one offered."""
        return self._offer is not None and self._offer[0] is arms

    def _offered_arms(self) -> Floats:
        if self._offer is None:
            raise InputError(f"{type(self).__name__} has not been offered any arms")
        return self._offer[0]


def checked(source: ConfidenceSet, call: str, ends: Any, count: int | None = None) -> tuple[Floats, Floats]:
    """What a set returned from `call`, as two (runs, count) arrays."""
    lower, upper = (np.asarray(end, np.float64) for end in ends)
    name = f"{type(source).__name__}.{call}"
    if lower.ndim != 2 or lower.shape != upper.shape or lower.shape != (source.runs, count or lower.shape[1]):
        raise InputError(f"{name} must return two (runs, arms) arrays, got {lower.shape} and {upper.shape}")
    if lower.size and (np.isnan(lower.min()) or np.isnan(upper.min())):
        raise InputError(f"{name} returned NaN")
    return lower, upper


def refuse_empty(source: ConfidenceSet, lower: Floats, upper: Floats) -> None:
    """Other sets are empty by chance now and then, but one that holds surely never is."""
    if source.holds_surely and (lower > upper + 1e-9 * source.assumptions.mean_bound).any():
        raise AssumptionError("the data contradict the assumptions: no θ* within theta_norm fits them to noise_bound")


def _complete(cls: Any) -> None:
    """Build each of a pair of methods from the other, where a class has written only that other.

    Each is built on this very class's function, so that a subclass may override either and call `super()`.
    """

    def depth(name: str) -> int:
        return next(index for index, parent in enumerate(cls.__mro__) if name in vars(parent))

    builders: dict[tuple[str, str], Callable[..., Any]] = {
        ("intervals", "intervals_at"): _intervals_from,
        ("intervals_at", "intervals"): _intervals_at_from,
        ("update", "observe"): _update_from,
        ("observe", "update"): _observe_from,
    }
    stale = [(name, other) for name, other in builders if depth(other) < depth(name)]
    for name, other in (("intervals_at", "intervals"), ("observe", "update")):
        if depth("offer") < depth(name) and (name, other) not in stale:  # they must not bypass a newer `offer`
            stale.append((name, other))
    for name, other in stale:
        setattr(cls, name, functools.partialmethod(builders[name, other], getattr(cls, other)))
    if not getattr(cls.offer, "remembers", cls.offer is ConfidenceSet.offer):
        cls.offer = _remembering(cls.offer)


def _remembering(offer: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(offer)
    def wrapper(self: ConfidenceSet, arms: Floats, fixed: bool) -> None:
        offer(self, arms, fixed)
        self._offer = arms, fixed

    wrapper.remembers = True  # type: ignore[attr-defined]
    return wrapper


def _intervals_from(self: ConfidenceSet, intervals_at: Callable[..., Any]) -> Any:
    return intervals_at(self, self._offered_arms())


def _intervals_at_from(self: ConfidenceSet, intervals: Callable[..., Any], directions: Any) -> Any:
    twin = copy.deepcopy(self)
    twin.offer(read_only(query_rows(directions, self.runs, self.assumptions.dimension)), False)
    return intervals(twin)


def _update_from(self: ConfidenceSet, observe: Callable[..., None], actions: Ints, rewards: Floats) -> None:
    observe(self, self._offered_arms()[np.arange(self.runs), actions], rewards)


def _observe_from(self: ConfidenceSet, update: Callable[..., None], features: Any, rewards: Any) -> None:
    rows, before = float_array("features", features, (self.runs, self.assumptions.dimension)), self._offer
    rewards = float_array("rewards", rewards, (self.runs,))
    self.offer(read_only(rows[:, None]), False)
    update(self, np.zeros(self.runs, np.int64), rewards)
    self._offer = None
    if before is not None:
        self.offer(*before)
