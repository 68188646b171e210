"""How agents turn a set's intervals into a choice, in compiled code."""

import math
from collections.abc import Sequence

import numpy as np

from linbandit.agents.draws import Draws, take
from linbandit.confidence.bands import Band
from linbandit_envs.foundation.arrays import Floats1, Floats2, Ints1
from linbandit_envs.foundation.compiled import Compiled, method
from linbandit_envs.foundation.simd import (
    WIDTH,
    aligned,
    bit_count,
    bits,
    fma,
    greatest,
    item,
    load,
    lowest_bit,
    splat,
    store,
)

TIE = 1e-12  # scores this close tie, as a fraction of ML: unit arms are equal only up to rounding
TIE_DRAWS = 128


class Optimist(Compiled):
    """The arm whose interval reaches highest, with ties broken by the run's own randomness."""

    source: Band  # the set's present intervals
    band: Band  # the intervals that the choice answers for
    actions: Ints1
    ties: Draws
    tolerance: float
    padding: Floats1  # 0 for each arm, and −∞ past the last
    scores: Floats2  # scratch
    thresholds: Floats1  # scratch: the least score that ties with the best

    def __init__(self, rngs: Sequence[np.random.Generator], mean_bound: float) -> None:
        self.runs, self.actions = len(rngs), np.zeros(len(rngs), np.int64)
        self.ties, self.tolerance = Draws(rngs, "random", TIE_DRAWS), TIE * mean_bound

    def watch(self, source: Band) -> None:
        self.source = self.band = source
        self.scores, self.thresholds = aligned(*source.centre.shape), np.zeros(self.runs)
        self.padding = np.where(np.arange(source.centre.shape[1]) < source.count, 0.0, -math.inf)

    def refill(self) -> None:
        self.ties.refill()

    @method
    def pick(self, first: int, end: int) -> bool:
        """Set `actions` from the refreshed `source`. Returns whether Python must `refill` before the next round."""
        return self.highest(self.source, first, end)

    @method
    def highest(self, band: Band, first: int, end: int) -> bool:
        tied = False
        for run in range(first, end):
            best = splat(-math.inf)
            for k in range(0, band.count, WIDTH):
                upper = fma(item(band.radius, (run,)), load(band.spread, (run, k)), load(band.centre, (run, k)))
                upper += load(self.padding, (k,))
                store(self.scores, (run, k), upper)
                best = max(best, upper)
            top = greatest(best)
            store(self.thresholds, (run,), top - self.tolerance - 4e-16 * abs(top))
        for run in range(first, end):
            leader, leaders = 0, 0
            for k in range(0, band.count, WIDTH):
                near = bits(load(self.scores, (run, k)) >= item(self.thresholds, (run,)))
                leader, leaders = k + lowest_bit(near) if near else leader, leaders + bit_count(near)
            store(self.actions, (run,), leader if leaders == 1 else -leaders)
            tied |= leaders > 1
        return tied and self.break_ties(first, end)

    @method
    def break_ties(self, first: int, end: int) -> bool:
        """Where `actions` holds minus the number of tied arms, choose among them."""
        exhausted = False
        for run in range(first, end):
            if self.actions[run] < 0:
                row = take(self.ties, run)
                exhausted |= row == 0
                skip, k = int(self.ties.rows[run, row, 0] * -self.actions[run]), -1
                while skip >= 0:
                    k += 1
                    skip -= self.scores[run, k] >= self.thresholds[run]
                self.actions[run] = k
        return exhausted
