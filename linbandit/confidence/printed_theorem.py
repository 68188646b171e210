"""Theorem 1 as printed, which is false. It exists to be failed by the audit, and has no name in the table of sets."""

import math

from linbandit.confidence.bernstein import Bernstein, room
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.compiled import compiled


class PrintedTheorem(Bernstein):
    """`Bernstein` without its three repairs. Its intervals do not cover."""

    def prior(self, assumptions: Assumptions) -> float:
        return (assumptions.dimension + 2) * (assumptions.bound * assumptions.arm_norm) ** 2 / (math.e * self.epsilon)

    @compiled
    def room(self, floor: float) -> float:
        return room(floor, self._v0, self.assumptions.dimension) / self._s
