"""The engine of sets that are a quadratic cut by the ball ‖θ‖ ≤ M. See docs/proofs/ball.md."""

import numpy as np

from linbandit.confidence.ball_cut import BallCut
from linbandit.confidence.bands import ArmsBand
from linbandit.confidence.engine import CompiledSet
from linbandit.estimators.factor import Factor
from linbandit.theory.proxies import range_proxy, sharp_proxy
from linbandit_envs.foundation.arms import Arms
from linbandit_envs.foundation.arrays import Floats1
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.compiled import method
from linbandit_envs.foundation.errors import flag


class QuadraticSet(CompiledSet):
    """‖θ − θ̂‖²_A ≤ ρ + λ‖θ‖², for each run's first fit of `state`, where λ = R²/M². `_learn` keeps `_rho` up."""

    fits_per_run = 1
    effort = 20
    R: float
    state: Factor
    _rho: Floats1

    def __init__(self, delta: float = 0.05, sharp: bool = False) -> None:
        super().__init__(delta)
        self.sharp = flag("sharp", sharp)

    def constants(self, assumptions: Assumptions, horizon: int | None) -> dict[str, float]:
        R = (sharp_proxy if self.sharp else range_proxy)(assumptions)
        return {"R": R, "ridge": (R / assumptions.theta_norm) ** 2}

    def copies(self, assumptions: Assumptions, horizon: int) -> int:
        return 6 * self.fits_per_run

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        self.R, lam = self.constants(assumptions, horizon).values()
        self.state = Factor(assumptions.dimension, runs, lam, self.fits_per_run)
        self.state.keep_outer()
        self._rho = np.full(runs, 2 * self.u * self.R**2)

    def _watch(self, arms: Arms) -> ArmsBand:
        return QuadraticBand(self, arms)


class QuadraticBand(ArmsBand):
    source: QuadraticSet
    cut: BallCut

    def __init__(self, source: QuadraticSet, arms: Arms) -> None:
        super().__init__(arms)
        self.source, self.cut = source, BallCut(source.state, arms, source.assumptions.theta_norm)

    def forget(self) -> None:
        self.cut.forget()

    @method
    def refresh(self, first: int, end: int) -> None:
        for run in range(first, end):
            self.cut.narrow(
                self, run * self.source.state.copies, self.source.state.estimate, self.source._rho[run], False
            )
