"""One call that gives an environment its id, its single form and its vector form."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

EntryPoint = str | Callable[..., Any]


def register(id: str, entry_point: EntryPoint, **kwargs: Any) -> None:
    """Register a `LinearBandit` subclass, or its "module:Class" path. `kwargs` are its default keywords."""
    gym.registry.pop(id, None)  # a notebook cell may run twice
    gym.register(id, entry_point, vector_entry_point=partial(_make_vector, entry_point), kwargs=kwargs)


def load(entry_point: EntryPoint) -> Callable[..., Any]:
    return load_env_creator(entry_point) if isinstance(entry_point, str) else entry_point


def _make_vector(entry_point: EntryPoint, num_envs: int, max_episode_steps: int | None = None, **kwargs: Any) -> Any:
    from linbandit_envs.vector import LinearBanditVector

    env = load(entry_point)(**kwargs)
    if not is_native(env):
        make = partial(gym.make, gym.envs.registration.EnvSpec("Custom-v0", entry_point), max_episode_steps, **kwargs)
        return gym.vector.SyncVectorEnv([make] * num_envs)
    return LinearBanditVector(env, num_envs, max_episode_steps)


def is_native(env: Any) -> bool:
    """Whether a `Batch` plays exactly what this environment's own `reset` and `step` would."""
    from linbandit_envs.base import LinearBandit

    kind = type(env)
    return issubclass(kind, LinearBandit) and kind.step is LinearBandit.step and kind.reset is LinearBandit.reset
