"""The paper's Theorem 1, repaired and made computable. See docs/proofs/theorem.md."""

import math

import numpy as np

from linbandit.confidence.base import PAPER
from linbandit.confidence.spectrum import FLOOR_SLACK, SpectralSet
from linbandit.theory.proxies import clipped_variance
from linbandit_envs.foundation.arrays import Floats, Ints, kernel
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import fraction


class Bernstein(SpectralSet):
    """width = β‖z‖_H + λM‖z‖, where z = A⁻¹x, H = V + gI and β bounds ‖S‖_{H⁻¹}.

    epsilon: the variance counts as σ²/(1 − ε), and the burn-in grows as 1/ε².
    nu: g is the least padding with H ⪰ e(1 + ν)²V₀.
    """

    requires = ("noise_bound", "variance")
    guarantee = True
    origin = PAPER

    def __init__(
        self,
        delta: float = 0.05,
        ridge: float | None = None,
        epsilon: float = 0.8,
        nu: float = 0.9,
        lazy: bool = True,
    ) -> None:
        super().__init__(delta, ridge, lazy)
        self.epsilon = fraction("epsilon", epsilon)
        self.nu = fraction("nu", nu)

    def proxy(self, assumptions: Assumptions) -> float:
        """s = σ/√(1 − ε)."""
        return math.sqrt(clipped_variance(assumptions) / (1 - self.epsilon))

    def prior(self, assumptions: Assumptions) -> float:
        """v₀, with V₀ = v₀I."""
        reach = assumptions.bound * assumptions.arm_norm / (self.epsilon * self.proxy(assumptions))
        return (assumptions.dimension + 2) * reach**2 / math.e

    def burn_in(self, assumptions: Assumptions) -> float:
        """The least eigenvalue that V must reach for the padding g to vanish."""
        return math.e * (1 + self.nu) ** 2 * self.prior(assumptions)

    def room(self, floor: Floats) -> Floats:
        """c: how large ‖S‖_{H⁻¹}/s may be while α = 0, when λ_min(H) ≥ floor."""
        c: Floats = (np.sqrt(floor / (math.e * self._v0)) - 1) * math.sqrt(self.assumptions.dimension + 2)
        return c

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        self.floor_slack = FLOOR_SLACK * self.nu  # c is the more sensitive to λ_min, the smaller ν is
        self._s, self._v0, self._burn_in = self.proxy(assumptions), self.prior(assumptions), self.burn_in(assumptions)
        self._g, self._c = np.empty(runs), np.empty(runs)

    def refresh(self, runs: Ints, eigenvalues: Floats) -> tuple[Floats, Floats, float]:
        g = self._g[runs] = np.maximum(0, self._burn_in - eigenvalues[:, 0])
        self._c[runs] = self.room(eigenvalues[:, 0] + g)
        ell = np.log((eigenvalues + g[:, None]) / self._v0).sum(axis=1) + 2 * self.u
        return g[None], ell[None], 1.0

    def fill(self, width: Floats) -> None:
        state, theta_norm = self.state, self.assumptions.theta_norm
        _widths(state.root, state.z_square, self.cost, self._g, self._c, self._s, state.lam, theta_norm, width)


@kernel
def _widths(
    root: Floats,
    z_square: Floats,
    ell: Floats,
    g: Floats,
    c: Floats,
    s: float,
    lam: float,
    theta_norm: float,
    width: Floats,
) -> None:
    arms, runs = root.shape
    beta = np.empty(runs)
    for r in range(runs):
        beta[r] = s * (math.sqrt(ell[0, r]) if ell[0, r] <= c[r] ** 2 else (ell[0, r] + c[r] ** 2) / (2 * c[r]))
    for k in range(arms):
        for r in range(runs):
            in_v = max(0.0, root[k, r] * root[k, r] - lam * z_square[k, r])
            bias = lam * theta_norm * math.sqrt(z_square[k, r])
            width[k, r] = beta[r] * math.sqrt(in_v + g[r] * z_square[k, r]) + bias
