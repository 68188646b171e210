from linbandit.confidence.base import PUBLISHED
from linbandit.confidence.radius import Number, RidgeLike, SubGaussianRadius
from linbandit.theory.radii import mixture_radius
from linbandit_envs.foundation.compiled import compiled


class MartingaleMixture(SubGaussianRadius):
    """AMM-UCB: radius = √(R²(ld + 2u) + λM²), where ld = ln det(A/λ) and u = ln(1/δ).

    It assumes R-sub-Gaussian noise. Source: Flynn, Reeb, Kandemir and Peters (2023). Proof: docs/proofs/published.md.

    delta: the probability δ with which it may fail.
    ridge: λ, which is R²/M² by default.
    sharp: use the least R that the assumptions allow, in place of the noise bound.
    """

    guarantee = True
    origin = PUBLISHED

    @compiled
    def radius(self, ridge: RidgeLike) -> Number:
        return mixture_radius(self.R, ridge.log_det, self.u, ridge.lam, self.assumptions.theta_norm)
