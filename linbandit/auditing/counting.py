"""Counting escapes on an environment, with its own noise."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from linbandit.agents.base import Agent
from linbandit.agents.baselines import Uniform
from linbandit.agents.policies import Optimist
from linbandit.auditing.gauge import Gauge
from linbandit.confidence.bands import Band
from linbandit.confidence.base import ConfidenceSet
from linbandit.runner.books import NO_RUN, Books
from linbandit.runner.job import opened, stretches
from linbandit.runner.setting import Setting
from linbandit_envs.foundation.arrays import Ints
from linbandit_envs.foundation.errors import InputError
from linbandit_envs.world import World

Policy = str | Agent  # "oful", "random", "adversary", or an agent that chooses for itself


@dataclasses.dataclass(frozen=True)
class CountingTask:
    """Some runs of some sets under some policies, which all meet the same draws."""

    setting: Setting
    trials: list[tuple[ConfidenceSet, Policy]]
    runs: range

    @property
    def size(self) -> int:
        return len(self.trials) * len(self.runs) * self.setting.horizon

    def run(self, progress: Callable[[int], object] = lambda rounds: None) -> list[Ints]:
        """For each trial, the number of levels from which each run escaped."""
        setting = self.setting
        with opened(setting, self.runs) as (world, seeds):
            books = Books(setting, world, self.runs)
            trials = [_Trial(*trial, setting, books, seeds) for trial in self.trials]
            for start, stop in stretches(setting, world, self.runs, setting.horizon):
                for trial in trials:
                    for t in range(start, stop):
                        trial.play(t, world)
                progress((stop - start) * len(trials) * len(self.runs))
        return [trial.gauge.passed for trial in trials]


class _Trial:
    def __init__(
        self, audited: ConfidenceSet, policy: Policy, setting: Setting, books: Books, seeds: list[int]
    ) -> None:
        self.set, self.policy, self.books, self.runs = copy.deepcopy(audited), policy, books, len(seeds)
        self.set.reset(setting.told, self.runs, setting.horizon)
        self.gauge, self.band = Gauge(self.runs, setting.source.assumptions.mean_bound), None
        self.learners: list[Any] = []
        if policy == "oful":
            self.optimist = Optimist([np.random.default_rng(seed) for seed in seeds], setting.told.mean_bound)
        elif policy != "adversary":
            self.learners = [Uniform() if policy == "random" else copy.deepcopy(policy)]
            self.learners[0].start(setting.told, seeds, setting.horizon)

    def play(self, t: int, world: World) -> None:
        if t == 0 or not world.arms.fixed:
            world.turn(t, 0, self.runs)
            for each in (self.set, *self.learners):
                each.offer(world.arms.rows(world.arms.slot[0]), world.arms.fixed)
        band = self.set.read_band(self.band)
        if band.count != world.arms.count:
            raise InputError(f"{type(self.set).__name__} gave intervals for {band.count} arms, not {world.arms.count}")
        self.gauge.read(band, world.means, world.arms.slot[0])
        actions = self._choose(band)
        self.band = band  # type: ignore[assignment]
        world.pull(t, actions)
        if (broken := self.books.settle(band, actions, 0, self.runs)) != NO_RUN:
            raise self.books.violation(t, broken, actions[broken])
        for each, learn in ((self.set, self.set.update), *((agent, agent.learn) for agent in self.learners)):
            if world.reveals:
                each.reveal(world.variances.copy())
            learn(actions, world.rewards.copy())

    def _choose(self, band: Band) -> Ints:
        if self.learners:
            return self.books.world.checked(self.learners[0].choose())
        if self.policy == "adversary":
            return self.gauge.worst.copy()
        if band is not self.band:
            self.optimist.watch(band)
        if self.optimist.pick(0, self.runs):
            self.optimist.refill()
        return self.optimist.actions.copy()
