import math

import numpy as np

from linbandit.confidence.base import PUBLISHED, Band, BandSet
from linbandit.confidence.intersection import intersect
from linbandit.ridge import Ridge
from linbandit_envs.arrays import Floats, Ints
from linbandit_envs.assumptions import Assumptions


class Lofav(BandSet):
    """LOFAV of Jun and Kim (2024): the intersection of two ellipsoids at each of N levels of weighting.

    `beta` is its authors' β, with shape (levels, runs).
    """

    requires = ("noise_bound",)
    needs_horizon = True
    guarantee = True
    origin = PUBLISHED

    def copies(self, assumptions: Assumptions, horizon: int) -> int:
        return 2 * max(1, math.ceil(math.log2(max(horizon, 1) / assumptions.dimension) / 2))

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        assert horizon is not None
        levels = self.copies(assumptions, horizon) // 2
        self._rho = 0.5 ** np.arange(1, levels + 1)[:, None]
        lams = (assumptions.bound * self._rho[:, 0] / assumptions.theta_norm) ** 2
        # θ̄ = Q⁻¹(b + c) is the ridge estimate for weights 2w and targets (y + m)/2.
        self._first = [Ridge(assumptions.dimension, runs, lam) for lam in lams]
        self._second = [Ridge(assumptions.dimension, runs, lam) for lam in lams]
        self._beta_0 = (assumptions.bound * self._rho) ** 2 / 2
        self._allowance = assumptions.bound**2 * (math.log(2 * levels) + self.u)  # G
        self.beta = np.tile(self._beta_0, runs)
        self._greatest_beta = self.beta.copy()
        self._loss = np.zeros((levels, runs))  # K
        self._excess = np.zeros((levels, runs))  # E

    def offer(self, arms: Floats, fixed: bool) -> None:
        leader, *others = self._first + self._second
        leader.offer(arms, fixed)
        for ridge in others:
            ridge.offer(arms, fixed, like=leader)

    def update(self, actions: Ints, rewards: Floats) -> None:
        bound, rho, beta_0, levels = self.assumptions.bound, self._rho, self._beta_0, len(self._rho)
        pulled = actions * self.runs + np.arange(self.runs)
        m = np.array([ridge.mean.take(pulled) for ridge in self._first])
        q = np.array([ridge.root.take(pulled) for ridge in self._first]) ** 2
        w = rho**2 / np.maximum(rho**2, q)
        loss = w * (rewards - m) ** 2 / 2
        self._loss += loss
        self._excess += loss * w * q / (1 + w * q)
        residual_gap = np.empty_like(w)
        targets, doubled = (rewards + m) / 2, 2 * w
        for level, (first, second) in enumerate(zip(self._first, self._second, strict=True)):
            first.update(actions, rewards, w[level])
            second.update(actions, targets[level], doubled[level])
            residual_gap[level] = first.residual_sum - second.residual_sum
        j = np.maximum(1, np.ceil(np.log2(self._greatest_beta / beta_0) / 2))
        xi = np.log(math.sqrt(math.pi * (self._first[0].count + 1)) * 6.8 * levels * j * np.log1p(j) ** 2) + self.u
        self.beta = (
            (residual_gap - self._loss) / 2  # ½[(b + c)ᵀθ̄ − bᵀθ̂ − Σwm²], without its cancellation
            + beta_0
            + self._excess
            + np.sqrt(8 * rho**2 * self._greatest_beta * (self._loss + self._allowance) * xi)
            + np.exp2(j) * rho * bound * np.sqrt(2 * beta_0) * xi
        )
        np.maximum(self._greatest_beta, self.beta, out=self._greatest_beta)

    def band(self) -> Band:
        halves = np.concatenate([self._beta_0 + self._excess + self._allowance, np.maximum(self.beta, 0)])
        pairs = zip(self._first + self._second, np.sqrt(2 * halves), strict=True)
        return intersect([Band(ridge.mean, ridge.root, radius) for ridge, radius in pairs])
