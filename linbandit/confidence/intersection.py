from collections.abc import Sequence
from typing import Self

import numpy as np

from linbandit.confidence.base import PROJECT, Band, BandSet, ConfidenceSet, band_reader
from linbandit_envs.arrays import Floats, Ints, kernel
from linbandit_envs.assumptions import Assumptions
from linbandit_envs.errors import InputError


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
        return intersect([read() for read in self._readers])


def intersect(bands: Sequence[Band]) -> Band:
    """An empty overlap has a negative spread, so it holds nothing."""
    shape = bands[0].centre.shape
    lower, upper = np.full(shape, -np.inf), np.full(shape, np.inf)
    for band in bands:
        if band.centre.shape != shape:
            raise InputError(f"the sets gave intervals for {shape[0]} and for {len(band.centre)} arms")
        _narrow(lower, upper, *band)
    return Band((upper + lower) / 2, (upper - lower) / 2, np.ones(shape[1]))


@kernel
def _narrow(lower: Floats, upper: Floats, centre: Floats, spread: Floats, radius: Floats) -> None:
    for k in range(centre.shape[0]):
        for r in range(centre.shape[1]):
            width = radius[r] * spread[k, r]
            lower[k, r] = max(lower[k, r], centre[k, r] - width)
            upper[k, r] = min(upper[k, r], centre[k, r] + width)
