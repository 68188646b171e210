"""The gymnasium `VectorEnv` form of any `LinearBandit`."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space

from linbandit_envs.base import LinearBandit
from linbandit_envs.batch import Batch
from linbandit_envs.foundation.arrays import Bools, Floats
from linbandit_envs.foundation.errors import InputError, integer


class LinearBanditVector(gym.vector.VectorEnv[Any, Any, Any]):
    """`reset(seed=s)` starts the same runs as single environments reset with s, s + 1, …."""

    metadata = {"autoreset_mode": gym.vector.AutoresetMode.NEXT_STEP}  # noqa: RUF012
    theta: Floats

    def __init__(self, env: LinearBandit, num_envs: int = 1, max_episode_steps: int | None = None) -> None:
        self.num_envs = integer("num_envs", num_envs)
        self.assumptions = env.assumptions
        self.single_observation_space, self.single_action_space = env.observation_space, env.action_space
        self.observation_space = batch_space(env.observation_space, self.num_envs)
        self.action_space = batch_space(env.action_space, self.num_envs)
        self._env = env
        unlimited = max_episode_steps in (None, -1)  # as in gym.make
        self._limit = None if unlimited else integer("max_episode_steps", max_episode_steps)
        self._seeders = [np.random.default_rng() for _ in range(self.num_envs)]
        self._batch: Batch | None = None

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        if options and "reset_mask" in options:
            raise InputError("the runs of a linear bandit advance together, so reset_mask is not supported")
        if seed is not None:
            seeds = range(seed, seed + self.num_envs) if isinstance(seed, int | np.integer) else seed
            if len(seeds) != self.num_envs:
                raise InputError(f"expected {self.num_envs} seeds, got {len(seeds)}")
            pairs = zip(seeds, self._seeders, strict=True)
            self._seeders = [old if new is None else np.random.default_rng(new) for new, old in pairs]
            super().reset(seed=None if seeds[0] is None else int(seeds[0]))
        self._batch = Batch(self._env, self._seeders)
        if self._batch.linear:
            self.theta = self._batch.theta.copy()
        return self._observe(self._batch), {}

    def step(self, actions: Any) -> tuple[Floats, Floats, Bools, Bools, dict[str, Any]]:
        if self._batch is None:
            raise gym.error.ResetNeeded("call reset before step")
        never = np.zeros(self.num_envs, bool)
        if self._batch.round == self._limit:
            return self.reset()[0], np.zeros(self.num_envs), never, never.copy(), {}
        rewards, info = self._batch.step(actions)
        truncated = np.full(self.num_envs, self._batch.round == self._limit)
        return self._observe(self._batch), rewards, never, truncated, info | {f"_{key}": ~never for key in info}

    def close_extras(self, **kwargs: Any) -> None:
        self._env.close()

    def _observe(self, batch: Batch) -> Floats:
        arms = batch.observe()
        if not batch.linear:
            self.means = batch.offered_means().copy()
        return arms
