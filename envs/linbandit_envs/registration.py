"""One call that gives an environment its id, its single form and its vector form."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

EntryPoint = str | Callable[..., Any]


def register(id: str, entry_point: EntryPoint, **kwargs: Any) -> None:
    """Register an environment with gymnasium, in its single and its vector form. Registering again replaces it.

    id: its name, such as "mine/Corners-v0".
    entry_point: a `LinearBandit` subclass, or its "module:Class" path.
    kwargs: its default keywords.
    """
    gym.registry.pop(id, None)  # a notebook cell may run twice
    vector: EntryPoint = partial(_make_vector, entry_point)
    if isinstance(entry_point, str):
        vector = f"{__name__}:{entry_point.replace(':', '/')}"
    gym.register(id, entry_point, vector_entry_point=vector, kwargs=kwargs)


def __getattr__(name: str) -> Callable[..., Any]:
    """The vector form of "module/Class". A spec can only be saved as JSON if its entry points are text."""
    if "/" not in name:
        raise AttributeError(name)
    return partial(_make_vector, name.replace("/", ":"))


def load(entry_point: EntryPoint) -> Callable[..., Any]:
    return load_env_creator(entry_point) if isinstance(entry_point, str) else entry_point


def _make_vector(entry_point: EntryPoint, num_envs: int, max_episode_steps: int | None = None, **kwargs: Any) -> Any:
    from linbandit_envs.base import is_native
    from linbandit_envs.vector import LinearBanditVector

    env = load(entry_point)(**kwargs)
    if is_native(env):
        return LinearBanditVector(env, num_envs, max_episode_steps)
    env.close()
    make = partial(gym.make, gym.envs.registration.EnvSpec("Custom-v0", entry_point), max_episode_steps, **kwargs)
    return gym.vector.SyncVectorEnv([make] * num_envs)
