"""Bernstein weights in a likelihood-ratio set. See docs/proofs/weighted.md."""

import math
from typing import Annotated, Any

import numpy as np

from linbandit.confidence.base import PROJECT
from linbandit.confidence.ellipsoid import EllipsoidSet
from linbandit.estimators.ridge import Ridge
from linbandit.theory.bets import capped, learnt_variance, radius_growth, range_variance, sub_gaussian_bet
from linbandit.theory.proxies import clipped_variance, hoeffding_proxy, least_variance, sharp_proxy
from linbandit.theory.solved_bets import SolvedBets, look_up
from linbandit_envs.foundation.arrays import record
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.compiled import method
from linbandit_envs.foundation.simd import item

LEARNT = record("squares weights")


class WeightedBernstein(EllipsoidSet):
    """Each sample is weighted by the largest bet that the variance allows at its arm's present width."""

    requires = ("noise_bound", "variance or reward_range")
    guarantee = True
    origin = PROJECT
    R: float
    _floor: float
    _learns: bool
    _solved: SolvedBets
    _learnt: Annotated[Any, LEARNT, 1]

    def noise(self) -> tuple[float, float, bool]:
        """The variance bound and the sub-Gaussian constant to rely on, and whether to learn the variance too."""
        return clipped_variance(self.assumptions), sharp_proxy(self.assumptions), False

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        variance, self.R, self._learns = self.noise()
        d = assumptions.dimension
        stake, margin = (1.0, math.inf) if self._learns else (1.0 if d == 1 else 0.5, 2 * math.sqrt(d))
        self._solved, self._floor = SolvedBets(assumptions.bound, variance, stake, margin), least_variance(assumptions)
        self._learnt = np.zeros(runs, LEARNT)
        beta_square = 1 + 2 * (self.u + math.log(2) * self._learns)
        self._begin(Ridge(d, runs, assumptions.theta_norm**-2), math.sqrt(beta_square))

    @method
    def _learn(self, first: int, end: int) -> None:
        state, known, k = self.state, self.assumptions, self._solved.stake
        state.measure(self._sample, first, end)
        for run in range(first, end):
            m, q, r, beta = state.m[run], state.q[run], state.error[run], self._radii[run]
            D, variance = beta * math.sqrt(q), self._solved.declared
            if known.greatest_reward < math.inf:
                variance = min(variance, range_variance(m - D, m + D, known.least_reward, known.greatest_reward))
            if self._learns:
                learnt = item(self._learnt, (run,))
                variance = min(
                    variance, learnt_variance(learnt.squares, learnt.weights, known.bound, self.u + math.log(2))
                )
                learnt.squares += r * r / (1 + D / known.bound) ** 2
                learnt.weights += 1 / (1 + D / known.bound) ** 2
            bet, safe = look_up(self._solved, D, max(variance, self._floor)), sub_gaussian_bet(self.R**2, k)
            bet = capped(bet if bet.v > safe.v else safe, k, q, 2 / k)
            a, w = bet.v * min(max(r, -bet.clip), bet.clip), (2 - k) * bet.v
            state.weight[run], state.push[run] = w, a
            self._radii[run] = math.sqrt(beta * beta + radius_growth(a, w, bet.slack, 0.0, q))
        state.absorb(first, end)


class AdaptiveBernstein(WeightedBernstein):
    """The same set, not told the variance: it bounds it from the reward range, or learns it if it is constant."""

    requires = ("noise_bound", "reward_range or constant_variance")
    guarantee = True
    origin = PROJECT

    def noise(self) -> tuple[float, float, bool]:
        R = hoeffding_proxy(self.assumptions)
        return R**2, R, self.assumptions.constant_variance
