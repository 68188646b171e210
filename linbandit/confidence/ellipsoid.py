"""Sets built on one ridge state, and the small seam: a radius for the ridge ellipsoid."""

from typing import Any

import numpy as np

from linbandit.confidence.base import Band, BandSet
from linbandit.estimators.ridge import Ridge
from linbandit.theory.proxies import LEAST_DEVIATION, range_proxy, sharp_proxy
from linbandit_envs.foundation.arrays import Floats, Ints, kernel
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import InputError, flag, positive

_FLOAT = np.dtype(np.float64)


class RidgeSet(BandSet):
    """A set round the ridge estimate. `ridge` is λ, and `state` is the `Ridge`."""

    needs_norms = False
    ridge: float | None = None

    def __init__(self, delta: float = 0.05, ridge: float | None = None) -> None:
        super().__init__(delta)
        self.ridge = None if ridge is None else positive("ridge", ridge)

    def check(self, assumptions: Assumptions, horizon: int | None) -> None:
        super().check(assumptions, horizon)
        least = (LEAST_DEVIATION * assumptions.arm_norm) ** 2
        if self.ridge is not None and self.ridge < least:
            raise InputError(f"ridge = {self.ridge:g} is lost in rounding: with these arms, the least is {least:.3g}")

    def default_ridge(self) -> float:
        """R²/M², which does not depend on the units of rewards and follows those of features."""
        return (range_proxy(self.assumptions) / self.assumptions.theta_norm) ** 2

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        self.state = Ridge(assumptions.dimension, runs, self.ridge or self.default_ridge(), self.needs_norms)

    def offer(self, arms: Floats, fixed: bool) -> None:
        self.state.offer(arms, fixed)

    def update(self, actions: Ints, rewards: Floats) -> None:
        self.state.update(actions, rewards)

    def fit(self, features: Floats, rewards: Floats) -> None:
        if type(self).update is RidgeSet.update:
            self.state.fit(features, rewards)
        else:
            super().fit(features, rewards)


class RadiusProvider(RidgeSet):
    """The ellipsoid ‖θ − θ̂‖_A ≤ radius. An arm's interval is xᵀθ̂ ± radius·√(xᵀA⁻¹x)."""

    _band = Band(*np.empty((3, 0)))

    def radius(self, ridge: Ridge) -> Any:
        """A (runs,) array or a number, from `ridge`, `self.assumptions` and `self.delta`."""
        raise NotImplementedError

    def band(self) -> Band:
        state = self.state
        given = radius = self.radius(state)
        if type(given) is not np.ndarray or given.shape != state.log_det.shape or given.dtype is not _FLOAT:
            try:
                radius = np.full(self.runs, given, _FLOAT)
            except (TypeError, ValueError):
                problem = f"must return a number or shape ({self.runs},), got {given!r}"
                raise InputError(f"{type(self).__name__}.radius {problem}") from None
        band = self._band
        if band.centre is not state.mean:
            band = self._band = Band(state.mean, state.root, np.empty(self.runs))
        if not _copy_if_valid(radius, band.radius):
            value = None if given is None else radius[~(radius >= 0)][0]
            name = type(self).__name__
            raise InputError(f"{name}.radius returned {value} in round {state.count + 1}; it must be 0 or more")
        return band


class SubGaussianRadius(RadiusProvider):
    """A radius that needs only a sub-Gaussian constant R. `sharp` takes the least R that the assumptions allow."""

    def __init__(self, delta: float = 0.05, ridge: float | None = None, sharp: bool = False) -> None:
        super().__init__(delta, ridge)
        self.sharp = flag("sharp", sharp)

    def sub_gaussian(self, assumptions: Assumptions) -> float:
        return sharp_proxy(assumptions) if self.sharp else range_proxy(assumptions)

    def default_ridge(self) -> float:
        return (self.proxy / self.assumptions.theta_norm) ** 2

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        self.check(assumptions, horizon)
        self.proxy = self.sub_gaussian(assumptions)
        super().reset(assumptions, runs, horizon)


@kernel
def _copy_if_valid(given: Floats, radius: Floats) -> bool:
    """Infinite radii become merely huge, so that a zero arm keeps width 0."""
    valid = True
    for r in range(len(radius)):
        valid &= given[r] >= 0
        radius[r] = given[r] if given[r] < 1e150 else 1e150
    return valid
