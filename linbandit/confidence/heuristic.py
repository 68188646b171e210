"""Two radii in common use that carry no guarantee."""

import math

from linbandit.confidence.ellipsoid import RadiusProvider
from linbandit.confidence.martingale_mixture import MartingaleMixture
from linbandit.estimators.ridge import Ridge
from linbandit.theory.proxies import clipped_variance, range_proxy
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import non_negative


class FixedRadius(RadiusProvider):
    """The LinUCB of most libraries: radius = alpha, by default R_range. It does not use δ."""

    origin = "common practice"

    def __init__(self, delta: float = 0.05, ridge: float | None = None, alpha: float | None = None) -> None:
        super().__init__(delta, ridge)
        self.alpha = None if alpha is None else non_negative("alpha", alpha)

    def radius(self, ridge: Ridge) -> float:
        return range_proxy(self.assumptions) if self.alpha is None else self.alpha


class PlugInVariance(MartingaleMixture):
    """The martingale mixture with R = σ, which is wrong for spiky noise."""

    requires = ("variance",)
    origin = "common practice"

    def __init__(self, delta: float = 0.05, ridge: float | None = None) -> None:
        super().__init__(delta, ridge)

    def sub_gaussian(self, assumptions: Assumptions) -> float:
        return math.sqrt(clipped_variance(assumptions))
