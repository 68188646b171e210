"""Theorem 1 as printed, which is false. It exists to be failed by the audit, and has no name in the table of sets."""

import math

from linbandit.confidence.bernstein import Bernstein
from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.assumptions import Assumptions


class PrintedTheorem(Bernstein):
    """`Bernstein` without its three repairs. Its intervals do not cover."""

    def prior(self, assumptions: Assumptions) -> float:
        return (assumptions.dimension + 2) * (assumptions.bound * assumptions.arm_norm) ** 2 / (math.e * self.epsilon)

    def room(self, floor: Floats) -> Floats:
        return super().room(floor) / self._s
