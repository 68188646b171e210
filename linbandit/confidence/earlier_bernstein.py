"""Three earlier Bernstein bounds on ‖S‖_{A⁻¹}. docs/proofs/published.md explains their default ridges."""

import math
from typing import Any

from linbandit.confidence.base import PUBLISHED
from linbandit.confidence.ellipsoid import RadiusProvider
from linbandit.estimators.ridge import Ridge
from linbandit.theory.proxies import clipped_variance

NOMINAL_HORIZON = 100_000  # sets the default ridge when no horizon is given; any fixed ridge is valid


class NoiseNormBound(RadiusProvider):
    """radius = β + √λ·M, for a bound β on ‖S‖_{A⁻¹}."""

    requires = ("noise_bound", "variance")
    ridge_factor = 1.5

    def default_ridge(self) -> float:
        """A multiple of Lβ/M, with β taken at the horizon and λ = L². If β ∝ 1/√λ, Lβ/M minimises the radius."""
        known, horizon = self.assumptions, self.horizon or NOMINAL_HORIZON
        unit = known.arm_norm**2
        log_det = known.dimension * math.log1p(horizon / known.dimension)
        return self.ridge_factor * known.arm_norm * float(self.beta(horizon, unit, log_det)) / known.theta_norm

    def beta(self, count: int, lam: float, log_det: Any) -> Any:
        """The bound after `count` ≥ 1 samples."""
        raise NotImplementedError

    def iota(self, count: int) -> float:
        return math.log(4 * count**2) + self.u

    def radius(self, ridge: Ridge) -> Any:
        beta = self.beta(ridge.count, ridge.lam, ridge.log_det) if ridge.count else 0.0
        return beta + math.sqrt(ridge.lam) * self.assumptions.theta_norm


class Zhou(NoiseNormBound):
    """Zhou, Gu and Szepesvári (2021): β = 8σ√(d·ln(1 + tL²/(dλ))·ι) + 4Bι, with ι = ln(4t²/δ)."""

    ridge_factor = 10.0
    guarantee = True
    origin = PUBLISHED

    def beta(self, count: int, lam: float, log_det: Any) -> float:
        known, iota = self.assumptions, self.iota(count)
        volume = known.dimension * math.log1p(count * known.arm_norm**2 / (known.dimension * lam))
        return 8 * math.sqrt(clipped_variance(known) * volume * iota) + 4 * known.bound * iota


class Zhao(NoiseNormBound):
    """Zhao, He, Zhou, Zhang and Gu (2023), Theorem 2.1: β = 16ρσ√(tι) + 6ρBι, with ρ = L/√λ."""

    ridge_factor = 2.0
    guarantee = True
    origin = PUBLISHED

    def beta(self, count: int, lam: float, log_det: Any) -> float:
        known, iota = self.assumptions, self.iota(count)
        rho = known.arm_norm / math.sqrt(lam)
        return rho * (16 * math.sqrt(clipped_variance(known) * count * iota) + 6 * known.bound * iota)


class Faury(NoiseNormBound):
    """Faury, Abeille, Calauzènes and Fercoq (2020), rescaled: β = σ²√λ/(2BL) + (BL/√λ)(ld + 2d·ln 2 + 2u)."""

    guarantee = True
    origin = PUBLISHED

    def beta(self, count: int, lam: float, log_det: Any) -> Any:
        known = self.assumptions
        scale = known.bound * known.arm_norm / math.sqrt(lam)
        return clipped_variance(known) / (2 * scale) + scale * (log_det + known.dimension * math.log(4) + 2 * self.u)
