"""The paper's proof, aimed at each arm. See docs/proofs/directional.md."""

import math
from typing import Any

import numpy as np

from linbandit.confidence.base import PROJECT
from linbandit.confidence.spectrum import Level, SpectralBand, SpectralSet, square_in_v
from linbandit.theory.proxies import clipped_variance, local_proxy, sharp_proxy
from linbandit.theory.radii import mixture_radius
from linbandit_envs.foundation.arrays import Floats1
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.compiled import compiled
from linbandit_envs.foundation.kernels import inlined
from linbandit_envs.foundation.simd import WIDTH, item, load, store, where

LEVELS = 4
LEVEL_RATIO = 1.6
POSTERIOR_SHARE = 0.25  # f: the posterior's longest half-axis, as a fraction of the prior's radius


class DirectionalBernstein(SpectralSet):
    """The least of four widths C/η + η·s²‖z‖²_V/2 + λM‖z‖, with z = A⁻¹x, and of the sharp martingale mixture's.

    It aims the proof of the paper's Theorem 1 at each arm, and assumes a noise bound B and a variance σ². It is this
    project's own, and is not peer-reviewed. Proof: docs/proofs/directional.md.

    delta: the probability δ with which it may fail.
    ridge: λ, which is R²/M² by default, with the least R that the assumptions allow.
    lazy: bound the eigenvalues of V between refreshes, which widens intervals by 1 or 2% and saves most of the time.
    """

    requires = ("noise_bound", "variance")
    guarantee = True
    origin = PROJECT
    levels = LEVELS
    _local_proxies: Floats1  # s²(ε), by level
    _prior_radii: Floats1  # r, by level

    def constants(self, assumptions: Assumptions, horizon: int | None) -> dict[str, float]:
        return super().constants(assumptions, horizon) | {"R": sharp_proxy(assumptions)}

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        bound = assumptions.bound
        ratio = clipped_variance(assumptions) / bound**2
        epsilons = max(1.0, -math.log(ratio)) / LEVEL_RATIO ** np.arange(LEVELS)
        local = [bound**2 * local_proxy(epsilon, ratio) for epsilon in epsilons]
        self._local_proxies = np.minimum(local, sharp_proxy(assumptions) ** 2)
        self._prior_radii = epsilons / (bound * assumptions.arm_norm)

    @compiled
    def hold(self, level: Level, j: int, eigenvalues: Floats1) -> None:
        # The cost is C, and the room is how far from 0 the posterior's centre may be.
        shape, r, s_square = self.assumptions.dimension + 2, self._prior_radii[j], self._local_proxies[j]
        least = eigenvalues[0]
        gamma = level.gamma = max(0.0, shape / (POSTERIOR_SHARE * r) ** 2 / s_square - least)
        level.held_cost = math.log(2 * LEVELS) + self.u
        for eigenvalue in eigenvalues:
            h = s_square * (eigenvalue + gamma)
            level.held_cost += (math.log(h * r * r / shape) + s_square * eigenvalue / h) / 2
        level.slope = (1 + gamma / (least + gamma)) / 2
        level.room = r - math.sqrt(shape / (s_square * (least + gamma)))

    @compiled
    def widths(self, band: SpectralBand, first: int, end: int) -> None:
        lam, M, R = self.state.lam, self.assumptions.theta_norm, sharp_proxy(self.assumptions)
        for run in range(first, end):
            mixture = mixture_radius(R, item(self.state.log_dets, (run,)), self.u + math.log(2), lam, M)
            a, b = _terms(band.levels, self._local_proxies, run, 0), _terms(band.levels, self._local_proxies, run, 1)
            c, d = _terms(band.levels, self._local_proxies, run, 2), _terms(band.levels, self._local_proxies, run, 3)
            for k in range(0, band.count, WIDTH):
                root, z_square = load(band.projection.root, (run, k)), load(band.norms.square, (run, k))
                in_v, length = square_in_v(root, z_square, lam), math.sqrt(z_square)
                arm = length, math.sqrt(in_v), in_v / max(length, 1e-300)
                noise = min(
                    min(_noise_width(a, arm), _noise_width(b, arm)), min(_noise_width(c, arm), _noise_width(d, arm))
                )
                store(band.spread, (run, k), min(noise + lam * M * length, mixture * root))


@inlined
def _terms(levels: Any, local_proxies: Floats1, run: int, j: int) -> tuple[float, float, float]:
    """The factors of `_noise_width` that do not depend on the arm."""
    level, s_square = item(levels, (run, j)), item(local_proxies, (j,))
    return math.sqrt(2 * level.cost * s_square), level.cost / level.room, level.room * s_square / 2


@inlined
def _noise_width(terms: Any, arm: Any) -> Any:
    """C/η + η·s²‖z‖²_V/2 at the best η ≤ room/‖z‖. `arm` is ‖z‖, ‖z‖_V and ‖z‖²_V/‖z‖."""
    falling, rising = terms[1] * arm[0], terms[2] * arm[2]
    return where(falling <= rising, terms[0] * arm[1], falling + rising)
