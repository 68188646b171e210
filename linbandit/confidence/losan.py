"""Sets that weight each sample before its reward is seen, and bound a likelihood ratio. LOSAN is the plainest."""

import math

import numpy as np

from linbandit.confidence.base import PUBLISHED, Band
from linbandit.confidence.ellipsoid import RidgeSet
from linbandit.theory.proxies import range_proxy, sharp_proxy
from linbandit_envs.foundation.arrays import Floats, Ints, inlined, kernel
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import flag


class LikelihoodRatioSet(RidgeSet):
    """The ellipsoid ‖θ − θ̂‖_P ≤ β, from P = I/M² and β² = 1 + 2u. Subclasses weight the samples and grow `beta`."""

    def __init__(self, delta: float = 0.05) -> None:
        super().__init__(delta)

    def default_ridge(self) -> float:
        return self.assumptions.theta_norm**-2

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        self.beta = np.full(runs, math.sqrt(1 + 2 * self.u))
        self._weights = np.empty(runs)

    def band(self) -> Band:
        return Band(self.state.mean, self.state.root, self.beta)


@inlined
def grown_square(beta: float, weight: float, q: float, error: float) -> float:
    """β² + w(y − m)²·h/(1 + h), with h = w·q."""
    h = weight * q
    return beta * beta + weight * error * error * h / (1 + h)


class Losan(LikelihoodRatioSet):
    """LOSAN of Jun and Kim (2024): w = min(1/R², 1/q). `sharp` takes the least R that the assumptions allow."""

    guarantee = True
    origin = PUBLISHED

    def __init__(self, delta: float = 0.05, sharp: bool = False) -> None:
        super().__init__(delta)
        self.sharp = flag("sharp", sharp)

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        self._proxy = (sharp_proxy if self.sharp else range_proxy)(assumptions) ** 2

    def update(self, actions: Ints, rewards: Floats) -> None:
        _weigh(self.state.mean, self.state.root, actions, rewards, self._proxy, self.beta, self._weights)
        self.state.update(actions, rewards, self._weights)


@kernel
def _weigh(
    mean: Floats, root: Floats, actions: Ints, rewards: Floats, proxy: float, beta: Floats, weights: Floats
) -> None:
    for r in range(len(actions)):
        q = root[actions[r], r] ** 2
        weights[r] = 1 / max(proxy, q)
        beta[r] = math.sqrt(grown_square(beta[r], weights[r], q, rewards[r] - mean[actions[r], r]))
