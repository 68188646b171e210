from linbandit.confidence.base import PUBLISHED
from linbandit.confidence.ellipsoid import EllipsoidSet
from linbandit.estimators.ridge import Ridge
from linbandit.theory.proxies import least_variance, revealed_proxy, sharp_proxy
from linbandit.theory.radii import mixture_radius
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.compiled import method


class WeightedMixture(EllipsoidSet):
    """Weighted least squares: `MartingaleMixture` on x/R and y/R, with radius √(ld + 2u + 1), for each round's own R.

    That R is the least sub-Gaussian constant that the assumptions and the round's revealed variance allow. Source:
    Kirschner and Krause (2018), with the radius of Flynn and others (2023). Proof: docs/proofs/published.md.

    delta: the probability δ with which it may fail.
    """

    guarantee = True
    origin = PUBLISHED
    _least_variance: float

    def constants(self, assumptions: Assumptions, horizon: int | None) -> dict[str, float]:
        R = sharp_proxy(assumptions)
        return {"R": R, "ridge": (R / assumptions.theta_norm) ** 2}

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        self._least_variance = least_variance(assumptions)
        self._begin(Ridge(assumptions.dimension, runs, assumptions.theta_norm**-2))

    @method
    def _learn(self, first: int, end: int) -> None:
        state, known = self.state, self.assumptions
        state.measure(self._sample, first, end)
        for run in range(first, end):
            R = revealed_proxy(sharp_proxy(known), max(self._sample.variances[run], self._least_variance), known.bound)
            state.weight[run], state.push[run] = 1 / R**2, state.error[run] / R**2
        state.absorb(first, end)

    @method
    def _size(self, first: int, end: int) -> None:
        for run in range(first, end):
            self._radii[run] = mixture_radius(1.0, self.state.log_dets[run], self.u, 1.0, 1.0)
