"""The base environment: say how θ* and the arms are drawn, and pick a noise law."""

from typing import Any

import gymnasium as gym
import numpy as np

from linbandit_envs.batch import Batch, check_size
from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.assumptions import ROUNDING, Assumptions
from linbandit_envs.foundation.errors import InputError, flag, integer
from linbandit_envs.noise import NoiseLaw


class LinearBandit(gym.Env[Floats, Any]):
    """A linear bandit. The observation is the (arms, dimension) matrix, and the action is a row's index."""

    theta: Floats

    def __init__(
        self,
        *,
        dimension: int,
        arms: int,
        noise: NoiseLaw,
        theta_norm: float = 1.0,
        arm_norm: float = 1.0,
        fresh_arms: bool = False,
    ) -> None:
        if not isinstance(noise, NoiseLaw):
            raise InputError(f"noise must be a NoiseLaw, such as noise_law('spike', 0.05, 1.0), got {noise!r}")
        self.assumptions = Assumptions(dimension, theta_norm, arm_norm, **noise.declared())
        self.dimension = self.assumptions.dimension
        self.arm_count = integer("arms", arms)
        self.noise = noise
        self.fresh_arms = flag("fresh_arms", fresh_arms)
        check_size(self.arm_count, self.dimension)
        reach = self.assumptions.arm_norm * (1 + ROUNDING)
        self.observation_space = gym.spaces.Box(-reach, reach, (self.arm_count, self.dimension), np.float64)
        self.action_space = gym.spaces.Discrete(self.arm_count)
        self._batch: Batch | None = None

    def draw_theta(self, rng: np.random.Generator) -> Floats:
        """θ* for one run, with shape (dimension,)."""
        raise NotImplementedError

    def draw_arms(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Floats:
        """Arm sets for one run, whose θ* is `self.theta`. `shape` is (sets, arms, dimension)."""
        raise NotImplementedError

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self._batch = Batch(self, [self.np_random])
        self.theta = self._batch.theta[0].copy()
        return self._batch.observe()[0], {}

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        if self._batch is None:
            raise gym.error.ResetNeeded("call reset before step")
        rewards, regret = self._batch.step([action])
        return self._batch.observe()[0], float(rewards[0]), False, False, {"regret": float(regret[0])}
