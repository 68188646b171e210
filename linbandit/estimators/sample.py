"""One sample for each run, on its way into a set."""

import math
from typing import Any

import numpy as np

from linbandit_envs.foundation.arms import Arms
from linbandit_envs.foundation.arrays import Floats, Floats1, Ints1
from linbandit_envs.foundation.compiled import Compiled, entry
from linbandit_envs.foundation.errors import InputError, float_array

_INT, _FLOAT = np.dtype(np.int64), np.dtype(np.float64)


class Sample(Compiled):
    """Run i pulled arm `actions[i]` of `arms`, and got `rewards[i]`."""

    arms: Arms
    actions: Ints1
    rewards: Floats1
    variances: Floats1  # as revealed for this sample, and infinite if they were not

    def __init__(self, arms: Arms) -> None:
        runs = arms.shape[0]
        self.arms, self.actions, self.rewards = arms, np.zeros(runs, np.int64), np.zeros(runs)
        self.variances = np.full(runs, math.inf)

    def hold(self, arms: Arms, actions: Any, rewards: Any) -> None:
        """Take a sample from Python, and check it."""
        shape = self.rewards.shape
        if arms is not self.arms:
            self.arms = arms
        if not (is_plain(actions, _INT, shape) and is_plain(rewards, _FLOAT, shape) and self._copy(actions, rewards)):
            self.rewards[:], indices = float_array("rewards", rewards, shape), np.asarray(actions)
            if (
                indices.shape != shape
                or indices.dtype.kind not in "iu"
                or not 0 <= min(indices) <= max(indices) < arms.count
            ):
                raise InputError(
                    f"expected an action below {arms.count} for each of {shape[0]} run(s), got {actions!r}"
                )
            self.actions[:] = indices

    @entry
    def _copy(self, actions: Ints1, rewards: Floats1) -> bool:
        valid = True
        for run in range(len(actions)):
            self.actions[run], self.rewards[run] = actions[run], rewards[run]
            valid &= 0 <= actions[run] < self.arms.count and abs(rewards[run]) < math.inf
        return valid


def is_plain(value: Any, dtype: Any, shape: tuple[int, ...]) -> bool:
    """Whether compiled code can read `value` as it is."""
    return type(value) is np.ndarray and value.dtype is dtype and value.shape == shape and value.flags.c_contiguous


def query_rows(directions: Any, runs: int, dimension: int) -> Floats:
    return float_array("directions", directions, (runs, None, dimension))


def arms_like(old: Arms | None, rows: Floats, fixed: bool) -> Arms:
    """`rows` as `Arms`: the old ones, overwritten, if they are of the same kind."""
    runs, count, dimension = rows.shape
    fits = old is not None and old.shape == rows.shape and old.fixed == fixed
    arms = old if old is not None and fits else Arms(runs, count, dimension, fixed)
    arms.fill(rows)
    return arms
