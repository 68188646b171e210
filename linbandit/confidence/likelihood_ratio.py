import math

import numpy as np

from linbandit.confidence.base import PUBLISHED
from linbandit.confidence.quadratic import QuadraticSet
from linbandit.estimators.factor import entry_of
from linbandit_envs.foundation.arrays import Floats1, Floats3, Ints1
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.compiled import method

NEW_DIRECTION = 1e-8  # an arm is outside the span of the earlier ones if this share of L sticks out


class LikelihoodRatio(QuadraticSet):
    """All θ with ‖θ‖ ≤ M and Σ w(y − ⟨θ, x⟩)² ≤ Σ w(y − m)² + 2R²·ln(1/δ).

    m is the prediction of the ridge estimate of all earlier samples. w is 0 if x lies outside the span of the earlier
    arms, and 1 otherwise. It assumes R-sub-Gaussian noise. Source: Emmenegger, Mutný and Krause (2023). Proof:
    docs/proofs/ball.md.

    delta: the probability δ with which it may fail.
    sharp: use the least R that the assumptions allow, in place of the noise bound.
    """

    guarantee = True
    origin = PUBLISHED
    fits_per_run = 2  # the weighted fit, and the unweighted one that predicts
    _span: Floats3  # orthonormal rows, `_rank` of them in each run
    _rank: Ints1
    _rest: Floats1  # scratch

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        d = assumptions.dimension
        self._span, self._rank, self._rest = np.zeros((runs, d, d)), np.zeros(runs, np.int64), np.zeros(d)

    @method
    def _learn(self, first: int, end: int) -> None:
        state = self.state
        state.measure(self._sample, first, end)
        for run in range(first, end):
            fit = 2 * run
            if self._rank[run] < state.dimension and self._extends_span(run):
                state.weight[fit] = state.push[fit] = 0.0
            else:  # Σ w(y − m)² grows by the first term, and the weighted fit's least loss by the second
                self._rho[run] += state.error[fit + 1] ** 2 - state.error[fit] ** 2 / (1 + state.q[fit])
        state.absorb(first, end)

    @method
    def _extends_span(self, run: int) -> bool:
        span, rest, d, square = self._span, self._rest, self.state.dimension, 0.0
        for j in range(d):
            rest[j] = entry_of(self.state.features, 2 * run, j)
        for step in range(2 * self._rank[run]):  # Gram and Schmidt's method is only accurate if done twice
            row, along = step % self._rank[run], 0.0
            for j in range(d):
                along += span[run, row, j] * rest[j]
            for j in range(d):
                rest[j] -= along * span[run, row, j]
        for j in range(d):
            square += rest[j] ** 2
        if square <= (NEW_DIRECTION * self.assumptions.arm_norm) ** 2:
            return False
        for j in range(d):
            span[run, self._rank[run], j] = rest[j] / math.sqrt(square)
        self._rank[run] += 1
        return True
