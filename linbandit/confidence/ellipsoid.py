"""Sets built on one ridge state, and the small seam: a radius for the ridge ellipsoid."""

from typing import Any

import numpy as np

from linbandit.confidence.base import Band, BandSet
from linbandit.confidence.proxies import range_proxy, sharp_proxy
from linbandit.ridge import Ridge
from linbandit_envs.arrays import Floats, Ints, kernel
from linbandit_envs.assumptions import Assumptions
from linbandit_envs.errors import InputError, flag, positive


class RidgeSet(BandSet):
    """A set round the ridge estimate. `ridge` is λ, and `state` is the `Ridge`."""

    needs_norms = False

    def __init__(self, delta: float = 0.05, ridge: float | None = None) -> None:
        super().__init__(delta)
        self.ridge = None if ridge is None else positive("ridge", ridge)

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

    def radius(self, ridge: Ridge) -> Any:
        """A (runs,) array or a number, from `ridge`, `self.assumptions` and `self.delta`."""
        raise NotImplementedError

    def band(self) -> Band:
        state = self.state
        given = self.radius(state)
        radius = np.empty(self.runs)
        try:
            radius[:] = given
        except (TypeError, ValueError):
            name = type(self).__name__
            raise InputError(f"{name}.radius must return a number or shape ({self.runs},), got {given!r}") from None
        bad = _first_invalid(radius)
        if bad >= 0:
            name, value = type(self).__name__, None if given is None else radius[bad]
            raise InputError(f"{name}.radius returned {value} in round {state.count + 1}; it must be 0 or more")
        return Band(state.mean, state.root, radius)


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
def _first_invalid(radius: Floats) -> int:
    """Also makes infinite radii merely huge, so that a zero arm keeps width 0."""
    for r in range(len(radius)):
        if not radius[r] >= 0:
            return r
        radius[r] = min(radius[r], 1e150)
    return -1
