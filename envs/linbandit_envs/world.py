"""Many runs of one environment, as the runner sees them. It knows the truth, so no agent ever holds one."""

import math
from typing import Any

import numpy as np

from linbandit_envs.foundation.arms import Arms
from linbandit_envs.foundation.arrays import Floats, Floats1, Floats2, Floats3, Ints, Ints1
from linbandit_envs.foundation.compiled import Compiled, entry, method
from linbandit_envs.foundation.errors import InputError
from linbandit_envs.foundation.simd import WIDTH, aligned, fma, greatest, item, lane_numbers, load, splat, store, where


class World(Compiled):
    """It holds the arms of `sets` rounds in each run, or of all rounds if they are fixed."""

    arms: Arms
    theta: Floats2  # (runs, dimension); zero unless `linear`
    linear: bool  # whether the means are ⟨θ*, x⟩, and not given by the environment
    means: Floats3  # (runs, sets, padded arms)
    best: Floats2  # (runs, sets): the greatest mean
    longest: Floats2  # (runs, sets): the greatest squared norm; infinite if an entry is NaN
    rewards: Floats1  # (runs,): of the last pull
    variances: Floats1  # (runs,): of the last pull, and infinite unless `reveals`
    reveals: bool
    round = 0  # rounds before the current one
    pays_in_blocks = False  # whether `pay` gives the rewards, so that Python need not `pull`

    def __init__(self, runs: int, arms: int, dimension: int, fixed: bool, sets: int = 1) -> None:
        self.runs, self.reveals = runs, False
        self.arms = Arms(runs, arms, dimension, fixed, sets)
        self.means = aligned(runs, sets, self.arms.columns.shape[3])
        self.best, self.longest = np.zeros((2, runs, sets))
        self.rewards, self.variances = np.zeros(runs), np.full(runs, math.inf)

    def ready(self) -> int:
        """How many rounds, from the current one, can be played before `advance`."""
        raise NotImplementedError

    def pull(self, t: int, actions: Ints) -> None:
        """Set `rewards` and `variances` for round t, which counts from 0, after `turn`. The actions are checked."""
        raise NotImplementedError

    def advance(self, rounds: int) -> None:
        """Move on by at most `ready()` rounds."""
        raise NotImplementedError

    def close(self) -> None:
        """Release whatever the environments hold."""

    @method
    def pay(self, t: int, actions: Ints1, first: int, end: int) -> None:
        """`pull`, for some of the runs, in a world that `pays_in_blocks`."""

    @method
    def turn(self, t: int, first: int, end: int) -> None:
        """Put the arms of round t on offer."""
        slot = t % self.means.shape[1]
        for run in range(first, end):
            store(self.arms.slot, (run,), slot)

    def checked(self, actions: Any) -> Ints:
        """One arm's index for each run, as compiled code reads them."""
        array = np.asarray(actions)
        if array.shape != (self.runs,) or array.dtype.kind not in "iu":
            raise InputError(f"an action must be one integer for each of {self.runs} run(s), got {actions!r}")
        array = array.astype(np.int64)
        if (run := self._first_out_of_range(array)) >= 0:
            raise InputError(f"action {array[run]} is out of range: there are {self.arms.count} arms")
        return array

    @entry
    def _first_out_of_range(self, actions: Ints1) -> int:
        for run in range(len(actions)):
            if not 0 <= actions[run] < self.arms.count:
                return run
        return -1

    @entry
    def write_regrets(self, actions: Ints1, regrets: Floats1) -> None:
        for run in range(len(actions)):
            slot = self.arms.slot[run]
            regrets[run] = self.best[run, slot] - self.means[run, slot, actions[run]]

    def offered_means(self) -> Floats:
        """(runs, arms) true means of the arms on offer."""
        return self.means[:, self.arms.slot[0], : self.arms.count]

    @entry
    def survey(self, first: int, end: int) -> None:
        """Work out the means, `best` and `longest` of these runs' new arms."""
        columns = self.arms.columns
        for run in range(first, end):
            for slot in range(columns.shape[1]):
                top, length = splat(-math.inf), splat(0.0)
                for k in range(0, self.arms.count, WIDTH):
                    mean = square = splat(0.0)
                    for j in range(columns.shape[2]):
                        x = load(columns, (run, slot, j, k))
                        mean, square = fma(item(self.theta, (run, j)), x, mean), fma(x, x, square)
                    if self.linear:
                        store(self.means, (run, slot, k), mean)
                    top = where(lane_numbers() < self.arms.count - k, max(top, load(self.means, (run, slot, k))), top)
                    length = max(length, where(square >= 0.0, square, math.inf))
                store(self.best, (run, slot), greatest(top))
                store(self.longest, (run, slot), greatest(length))
