"""Whatever the user called an environment, resolved into something that a worker can run without a registry."""

import contextlib
import dataclasses
import importlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from linbandit.runner.plain import PlainBatch, declared_assumptions, observed_arms
from linbandit_envs.base import LinearBandit, is_native
from linbandit_envs.batch import Batch
from linbandit_envs.foundation.arms import check_size
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import InputError, check_keywords, unknown
from linbandit_envs.registration import load
from linbandit_envs.world import World

EnvLike = str | EnvSpec | Callable[..., gym.Env[Any, Any]]
_HARMLESS = (gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)


@dataclasses.dataclass(frozen=True)
class Source:
    name: str
    keywords: dict[str, Any]
    origin: LinearBandit | Callable[[], gym.Env[Any, Any]]  # a native environment, data and all, or a maker of others
    assumptions: Assumptions
    arms: int
    data: dict[str, Any] | None = None  # how its table was read
    spec: EnvSpec | None = None  # of the id that a maker passes to `gym.make`, which a worker has not registered

    @property
    def native(self) -> LinearBandit | None:
        return self.origin if isinstance(self.origin, LinearBandit) else None

    @property
    def has_fixed_arms(self) -> bool:
        return self.native is not None and not self.native.fresh_arms

    def open(self, seeds: Sequence[int], horizon: int) -> World:
        if isinstance(self.origin, LinearBandit):
            return Batch(self.origin, [np.random.default_rng(seed) for seed in seeds])
        if self.spec is not None:
            gym.registry[self.spec.id] = self.spec
        return PlainBatch(self.origin, seeds, self.assumptions, self.arms, horizon)

    def close(self) -> None:
        if self.native is not None:
            self.native.close()


def resolve(env: EnvLike, keywords: Mapping[str, Any] | None = None) -> Source:
    name, keywords, make = _maker(env, dict(keywords or {}))
    probe = make()
    if not isinstance(probe, gym.Env):
        raise InputError(f"{name} returned {probe!r}, which is not a gymnasium.Env")
    core: Any = probe
    while type(core) in _HARMLESS:
        core = core.env
    data = getattr(probe.unwrapped, "table_report", None)
    if is_native(core):
        return Source(name, keywords, core, declared_assumptions(core), core.arm_count, data)
    with contextlib.closing(probe):
        assumptions = declared_assumptions(probe)
        arms = len(observed_arms(probe.reset(seed=0)[0], None, assumptions.dimension))
    check_size(arms, assumptions.dimension)
    spec = gym.registry.get(getattr(probe.unwrapped.spec, "id", "")) if callable(env) else None
    if spec is not None and spec.entry_point is not None:
        spec = dataclasses.replace(spec, entry_point=load(spec.entry_point))
    return Source(name, keywords, make, assumptions, arms, data, spec)


def _maker(env: EnvLike, keywords: dict[str, Any]) -> tuple[str, dict[str, Any], Callable[[], gym.Env[Any, Any]]]:
    """Its name, all the keywords that someone chose, and a function that makes it."""
    if isinstance(env, str):
        env = _find_spec(env)
    if isinstance(env, EnvSpec):
        if env.entry_point is None:
            raise InputError(f"{env.id} has no entry point")
        creator, chosen = load(env.entry_point), env.kwargs | keywords
        check_keywords(env.id, creator, chosen.keys() - {"max_episode_steps", "render_mode"})
        spec = dataclasses.replace(env, entry_point=creator, vector_entry_point=None)
        return env.id, chosen, partial(gym.make, spec, disable_env_checker=True, **keywords)
    if not callable(env):
        raise InputError(f"env must be an id, an EnvSpec or a function that returns a new Env, got {env!r}")
    check_keywords(getattr(env, "__name__", "environment"), env, keywords)
    make = partial(env, **keywords)  # which unwraps another partial, and so shows its keywords too
    return getattr(make.func, "__name__", "environment").replace("<lambda>", "environment"), make.keywords, make


def _find_spec(text: str) -> EnvSpec:
    module, _, name = text.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except ModuleNotFoundError as error:
            raise InputError(f"cannot import the module of {text!r}: {error}") from None
    if name not in gym.registry:
        raise unknown("environment", name, bandit_ids())
    return gym.registry[name]


def bandit_ids() -> list[str]:
    """Registered ids, less those that come with gymnasium."""
    return [
        name
        for name, spec in gym.registry.items()
        if not str(getattr(spec.entry_point, "__module__", spec.entry_point)).startswith("gymnasium.")
    ]
