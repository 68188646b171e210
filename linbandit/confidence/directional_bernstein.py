"""The paper's proof, aimed at each arm. See docs/proofs/directional.md."""

import math

import numpy as np

from linbandit.confidence.base import PROJECT
from linbandit.confidence.martingale_mixture import mixture_radius
from linbandit.confidence.spectrum import SpectralSet
from linbandit.theory.proxies import clipped_variance, local_proxy, sharp_proxy
from linbandit_envs.foundation.arrays import Floats, Ints, kernel
from linbandit_envs.foundation.assumptions import Assumptions

LEVELS = 4
LEVEL_RATIO = 1.6
POSTERIOR_SHARE = 0.25  # f: the posterior's longest half-axis, as a fraction of the prior's radius


class DirectionalBernstein(SpectralSet):
    """The least of four PAC-Bayes widths, whose posteriors point along A⁻¹x, and the sharp martingale mixture's."""

    requires = ("noise_bound", "variance")
    guarantee = True
    origin = PROJECT
    levels = LEVELS

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        bound = assumptions.bound
        ratio = clipped_variance(assumptions) / bound**2
        epsilons = max(1.0, -math.log(ratio)) / LEVEL_RATIO ** np.arange(LEVELS)
        self._sharp = sharp_proxy(assumptions)
        self._proxies = np.minimum([bound**2 * local_proxy(epsilon, ratio) for epsilon in epsilons], self._sharp**2)
        self._prior_radii = epsilons[:, None] / (bound * assumptions.arm_norm)
        self._reach = np.empty((LEVELS, runs))  # how far the posterior's centre may be from 0

    def refresh(self, runs: Ints, eigenvalues: Floats) -> tuple[Floats, Floats, Floats]:
        shape, r, proxy = self.assumptions.dimension + 2, self._prior_radii, self._proxies[:, None]
        least = eigenvalues[:, 0]
        gamma = np.maximum(0, shape / (POSTERIOR_SHARE * r) ** 2 / proxy - least)
        padded = eigenvalues + gamma[:, :, None]  # h/s²
        terms = np.log(padded * (proxy * r**2 / shape)[:, :, None]) + eigenvalues / padded
        self._reach[:, runs] = r - np.sqrt(shape / (proxy * (least + gamma)))
        return gamma, terms.sum(axis=2) / 2 + math.log(2 * LEVELS) + self.u, (1 + gamma / (least + gamma)) / 2

    def fill(self, width: Floats) -> None:
        state, theta_norm = self.state, self.assumptions.theta_norm
        mixture = mixture_radius(state, self._sharp, theta_norm, self.u + math.log(2))
        _widths(
            state.root, state.z_square, self.cost, self._reach, self._proxies, mixture, state.lam, theta_norm, width
        )


@kernel
def _widths(
    root: Floats,
    z_square: Floats,
    cost: Floats,
    reach: Floats,
    proxies: Floats,
    mixture: Floats,
    lam: float,
    theta_norm: float,
    width: Floats,
) -> None:
    """C/η + η·s²‖z‖²_V/2 at the best η ≤ reach/‖z‖, with all that does not depend on the arm worked out first."""
    arms, runs = root.shape
    terms = np.empty((3, LEVELS, runs))
    for j in range(LEVELS):
        for r in range(runs):
            terms[0, j, r] = math.sqrt(2 * cost[j, r] * proxies[j])
            terms[1, j, r] = cost[j, r] / reach[j, r]
            terms[2, j, r] = reach[j, r] * proxies[j] / 2
    for k in range(arms):
        for r in range(runs):
            length = math.sqrt(z_square[k, r])
            in_v = max(0.0, root[k, r] * root[k, r] - lam * z_square[k, r])
            length_in_v, quotient = math.sqrt(in_v), in_v / max(length, 1e-300)
            least = math.inf
            for j in range(LEVELS):
                falling, rising = terms[1, j, r] * length, terms[2, j, r] * quotient
                least = min(least, terms[0, j, r] * length_in_v if falling <= rising else falling + rising)
            width[k, r] = min(least + lam * theta_norm * length, mixture[r] * root[k, r])
