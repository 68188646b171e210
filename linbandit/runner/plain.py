"""Plain `gymnasium.Env`s, one for each run, as a `World`."""

import contextlib
import math
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from linbandit_envs.foundation.arrays import Floats, Ints
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import AssumptionError, InputError, float_array
from linbandit_envs.world import World


def declared_assumptions(env: gym.Env[Any, Any]) -> Assumptions:
    assumptions = getattr(env.unwrapped, "assumptions", None)
    if not isinstance(assumptions, Assumptions):
        raise InputError(f"{type(env.unwrapped).__name__} must set self.assumptions to an Assumptions object")
    return assumptions


def observed_arms(observation: Any, arms: int | None, dimension: int, when: str = "") -> Floats:
    matrix = float_array(f"the observation{when}", observation, (arms, dimension))
    if not len(matrix):
        raise InputError("the observation has no arms")
    return matrix


class PlainBatch(World):
    """Its arms may change in any round, and may depend on the actions, so only one agent can play it."""

    def __init__(
        self,
        make: Callable[[], gym.Env[Any, Any]],
        seeds: Sequence[int],
        assumptions: Assumptions,
        arms: int,
        horizon: int,
    ) -> None:
        super().__init__(len(seeds), arms, assumptions.dimension, fixed=False)
        self._horizon = horizon
        with contextlib.ExitStack() as stack:
            self._envs = [stack.enter_context(contextlib.closing(make())) for _ in seeds]
            self._begin(seeds, assumptions)
            self._open = stack.pop_all()

    def _begin(self, seeds: Sequence[int], assumptions: Assumptions) -> None:
        self._cores: list[Any] = [env.unwrapped for env in self._envs]
        if len(set(map(id, self._cores))) < self.runs:
            raise InputError("the environment function must return a new Env on each call")
        self._observations = [env.reset(seed=seed)[0] for env, seed in zip(self._envs, seeds, strict=True)]
        if any(declared_assumptions(env) != assumptions for env in self._envs):
            raise InputError("the environment's assumptions vary from run to run")
        self._first_action = int(getattr(getattr(self._envs[0], "action_space", None), "start", 0))
        self.linear = getattr(self._cores[0], "means", None) is None
        self.theta = np.zeros((self.runs, assumptions.dimension))
        for run, core in enumerate(self._cores if self.linear else ()):
            if getattr(core, "theta", None) is None:
                raise InputError(f"{type(core).__name__} must set self.theta, or self.means, in reset")
            self.theta[run] = float_array("theta", core.theta, (assumptions.dimension,))
        self._store()

    def ready(self) -> int:
        return 1

    def pull(self, t: int, actions: Ints) -> None:
        steps = [
            env.step(action) for env, action in zip(self._envs, (actions + self._first_action).tolist(), strict=True)
        ]
        observations, rewards, terminated, truncated, infos = zip(*steps, strict=True)
        self._observations = list(observations)
        if t + 1 < self._horizon and (any(terminated) or any(truncated)):
            raise InputError(f"the environment ended in round {t + 1}, before the horizon of {self._horizon}")
        if self.linear and not np.array_equal([core.theta for core in self._cores], self.theta):
            raise AssumptionError(f"θ* changed in round {t + 1}; it must stay fixed within a run")
        self.rewards[:] = float_array(f"the rewards of round {t + 1}", rewards, (self.runs,))
        if self.reveals or any("variance" in info for info in infos):
            self.reveals, self.variances[:] = True, [info.get("variance", math.inf) for info in infos]
            if not self.variances.min() >= 0:
                raise InputError(f"info['variance'] is {self.variances.min()} in round {t + 1}; it must be 0 or more")

    def advance(self, rounds: int) -> None:
        self.round += rounds
        self._store()

    def close(self) -> None:
        self._open.close()

    def _store(self) -> None:
        when = f" in round {self.round + 1}"
        try:
            arms = np.array(self._observations, np.float64)
        except (TypeError, ValueError):
            arms = np.empty(0)
        if arms.shape != self.arms.shape or any(type(each) is np.ma.MaskedArray for each in self._observations):
            for observation in self._observations:
                observed_arms(observation, *self.arms.shape[1:], when)
        self.arms.fill(arms)
        if not self.linear:
            means = [core.means for core in self._cores]
            self.means[:, 0, : self.arms.count] = float_array(f"the means{when}", means, self.arms.shape[:2])
        self.survey(0, self.runs)
