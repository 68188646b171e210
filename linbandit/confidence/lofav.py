"""LOFAV of Jun and Kim (2024), with one repair. See docs/proofs/lofav.md."""

import math
from typing import Annotated, Any

import numpy as np

from linbandit.confidence.base import PUBLISHED, ConfidenceSet
from linbandit.confidence.ellipsoid import EllipsoidSet
from linbandit.estimators.factor import Factor
from linbandit_envs.foundation.arrays import record
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.compiled import method
from linbandit_envs.foundation.kernels import inlined
from linbandit_envs.foundation.simd import item

# A level's K, E and β̄, in units of its B²ρ², where β₀ = ½; and its j, with the part of ξ that depends on j.
LEVEL = record("loss excess greatest_beta scale_cost", "scale")
PRIOR = 0.5


class Lofav(EllipsoidSet):
    """LOFAV: the overlap of two ellipsoids at each of about ½·log₂(horizon/d) levels of weighting.

    It assumes only a noise bound B, needs the horizon, and adapts to the variance. Source: Jun and Kim (2024). Its
    formula, and a proof that needs one small repair of it, are in docs/proofs/lofav.md.

    delta: the probability δ with which it may fail.
    """

    requires = ("noise_bound",)
    needs_horizon = True
    guarantee = True
    origin = PUBLISHED
    ellipsoid = ConfidenceSet.ellipsoid
    _levels: Annotated[Any, LEVEL, 2]  # (runs, levels)

    def copies(self, assumptions: Assumptions, horizon: int) -> int:
        return 2 * max(1, math.ceil(math.log2(max(horizon, 1) / assumptions.dimension) / 2))

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        # Level n has fits 2n and 2n + 1, for P and Q. They are divided by B²ρ², so that all share λ = 1/M².
        super().reset(assumptions, runs, horizon)
        copies = self.copies(assumptions, horizon or 1)
        self._begin(Factor(assumptions.dimension, runs, assumptions.theta_norm**-2, copies), 1.0)
        self._levels = np.zeros((runs, copies // 2), LEVEL)
        self._levels["greatest_beta"] = PRIOR
        allowances = [_allowance(copies // 2, 0.25 ** (n + 1), self.u) for n in range(copies // 2)]
        self._radii[::2] = np.tile(np.sqrt(2 * (PRIOR + np.array(allowances))), runs)

    @method
    def _learn(self, first: int, end: int) -> None:
        state, levels = self.state, self._levels.shape[1]
        state.measure(self._sample, first, end)
        for run in range(first, end):
            rho_square = 1.0
            for n in range(levels):
                rho_square /= 4
                _weigh(state, 2 * (run * levels + n), item(self._levels, (run, n)), rho_square, self.assumptions.bound)
        state.absorb(first, end)
        unit_allowance = _allowance(levels, 1.0, self.u)
        for run in range(first, end):
            rho_square, time_cost = 1.0, math.log(math.pi * (state.counts[run * state.copies] + 1)) / 2 + self.u
            for n in range(levels):
                rho_square /= 4
                level, fit = item(self._levels, (run, n)), 2 * (run * levels + n)
                allowance = unit_allowance / rho_square
                _rescale(level, levels)
                beta = PRIOR + level.excess + _deviation(level, rho_square, allowance, time_cost + level.scale_cost)
                level.greatest_beta = max(level.greatest_beta, beta)  # the repair: without the gap below
                # ½[(b + c)ᵀθ̄ − bᵀθ̂ − Σwm²], without cancellation.
                gap = (state.residual_sums[fit] - state.residual_sums[fit + 1] - level.loss) / 2
                self._radii[fit] = math.sqrt(2 * (PRIOR + level.excess + allowance))
                self._radii[fit + 1] = math.sqrt(2 * max(gap + beta, 0.0))


@inlined
def _allowance(levels: int, rho_square: float, u: float) -> float:
    """G = B²·ln(2N/δ)."""
    return (math.log(2 * levels) + u) / rho_square


@inlined
def _weigh(state: Factor, fit: int, level: Any, rho_square: float, bound: float) -> None:
    """θ̄ = Q⁻¹(b + c) is the ridge estimate for weights 2w and targets (y + m)/2."""
    q, r = state.q[fit], state.error[fit]
    w = 1 / max(bound**2 * rho_square, q / rho_square)
    state.weight[fit], state.push[fit] = w, w * r
    state.error[fit + 1] -= r / 2
    state.weight[fit + 1], state.push[fit + 1] = 2 * w, 2 * w * state.error[fit + 1]
    level.loss += w * r * r / 2
    level.excess += w * r * r / 2 * (w * q / (1 + w * q))


@inlined
def _rescale(level: Any, levels: int) -> None:
    """j = max(1, ⌈log₂√(β̄/β₀)⌉), which only grows."""
    while level.scale == 0 or level.greatest_beta > PRIOR * float(1 << level.scale) ** 2:
        level.scale += 1
        level.scale_cost = math.log(6.8 * levels * level.scale * math.log1p(level.scale) ** 2)
        if level.scale > 60:  # no finite data get here
            break


@inlined
def _deviation(level: Any, rho_square: float, allowance: float, xi: float) -> float:
    """√(8ρ²β̄(K + G)ξ) + 2ʲρB√(2β₀)·ξ."""
    return (
        math.sqrt(8 * rho_square * level.greatest_beta * (level.loss + allowance) * xi) + float(1 << level.scale) * xi
    )
