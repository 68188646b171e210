"""How near each run has come to an escape."""

import math

import numpy as np

from linbandit.confidence.bands import Band
from linbandit.runner.books import ESCAPE_TOLERANCE
from linbandit_envs.foundation.arrays import Floats1, Floats2, Floats3, Ints1
from linbandit_envs.foundation.compiled import Compiled, entry
from linbandit_envs.foundation.simd import (
    WIDTH,
    bits,
    greatest,
    item,
    lane,
    lane_numbers,
    load,
    lowest_bit,
    splat,
    where,
)

LEVELS = 100  # level j is for intervals shrunk about their centres to (j + 1)% of their width; the last is the set


class Gauge(Compiled):
    """An arm's strain is its error as a share of its half-width, so a strain above 1 is an escape."""

    tolerance: float
    worst: Ints1  # the arm with the greatest strain in this round
    passed: Ints1  # the number of levels from which the run has escaped
    log_weight: Floats1  # the run's log likelihood ratio so far, which is 0 unless its noise is tilted
    log_weights: Floats2  # (runs, LEVELS): that, at its first escape from each level; −∞ before it

    def __init__(self, runs: int, mean_bound: float) -> None:
        self.tolerance = ESCAPE_TOLERANCE * mean_bound
        self.worst, self.passed = np.zeros((2, runs), np.int64)
        self.log_weight, self.log_weights = np.zeros(runs), np.full((runs, LEVELS), -math.inf)

    @entry
    def read(self, band: Band, means: Floats3, slot: int) -> None:
        """`means` is (runs, sets, padded arms)."""
        for run in range(len(self.worst)):
            leader, best = splat(0.0), splat(-math.inf)
            for k in range(0, band.count, WIDTH):
                error = abs(load(band.centre, (run, k)) - load(means, (run, slot, k))) - self.tolerance
                width = item(band.radius, (run,)) * load(band.spread, (run, k))
                strain = where(width > 0.0, error / width, where(error <= width, 0.0, math.inf))
                strain = where(lane_numbers() < band.count - k, where(strain >= -math.inf, strain, math.inf), -math.inf)
                leader, best = where(strain > best, k, leader), max(best, strain)
            top = greatest(best)
            place = lowest_bit(bits(best >= top))
            self.worst[run] = int(lane(leader, place)) + place
            while self.passed[run] < LEVELS and top * LEVELS > self.passed[run] + 1:
                self.log_weights[run, self.passed[run]] = self.log_weight[run]
                self.passed[run] += 1
