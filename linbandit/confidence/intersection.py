from typing import Any, Self

import numpy as np

from linbandit.confidence.bands import Band
from linbandit.confidence.base import PROJECT, ConfidenceSet, checked
from linbandit_envs.foundation.arrays import Floats, Ints
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import InputError


class Intersection(ConfidenceSet):
    """Each arm gets the overlap of its intervals under several sets. It assumes all that they assume.

    The proof is the union bound: the sets share δ equally, except that one which holds surely takes no share.

    sets: the confidence sets.
    delta: the total δ. It defaults to the δ that the sets were built with, on which they must then agree.
    """

    origin = PROJECT

    def __init__(self, *sets: ConfidenceSet, delta: float | None = None) -> None:
        if not sets or not all(isinstance(member, ConfidenceSet) for member in sets):
            raise InputError(f"Intersection takes one or more confidence sets, got {sets!r}")
        sharing = [member for member in sets if not member.holds_surely] or sets
        deltas = sorted({member.delta for member in sharing})
        if delta is None and len(deltas) > 1:
            raise InputError(f"the sets have different deltas, {deltas}: give Intersection the total as delta=")
        super().__init__(deltas[0] if delta is None else delta)
        self.sets = [member.with_delta(self.delta / len(sharing)) for member in sets]
        self.guarantee = type(self) is Intersection and all(member.guarantee for member in sets)
        self.holds_surely = self.guarantee and all(member.holds_surely for member in sets)
        self.requires = tuple(dict.fromkeys(need for member in sets for need in member.requires))
        self.effort = max(member.effort for member in sets)
        self.needs_fixed_arms = any(member.needs_fixed_arms for member in sets)
        self.needs_horizon = any(member.needs_horizon for member in sets)

    def with_delta(self, delta: float) -> Self:
        return type(self)(*self.sets, delta=delta)

    def check(self, assumptions: Assumptions, horizon: int | None) -> None:
        for member in self.sets:
            member.check(assumptions, horizon)

    def relies_on(self, assumptions: Assumptions) -> list[str]:
        return list(dict.fromkeys(name for member in self.sets for name in member.relies_on(assumptions)))

    def copies(self, assumptions: Assumptions, horizon: int) -> int:
        return sum(member.copies(assumptions, horizon) for member in self.sets)

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        self._bands: list[Any] = [None] * len(self.sets)
        for member in self.sets:
            member.reset(assumptions, runs, horizon)

    def offer(self, arms: Floats, fixed: bool) -> None:
        for member in self.sets:
            member.offer(arms, fixed)

    def reveal(self, variances: Floats | None) -> None:
        for member in self.sets:
            member.reveal(variances)

    def update(self, actions: Ints, rewards: Floats) -> None:
        for member in self.sets:
            member.update(actions, rewards)

    def observe(self, features: Any, rewards: Any) -> None:
        for member in self.sets:
            member.observe(features, rewards)

    def fit(self, features: Floats, rewards: Floats, variances: Floats | None = None) -> None:
        if type(self).observe is not Intersection.observe:
            return super().fit(features, rewards, variances)
        for member in self.sets:
            member.fit(features, rewards, variances)

    def intervals(self) -> tuple[Floats, Floats]:
        return self._overlap(None).bounds()

    def intervals_at(self, directions: Any) -> tuple[Floats, Floats]:
        ends = np.array([checked(member, "intervals_at", member.intervals_at(directions)) for member in self.sets])
        return ends[:, 0].max(axis=0), ends[:, 1].min(axis=0)

    def read_band(self, old: Band | None, whole: bool = False) -> Band:
        return self._overlap(old) if type(self).intervals is Intersection.intervals else super().read_band(old)

    def _overlap(self, old: Band | None) -> Band:
        first, *others = self._bands = [
            member.read_band(own, True) for member, own in zip(self.sets, self._bands, strict=True)
        ]
        band = old if old is not None and old.count == first.count else Band(self.runs, first.count)
        for index, other in enumerate(others or [first]):
            if other.count != first.count:
                raise InputError(f"the sets gave intervals for {first.count} and for {other.count} arms")
            band.overlap(band if index else first, other)
        return band
