"""The loop: all runs advance together. Only this module sees the truth, for regret, coverage and the checks."""

import copy
import dataclasses
import math
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from linbandit.agents.base import Agent
from linbandit.runner.source import Source, World
from linbandit_envs.batch import Offer, check_actions
from linbandit_envs.foundation.arrays import Floats, Ints, inlined, kernel
from linbandit_envs.foundation.assumptions import ROUNDING, Assumptions
from linbandit_envs.foundation.errors import AssumptionError, InputError
from linbandit_envs.foundation.simd import aligned

ESCAPE_TOLERANCE = 1e-12  # as a fraction of ML; it only absorbs rounding
Piece = dict[str, Any]  # arrays whose first axis is the runs
Recorders = Mapping[str, Callable[[Agent], Any]]
RECORD_PREFIX = "record:"


@dataclasses.dataclass(frozen=True)
class Setting:
    """All that decides run i's numbers, apart from the agent."""

    source: Source
    told: Assumptions  # what agents are told
    seed: int
    rounds: Ints  # those to record; the last is the horizon
    coverage: bool = True
    record: Recorders = dataclasses.field(default_factory=dict)

    @property
    def horizon(self) -> int:
        return int(self.rounds[-1])


def recorded_rounds(horizon: int) -> Ints:
    """At most 400 rounds, dense on both linear and log axes."""
    spread = np.concatenate([np.geomspace(1, horizon, 200), np.linspace(0, horizon, 201)])
    return np.unique(np.rint(spread).clip(1, horizon).astype(np.int64))


def run_seeds(seed: int, run: int) -> tuple[int, int]:
    """The seeds of this run's environment and of its agent."""
    for_env, for_agent = np.random.SeedSequence(seed, spawn_key=(run,)).generate_state(2, np.uint64).tolist()
    return for_env, for_agent


class Player:
    """One agent's runs, and the books on them."""

    def __init__(self, agent: Agent, setting: Setting, runs: range, seeds: list[int]) -> None:
        self.agent, self.setting, self.runs = copy.deepcopy(agent), setting, runs
        self.agent.start(setting.told, seeds, setting.horizon)
        self.regret = np.zeros(len(runs))
        self.first_escape = np.zeros(len(runs), np.int64)
        self._tolerance = aligned(len(runs))
        self._tolerance[:] = ESCAPE_TOLERANCE * setting.source.assumptions.mean_bound
        self.truth = aligned(setting.source.arms, len(runs))
        self.curves: dict[str, list[Floats]] = {}
        self.seconds = 0.0
        self._marks = iter(setting.rounds.tolist())
        self._next_mark = next(self._marks)

    def choose(self, offer: Offer) -> Ints:
        return self.agent.choose()

    def learn(self, actions: Ints, rewards: Floats) -> None:
        self.agent.learn(actions, rewards)

    def play(self, world: World, rounds: int) -> None:
        started = time.perf_counter()
        agent, setting, fixed = self.agent, self.setting, world.fixed
        low, high, bound = setting.source.assumptions.reward_tolerance()
        shape, arms = self.regret.shape, setting.source.arms
        for ahead, t in enumerate(range(world.round + 1, world.round + rounds + 1)):
            if not fixed or t == 1:
                offer = self.offer = world.offers[world.slot(ahead)]
                if setting.coverage:
                    self.truth[:] = offer.means.T
                agent.offer(offer.arms, fixed)
            offer = self.offer
            actions = self.choose(offer)
            if type(actions) is not np.ndarray or actions.shape != shape or actions.dtype != np.int64:
                actions = check_actions(actions, len(self.runs), arms)  # `pull` checks the range of the others
            if setting.coverage and agent.band is not None:
                centre, spread, radius = agent.band
                _find_escapes(centre, spread, radius, self.truth, self._tolerance, t, self.first_escape)
            rewards = world.pull(ahead, offer, actions)
            run = _settle(offer.means, offer.best, actions, rewards, low, high, bound, self.regret)
            if run >= 0:
                raise self._violation(t, run, offer.means[run, actions[run]], rewards[run])
            if t == self._next_mark:
                self._record(offer, actions)
            self.learn(actions, rewards)
        self.seconds += time.perf_counter() - started

    def piece(self) -> Piece:
        piece: Piece = {name: np.stack(curve, axis=1) for name, curve in self.curves.items()}
        if self.setting.coverage and self.agent.band is not None:
            piece["first_escape"] = self.first_escape
        return piece | {"seconds": np.full(len(self.runs), self.seconds / len(self.runs))}

    def _record(self, offer: Offer, actions: Ints) -> None:
        each, band, estimates = np.arange(len(actions)), self.agent.band, self.agent.estimates()
        favourite = actions if estimates is None else estimates.argmax(axis=1)
        values = {"regret": self.regret.copy(), "simple_regret": offer.best - offer.means[each, favourite]}
        if band is not None:
            values["width"] = band.radius * band.spread[actions, each]
        for name, function in self.setting.record.items():
            value = np.array(function(self.agent), np.float64)
            if value.shape not in ((), each.shape):
                raise InputError(f"record {name!r} must return a number or shape {each.shape}, got {value.shape}")
            values[RECORD_PREFIX + name] = np.broadcast_to(value, each.shape)
        for name, value in values.items():
            self.curves.setdefault(name, []).append(value)
        self._next_mark = next(self._marks, 0)

    def _violation(self, t: int, run: int, mean: float, reward: float) -> AssumptionError:
        declared, where = self.setting.source.assumptions, f"round {t} of run {self.runs[run]}"
        low, high, _ = declared.reward_tolerance()
        if not math.isfinite(reward):
            return AssumptionError(f"{where}: the reward is {reward}")
        if not low <= reward <= high:
            return AssumptionError(f"{where}: reward {reward:.10g} is outside reward_range = {declared.reward_range}")
        return AssumptionError(f"{where}: noise {reward - mean:.10g} is beyond noise_bound = {declared.bound:g}")


