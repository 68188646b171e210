import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from linbandit.confidence.base import PROJECT, Band, BandSet, ConfidenceSet, band_reader
from linbandit_envs.foundation.arrays import Floats, Ints, kernel
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import InputError
from linbandit_envs.foundation.simd import WIDTH, load, splat, store


class Intersection(BandSet):
    """Each arm gets the overlap of its intervals under several sets, which share δ equally.

    `delta` is the total. It defaults to the δ that the sets were built with, on which they must then agree.
    """

    origin = PROJECT

    def __init__(self, *sets: ConfidenceSet, delta: float | None = None) -> None:
        if not sets or not all(isinstance(member, ConfidenceSet) for member in sets):
            raise InputError(f"Intersection takes one or more confidence sets, got {sets!r}")
        deltas = sorted({member.delta for member in sets})
        if delta is None and len(deltas) > 1:
            raise InputError(f"the sets have different deltas, {deltas}: give Intersection the total as delta=")
        super().__init__(deltas[0] if delta is None else delta)
        self.sets = [member.with_delta(self.delta / len(sets)) for member in sets]
        self.guarantee = all(member.guarantee for member in sets)
        self.requires = tuple(dict.fromkeys(need for member in sets for need in member.requires))
        self.needs_horizon = any(member.needs_horizon for member in sets)

    def with_delta(self, delta: float) -> Self:
        return type(self)(*self.sets, delta=delta)

    def copies(self, assumptions: Assumptions, horizon: int) -> int:
        return sum(member.copies(assumptions, horizon) for member in self.sets)

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        for member in self.sets:
            member.reset(assumptions, runs, horizon)
        self._readers = [band_reader(member, assumptions, runs) for member in self.sets]

    def offer(self, arms: Floats, fixed: bool) -> None:
        for member in self.sets:
            member.offer(arms, fixed)

    def update(self, actions: Ints, rewards: Floats) -> None:
        for member in self.sets:
            member.update(actions, rewards)

    def band(self) -> Band:
        return overlap([read() for read in self._readers], self.runs)


def overlap(bands: Sequence[Band], runs: int) -> Band:
    """A band may hold several sets' `runs` side by side. An empty overlap has a negative spread, so holds nothing."""
    arms = len(bands[0].centre)
    centre, spread = np.empty((arms, runs)), np.empty((arms, runs))
    for index, band in enumerate(bands):
        if len(band.centre) != arms:
            raise InputError(f"the sets gave intervals for {arms} and for {len(band.centre)} arms")
        _narrow(centre, spread, *band, index == 0)
    return Band(centre, spread, np.ones(runs))


@kernel
def _narrow(middle: Floats, half: Floats, centre: Floats, spread: Floats, radius: Floats, first: bool) -> None:
    arms, runs = middle.shape
    for k in range(arms):
        for r in range(0, runs, WIDTH):
            lower, upper = splat(-math.inf), splat(math.inf)
            if not first:
                lower, upper = load(middle, (k, r)) - load(half, (k, r)), load(middle, (k, r)) + load(half, (k, r))
            for column in range(r, len(radius), runs):
                width = load(radius, (column,)) * load(spread, (k, column))
                lower = max(lower, load(centre, (k, column)) - width)
                upper = min(upper, load(centre, (k, column)) + width)
            store(middle, (k, r), (upper + lower) * 0.5)
            store(half, (k, r), (upper - lower) * 0.5)
