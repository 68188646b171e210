"""Many rounds in one compiled call. It calls the very methods that a round in Python does."""

import numpy as np

from linbandit.agents.oful import OFUL
from linbandit.agents.policies import Optimist
from linbandit.confidence.bands import ArmsBand
from linbandit.confidence.engine import CompiledSet
from linbandit.runner.books import NO_RUN, Books
from linbandit_envs.foundation.arrays import Ints1
from linbandit_envs.foundation.compiled import Compiled, entry
from linbandit_envs.foundation.simd import WIDTH, item, store

NEEDS_DRAWS = -2
SMALL_ARMS = 256  # entries; with so few, a larger group still fits in the cache and shares the cost of each call


class Block(Compiled):
    """It plays a small group of runs at a time through all the rounds, so that they stay in the processor's cache."""

    books: Books
    policy: Optimist
    learner: CompiledSet
    source: ArmsBand
    checks_escapes: bool
    group: int
    played: Ints1  # by run: the rounds so far
    marked: Ints1  # by run: the rounds recorded so far

    def __init__(self, agent: OFUL, books: Books, checks_escapes: bool) -> None:
        self.books, self.policy, self.learner = books, agent.attach(books.world.arms), agent.confidence_set
        assert isinstance(self.policy.source, ArmsBand)
        self.source, self.checks_escapes = self.policy.source, checks_escapes
        self.group = WIDTH * (2 if books.world.arms.columns[0, 0].size <= SMALL_ARMS else 1)
        self._resize = None if agent.is_compiled() else agent.confidence_set._resize  # a radius in plain Python
        self.played, self.marked = np.zeros((2, agent.runs), np.int64)

    def play(self, start: int, stop: int) -> None:
        """Play the rounds start ≤ t < stop, which the world has ready."""
        self.played[:], self.marked[:] = start, np.searchsorted(self.books.marks[:-1], start, "right")
        if self._resize is None:
            self._play_until(stop)
        else:
            for t in range(start, stop):
                self._resize()
                self._play_until(t + 1)

    def _play_until(self, stop: int) -> None:
        while (outcome := self._play(stop)) == NEEDS_DRAWS:
            self.policy.refill()
        if outcome != NO_RUN:
            raise self.books.violation(
                self.played[outcome - outcome % self.group], outcome, self.policy.actions[outcome]
            )

    @entry
    def _play(self, stop: int) -> int:
        books, policy, source, sample = self.books, self.policy, self.source, self.learner._sample
        world, actions = books.world, policy.actions
        for first in range(0, len(actions), self.group):
            end = min(first + self.group, len(actions))
            for t in range(self.played[first], stop):
                if not world.arms.fixed:
                    world.turn(t, first, end)
                    source.project(first, end)
                source.refresh(first, end)
                needs_draws = policy.pick(first, end)
                if self.checks_escapes:
                    books.find_escapes(t, policy.band, first, end)
                world.pay(t, actions, first, end)
                broken = books.settle(policy.band, actions, first, end)
                if broken != NO_RUN:
                    return broken
                if t + 1 == item(books.marks, (item(self.marked, (first,)),)):
                    books.note(self.marked[first], source.centre, policy.band, actions, first, end)
                    self.marked[first] += 1
                for run in range(first, end):
                    store(sample.actions, (run,), item(actions, (run,)))
                    store(sample.rewards, (run,), item(world.rewards, (run,)))
                    store(sample.variances, (run,), item(world.variances, (run,)))
                self.learner._learn(first, end)
                if world.arms.fixed:
                    source.follow(first, end)
                store(self.played, (first,), t + 1)
                if needs_draws:
                    return NEEDS_DRAWS
        return NO_RUN