@dataclasses.dataclass(frozen=True)
class Job:
    """Some runs of some agents, who all meet the same draws."""

    setting: Setting
    entrants: list[tuple[Agent, type[Player]]]
    runs: range

    @property
    def size(self) -> int:
        return len(self.entrants) * len(self.runs) * self.setting.horizon

    def run(self, progress: Callable[[int], object] = lambda rounds: None) -> list[Piece]:
        setting = self.setting
        env_seeds, agent_seeds = zip(*(run_seeds(setting.seed, run) for run in self.runs), strict=True)
        world = setting.source.open(env_seeds, setting.horizon)
        setting.source.assumptions.check_theta(world.theta)
        players = [kind(agent, setting, self.runs, list(agent_seeds)) for agent, kind in self.entrants]
        while world.round < setting.horizon:
            rounds = min(world.ready(), setting.horizon - world.round)
            self._check_arms(world, rounds)
            for player in players:
                player.play(world, rounds)
            world.advance(rounds)
            progress(rounds * len(players) * len(self.runs))
        return [player.piece() for player in players]

    def _check_arms(self, world: World, rounds: int) -> None:
        limit = self.setting.source.assumptions.arm_norm
        squares = world.offers.longest[world.slot(0) :][:rounds]
        fits = squares <= (limit * (1 + ROUNDING)) ** 2
        if not fits.all():
            ahead, run = np.argwhere(~fits)[0]
            raise AssumptionError(
                f"round {world.round + ahead + 1} of run {self.runs[run]}: "
                f"an arm has norm {math.sqrt(squares[ahead, run]):.10g}, beyond arm_norm = {limit:g}"
            )


@kernel
def _settle(
    means: Floats, best: Floats, actions: Ints, rewards: Floats, low: float, high: float, bound: float, regret: Floats
) -> int:
    """Add the round's regret. Returns a run whose reward breaks the assumptions, or −1."""
    for r in range(len(actions)):
        mean, reward = means[r, np.uint64(actions[r])], rewards[r]
        if not (low <= reward <= high and abs(reward - mean) <= bound and abs(reward) < math.inf):
            return r
        regret[r] += best[r] - mean
    return -1


@inlined
def _outside(centre: Floats, spread: Floats, radius: Floats, truth: Floats, tolerance: Floats, k: int, r: int) -> bool:
    return not abs(centre[k, r] - truth[k, r]) <= radius[r] * spread[k, r] + tolerance[r]


@kernel
def _find_escapes(
    centre: Floats, spread: Floats, radius: Floats, truth: Floats, tolerance: Floats, t: int, first_escape: Ints
) -> None:
    """Once a run has escaped, its `tolerance` is infinite, which spares the second, slow pass."""
    arms, runs = truth.shape
    found = False
    for k in range(arms):
        for r in range(runs):
            found |= _outside(centre, spread, radius, truth, tolerance, k, r)
    for k in range(arms if found else 0):
        for r in range(runs):
            if not first_escape[r] and _outside(centre, spread, radius, truth, tolerance, k, r):
                first_escape[r], tolerance[r] = t, math.inf
