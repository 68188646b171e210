"""LOFAV of Jun and Kim (2024). See docs/proofs/published.md."""

import math

import numpy as np

from linbandit.confidence.base import PUBLISHED, Band, BandSet
from linbandit.confidence.intersection import overlap
from linbandit.estimators.ridge import Ridge
from linbandit_envs.foundation.arrays import Floats, Ints, kernel
from linbandit_envs.foundation.assumptions import Assumptions

# Rows of `sums`, which is (row, level, run), in units of the level's B²ρ². There, β₀ = ½.
BETA, GREATEST_BETA, LOSS, EXCESS = range(4)


class Lofav(BandSet):
    """The intersection of two ellipsoids at each of N levels of weighting.

    All 2N are runs of one `Ridge`, with P and Q divided by B²ρ² so that they share λ = 1/M².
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
        self._copies = self.copies(assumptions, horizon)
        self._state = Ridge(assumptions.dimension, self._copies * runs, assumptions.theta_norm**-2)
        self._sums = np.zeros((4, self._copies // 2, runs))
        self._sums[[BETA, GREATEST_BETA]] = 0.5
        self._actions = np.empty(self._state.runs, np.int64)
        self._targets, self._weights, self._radii = (np.empty(self._state.runs) for _ in range(3))
        _radii(self._sums, self._state.residual_sum, 0, self.u, self._radii)

    @property
    def beta(self) -> Floats:
        """(levels, runs): its authors' β."""
        rho = 0.5 ** np.arange(1, self._copies // 2 + 1)[:, None]
        beta: Floats = self._sums[BETA] * (self.assumptions.bound * rho) ** 2
        return beta

    def offer(self, arms: Floats, fixed: bool) -> None:
        self._state.offer(np.concatenate([arms.swapaxes(1, 2)] * self._copies).swapaxes(1, 2), fixed)

    def update(self, actions: Ints, rewards: Floats) -> None:
        state, sample = self._state, (self._actions, self._targets, self._weights)
        _weigh(state.mean, state.root, actions, rewards, self.assumptions.bound, self._sums, *sample)
        state.update(*sample)
        _radii(self._sums, state.residual_sum, state.count, self.u, self._radii)

    def band(self) -> Band:
        return overlap([Band(self._state.mean, self._state.root, self._radii)], self.runs)


@kernel
def _weigh(
    mean: Floats,
    root: Floats,
    actions: Ints,
    rewards: Floats,
    bound: float,
    sums: Floats,
    pulled: Ints,
    targets: Floats,
    weights: Floats,
) -> None:
    """θ̄ = Q⁻¹(b + c) is the ridge estimate for weights 2w and targets (y + m)/2."""
    levels, runs = sums.shape[1:]
    for level in range(levels):
        rho_square = 0.25 ** (level + 1)
        for r in range(runs):
            first, second = level * runs + r, (levels + level) * runs + r
            pulled[first] = pulled[second] = actions[r]
            m, q = mean[actions[r], first], root[actions[r], first] ** 2
            w = 1 / max(bound**2 * rho_square, q / rho_square)
            targets[first], targets[second] = rewards[r], (rewards[r] + m) / 2
            weights[first], weights[second] = w, 2 * w
            loss = w * (rewards[r] - m) ** 2 / 2
            sums[LOSS, level, r] += loss
            sums[EXCESS, level, r] += loss * w * q / (1 + w * q)


@kernel
def _radii(sums: Floats, residual: Floats, count: int, u: float, radii: Floats) -> None:
    levels, runs = sums.shape[1:]
    for level in range(levels):
        rho_square, last_j, xi = 0.25 ** (level + 1), 0, 0.0
        allowance = (math.log(2 * levels) + u) / rho_square  # G
        for r in range(runs):
            first, second = level * runs + r, (levels + level) * runs + r
            greatest, loss, excess = sums[GREATEST_BETA, level, r], sums[LOSS, level, r], sums[EXCESS, level, r]
            j = 1
            while 2 * greatest > 1 << 2 * j and j < 31:
                j += 1
            if j != last_j:
                last_j, xi = j, math.log(math.sqrt(math.pi * (count + 1)) * 6.8 * levels * j * math.log1p(j) ** 2) + u
            if count:
                gap = (residual[first] - residual[second] - loss) / 2  # ½[(b + c)ᵀθ̄ − bᵀθ̂ − Σwm²], without cancellation
                deviation = math.sqrt(8 * rho_square * greatest * (loss + allowance) * xi) + (1 << j) * xi
                sums[BETA, level, r] = gap + 0.5 + excess + deviation
                sums[GREATEST_BETA, level, r] = max(greatest, sums[BETA, level, r])
            radii[first] = math.sqrt(2 * (0.5 + excess + allowance))
            radii[second] = math.sqrt(2 * max(sums[BETA, level, r], 0.0))
