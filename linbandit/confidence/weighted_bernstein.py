"""The betting sets. They share one engine, and differ in what they use. See docs/proofs/weighted.md."""

from linbandit.confidence.base import PROJECT
from linbandit.confidence.betting import BettingSet
from linbandit_envs.foundation.assumptions import Assumptions


class WeightedBernstein(BettingSet):
    """The recommended set: the overlap of two ellipsoids ‖θ − θ̂‖_P ≤ β, which weigh each sample by a safe bet.

    It assumes any one of a noise bound, a reward range, a sub-Gaussian constant or a variance. It uses all of those
    that are declared, and any variance that is revealed. It is this project's own, and is not peer-reviewed. The
    formulas and their proof are in docs/proofs/weighted.md.

    delta: the probability δ with which it may fail.
    """

    requires = ()
    guarantee = True
    origin = PROJECT
    hears_variances = True


class EmpiricalBernstein(BettingSet):
    """`WeightedBernstein`, told only the noise bound B or the reward range.

    It adapts to a variance that is neither known nor constant. It is this project's own, and is not peer-reviewed.
    The formulas and their proof are in docs/proofs/weighted.md.

    delta: the probability δ with which it may fail.
    """

    requires: tuple[str, ...] = ("noise_bound",)
    guarantee = True
    origin = PROJECT

    def knowledge(self, assumptions: Assumptions) -> Assumptions:
        return assumptions.replace({"variance": None, "sub_gaussian": None})


class AdaptiveBernstein(EmpiricalBernstein):
    """`EmpiricalBernstein`, which also bounds the variance from the data if that is declared to be constant.

    It assumes a noise bound B, and a constant variance or a reward range. It is this project's own, and is not
    peer-reviewed. The formulas and their proof are in docs/proofs/weighted.md.

    delta: the probability δ with which it may fail.
    """

    requires = ("noise_bound", "reward_range or constant_variance")
    guarantee = True
    origin = PROJECT

    def learns_variance(self, assumptions: Assumptions) -> bool:
        return assumptions.constant_variance
