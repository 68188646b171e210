"""The classical set-membership rule. See docs/proofs/membership.md."""

import math
from typing import Any

import numpy as np

from linbandit.confidence.bands import ArmsBand
from linbandit.confidence.base import PUBLISHED
from linbandit.confidence.engine import CompiledSet
from linbandit.estimators.slabs import Slabs, Solver
from linbandit_envs.foundation.arms import Arms
from linbandit_envs.foundation.arrays import Floats, Floats3, Floats4, Ints1, Ints2, Ints3, Ints4
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.compiled import method
from linbandit_envs.foundation.simd import item

LOWER, UPPER = range(2)
SINGLE = 2.0**-24  # B and M are raised by the rounding error of single precision


class SetMembership(CompiledSet):
    """All θ with ‖θ‖ ≤ M and |y − ⟨θ, x⟩| ≤ B for every sample. An interval is the range of xᵀθ over them.

    It assumes only a noise bound B, and never fails. It learns quickly only where the noise often comes near that
    bound. Comparisons refuse it on fresh arms, where it is too slow. Source: classical, as in Schweppe (1968). Proof:
    docs/proofs/membership.md.

    delta: kept for the tables, and not used.
    """

    requires = ("noise_bound",)
    guarantee = holds_surely = needs_fixed_arms = True
    origin = PUBLISHED
    _slabs: Slabs
    _bound: float
    _slab_of: Ints2  # (runs, fixed arms): each one's slab, or −1
    _changes: Ints1  # by run: how often a slab has narrowed or been added
    _last_changed: Ints1

    def copies(self, assumptions: Assumptions, horizon: int) -> int:
        return 8 * assumptions.dimension

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        self._slabs, self._bound = Slabs(runs, assumptions.dimension), assumptions.bound
        self._bound += min(SINGLE * (self._bound + assumptions.mean_bound), 1e-4 * self._bound)
        self._changes, self._last_changed = np.zeros((2, runs), np.int64)
        self._slab_of = np.zeros((runs, 0), np.int64)

    def attach(self, arms: Arms) -> ArmsBand:
        self._slab_of = np.full((self.runs, arms.count), -1)
        self._slabs.reserve(arms.count)
        return super().attach(arms)

    def _prepared(self, features: Floats, rewards: Floats, variances: Floats | None) -> tuple[Floats, Floats, Floats]:
        self._slabs.reserve(len(rewards) + self._slab_of.shape[1])
        return super()._prepared(features, rewards, variances)

    def _take(self, arms: Arms, actions: Any, rewards: Any) -> None:
        if not arms.fixed:
            self._slabs.reserve(1 + self._slab_of.shape[1])
        super()._take(arms, actions, rewards)

    def _watch(self, arms: Arms) -> ArmsBand:
        return MembershipBand(self, arms)

    @method
    def _learn(self, first: int, end: int) -> None:
        sample, slabs, columns = self._sample, self._slabs, self._sample.arms.columns
        for run in range(first, end):
            slot, action, square = sample.arms.slot[run], sample.actions[run], 0.0
            for j in range(columns.shape[2]):
                square += item(columns, (run, slot, j, action)) ** 2
            if square == 0:
                continue
            slab, scale = self._slab_of[run, action] if sample.arms.fixed else -1, 1 / math.sqrt(square)
            if slab < 0:
                slab = slabs.counts[run]
                if slab == slabs.rows.shape[1]:  # no room was reserved, and dropping a constraint is valid
                    continue
                slabs.counts[run] += 1
                slabs.limits[run, 2 * slab] = slabs.limits[run, 2 * slab + 1] = math.inf
                for j in range(columns.shape[2]):
                    slabs.rows[run, slab, j] = scale * columns[run, slot, j, action]
                if sample.arms.fixed:
                    self._slab_of[run, action] = slab
            above, below = scale * (self._bound + sample.rewards[run]), scale * (self._bound - sample.rewards[run])
            if above < slabs.limits[run, 2 * slab] or below < slabs.limits[run, 2 * slab + 1]:
                slabs.limits[run, 2 * slab] = min(slabs.limits[run, 2 * slab], above)
                slabs.limits[run, 2 * slab + 1] = min(slabs.limits[run, 2 * slab + 1], below)
                self._changes[run], self._last_changed[run] = self._changes[run] + 1, slab


