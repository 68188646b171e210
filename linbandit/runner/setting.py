"""All that decides run i's numbers, apart from the agent."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from linbandit.agents.base import Agent
from linbandit.confidence.base import ConfidenceSet
from linbandit.runner.source import EnvLike, Source, resolve
from linbandit_envs.foundation.arrays import Ints
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import InputError, flag, integer

MAX_HORIZON = 10**12
Recorders = Mapping[str, Callable[[Agent], Any]]


@dataclasses.dataclass(frozen=True)
class Setting:
    source: Source
    told: Assumptions  # what agents are told
    seed: int
    rounds: Ints  # those to record; the last is the horizon
    coverage: bool = True

    @property
    def horizon(self) -> int:
        return int(self.rounds[-1])

    def check(self, chosen: ConfidenceSet) -> None:
        """Refuse a set that cannot run here."""
        chosen.check(self.told, self.horizon)
        if chosen.needs_fixed_arms and not self.source.has_fixed_arms:
            raise InputError(f"{type(chosen).__name__} needs fixed arms, in a LinearBandit without wrappers")


def make_setting(
    env: EnvLike | Source,
    env_kwargs: Mapping[str, Any] | None,
    assumptions: Mapping[str, Any] | None,
    seed: int,
    horizon: int,
    coverage: bool = True,
) -> Setting:
    if integer("horizon", horizon) > MAX_HORIZON:
        raise InputError(f"horizon {horizon} is above the limit of {MAX_HORIZON:,}")
    for name, value in (("env_kwargs", env_kwargs), ("assumptions", assumptions)):
        if not isinstance(value, Mapping | None):
            raise InputError(f"{name} must be a dict, got {value!r}")
    source = env if isinstance(env, Source) else resolve(env, env_kwargs)
    told = source.assumptions.replace(assumptions or {})
    return Setting(source, told, integer("seed", seed, 0), recorded_rounds(int(horizon)), flag("coverage", coverage))


def guarantees_apply(true: Assumptions, told: Assumptions, linear: bool) -> bool:
    """A guarantee only applies to a linear mean, and to a set that is told the truth."""
    return linear and true.implies(told)


def recorded_rounds(horizon: int) -> Ints:
    """At most 400 rounds, dense on both linear and log axes."""
    spread = np.concatenate([np.geomspace(1, horizon, 200), np.linspace(0, horizon, 201)])
    return np.unique(np.rint(spread).clip(1, horizon).astype(np.int64))


def run_seeds(seed: int, run: int) -> tuple[int, int]:
    """The seeds of this run's environment and of its agent."""
    for_env, for_agent = np.random.SeedSequence(seed, spawn_key=(run,)).generate_state(2, np.uint64).tolist()
    return for_env, for_agent
