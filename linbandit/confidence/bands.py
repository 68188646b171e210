"""A set's intervals for some arms, in the layout that compiled code reads."""

import math
from typing import Any

import numpy as np

from linbandit_envs.foundation.arms import Arms
from linbandit_envs.foundation.arrays import Floats, Floats1, Floats2
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.compiled import Compiled, entry, method
from linbandit_envs.foundation.kernels import inlined
from linbandit_envs.foundation.simd import WIDTH, aligned, item, load, padded, splat, store

HUGE = 1e150  # stands in for an infinite radius, so that a zero arm keeps width 0


class Band(Compiled):
    """The intervals centre ± radius·spread. A negative spread is an empty interval.

    Asking is apart from learning: a band reads its set and never changes it, so a set may have several.
    """

    count: int
    centre: Floats2  # (runs, padded count)
    spread: Floats2
    radius: Floats1  # (runs,)

    def __init__(self, runs: int, count: int) -> None:
        self.runs, self.count = runs, count
        self.centre, self.spread = aligned(2, runs, padded(count))
        self.radius = np.ones(runs)

    @method
    def refresh(self, first: int, end: int) -> None:
        """Bring the intervals up to date. Those that do not reach highest may be left wider than they need be."""

    @method
    def complete(self, first: int, end: int) -> None:
        """The same, with every interval at its narrowest."""
        self.refresh(first, end)

    def bounds(self) -> tuple[Floats, Floats]:
        """The lower and upper ends, each (runs, count)."""
        lower, upper = np.empty((self.runs, self.count)), np.empty((self.runs, self.count))
        self.write_ends(0, self.runs, lower, upper, 0)
        return lower, upper

    @method
    def write_ends(self, first: int, end: int, lower: Floats2, upper: Floats2, row: int) -> None:
        for run in range(first, end):
            for k in range(self.count):
                centre, width = item(self.centre, (run, k)), item(self.radius, (run,)) * item(self.spread, (run, k))
                store(lower, (row + run, k), centre - width)
                store(upper, (row + run, k), centre + width)

    def assign(self, lower: Floats, upper: Floats, known: Assumptions) -> None:
        """An infinite end becomes one that no mean reaches."""
        assert lower.shape == upper.shape == (self.runs, self.count)
        self._assign(np.ascontiguousarray(lower, float), np.ascontiguousarray(upper, float), 1024 * known.mean_bound)

    @entry
    def _assign(self, lower: Floats2, upper: Floats2, far: float) -> None:
        for run in range(len(lower)):
            for k in range(self.count):
                low, high = item(lower, (run, k)), item(upper, (run, k))
                low = math.copysign(far, low) if abs(low) > HUGE / 1e10 else low
                high = math.copysign(far, high) if abs(high) > HUGE / 1e10 else high
                store(self.centre, (run, k), (high + low) / 2)
                store(self.spread, (run, k), (high - low) / 2)

    @entry
    def overlap(self, one: "Band", other: "Band") -> None:
        """Become the overlap of two bands, either of which may be this one."""
        for run in range(len(self.radius)):
            for k in range(0, self.count, WIDTH):
                lower, upper = narrowed(*everything(), one.centre, one.spread, one.radius, run, k)
                put_ends(self, run, k, *narrowed(lower, upper, other.centre, other.spread, other.radius, run, k))


class ArmsBand(Band):
    """A band that compiled code keeps up. Call `project` for new arms, `follow` after each sample while they stay on
    offer, and `refresh` before reading it."""

    arms: Arms

    def __init__(self, arms: Arms) -> None:
        super().__init__(*arms.shape[:2])
        self.arms = arms

    @method
    def project(self, first: int, end: int) -> None:
        """Evaluate the arms afresh."""

    @method
    def follow(self, first: int, end: int) -> None:
        """Take in the set's newest sample."""
        self.project(first, end)

    def forget(self) -> None:
        """Drop whatever it has kept from earlier rounds to save time."""


@inlined
def everything() -> tuple[Any, Any]:
    return splat(-math.inf), splat(math.inf)


@inlined
def narrowed(lower: Any, upper: Any, centre: Any, spread: Any, radius: Any, row: int, k: int) -> Any:
    """The ends for WIDTH arms, cut by one more interval."""
    middle, width = load(centre, (row, k)), item(radius, (row,)) * load(spread, (row, k))
    return max(lower, middle - width), min(upper, middle + width)


@inlined
def put_ends(band: Band, run: int, k: int, lower: Any, upper: Any) -> None:
    store(band.centre, (run, k), (upper + lower) * 0.5)
    store(band.spread, (run, k), (upper - lower) * 0.5)