class MembershipBand(ArmsBand):
    """The set only shrinks, so an old end stays valid, and it stays exact until a slab cuts its maximiser off."""

    source: SetMembership
    solver: Solver
    # Each of these starts (runs, arms, 2), for the two ends.
    ends: Floats3  # the greatest ⟨−x, θ⟩ and ⟨x, θ⟩
    exact: Ints3
    maximisers: Floats4
    sizes: Ints3
    active: Ints4
    multipliers: Floats4
    seen: Ints1  # by run: the changes that `exact` takes account of, or −1 before the arms are evaluated
    tolerance: float

    def __init__(self, source: SetMembership, arms: Arms) -> None:
        super().__init__(arms)
        known, shape = source.assumptions, (self.runs, arms.count, 2)
        self.source, self.solver = source, Solver(source._slabs, known.dimension, known.theta_norm * (1 + SINGLE))
        self.ends, self.maximisers, self.multipliers = np.zeros(shape), *np.zeros((2, *shape, known.dimension))
        self.exact, self.sizes = np.zeros((2, *shape), np.int64)
        self.active, self.seen = np.zeros((*shape, known.dimension), np.int64), np.zeros(self.runs, np.int64)
        self.tolerance = 1e-8 * known.mean_bound

    @method
    def project(self, first: int, end: int) -> None:
        columns = self.arms.columns
        for run in range(first, end):
            self.seen[run] = -2
            for k in range(self.count):
                square = 0.0
                for j in range(columns.shape[2]):
                    square += columns[run, self.arms.slot[run], j, k] ** 2
                self.centre[run, k], self.spread[run, k] = 0.0, self.solver.M * math.sqrt(square)
                for side in range(2):
                    self.ends[run, k, side], self.sizes[run, k, side] = self.spread[run, k], 0

    @method
    def follow(self, first: int, end: int) -> None:
        """`refresh` takes in the changes."""

    @method
    def refresh(self, first: int, end: int) -> None:
        """Only the arms whose intervals reach highest are made exact, which is all that an optimist needs."""
        for run in range(first, end):
            if self.seen[run] != self.source._changes[run]:
                self.take_in_changes(run)
                for _ in range(2 * self.count):
                    top = self.highest_inexact(run)
                    if top < 0:
                        break
                    self.solve(run, top, LOWER if self.exact[run, top, UPPER] else UPPER)

    @method
    def complete(self, first: int, end: int) -> None:
        for run in range(first, end):
            self.take_in_changes(run)
            for k in range(self.count):
                for side in range(2):
                    if not self.exact[run, k, side]:
                        self.solve(run, k, side)

    @method
    def take_in_changes(self, run: int) -> None:
        missed, slab = self.source._changes[run] - self.seen[run], self.source._last_changed[run]
        self.seen[run] += missed
        for k in range(self.count if missed else 0):
            for side in range(2):
                if missed == 1 and self.exact[run, k, side]:
                    for j in range(self.solver.dimension):
                        self.solver.vectors[1, j] = self.maximisers[run, k, side, j]
                    self.exact[run, k, side] = self.solver.most_violated(run, slab, slab + 1) < 0
                else:
                    self.exact[run, k, side] = False

    @method
    def highest_inexact(self, run: int) -> int:
        """The arm to solve next, or −1: of those that may reach highest, the highest with an end that is not exact."""
        top, chosen = -math.inf, -1
        for k in range(self.count):
            top = max(top, self.ends[run, k, UPPER])
        for k in range(self.count):
            inexact = not (self.exact[run, k, LOWER] and self.exact[run, k, UPPER])
            if inexact and self.ends[run, k, UPPER] >= top - self.tolerance:
                chosen = k if chosen < 0 or self.exact[run, chosen, UPPER] else chosen
        return chosen

    @method
    def solve(self, run: int, k: int, side: int) -> None:
        solver, count = self.solver, self.sizes[run, k, side]
        self.exact[run, k, side] = True
        if self.ends[run, k, LOWER] == self.ends[run, k, UPPER] == 0:  # a zero arm
            return
        for j in range(solver.dimension):
            solver.vectors[0, j] = (2 * side - 1) * self.arms.columns[run, self.arms.slot[run], j, k]
            solver.active[j], solver.multipliers[j] = self.active[run, k, side, j], self.multipliers[run, k, side, j]
        count = self.sizes[run, k, side] = solver.solve(run, count)
        for j in range(solver.dimension):
            self.maximisers[run, k, side, j] = solver.vectors[1, j]
            self.active[run, k, side, j], self.multipliers[run, k, side, j] = solver.active[j], solver.multipliers[j]
        self.ends[run, k, side] = min(solver.upper_end(run, count), self.ends[run, k, side])
        lower, upper = -self.ends[run, k, LOWER], self.ends[run, k, UPPER]
        self.centre[run, k], self.spread[run, k] = (upper + lower) / 2, (upper - lower) / 2
