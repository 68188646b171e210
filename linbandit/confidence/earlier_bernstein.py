"""Three earlier Bernstein bounds on ‖S‖_{A⁻¹}. docs/proofs/published.md explains their default ridges."""

import math

from linbandit.confidence.base import PUBLISHED
from linbandit.confidence.radius import Number, RadiusProvider, RidgeLike
from linbandit.theory.proxies import clipped_variance
from linbandit_envs.foundation.compiled import compiled
from linbandit_envs.foundation.kernels import inlined

NOMINAL_HORIZON = 100_000  # sets the default ridge when no horizon is given; any fixed ridge is valid


@inlined
def iota(count: float, u: float) -> float:
    """ι = ln(4t²/δ)."""
    return 2 * math.log(2 * count) + u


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

    @compiled
    def beta(self, count: float, lam: float, log_det: Number) -> Number:
        """The bound after `count` ≥ 1 samples, for the ridge `lam` and ld = `log_det`."""
        raise NotImplementedError

    @compiled
    def radius(self, ridge: RidgeLike) -> Number:
        beta = self.beta(ridge.count, ridge.lam, ridge.log_det) if ridge.count else 0.0
        return beta + self.ridge_bias


class Zhou(NoiseNormBound):
    """radius = 8σ√(d·ln(1 + tL²/(dλ))·ι) + 4Bι + √λ·M after t samples, with ι = ln(4t²/δ).

    This is the inequality of Zhou, Gu and Szepesvári (2021) in unweighted OFUL, with its proof's constants, and not
    their algorithm. It assumes a noise bound B and a variance σ². See docs/proofs/published.md.

    delta: the probability δ with which it may fail.
    ridge: λ. The default grows with the horizon.
    """

    ridge_factor = 10.0
    guarantee = True
    origin = PUBLISHED

    @compiled
    def beta(self, count: float, lam: float, log_det: Number) -> Number:
        known, confidence = self.assumptions, iota(count, self.u)
        volume = known.dimension * math.log1p(count * known.arm_norm**2 / (known.dimension * lam))
        return 8 * math.sqrt(clipped_variance(known) * volume * confidence) + 4 * known.bound * confidence


class Zhao(NoiseNormBound):
    """radius = (16σ√(tι) + 6Bι)·L/√λ + √λ·M after t samples, with ι = ln(4t²/δ).

    This is Theorem 2.1 of Zhao, He, Zhou, Zhang and Gu (2023) in unweighted OFUL, with its proof's constants, and not
    their algorithm. It assumes a noise bound B and a variance σ². See docs/proofs/published.md.

    delta: the probability δ with which it may fail.
    ridge: λ. The default grows with the horizon.
    """

    ridge_factor = 2.0
    guarantee = True
    origin = PUBLISHED

    @compiled
    def beta(self, count: float, lam: float, log_det: Number) -> Number:
        known, confidence = self.assumptions, iota(count, self.u)
        rho = known.arm_norm / math.sqrt(lam)
        return rho * (16 * math.sqrt(clipped_variance(known) * count * confidence) + 6 * known.bound * confidence)


class Faury(NoiseNormBound):
    """radius = σ²√λ/(2BL) + (ld + 2d·ln 2 + 2u)·BL/√λ + √λ·M, where ld = ln det(A/λ) and u = ln(1/δ).

    It assumes a noise bound B and a variance σ². Source: Faury, Abeille, Calauzènes and Fercoq (2020), rescaled as in
    docs/proofs/published.md.

    delta: the probability δ with which it may fail.
    ridge: λ. The default grows with the horizon.
    """

    guarantee = True
    origin = PUBLISHED

    @compiled
    def beta(self, count: float, lam: float, log_det: Number) -> Number:
        known = self.assumptions
        scale = known.bound * known.arm_norm / math.sqrt(lam)
        return clipped_variance(known) / (2 * scale) + scale * (log_det + known.dimension * math.log(4) + 2 * self.u)
