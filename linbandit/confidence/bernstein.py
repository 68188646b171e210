"""The paper's Theorem 1, repaired and made computable. See docs/proofs/theorem.md."""

import math

from linbandit.confidence.base import PAPER
from linbandit.confidence.spectrum import FLOOR_SLACK, Level, SpectralBand, SpectralSet, square_in_v
from linbandit.theory.proxies import clipped_variance
from linbandit_envs.foundation.arrays import Floats1
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.compiled import compiled
from linbandit_envs.foundation.errors import fraction
from linbandit_envs.foundation.kernels import inlined
from linbandit_envs.foundation.simd import WIDTH, item, load, store


class Bernstein(SpectralSet):
    """The vector Bernstein bound: width = β‖z‖_H + λM‖z‖, where z = A⁻¹x, H = V + gI and β bounds ‖S‖_{H⁻¹}.

    It assumes a noise bound B and a variance σ². Source: Theorem 1 of arXiv 2412.20949, which is false as printed.
    The repair and its proof are in docs/proofs/theorem.md.

    delta: the probability δ with which it may fail.
    ridge: λ, which is R²/M² by default, with the least R that the assumptions allow.
    epsilon: the variance counts as σ²/(1 − ε), and the burn-in grows as 1/ε².
    nu: g is the least padding with H ⪰ e(1 + ν)²V₀.
    lazy: bound the eigenvalues of V between refreshes, which widens intervals by 1 or 2% and saves most of the time.
    """

    requires = ("noise_bound", "variance")
    guarantee = True
    origin = PAPER
    _s: float
    _v0: float
    _burn_in: float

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

    def inflated_deviation(self, assumptions: Assumptions) -> float:
        """s = σ/√(1 − ε), under these `assumptions`."""
        return math.sqrt(clipped_variance(assumptions) / (1 - self.epsilon))

    def prior(self, assumptions: Assumptions) -> float:
        """v₀, with V₀ = v₀I, under these `assumptions`."""
        reach = assumptions.bound * assumptions.arm_norm / (self.epsilon * self.inflated_deviation(assumptions))
        return (assumptions.dimension + 2) * reach**2 / math.e

    def burn_in(self, assumptions: Assumptions) -> float:
        """The least eigenvalue that V must reach, under these `assumptions`, for the padding g to vanish."""
        return math.e * (1 + self.nu) ** 2 * self.prior(assumptions)

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        self.floor_slack = FLOOR_SLACK * self.nu  # c is the more sensitive to λ_min, the smaller ν is
        self._s, self._v0 = self.inflated_deviation(assumptions), self.prior(assumptions)
        self._burn_in = self.burn_in(assumptions)

    @compiled
    def hold(self, level: Level, j: int, eigenvalues: Floats1) -> None:
        # The padding is g, the cost is ℓ = ln(det H/det V₀) + 2u, and the room is c.
        level.gamma = max(0.0, self._burn_in - eigenvalues[0])
        level.held_cost, level.slope = 2 * self.u, 1.0
        for eigenvalue in eigenvalues:
            level.held_cost += math.log((eigenvalue + level.gamma) / self._v0)
        level.room = self.room(eigenvalues[0] + level.gamma)

    @compiled
    def room(self, floor: float) -> float:
        """c: how large ‖S‖_{H⁻¹}/s may be while α = 0, when λ_min(H) is at least `floor`."""
        return room(floor, self._v0, self.assumptions.dimension)

    @compiled
    def widths(self, band: SpectralBand, first: int, end: int) -> None:
        lam, M = self.state.lam, self.assumptions.theta_norm
        for run in range(first, end):
            level = item(band.levels, (run, 0))
            beta = self._s * noise_norm(level.cost, level.room)
            for k in range(0, band.count, WIDTH):
                z_square = load(band.norms.square, (run, k))
                in_h = square_in_v(load(band.projection.root, (run, k)), z_square, lam) + level.gamma * z_square
                store(band.spread, (run, k), beta * math.sqrt(in_h) + lam * M * math.sqrt(z_square))


@inlined
def room(floor: float, v0: float, dimension: int) -> float:
    return (math.sqrt(floor / (math.e * v0)) - 1) * math.sqrt(dimension + 2)


@inlined
def noise_norm(ell: float, c: float) -> float:
    """β/s, the bound on ‖S‖_{H⁻¹}/s."""
    return math.sqrt(ell) if ell <= c * c else (ell + c * c) / (2 * c)
