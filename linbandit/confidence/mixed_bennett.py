import math

import numpy as np

from linbandit.confidence.base import PUBLISHED
from linbandit.confidence.radius import RidgeSet
from linbandit.theory.bennett_mixture import boundary, boundary_table
from linbandit.theory.proxies import clipped_variance
from linbandit_envs.foundation.arrays import Floats1, Floats2
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.compiled import method
from linbandit_envs.foundation.errors import InputError, positive

GREATEST_RATIO = 1e9  # of ρ/c², above which the gamma functions lose their accuracy
TABLE_ROUNDS = 1e9  # past this many, the radius is still valid but no longer the least


class MixedBennett(RidgeSet):
    """radius = s + √λ·M, where s bounds ‖S‖_{A⁻¹} by a mixture of Bennett's bounds at the variance v = σ²·Σ q/(1 + q).

    It assumes a noise bound B and a variance σ². Source: Martinez-Taboada, González and Ramdas, arXiv 2511.03606. The
    equation for s, and its proof, are in docs/proofs/published.md.

    delta: the probability δ with which it may fail.
    ridge: λ, which is σ²/M² by default.
    rho: the variance ρ near which the mixture is tightest, which is σ² by default.
    """

    requires = ("noise_bound", "variance")
    guarantee = True
    origin = PUBLISHED
    _c: float  # the bound on a step of ‖S‖_{A⁻¹}
    _r: float  # ρ/c²
    _boundary: Floats2
    _v: Floats1  # v/c², by run

    def __init__(self, delta: float = 0.05, ridge: float | None = None, rho: float | None = None) -> None:
        super().__init__(delta, ridge)
        self.rho = None if rho is None else positive("rho", rho)

    def default_ridge(self) -> float:
        return clipped_variance(self.assumptions) / self.assumptions.theta_norm**2

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        variance, L, lam, d = clipped_variance(assumptions), assumptions.arm_norm, self.state.lam, assumptions.dimension
        self._c = assumptions.bound * L / math.sqrt(lam + L * L)
        self._r, self._v = (self.rho or variance) / self._c**2, np.zeros(runs)
        largest = variance * d * math.log1p(TABLE_ROUNDS * L * L / (d * lam))  # as Σ q/(1 + q) ≤ ld
        with np.errstate(all="ignore"):
            self._boundary = boundary_table(self._r, largest / self._c**2, self.u)
        if self._r > GREATEST_RATIO or not np.isfinite(self._boundary).all():
            raise InputError(f"MixedBennett cannot be computed with ρ/c² = {self._r:.3g}: lower its rho or its ridge")

    @method
    def _learn(self, first: int, end: int) -> None:
        state = self.state
        state.measure(self._sample, first, end)
        for run in range(first, end):
            self._v[run] += clipped_variance(self.assumptions) / self._c**2 * state.q[run] / (1 + state.q[run])
        state.absorb(first, end)

    @method
    def _size(self, first: int, end: int) -> None:
        for run in range(first, end):
            self._radii[run] = self._c * boundary(self._boundary, self._v[run], self._r) + self.ridge_bias
