"""Agents to set beside OFUL."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from linbandit.agents.base import Agent
from linbandit.agents.oful import OFUL
from linbandit.confidence.base import Band, ConfidenceSet
from linbandit.confidence.ellipsoid import RadiusProvider, RidgeSet
from linbandit.confidence.heuristic import FixedRadius
from linbandit.confidence.losan import LikelihoodRatioSet
from linbandit.estimators.ridge import Ridge
from linbandit_envs.foundation.arrays import Floats, Ints
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import InputError, non_negative, positive

DRAWS_PER_BLOCK = 1024


class Draws:
    """A (size, runs) array for each round, read in blocks from each run's own generator."""

    def __init__(self, rngs: Sequence[np.random.Generator], method: str, size: int) -> None:
        self._rngs, self._method = rngs, method
        self._shape = (max(1, DRAWS_PER_BLOCK // size), size)
        self._left = 0

    def next(self) -> Floats:
        if not self._left:
            draw: Callable[..., Floats] = getattr(np.random.Generator, self._method)
            self._block = np.array([draw(rng, self._shape) for rng in self._rngs]).transpose(1, 2, 0).copy()
            self._left = self._shape[0]
        self._left -= 1
        draws: Floats = self._block[self._left]
        return draws

    def indices(self, count: int) -> Ints:
        """(runs,) integers below `count`, from uniform draws."""
        indices: Ints = (self.next()[0] * count).astype(np.int64)
        return indices


class Uniform(Agent):
    """Pulls an arm at random."""

    def start(self, assumptions: Assumptions, seeds: Sequence[int | None], horizon: int | None) -> None:
        super().start(assumptions, seeds, horizon)
        self._draws = Draws(self.rngs, "random", 1)

    def choose(self) -> Ints:
        return self._draws.indices(self.arms.shape[1])


class EllipsoidAgent(OFUL):
    """An agent that needs its set to be one ellipsoid."""

    confidence_set: RidgeSet

    def __init__(self, confidence_set: ConfidenceSet) -> None:
        super().__init__(confidence_set)
        if not isinstance(confidence_set, RadiusProvider | LikelihoodRatioSet):
            agent, given = type(self).__name__, type(confidence_set).__name__
            raise InputError(f"{agent} needs a set that is one ellipsoid, such as a RadiusProvider; {given} is not")

    def estimates(self) -> Floats:
        return self.confidence_set.state.mean.T


class Greedy(EllipsoidAgent):
    """Pulls the arm that the ridge estimate likes best."""

    def __init__(self, ridge: float | None = None) -> None:
        super().__init__(FixedRadius(ridge=ridge, alpha=0.0))
        self.ridge = ridge

    def choose(self) -> Ints:
        return self._argmax(self._read())


class Thompson(EllipsoidAgent):
    """Linear Thompson sampling: greedy for a draw from N(θ̂, (scale·radius)²A⁻¹)."""

    def __init__(self, confidence_set: ConfidenceSet, scale: float = 1.0) -> None:
        super().__init__(confidence_set)
        self.scale = non_negative("scale", scale)
        self.guarantee = False

    def start(self, assumptions: Assumptions, seeds: Sequence[int | None], horizon: int | None) -> None:
        super().start(assumptions, seeds, horizon)
        self._draws = Draws(self.rngs, "standard_normal", assumptions.dimension)

    def choose(self) -> Ints:
        band = self._read()
        shifts = self.confidence_set.state.perturbations(self._draws.next())
        return self._argmax(Band(band.centre, shifts, self.scale * band.radius))


class RarelySwitchingOFUL(EllipsoidAgent):
    """OFUL on an ellipsoid that is only renewed once det A has grown by the factor 1 + `growth`.

    After Abbasi-Yadkori, Pál and Szepesvári (2011). Holding the whole ellipsoid, rather than one optimistic θ,
    keeps it optimistic when the arms change.
    """

    def __init__(self, confidence_set: ConfidenceSet, growth: float = 1.0) -> None:
        super().__init__(confidence_set)
        self.growth = positive("growth", growth)

    def start(self, assumptions: Assumptions, seeds: Sequence[int | None], horizon: int | None) -> None:
        super().start(assumptions, seeds, horizon)
        self.switches = np.zeros(self.runs, np.int64)
        self._held = Ridge(assumptions.dimension, self.runs, self.confidence_set.state.lam)
        self._radius = np.zeros(self.runs)
        self._renew_at = np.full(self.runs, -np.inf)

    def offer(self, arms: Floats, fixed: bool) -> None:
        super().offer(arms, fixed)
        self._held.offer(arms, fixed, like=self.confidence_set.state)

    def choose(self) -> Ints:
        state, held = self.confidence_set.state, self._held
        due = (state.log_det > self._renew_at).nonzero()[0]
        if len(due):
            self._radius[due] = self._read().radius[due]
            self._renew_at[due] = state.log_det[due] + math.log1p(self.growth)
            self.switches[due] += 1
            held.adopt(state, due)
        self.band = Band(held.mean, held.root, self._radius)
        return self._argmax(self.band)
