"""Bets take too long to solve in every round, so each is solved once, for rounded-up inputs."""

import math
from typing import Annotated, Any

import numpy as np

from linbandit.theory.bets import Bet, clipped_bet, plain_bet
from linbandit_envs.foundation.arrays import record
from linbandit_envs.foundation.compiled import Compiled, method
from linbandit_envs.foundation.kernels import inlined
from linbandit_envs.foundation.simd import item

WIDTH_BITS, VARIANCE_BITS = 6, 4  # of mantissa that are kept
ROOM = 2**12
ENTRY = record("D variance v clip slack")


class SolvedBets(Compiled):
    """The better of the plain and the clipped bet. A larger D or σ² gives a bet that is valid for a smaller one."""

    unit: float  # D/unit and σ²/unit² are what is rounded, so that no bet depends on the units of rewards
    bound: float
    declared: float  # the variance that always holds, and so needs no rounding
    stake: float
    margin_factor: float
    entries: Annotated[Any, ENTRY, 1]

    def __init__(self, bound: float, declared: float, stake: float, margin_factor: float) -> None:
        self.unit = bound if bound < math.inf else math.sqrt(declared)
        self.bound, self.declared, self.stake, self.margin_factor = bound, declared, stake, margin_factor
        self.entries = np.zeros(ROOM, ENTRY)

    @method
    def solve(self, D: float, variance: float) -> Bet:
        margin = math.sqrt(variance) + self.margin_factor * variance / D
        clipped = clipped_bet(D, variance, margin, self.stake)
        if 2 * D + margin < self.bound / 2:  # the plain bet, which takes longer to solve, would have to allow for B
            return clipped
        plain = plain_bet(D, variance, self.bound, self.stake)
        return clipped if clipped.v > plain.v and 2 * D + margin < self.bound else plain


@inlined
def look_up(solved: SolvedBets, D: float, variance: float) -> Bet:
    width_code = _code_above(D / solved.unit, WIDTH_BITS)
    variance_code = _code_above(variance / solved.unit**2, VARIANCE_BITS)
    D = solved.unit * _decode(width_code, WIDTH_BITS)
    variance = min(solved.declared, solved.unit**2 * _decode(variance_code, VARIANCE_BITS))
    entry = item(solved.entries, ((width_code + 613 * variance_code) & (ROOM - 1),))
    if entry.D != D or entry.variance != variance:
        entry.D, entry.variance = D, variance
        entry.v, entry.clip, entry.slack = solved.solve(D, variance)
    return Bet(entry.v, entry.clip, entry.slack)


@inlined
def _code_above(value: float, bits: int) -> Any:
    """The number of the next float above `value` that has only that many bits of mantissa."""
    return (np.float64(value).view(np.int64) >> (52 - bits)) + 1


@inlined
def _decode(code: int, bits: int) -> Any:
    return np.int64(code << (52 - bits)).view(np.float64)
