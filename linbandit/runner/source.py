"""Whatever the user called an environment, resolved into something that a worker can run without a registry."""

import dataclasses
import hashlib
import importlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from linbandit.runner.plain import PlainBatch, declared_assumptions, observed_arms
from linbandit_envs.base import LinearBandit
from linbandit_envs.batch import Batch, check_size
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import InputError, check_keywords, unknown
from linbandit_envs.registration import is_native, load

EnvLike = str | EnvSpec | Callable[..., gym.Env[Any, Any]]
World = Batch | PlainBatch
GLIMPSED_ROUNDS = 4
_HARMLESS = (gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)


@dataclasses.dataclass(frozen=True)
class Source:
    name: str
    keywords: dict[str, Any]
    origin: LinearBandit | Callable[[], gym.Env[Any, Any]]  # a native environment, data and all, or a maker of others
    assumptions: Assumptions
    arms: int
    spec: EnvSpec | None = None  # of the id that a maker passes to `gym.make`, which a worker has not registered

    @property
    def native(self) -> LinearBandit | None:
        return self.origin if isinstance(self.origin, LinearBandit) else None

    def open(self, seeds: Sequence[int], horizon: int) -> World:
        if isinstance(self.origin, LinearBandit):
            return Batch(self.origin, [np.random.default_rng(seed) for seed in seeds])
        if self.spec is not None:
            gym.registry[self.spec.id] = self.spec
        return PlainBatch(self.origin, seeds, self.assumptions, self.arms, horizon)

    def glimpse(self, seed: int, horizon: int) -> bytes:
        """θ*, and the arms and the first arm's rewards in the first few rounds of one run."""
        world, digest = self.open([seed], horizon), hashlib.sha256()
        digest.update(world.theta.tobytes() + world.offers.columns.tobytes())
        for _ in range(min(horizon, GLIMPSED_ROUNDS)):
            digest.update(world.pull(0, world.offers[world.slot(0)], np.zeros(1, np.int64)).tobytes())
            world.advance(1)
        return digest.digest()


def resolve(env: EnvLike, keywords: Mapping[str, Any] | None = None) -> Source:
    keywords = dict(keywords or {})
    name, make = _maker(env, keywords)
    probe = make()
    if not isinstance(probe, gym.Env):
        raise InputError(f"{name} returned {probe!r}, which is not a gymnasium.Env")
    assumptions = declared_assumptions(probe)
    core: Any = probe
    while type(core) in _HARMLESS:
        core = core.env
    if is_native(core):
        core.spec = None
        return Source(name, keywords, core, assumptions, core.arm_count)
    arms = len(observed_arms(probe.reset(seed=0)[0], None, assumptions.dimension))
    probe.close()
    check_size(arms, assumptions.dimension)
    spec = gym.registry.get(getattr(probe.unwrapped.spec, "id", "")) if callable(env) else None
    if spec is not None and spec.entry_point is not None:
        spec = dataclasses.replace(spec, entry_point=load(spec.entry_point))
    return Source(name, keywords, make, assumptions, arms, spec)


def _maker(env: EnvLike, keywords: dict[str, Any]) -> tuple[str, Callable[[], gym.Env[Any, Any]]]:
    if isinstance(env, str):
        env = _find_spec(env)
    if isinstance(env, EnvSpec):
        if env.entry_point is None:
            raise InputError(f"{env.id} has no entry point")
        creator = load(env.entry_point)
        check_keywords(env.id, creator, (env.kwargs | keywords).keys() - {"max_episode_steps"})
        spec = dataclasses.replace(env, entry_point=creator, vector_entry_point=None)
        return env.id, partial(gym.make, spec, disable_env_checker=True, **keywords)
    if not callable(env):
        raise InputError(f"env must be an id, an EnvSpec or a function that returns a new Env, got {env!r}")
    name = getattr(env, "__name__", "environment").replace("<lambda>", "environment")
    check_keywords(name, env, keywords)
    return name, partial(env, **keywords)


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
