"""An agent's shell for users' own loops: one run, one round at a time, with every input checked."""

from typing import Any

import numpy as np

from linbandit.confidence.base import checked, refuse_empty
from linbandit.estimators.data_check import DataCheck, reward_limits
from linbandit_envs.foundation.arrays import Floats, read_only
from linbandit_envs.foundation.assumptions import ROUNDING, Assumptions
from linbandit_envs.foundation.errors import InputError, float_array, integer
from linbandit_envs.foundation.kernels import kernel

_FIRST = np.zeros(1, np.int64)


class SingleRun:
    """It rests on the batched `start`, `offer`, `choose`, `reveal` and `learn` of `Agent`."""

    _check: DataCheck | None = None

    def reset(self: Any, assumptions: Assumptions, seed: int | None = None, horizon: int | None = None) -> None:
        """Begin a single run, to be played with `act` and `update`.

        assumptions: what is known, such as `env.unwrapped.assumptions`. Too little for the set raises `InputError`.
        seed: decides ties and draws.
        horizon: the number of rounds, which `lofav` needs.
        """
        if not isinstance(assumptions, Assumptions):
            raise InputError(f"reset takes an Assumptions, such as env.unwrapped.assumptions, got {assumptions!r}")
        seed = None if seed is None else integer("seed", seed, 0)
        horizon = None if horizon is None else integer("horizon", horizon)
        if self.confidence_set is not None:
            self.confidence_set.check(assumptions, horizon)
        self.start(assumptions, [seed], horizon)
        self._check = DataCheck(assumptions)
        self._least_reward, self._greatest_reward = reward_limits(assumptions)
        self._last_arms = self._contents = self._chosen_contents = None  # the last two are bytes, for quick comparison
        self._fixed, self._chosen = False, _FIRST

    def act(self: Any, arms: Any) -> int:
        """The index of the row of `arms`, an (arms, dimension) matrix, to pull. Bad arms raise `InputError`."""
        if self._check is None:
            raise InputError("call reset(assumptions) before act")
        dimension = self.assumptions.dimension
        if not _is_plain(arms, 2, dimension):
            self._offer_rows(float_array("arms", arms, (None, dimension)))
        elif not (self._fixed and arms.tobytes() == self._contents):
            self._offer_rows(arms)
        self._chosen, self._last_arms = self.choose(), self._rows
        action, size = int(self._chosen[0]), 8 * dimension
        self._chosen_contents = self._contents[action * size : (action + 1) * size]
        return action

    def update(self: Any, arm: Any, reward: Any, variance: Any = None) -> None:
        """Learn one reward, or several in order. Data that contradict the assumptions raise `AssumptionError`.

        arm: a feature vector, or an (n, dimension) matrix. It need not be the one that `act` chose.
        reward: a number, or (n,) of them.
        variance: a bound on this pull's variance, or (n,) of them, if it was fixed before the noise was drawn.
        """
        if self._check is None:
            raise InputError("call reset(assumptions) before update")
        dimension = self.assumptions.dimension
        if (
            variance is None
            and isinstance(reward, float)
            and self._least_reward < reward < self._greatest_reward
            and _is_plain(arm, 1, dimension)
            and arm.tobytes() == self._chosen_contents
        ):
            self._check.add_row(self._chosen_contents, reward)
            self.learn(self._chosen, np.array([reward]))
            self._chosen_contents = self._chosen_contents if self._fixed else None
            return
        if isinstance(reward, str | bytes):
            raise InputError(f"reward must be a number, got {reward!r}")
        rows, rewards = float_array("arm", arm), float_array("reward", reward)
        shape = (len(rows),) if rows.ndim == 2 else ()
        rows = float_array("arm", rows, (*shape, dimension)).reshape(-1, dimension)
        rewards = float_array("reward", rewards, shape).reshape(-1)
        variances = self._check.admit(rows, rewards, variance)
        if shape or rows.tobytes() != self._chosen_contents:
            self._learn_rows(rows, rewards, variances)
        else:
            self._learn_revealed(self._chosen, rewards, variances)
            self._chosen_contents = self._chosen_contents if self._fixed else None

    def intervals(self: Any, at: Any = None) -> tuple[Floats, Floats]:
        """Lower and upper ends, each (n,), from all that it has learnt so far. It changes nothing.

        at: (n, dimension) directions, such as differences of arms. By default, the arms of the last `act`.
        """
        if self._check is None or self.confidence_set is None or not self.has_intervals:
            raise InputError("there are no intervals: they need an agent with a confidence set, after reset")
        if at is None and self._last_arms is None:
            raise InputError("there are no intervals for the last arms: call act first, or pass at=")
        rows = self._last_arms if at is None else float_array("at", at, (None, self.assumptions.dimension))
        lower, upper = checked(self.confidence_set, "intervals_at", self.confidence_set.intervals_at(rows[None]))
        refuse_empty(self.confidence_set, lower, upper)
        return lower[0], upper[0]

    def _learn_rows(self: Any, rows: Floats, rewards: Floats, variances: Floats | None) -> None:
        """Each row is offered alone and then learnt, which is all that a general agent understands."""
        for index in range(len(rows)):
            at = slice(index, index + 1)
            self._offer_rows(rows[at])
            self._learn_revealed(_FIRST, rewards[at], None if variances is None else variances[at])
        self._chosen_contents = None

    def _learn_revealed(self: Any, actions: Any, rewards: Floats, variances: Floats | None) -> None:
        self.reveal(variances)
        self.learn(actions, rewards)
        self.reveal(None)

    def _offer_rows(self: Any, rows: Floats) -> None:
        """Arms count as fixed once they come a second time."""
        contents = rows.tobytes()
        repeated = contents == self._contents
        if repeated and self._fixed:
            return
        if not len(rows):
            raise InputError("there must be at least one arm")
        own = rows.copy()
        if not _all_within(own, self.assumptions.arm_norm * (1 + ROUNDING / 2)):
            self.assumptions.check_arms(float_array("arms", own))
        own = read_only(own)
        self.offer(own[None], repeated)
        self._rows, self._contents, self._chosen_contents, self._fixed = own, contents, None, repeated


def _is_plain(value: Any, axes: int, dimension: int) -> bool:
    return type(value) is np.ndarray and value.ndim == axes and value.shape[-1] == dimension and value.dtype == "f8"


@kernel
def _all_within(rows: Floats, length: float) -> bool:
    """A quick pass for rows that are plainly fine. NaN fails it."""
    within = True
    for k in range(rows.shape[0]):
        square = 0.0
        for j in range(rows.shape[1]):
            square += rows[k, j] ** 2
        within &= square <= length * length
    return within
