"""The base environment: say how θ* and the arms are drawn, and pick a noise law."""

import functools
import inspect
from typing import Any

import gymnasium as gym
import numpy as np

from linbandit_envs.batch import Batch
from linbandit_envs.foundation.arms import check_size
from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.assumptions import ROUNDING, Assumptions
from linbandit_envs.foundation.errors import InputError, flag, integer
from linbandit_envs.noise import NoiseLaw


class LinearBandit(gym.Env[Floats, Any]):
    """The base of environments that run in batches. Subclass it with `draw_theta` and `draw_arms`.

    The observation is the (arms, dimension) matrix, and the action is a row's index. Bad keywords raise `InputError`.

    dimension: the number of features.
    arms: the number of arms in a round.
    noise: a `NoiseLaw`, which also declares what is true of the noise.
    theta_norm: a bound M on the norm of θ*.
    arm_norm: a bound L on the norm of an arm.
    fresh_arms: whether each round draws new arms.
    """

    theta: Any
    means: Floats  # only where `draw_arms` sets it

    def __init_subclass__(cls) -> None:
        """Every subclass takes `render_mode=None`, which gymnasium's tools pass to any environment."""
        super().__init_subclass__()
        constructor = cls.__init__
        if "render_mode" not in inspect.signature(constructor).parameters:

            @functools.wraps(constructor)
            def accepting(self: Any, *arguments: Any, render_mode: None = None, **keywords: Any) -> None:
                if render_mode is not None:
                    raise InputError(
                        f"a bandit has nothing to render, so render_mode must be None, not {render_mode!r}"
                    )
                constructor(self, *arguments, **keywords)

            cls.__init__ = accepting  # type: ignore[method-assign]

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

    def draw_theta(self, rng: np.random.Generator) -> Floats | None:
        """θ* for one run, with shape (dimension,), drawn from `rng`. Leave it out if `draw_arms` gives the means."""
        return None

    def draw_arms(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Floats:
        """Arms for one run, whose θ* is `self.theta`, drawn from `rng`. `shape` is (sets, arms, dimension).

        If the mean rewards are not ⟨θ*, x⟩, also set `self.means` to their (sets, arms) values.
        """
        raise NotImplementedError

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self._batch = None  # or the run's copy of this environment would keep the last episode alive
        self._batch = Batch(self, [self.np_random])
        if self._batch.linear:
            self.theta = self._batch.theta[0].copy()
        return self._observe(self._batch), {}

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        if self._batch is None:
            raise gym.error.ResetNeeded("call reset before step")
        rewards, info = self._batch.step([action])
        return self._observe(self._batch), float(rewards[0]), False, False, {key: float(info[key][0]) for key in info}

    def _observe(self, batch: Batch) -> Floats:
        arms: Floats = batch.observe()[0]
        if not batch.linear:
            self.means = batch.offered_means()[0].copy()
        return arms


def is_native(env: Any) -> bool:
    """Whether a `Batch` plays exactly what this environment's own `reset` and `step` would."""
    kind = type(env)
    return issubclass(kind, LinearBandit) and kind.step is LinearBandit.step and kind.reset is LinearBandit.reset
