"""The greatest upper end in each run, with ties broken by that run's own randomness."""

import math
from collections.abc import Sequence

import numpy as np

from linbandit.confidence.base import Band
from linbandit_envs.foundation.arrays import Floats, Ints, kernel
from linbandit_envs.foundation.simd import WIDTH, lane, load, some, splat, where

TIE = 1e-12  # scores this close tie, as a fraction of ML: unit arms are equal only up to rounding
RESERVE = 128  # uniform draws kept ready for each run


class Argmax:
    def __init__(self, rngs: Sequence[np.random.Generator], mean_bound: float) -> None:
        self._rngs = rngs
        self._tolerance = TIE * mean_bound
        self._reserve = np.zeros((len(rngs), 1 + RESERVE))  # column 0 counts the draws that are left
        self._refill()

    def __call__(self, band: Band) -> Ints:
        actions = np.empty(len(self._rngs), np.int64)
        centre, spread, radius = band
        if _argmax(centre, spread, radius, self._tolerance, self._reserve, actions):
            self._refill()
        return actions

    def _refill(self) -> None:
        for run in np.flatnonzero(self._reserve[:, 0] == 0).tolist():
            self._reserve[run, 0] = RESERVE
            self._rngs[run].random(out=self._reserve[run, 1:])


@kernel
def _argmax(centre: Floats, spread: Floats, radius: Floats, tolerance: float, reserve: Floats, actions: Ints) -> bool:
    """Returns whether some run has used up its reserve."""
    arms, runs = centre.shape
    exhausted = False
    for first in range(0, runs, WIDTH):
        scale, leader = load(radius, (first,)), splat(0.0)
        best = second = splat(-math.inf)
        for k in range(arms):
            score = load(centre, (k, first)) + scale * load(spread, (k, first))
            leader = where(score > best, k, leader)
            best, second = max(best, score), max(second, min(best, score))
        thresholds = best - tolerance - 4e-16 * abs(best)
        for own in range(WIDTH):
            if first + own < runs:
                actions[np.uint64(first + own)] = int(lane(leader, own))
        if not some(second >= thresholds):
            continue
        for r in range(first, min(first + WIDTH, runs)):
            threshold = lane(thresholds, r - first)
            if lane(second, r - first) >= threshold:
                tied = 0
                for k in range(arms):
                    tied += centre[k, r] + radius[r] * spread[k, r] >= threshold
                skip = int(reserve[r, int(reserve[r, 0])] * tied)
                reserve[r, 0] -= 1
                exhausted |= reserve[r, 0] == 0
                for k in range(arms):
                    if centre[k, r] + radius[r] * spread[k, r] >= threshold:
                        if skip == 0:
                            actions[r] = k
                            break
                        skip -= 1
    return exhausted
