"""Eigenvalues of V, recomputed only when the bounds that stand in for them have loosened."""

import numpy as np

from linbandit.confidence.base import Band
from linbandit.confidence.ellipsoid import RidgeSet
from linbandit.theory.proxies import sharp_proxy
from linbandit_envs.foundation.arrays import Floats, Ints, kernel
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import flag

# A run is refreshed before its cost term is overstated by COST_SLACK, or λ_min(V + γI) understated by FLOOR_SLACK.
COST_SLACK, FLOOR_SLACK = 0.012, 0.015
# Runs that are nearly due are refreshed together on these rounds, which saves many small calls.
GATHER_EVERY, NEARLY_DUE = 64, 0.75
TINY_RIDGE = 1e-8  # as a fraction of L²; below it, updating ‖A⁻¹x‖² in place loses accuracy

# Rows of `held`, which is (row, level, run).
COST, PER_LOG_DET, PER_ROUND, RISE_LOG_DET, RISE_ROUNDS, LOG_DET, COUNT = range(7)


class SpectralSet(RidgeSet):
    """A set whose widths need a cost that grows with ln det(V + γI), at one or more levels of γ.

    Between refreshes γ is held, and `cost` is an upper bound. `lazy=False` refreshes in every round.
    """

    needs_norms = True
    levels = 1
    floor_slack = FLOOR_SLACK

    def __init__(self, delta: float = 0.05, ridge: float | None = None, lazy: bool = True) -> None:
        super().__init__(delta, ridge)
        self.lazy = flag("lazy", lazy)

    def default_ridge(self) -> float:
        return (sharp_proxy(self.assumptions) / self.assumptions.theta_norm) ** 2

    def copies(self, assumptions: Assumptions, horizon: int) -> int:
        return 2

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        if self.state.lam < TINY_RIDGE * assumptions.arm_norm**2:
            self.state.reproject_every = 1
        self.cost = np.empty((self.levels, runs))
        self._held = np.empty((7, self.levels, runs))
        self._due = np.arange(runs)
        self._started = False
        self._width = np.empty((0, runs))
        self._ones = np.ones(runs)

    def refresh(self, runs: Ints, eigenvalues: Floats) -> tuple[Floats, Floats, Floats | float]:
        """From (len(runs), dimension) rising eigenvalues: γ, the cost, and the cost's greatest slope in
        ln det(V + γI), each (levels, len(runs))."""
        raise NotImplementedError

    def fill(self, width: Floats) -> None:
        """Write the (arms, runs) widths."""
        raise NotImplementedError

    def band(self) -> Band:
        state = self.state
        due = self.runs
        if self.lazy and self._started:
            limit = NEARLY_DUE if state.count % GATHER_EVERY == 0 else 1.0
            due = _extrapolate(self._held, state.log_det, state.count, limit, self.cost, self._due)
        if due:
            self._hold(self._due[:due])
        if self._width.shape != state.mean.shape:
            self._width = np.empty_like(state.mean)
        self.fill(self._width)
        return Band(state.mean, self._width, self._ones)

    def _hold(self, runs: Ints) -> None:
        state, held = self.state, self._held
        eigenvalues = state.eigenvalues(runs)
        gamma, cost, slope = self.refresh(runs, eigenvalues)
        least = eigenvalues[:, 0]
        floor = least + gamma
        rounds = floor / self.assumptions.arm_norm**2  # a sample adds at most 1/rounds to ln det(V + γI)
        self.cost[:, runs] = held[COST][:, runs] = cost
        held[PER_LOG_DET][:, runs] = slope * np.maximum(1, (least + state.lam) / floor)
        held[PER_ROUND][:, runs] = slope / rounds
        held[RISE_LOG_DET][:, runs] = np.log1p(self.floor_slack * floor / (least + state.lam))
        held[RISE_ROUNDS][:, runs] = self.floor_slack * rounds
        held[LOG_DET][:, runs] = state.log_det[runs]
        held[COUNT][:, runs] = state.count
        self._started = True


@kernel
def _extrapolate(held: Floats, log_det: Floats, count: int, limit: float, cost: Floats, due: Ints) -> int:
    """Bound each cost from its last refresh. List the runs that have used `limit` of their slack, and count them."""
    levels, runs = cost.shape
    stale = np.zeros(runs, np.bool_)
    for j in range(levels):
        for r in range(runs):
            grown, rounds = log_det[r] - held[LOG_DET, j, r], count - held[COUNT, j, r]
            extra = min(held[PER_LOG_DET, j, r] * grown, held[PER_ROUND, j, r] * rounds)
            cost[j, r] = held[COST, j, r] + extra
            stale[r] |= (extra > limit * COST_SLACK * held[COST, j, r]) | (
                (grown > limit * held[RISE_LOG_DET, j, r]) & (rounds > limit * held[RISE_ROUNDS, j, r])
            )
    found = 0
    for r in range(runs):
        if stale[r]:
            due[found] = r
            found += 1
    return found
