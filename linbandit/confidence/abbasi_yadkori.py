import math

import numpy as np

from linbandit.confidence.base import PUBLISHED
from linbandit.confidence.ellipsoid import SubGaussianRadius
from linbandit.estimators.ridge import Ridge
from linbandit_envs.foundation.arrays import Floats


class AbbasiYadkori(SubGaussianRadius):
    """Abbasi-Yadkori, Pál and Szepesvári (2011): radius = R·√(ld + 2u) + √λ·M."""

    guarantee = True
    origin = PUBLISHED

    def radius(self, ridge: Ridge) -> Floats:
        return self.proxy * np.sqrt(ridge.log_det + 2 * self.u) + math.sqrt(ridge.lam) * self.assumptions.theta_norm
