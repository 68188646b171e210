"""Radii in common use that carry no guarantee."""

import math

from linbandit.confidence.martingale_mixture import MartingaleMixture
from linbandit.confidence.radius import Number, RadiusProvider, RidgeLike, SubGaussianRadius
from linbandit.theory.proxies import clipped_variance, range_proxy
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.compiled import compiled
from linbandit_envs.foundation.errors import non_negative


class FixedRadius(RadiusProvider):
    """The LinUCB of most libraries: radius = alpha. It has no proof and no guarantee.

    delta: kept for the tables, and not used.
    ridge: λ, which is R²/M² by default.
    alpha: the radius. By default it is R, and so assumes a noise bound or a sub-Gaussian constant.
    """

    origin = "common practice"
    _alpha: float

    def __init__(self, delta: float = 0.05, ridge: float | None = None, alpha: float | None = None) -> None:
        super().__init__(delta, ridge)
        self.alpha = None if alpha is None else non_negative("alpha", alpha)
        if alpha is not None:
            self.requires = ()

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        self._alpha = range_proxy(assumptions) if self.alpha is None else self.alpha

    @compiled
    def radius(self, ridge: RidgeLike) -> Number:
        return self._alpha


class PlugInVariance(MartingaleMixture):
    """`MartingaleMixture` with R = σ: radius = √(σ²(ld + 2u) + λM²). It is common practice, and fails for spiky noise.

    It assumes a variance σ², and has no proof and no guarantee.

    delta: the δ in u = ln(1/δ).
    ridge: λ, which is σ²/M² by default.
    """

    requires = ("variance",)
    origin = "common practice"

    def __init__(self, delta: float = 0.05, ridge: float | None = None) -> None:
        super().__init__(delta, ridge)

    def sub_gaussian(self, assumptions: Assumptions) -> float:
        return math.sqrt(clipped_variance(assumptions))


class Posterior(SubGaussianRadius):
    """One standard deviation of the Gaussian posterior, for noise of scale σ if that is declared, and R otherwise."""

    requires = ()
    origin = "common practice"

    def sub_gaussian(self, assumptions: Assumptions) -> float:
        return range_proxy(assumptions) if assumptions.variance is None else math.sqrt(clipped_variance(assumptions))

    @compiled
    def radius(self, ridge: RidgeLike) -> Number:
        return self.R
