"""LOSAN of Jun and Kim (2024). See docs/proofs/published.md."""

import math

from linbandit.confidence.base import PUBLISHED
from linbandit.confidence.ellipsoid import EllipsoidSet
from linbandit.estimators.ridge import Ridge
from linbandit.theory.bets import radius_growth
from linbandit.theory.proxies import range_proxy, sharp_proxy
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.compiled import method
from linbandit_envs.foundation.errors import InputError, flag, positive
from linbandit_envs.foundation.simd import item, store


class Losan(EllipsoidSet):
    """LOSAN: the ellipsoid ‖θ − θ̂‖_P ≤ β, in which a sample has weight w = min(1/R², 1/q), where q = xᵀP⁻¹x.

    It starts from P = I/M² and β² = 1 + 2 ln(1/δ), and β² grows by w(y − xᵀθ̂)²·wq/(1 + wq). It assumes R-sub-Gaussian
    noise. Source: Jun and Kim (2024). Proof: docs/proofs/published.md.

    delta: the probability δ with which it may fail.
    sharp: use the least R that the assumptions allow, in place of the noise bound.
    stake: the share k of the largest safe bet to stake, up to 1. The paper has 1; less is this project's variation.
    """

    guarantee = True
    origin = PUBLISHED
    R: float
    stake: float

    def __init__(self, delta: float = 0.05, sharp: bool = False, stake: float = 1.0) -> None:
        super().__init__(delta)
        self.sharp, self.stake = flag("sharp", sharp), positive("stake", stake)
        if self.stake > 1:
            raise InputError(f"stake must be at most 1, got {stake!r}")

    def constants(self, assumptions: Assumptions, horizon: int | None) -> dict[str, float]:
        R = (sharp_proxy if self.sharp else range_proxy)(assumptions)
        return {"R": R, "ridge": (R / assumptions.theta_norm) ** 2}

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        self.R = self.constants(assumptions, horizon)["R"]
        self._begin(Ridge(assumptions.dimension, runs, assumptions.theta_norm**-2), math.sqrt(1 + 2 * self.u))

    @method
    def _learn(self, first: int, end: int) -> None:
        state, k = self.state, self.stake
        state.measure(self._sample, first, end)
        for run in range(first, end):
            q, r, beta = item(state.q, (run,)), item(state.error, (run,)), item(self._radii, (run,))
            w = 1 / max(self.R**2 / (k * (2 - k)), k * k * q)
            surprise = r / (2 - k)
            store(state.weight, (run,), w)
            store(state.error, (run,), surprise)
            store(state.push, (run,), w * surprise)
            store(self._radii, (run,), math.sqrt(beta * beta + radius_growth(w * surprise, w, 0.0, 0.0, q)))
        state.absorb(first, end)
