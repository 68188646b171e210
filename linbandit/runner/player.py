"""One agent's runs: in compiled blocks where it can be, and otherwise round by round."""

import copy
import time
from typing import Any

import numpy as np

from linbandit.agents.base import Agent
from linbandit.agents.oful import OFUL
from linbandit.confidence.bands import Band
from linbandit.confidence.base import checked
from linbandit.runner.block import Block
from linbandit.runner.books import CURVES, NO_RUN, Books
from linbandit.runner.setting import Recorders, Setting
from linbandit_envs.foundation.arrays import Floats, Ints
from linbandit_envs.foundation.errors import InputError
from linbandit_envs.world import World

Piece = dict[str, Any]  # arrays whose first axis is the runs
RECORD_PREFIX = "record:"


class Player:
    def __init__(
        self, agent: Agent, record: Recorders, setting: Setting, world: World, runs: range, seeds: list[int]
    ) -> None:
        self.agent = copy.deepcopy(agent)
        self.agent.start(setting.told, seeds, setting.horizon)
        self.world = world
        self.books = Books(setting, world, runs)
        self.count = len(runs)
        self.coverage = setting.coverage
        self.record, self.records = record, {name: np.zeros_like(self.books.regret) for name in record}
        self.seconds, self.has_intervals = 0.0, agent.confidence_set is not None and agent.has_intervals
        self._marks = {int(mark) - 1: index for index, mark in enumerate(setting.rounds)}
        self._band = self._blank = Band(len(runs), world.arms.count)
        self._block = None
        if isinstance(self.agent, OFUL) and self.agent.fits_blocks() and world.pays_in_blocks:
            self._block = Block(self.agent, self.books, self.coverage and self.has_intervals)

    def play(self, start: int, stop: int) -> None:
        """Play the rounds start ≤ t < stop, which the world has ready."""
        started = time.perf_counter()
        if self._block is None:
            for t in range(start, stop):
                self._step(t)
        else:
            for t in [t for t in self._marks if start <= t < stop] if self.record else ():
                self._block.play(start, t)  # a record's function is Python, and wants the agent in mid-round
                self._step(t)
                start = t + 1
            self._block.play(start, stop)
        self.seconds += time.perf_counter() - started

    def piece(self, marks: int) -> Piece:
        """Its first `marks` recorded rounds."""
        books = self.books
        curves = {name: getattr(books, name) for name in CURVES if name != "width" or self.has_intervals}
        curves |= {RECORD_PREFIX + name: curve for name, curve in self.records.items()}
        piece: Piece = {name: curve[:, :marks] for name, curve in curves.items()}
        if self.coverage and self.has_intervals:
            piece["first_escape"] = books.accounts["first_escape"].copy()
        return piece | {"noise": books.noise_sums(), "seconds": np.full(self.count, self.seconds / self.count)}

    def _step(self, t: int) -> None:
        agent, world, books = self.agent, self.world, self.books
        if t == 0 or not world.arms.fixed:
            self._offer(t)
        actions = world.checked(agent.choose())
        mark = self._marks.get(t)
        band = agent.band or self._read_band(self.coverage or mark is not None)
        if self.coverage and self.has_intervals:
            books.find_escapes(t, band, 0, self.count)
        world.pull(t, actions)
        if (broken := books.settle(band, actions, 0, self.count)) != NO_RUN:
            raise books.violation(t, broken, actions[broken])
        if mark is not None:
            self._note(mark, band, actions)
        if world.reveals:
            agent.reveal(world.variances.copy())
        agent.learn(actions, world.rewards.copy())
        if world.reveals:
            agent.reveal(None)

    def _offer(self, t: int) -> None:
        self.world.turn(t, 0, self.count)
        self._arms = self.world.arms.rows(self.world.arms.slot[0])
        if self._block is None:
            self.agent.offer(self._arms, self.world.arms.fixed)
        else:
            self.agent.arms = self._arms
            self._block.source.project(0, self.count)

    def _read_band(self, wanted: bool) -> Band:
        """The intervals of an agent that has a set but keeps no band."""
        chosen = self.agent.confidence_set
        if wanted and self.has_intervals:
            if chosen.has_on_offer(self._arms):
                self._band = chosen.read_band(self._band)
            else:
                self._band, ends = self._blank, chosen.intervals_at(self._arms)
                self._band.assign(*checked(chosen, "intervals_at", ends, self._band.count), chosen.assumptions)
        if self._band.count != self.world.arms.count:
            raise InputError(
                f"{type(chosen).__name__} gave intervals for {self._band.count} arms, not {self.world.arms.count}"
            )
        return self._band

    def _note(self, mark: int, band: Band, actions: Ints) -> None:
        estimates: Floats | None = self.agent.estimates()
        shape = (self.count, band.count)
        if estimates is None:
            estimates = (
                band.centre[:, : band.count] if self.has_intervals else np.arange(band.count) == actions[:, None]
            )
        if np.shape(estimates) != shape:
            raise InputError(f"an agent's estimates must have shape {shape}, got {np.shape(estimates)}")
        self.books.note(mark, np.ascontiguousarray(estimates, np.float64), band, actions, 0, self.count)
        for name, function in self.record.items():
            value = np.array(function(self.agent), np.float64)
            if value.shape not in ((), shape[:1]):
                raise InputError(f"record {name!r} must return a number or shape {shape[:1]}, got {value.shape}")
            self.records[name][:, mark] = value
