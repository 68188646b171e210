"""Agents to set beside OFUL."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from linbandit.agents.base import Agent
from linbandit.agents.draws import Draws
from linbandit.agents.ellipsoid_policies import DRAWS_PER_BLOCK, EllipsoidPolicy, Sampler, Switcher
from linbandit.agents.oful import OFUL
from linbandit.confidence.bands import ArmsBand, Band
from linbandit.confidence.base import ConfidenceSet
from linbandit.confidence.ellipsoid import EllipsoidSet
from linbandit.confidence.heuristic import FixedRadius, Posterior
from linbandit.estimators.factor import Factor
from linbandit.estimators.sample import arms_like
from linbandit_envs.foundation.arrays import Floats, Ints
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import InputError, float_array, non_negative, positive


class Uniform(Agent):
    """Pulls an arm at random.

    It has no parameters and no intervals, and so no guarantee.
    """

    def __init__(self) -> None:
        super().__init__()

    def start(self, assumptions: Assumptions, seeds: Sequence[int | None], horizon: int | None) -> None:
        super().start(assumptions, seeds, horizon)
        self._draws = Draws(self.rngs, "random", DRAWS_PER_BLOCK)

    def choose(self) -> Ints:
        draws = self._draws
        draws.left -= 1
        actions: Ints = (draws.rows[:, draws.left[0], 0] * self.arms.shape[1]).astype(np.int64)
        if not draws.left[0]:
            draws.refill()
        return actions


class Greedy(OFUL):
    """Pulls the arm that the ridge estimate likes best. It has no intervals.

    ridge: λ, which is R²/M² by default.
    """

    has_intervals = False

    def __init__(self, ridge: float | None = None) -> None:
        super().__init__(FixedRadius(ridge=ridge, alpha=0.0))
        self.ridge = ridge


class EllipsoidAgent(OFUL):
    """An agent that needs its set's ellipsoid. It reads a built-in one in place, and others by `ellipsoid()`."""

    _policy: EllipsoidPolicy

    def __init__(self, confidence_set: ConfidenceSet) -> None:
        super().__init__(confidence_set)
        if type(confidence_set).ellipsoid is ConfidenceSet.ellipsoid:
            agent, given = type(self).__name__, type(confidence_set).__name__
            raise InputError(f"{agent} needs a set that is one ellipsoid, with an ellipsoid() method; {given} is not")

    def start(self, assumptions: Assumptions, seeds: Sequence[int | None], horizon: int | None) -> None:
        super().start(assumptions, seeds, horizon)
        chosen, policy = self.confidence_set, self._policy
        self._in_place = type(chosen).ellipsoid is EllipsoidSet.ellipsoid and chosen.keeps_its_band()
        shape = chosen if self._in_place else EllipsoidSet()
        if not self._in_place:
            shape._begin(Factor(assumptions.dimension, self.runs, 1.0))
        policy.shape = shape

    def offer(self, arms: Floats, fixed: bool) -> None:
        super().offer(arms, fixed)
        if not self._in_place:
            old = getattr(self._policy, "arms", None)
            self._policy.arms = arms_like(None if fixed else old, arms, fixed)
            self._source = self._source if self._policy.arms is old else None

    def choose(self) -> Ints:
        if not self._in_place:
            self._copy_ellipsoid(self.confidence_set.ellipsoid())
        return super().choose()

    def _watch(self, source: Band) -> None:
        if self._in_place and isinstance(source, ArmsBand):
            self._policy.arms = source.arms
        super()._watch(source)

    def _copy_ellipsoid(self, ellipsoid: Any) -> None:
        name, runs, d = f"{type(self.confidence_set).__name__}.ellipsoid", self.runs, self.assumptions.dimension
        if not isinstance(ellipsoid, tuple) or len(ellipsoid) != 3:
            raise InputError(f"{name} must return Ellipsoid(centre, matrix, radius), got {ellipsoid!r}")
        centre, matrix, radius = ellipsoid
        self._policy.shape._radii[:] = float_array(f"the radius of {name}", radius, (runs,) if np.ndim(radius) else ())
        centre = float_array(f"the centre of {name}", centre, (runs, d))
        try:
            self._policy.shape.state.assign(centre, float_array(f"the matrix of {name}", matrix, (runs, d, d)))
        except np.linalg.LinAlgError:
            raise InputError(f"the matrix of {name} must be positive definite") from None


class Thompson(EllipsoidAgent):
    """Linear Thompson sampling: greedy for a draw from N(θ̂, (scale·radius)²A⁻¹), as in Agrawal and Goyal (2013).

    confidence_set: a set with an `ellipsoid()`, which gives θ̂, A and the radius. Any other raises `InputError`.
    scale: a factor on the radius.
    """

    guarantee = False

    def __init__(self, confidence_set: ConfidenceSet, scale: float = 1.0) -> None:
        super().__init__(confidence_set)
        self.scale = non_negative("scale", scale)

    def _new_policy(self) -> Sampler:
        return Sampler(self.rngs, self.assumptions.mean_bound, self.assumptions.dimension, self.scale)


class GaussianThompson(Thompson):
    """Ordinary posterior sampling, for Gaussian noise of scale s and a Gaussian prior. It has no intervals.

    s is the declared σ, or else the sub-Gaussian constant R.

    ridge: λ, which makes the prior N(0, s²I/λ). By default the prior is N(0, M²I).
    scale: a factor on the posterior's spread.
    """

    has_intervals = False

    def __init__(self, ridge: float | None = None, scale: float = 1.0) -> None:
        super().__init__(Posterior(ridge=ridge), scale)
        self.ridge = ridge


class RarelySwitchingOFUL(EllipsoidAgent):
    """OFUL on an ellipsoid that is only renewed once det A has grown by the factor 1 + growth, or more.

    After Abbasi-Yadkori, Pál and Szepesvári (2011). Holding the whole ellipsoid, rather than one optimistic θ,
    keeps it optimistic when the arms change.

    confidence_set: a set with an `ellipsoid()`. Any other raises `InputError`.
    growth: a positive number.
    """

    _policy: Switcher

    def __init__(self, confidence_set: ConfidenceSet, growth: float = 1.0) -> None:
        super().__init__(confidence_set)
        self.growth = positive("growth", growth)

    @property
    def switches(self) -> Ints:
        """(runs,) renewals so far."""
        return self._policy.switches

    def _new_policy(self) -> Switcher:
        return Switcher(self.rngs, self.assumptions.mean_bound, self.assumptions.dimension, self.growth)
