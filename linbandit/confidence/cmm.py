from linbandit.confidence.base import PUBLISHED
from linbandit.confidence.quadratic import QuadraticSet
from linbandit_envs.foundation.compiled import method


class CMM(QuadraticSet):
    """CMM-UCB: all θ with ‖θ‖ ≤ M and ‖θ − θ̂‖²_A ≤ R²(ld + 2u) + λ‖θ‖², where λ = R²/M².

    Each interval is the exact range of xᵀθ over that set, so it lies within `MartingaleMixture`'s. It assumes
    R-sub-Gaussian noise. Source: Flynn, Reeb, Kandemir and Peters (2023). Proof: docs/proofs/ball.md.

    delta: the probability δ with which it may fail.
    sharp: use the least R that the assumptions allow, in place of the noise bound.
    """

    guarantee = True
    origin = PUBLISHED

    @method
    def _learn(self, first: int, end: int) -> None:
        self.state.measure(self._sample, first, end)
        self.state.absorb(first, end)
        for run in range(first, end):
            self._rho[run] = self.R**2 * (self.state.log_dets[run] + 2 * self.u)
