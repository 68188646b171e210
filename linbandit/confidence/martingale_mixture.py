import numpy as np

from linbandit.confidence.base import PUBLISHED
from linbandit.confidence.ellipsoid import SubGaussianRadius
from linbandit.estimators.ridge import Ridge
from linbandit_envs.foundation.arrays import Floats


class MartingaleMixture(SubGaussianRadius):
    """AMM-UCB of Flynn, Reeb, Kandemir and Peters (2023): radius = √(R²(ld + 2u) + λM²)."""

    guarantee = True
    origin = PUBLISHED

    def radius(self, ridge: Ridge) -> Floats:
        return mixture_radius(ridge, self.proxy, self.assumptions.theta_norm, self.u)


def mixture_radius(ridge: Ridge, proxy: float, theta_norm: float, u: float) -> Floats:
    return np.sqrt(proxy**2 * ridge.log_det + (2 * u * proxy**2 + ridge.lam * theta_norm**2))
