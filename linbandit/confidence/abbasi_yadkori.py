import numpy as np

from linbandit.confidence.base import PUBLISHED
from linbandit.confidence.radius import Number, RidgeLike, SubGaussianRadius
from linbandit_envs.foundation.compiled import compiled


class AbbasiYadkori(SubGaussianRadius):
    """The textbook set: radius = R·√(ld + 2u) + √λ·M, where ld = ln det(A/λ) and u = ln(1/δ).

    It assumes R-sub-Gaussian noise. Source: Abbasi-Yadkori, Pál and Szepesvári (2011). Proof: docs/proofs/published.md.

    delta: the probability δ with which it may fail.
    ridge: λ, which is R²/M² by default.
    sharp: use the least R that the assumptions allow, in place of the noise bound.
    """

    guarantee = True
    origin = PUBLISHED

    @compiled
    def radius(self, ridge: RidgeLike) -> Number:
        return self.R * np.sqrt(ridge.log_det + 2 * self.u) + self.ridge_bias
