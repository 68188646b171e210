"""The policies that need their set's ellipsoid."""

import math
from collections.abc import Sequence

import numpy as np

from linbandit.agents.draws import Draws, take
from linbandit.agents.policies import Optimist
from linbandit.confidence.bands import Band
from linbandit.confidence.ellipsoid import EllipsoidSet
from linbandit.estimators.factor import Factor, copy_fit, entry_of, row_start
from linbandit.estimators.projection import Projection
from linbandit_envs.foundation.arms import Arms
from linbandit_envs.foundation.arrays import Floats1, Ints1
from linbandit_envs.foundation.compiled import method
from linbandit_envs.foundation.simd import WIDTH, fma, item, load, splat, store

DRAWS_PER_BLOCK = 1024
SAME_LOG_DET = 1e-9  # ln det A often lands exactly on the threshold, and rounding must not decide


class EllipsoidPolicy(Optimist):
    """It reads each run's ellipsoid from the leading fit of `shape`."""

    arms: Arms
    shape: EllipsoidSet


class Sampler(EllipsoidPolicy):
    """Greedy for a draw from N(θ̂, (scale·radius)²A⁻¹)."""

    scale: float
    normals: Draws
    drawn: Floats1  # scratch
    sampled: Band

    def __init__(self, rngs: Sequence[np.random.Generator], mean_bound: float, dimension: int, scale: float) -> None:
        super().__init__(rngs, mean_bound)
        self.scale, self.drawn = scale, np.zeros(dimension)
        self.normals = Draws(rngs, "standard_normal", max(1, DRAWS_PER_BLOCK // dimension), dimension)

    def watch(self, source: Band) -> None:
        super().watch(source)
        self.sampled = Band(self.runs, source.count)

    def refill(self) -> None:
        super().refill()
        self.normals.refill()

    @method
    def pick(self, first: int, end: int) -> bool:
        """With A⁻¹ = TᵀDT and standard normal η, Tᵀ√D·η has covariance A⁻¹."""
        state, drawn, exhausted = self.shape.state, self.drawn, False
        self.shape._elect(first, end)
        for run in range(first, end):
            fit, row, slot = item(self.shape._lead, (run,)), take(self.normals, run), item(self.arms.slot, (run,))
            exhausted |= row == 0
            for j in range(state.dimension):
                f = math.sqrt(entry_of(state.diagonal, fit, j)) * item(self.normals.rows, (run, row, j))
                f *= self.scale * item(self.shape._radii, (fit,))
                store(drawn, (j,), entry_of(state.estimate, fit, j) + f)
                for i in range(j):
                    store(drawn, (i,), item(drawn, (i,)) + f * entry_of(state.triangle, fit, row_start(j) + i))
            for k in range(0, self.arms.count, WIDTH):
                score = splat(0.0)
                for j in range(state.dimension):
                    score = fma(item(drawn, (j,)), load(self.arms.columns, (run, slot, j, k)), score)
                store(self.sampled.centre, (run, k), score)
        return self.highest(self.sampled, first, end) or exhausted


class Switcher(EllipsoidPolicy):
    """Optimism on a held copy of the ellipsoid, renewed once ln det A has grown by `step`."""

    step: float
    held: Factor
    projection: Projection
    held_radius: Floats1
    renew_at: Floats1
    switches: Ints1
    new_arms: Ints1  # by run: whether the held ellipsoid has yet to see these arms

    def __init__(self, rngs: Sequence[np.random.Generator], mean_bound: float, dimension: int, growth: float) -> None:
        super().__init__(rngs, mean_bound)
        self.step, self.held = math.log1p(growth), Factor(dimension, self.runs, 1.0)
        self.held_radius, self.renew_at = np.zeros(self.runs), np.full(self.runs, -math.inf)
        self.switches = np.zeros(self.runs, np.int64)

    def watch(self, source: Band) -> None:
        super().watch(source)
        self.projection, band = Projection(self.held, self.arms), Band(self.runs, source.count)
        band.centre, band.spread, band.radius = self.projection.mean, self.projection.root, self.held_radius
        self.band, self.new_arms = band, np.ones(self.runs, np.int64)

    @method
    def pick(self, first: int, end: int) -> bool:
        state, held = self.shape.state, self.held
        self.shape._elect(first, end)
        for run in range(first, end):
            fit = item(self.shape._lead, (run,))
            log_det = item(state.log_dets, (run * state.copies,))  # always of the same fit, whichever leads
            due = log_det >= item(self.renew_at, (run,)) - SAME_LOG_DET
            if due:
                copy_fit(state.triangle, fit, held.triangle, run)
                copy_fit(state.diagonal, fit, held.diagonal, run)
                copy_fit(state.estimate, fit, held.estimate, run)
                self.held_radius[run], self.renew_at[run] = self.shape._radii[fit], log_det + self.step
                self.switches[run] += 1
            if due or item(self.new_arms, (run,)):
                self.projection.project(run, run + 1)
                self.new_arms[run] = not self.arms.fixed
        return self.highest(self.band, first, end)
