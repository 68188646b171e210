"""Sets round the ordinary ridge estimate, and the small seam: a radius for its ellipsoid."""

import copy
import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from linbandit.confidence.bands import HUGE, ArmsBand
from linbandit.confidence.ellipsoid import EllipsoidSet
from linbandit.estimators.ridge import Ridge
from linbandit.estimators.sample import is_plain
from linbandit.theory.proxies import LEAST_DEVIATION, clipped_variance, range_proxy, sharp_proxy
from linbandit_envs.foundation.arrays import Floats1
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.compiled import compiled, entry, method
from linbandit_envs.foundation.errors import InputError, flag, positive
from linbandit_envs.foundation.simd import item, store


class RidgeSet(EllipsoidSet):
    """A set round the ridge estimate. `ridge` is λ, and `state` is the `Ridge`."""

    state: Ridge
    ridge_bias: float  # √λ·M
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
        proxy = range_proxy(self.assumptions)
        return (proxy**2 if proxy < math.inf else clipped_variance(self.assumptions)) / self.assumptions.theta_norm**2

    def constants(self, assumptions: Assumptions, horizon: int | None) -> dict[str, float]:
        twin = copy.deepcopy(self)  # a subclass may choose its ridge in `reset`
        twin.reset(assumptions, 1, horizon)
        return {"ridge": twin.state.lam}

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        self._begin(Ridge(assumptions.dimension, runs, self.ridge or self.default_ridge()))
        self.ridge_bias = math.sqrt(self.state.lam) * assumptions.theta_norm

    @method
    def _learn(self, first: int, end: int) -> None:
        self.state.measure(self._sample, first, end)
        self.state.absorb(first, end)


class OneRun(NamedTuple):
    """What a compiled radius may read of the ridge."""

    lam: float
    count: int  # type: ignore[assignment]
    log_det: float
    residual_sum: float


# A formula gets all runs' values from Python, and one run's from compiled code.
RidgeLike = Annotated[Ridge, OneRun]
Number = Annotated[Any, np.dtype(np.float64)]


class RadiusProvider(RidgeSet):
    """The base of sets that are the ellipsoid ‖θ − θ̂‖_A ≤ radius. Subclass it with `radius`.

    An arm's interval is xᵀθ̂ ± radius·√(xᵀA⁻¹x), where θ̂ is the ridge estimate and A = λI + Σxxᵀ.

    delta: the probability δ with which the set may fail.
    ridge: λ, which is R²/M² by default.
    """

    plain_formulas = True

    _in_python: bool

    @compiled
    def radius(self, ridge: RidgeLike) -> Number:
        """A number or a (runs,) array, from the `Ridge` called `ridge`, `self.assumptions` and `self.delta`."""
        raise NotImplementedError

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        self._in_python = not self.formulas_are_compiled()

    @method
    def _size(self, first: int, end: int) -> None:
        state = self.state
        for run in range(first, first if self._in_python else end):
            at = (run,)
            totals = OneRun(state.lam, item(state.counts, at), item(state.log_dets, at), item(state.residual_sums, at))
            radius = self.radius(totals)  # type: ignore[arg-type]
            if not radius >= 0:
                raise InputError("a compiled radius returned NaN or a negative number; it must be 0 or more")
            store(self._radii, at, min(radius, HUGE))

    def _refresh(self, band: ArmsBand, whole: bool) -> None:
        self._resize()

    def _resize(self) -> None:
        if not self._in_python:
            return self._size(0, self.runs)
        given = radius = self.radius(self.state)
        if not is_plain(given, self._radii.dtype, self._radii.shape):
            try:
                radius = np.full(self.runs, given, np.float64)
            except (TypeError, ValueError):
                problem = f"must return a number or shape ({self.runs},), got {given!r}"
                raise InputError(f"{type(self).__name__}.radius {problem}") from None
        if not self._accept(radius):
            value, name = None if given is None else radius[~(radius >= 0)][0], type(self).__name__
            raise InputError(f"{name}.radius returned {value} in round {self.state.count + 1}; it must be 0 or more")

    @entry
    def _accept(self, radii: Floats1) -> bool:
        valid = True
        for run in range(len(radii)):
            valid &= radii[run] >= 0
            self._radii[run] = min(radii[run], HUGE)
        return valid


class SubGaussianRadius(RadiusProvider):
    """A radius that needs only a sub-Gaussian constant R. `sharp` takes the least R that the assumptions allow."""

    R: float

    def __init__(self, delta: float = 0.05, ridge: float | None = None, sharp: bool = False) -> None:
        super().__init__(delta, ridge)
        self.sharp = flag("sharp", sharp)

    def sub_gaussian(self, assumptions: Assumptions) -> float:
        """The R that it uses under these `assumptions`."""
        return sharp_proxy(assumptions) if self.sharp else range_proxy(assumptions)

    def default_ridge(self) -> float:
        return (self.R / self.assumptions.theta_norm) ** 2

    def constants(self, assumptions: Assumptions, horizon: int | None) -> dict[str, float]:
        return super().constants(assumptions, horizon) | {"R": self.sub_gaussian(assumptions)}

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        self.check(assumptions, horizon)
        self.R = self.sub_gaussian(assumptions)
        super().reset(assumptions, runs, horizon)
