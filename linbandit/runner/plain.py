"""Plain `gymnasium.Env`s, one for each run, behind the interface of a `Batch`."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from linbandit_envs.batch import Offer, Offers, check_actions
from linbandit_envs.foundation.arrays import Floats, Ints
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import AssumptionError, InputError, float_array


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


class PlainBatch:
    """Its arms may change in any round, and may depend on the actions, so only one agent can play it."""

    fixed = False

    def __init__(
        self,
        make: Callable[[], gym.Env[Any, Any]],
        seeds: Sequence[int],
        assumptions: Assumptions,
        arms: int,
        horizon: int,
    ) -> None:
        self.runs, self.round, self._horizon = len(seeds), 0, horizon
        self._envs = [make() for _ in seeds]
        self._cores: list[Any] = [env.unwrapped for env in self._envs]
        if len(set(map(id, self._cores))) < self.runs:
            raise InputError("the environment function must return a new Env on each call")
        self._shape = (self.runs, arms, assumptions.dimension)
        self._observations = [env.reset(seed=seed)[0] for env, seed in zip(self._envs, seeds, strict=True)]
        if any(declared_assumptions(env) != assumptions for env in self._envs):
            raise InputError("the environment's assumptions vary from run to run")
        if not all(hasattr(core, "theta") for core in self._cores):
            raise InputError(f"{type(self._cores[0]).__name__} must set self.theta in reset")
        self.theta = np.array([float_array("theta", core.theta, (assumptions.dimension,)) for core in self._cores])
        self.offers = Offers(1, *self._shape)
        self._store()

    def ready(self) -> int:
        return 1

    def slot(self, ahead: int) -> int:
        return 0

    def pull(self, ahead: int, offer: Offer, actions: Ints) -> Floats:
        check_actions(actions, self.runs, self._shape[1])
        steps = [env.step(action) for env, action in zip(self._envs, actions.tolist(), strict=True)]
        observations, rewards, terminated, truncated, _ = zip(*steps, strict=True)
        self._observations = list(observations)
        if self.round + 1 < self._horizon and (any(terminated) or any(truncated)):
            raise InputError(f"the environment ended in round {self.round + 1}, before the horizon of {self._horizon}")
        if not np.array_equal([core.theta for core in self._cores], self.theta):
            raise AssumptionError(f"θ* changed in round {self.round + 1}; it must stay fixed within a run")
        return float_array(f"the rewards of round {self.round + 1}", rewards, (self.runs,))

    def advance(self, rounds: int) -> None:
        self.round += rounds
        if self.round < self._horizon:
            self._store()
        else:
            for env in self._envs:
                env.close()

    def _store(self) -> None:
        try:
            arms = np.array(self._observations, np.float64).reshape(self.runs, *np.shape(self._observations[0]))
        except (TypeError, ValueError):
            arms = np.empty(0)
        if arms.shape != self._shape:
            for observation in self._observations:
                observed_arms(observation, *self._shape[1:], f" in round {self.round + 1}")
        self.offers.store(0, arms[:, None], self.theta)
