"""The loop over rounds: all runs of a job advance together."""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from linbandit.agents.base import Agent
from linbandit.runner.player import Piece, Player
from linbandit.runner.setting import Recorders, Setting, run_seeds
from linbandit_envs.foundation.assumptions import ROUNDING
from linbandit_envs.foundation.errors import AssumptionError
from linbandit_envs.world import World

FIRST_NOISE_CHECK = 1000  # the round; after it, the noise is checked whenever the round has grown fourfold


class Entrant(NamedTuple):
    agent: Agent
    record: Recorders


@dataclasses.dataclass(frozen=True)
class Job:
    """Some runs of some agents, who all meet the same draws. With `marks`, it stops after that many recorded rounds."""

    setting: Setting
    entrants: list[Entrant]
    runs: range
    marks: int | None = None

    @property
    def size(self) -> int:
        return len(self.entrants) * len(self.runs) * self.setting.horizon

    def run(self, progress: Callable[[int], object] = lambda rounds: None) -> list[Piece]:
        setting, marks = self.setting, self.marks or len(self.setting.rounds)
        last, check_at = int(setting.rounds[marks - 1]), FIRST_NOISE_CHECK
        with opened(setting, self.runs) as (world, seeds):
            players = [Player(*entrant, setting, world, self.runs, seeds) for entrant in self.entrants]
            for start, stop in stretches(setting, world, self.runs, last):
                for player in players:
                    player.play(start, stop)
                    if stop >= min(check_at, last):
                        player.books.check_noise(stop)
                check_at *= 4 if stop >= check_at else 1
                progress((stop - start) * len(players) * len(self.runs))
        return [player.piece(marks) for player in players]


@contextlib.contextmanager
def opened(setting: Setting, runs: range) -> Iterator[tuple[World, list[int]]]:
    """The world of these runs, and their agents' seeds."""
    env_seeds, agent_seeds = zip(*(run_seeds(setting.seed, run) for run in runs), strict=True)
    with contextlib.closing(setting.source.open(env_seeds, setting.horizon)) as world:
        setting.source.assumptions.check_theta(world.theta)
        yield world, list(agent_seeds)


def stretches(setting: Setting, world: World, runs: range, last: int) -> Iterator[tuple[int, int]]:
    """Each stretch start ≤ t < stop of rounds that the world has ready, with its arms checked."""
    limit, sets = setting.source.assumptions.arm_norm, world.longest.shape[1]
    while (start := world.round) < last:
        rounds = min(world.ready(), last - start)
        squares = world.longest[:, start % sets :][:, :rounds]
        if (start == 0 or not world.arms.fixed) and not squares.max() <= (limit * (1 + ROUNDING)) ** 2:
            ahead, run = np.argwhere((limit * (1 + ROUNDING)) ** 2 < squares.T)[0]
            raise AssumptionError(
                f"round {start + ahead + 1} of run {runs[run]}: "
                f"an arm has norm {math.sqrt(squares[run, ahead]):.10g}, beyond arm_norm = {limit:g}"
            )
        yield start, start + rounds
        if start + rounds == last:
            return
        world.advance(rounds)
