"""The base of all agents. They are batched, so that all runs advance together."""

import copy
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from linbandit.agents.single_run import SingleRun
from linbandit.confidence.bands import Band
from linbandit.confidence.base import ConfidenceSet, constructor_repr
from linbandit_envs.foundation.arrays import Floats, Ints
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import InputError


class Agent(SingleRun):
    """The base of agents. Subclass it with `choose`. Agents never see θ*.

    If it has a confidence set, its `start`, `offer` and `learn` keep that set up to date, and comparisons report the
    set's escapes, widths and guarantee. For a loop of your own, use `reset`, `act` and `update`.

    confidence_set: the `ConfidenceSet` that it relies on, if any. It keeps a copy. Anything else raises `InputError`.
    """

    confidence_set: Any = None
    band: Band | None = None  # the intervals that the last `choose` answers for, if it keeps them itself
    has_intervals = True  # False for an agent whose set is only an estimate

    def __init__(self, confidence_set: ConfidenceSet | None = None) -> None:
        if not isinstance(confidence_set, ConfidenceSet | None):
            raise InputError(
                f"{type(self).__name__} takes a confidence set, such as Bernstein() or "
                f"confidence_set('bernstein'), got {confidence_set!r}"
            )
        if confidence_set is not None:
            self.confidence_set = copy.deepcopy(confidence_set)  # two agents given one set must not share its data

    def __repr__(self) -> str:
        return constructor_repr(self)

    @functools.cached_property
    def guarantee(self) -> bool:
        """Whether its intervals are proved to hold. It is its set's, unless a subclass says otherwise."""
        return self.confidence_set is not None and bool(self.confidence_set.guarantee)

    def start(self, assumptions: Assumptions, seeds: Sequence[int | None], horizon: int | None) -> None:
        """Begin one run for each of the `seeds`, under these `assumptions` and with this `horizon`, if it is known.

        Run i may use `self.rngs[i]` and no other randomness.
        """
        self.assumptions, self.runs = assumptions, len(seeds)
        self.rngs = [np.random.default_rng(seed) for seed in seeds]
        self.band = None
        if self.confidence_set is not None:
            self.confidence_set.reset(assumptions, self.runs, horizon)

    def offer(self, arms: Floats, fixed: bool) -> None:
        """Take (runs, arms, dimension) `arms`. `fixed` ones are offered once; others in every round."""
        self.arms = arms
        if self.confidence_set is not None:
            self.confidence_set.offer(arms, fixed)

    def choose(self) -> Ints:
        """(runs,) indices of arms."""
        raise NotImplementedError

    def reveal(self, variances: Floats | None) -> None:
        """Take the (runs,) `variances` of the rewards that `learn` is about to get, or None after it."""
        if self.confidence_set is not None:
            self.confidence_set.reveal(variances)

    def learn(self, actions: Ints, rewards: Floats) -> None:
        """Take the (runs,) `rewards` of the chosen `actions`."""
        if self.confidence_set is not None:
            self.confidence_set.update(actions, rewards)

    def estimates(self) -> Floats | None:
        """(runs, arms) estimated means as of the last `choose`. Simple regret is that of the greatest.

        With None, it is that of the arm whose interval has the highest centre or, without intervals, of the pulled arm.
        """
        return None

    def is_compiled(self) -> bool:
        """Whether its rounds run wholly in compiled code."""
        return False
