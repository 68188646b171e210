import copy
from collections.abc import Sequence

from linbandit.agents.argmax import Argmax
from linbandit.agents.base import Agent
from linbandit.confidence.base import ConfidenceSet, band_reader
from linbandit_envs.foundation.arrays import Floats, Ints
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import InputError


class OFUL(Agent):
    """Optimism in the face of uncertainty: pull the arm whose interval reaches highest."""

    confidence_set: ConfidenceSet

    def __init__(self, confidence_set: ConfidenceSet) -> None:
        if not isinstance(confidence_set, ConfidenceSet):
            raise InputError(
                f"{type(self).__name__} takes a confidence set, such as Bernstein() or "
                f"confidence_set('bernstein'), got {confidence_set!r}"
            )
        self.confidence_set = copy.deepcopy(confidence_set)  # two agents given one set must not share its data
        self.guarantee = confidence_set.guarantee

    def start(self, assumptions: Assumptions, seeds: Sequence[int | None], horizon: int | None) -> None:
        super().start(assumptions, seeds, horizon)
        self.confidence_set.reset(assumptions, self.runs, horizon)
        self._read = band_reader(self.confidence_set, assumptions, self.runs)
        self._argmax = Argmax(self.rngs, assumptions.mean_bound)

    def offer(self, arms: Floats, fixed: bool) -> None:
        self.arms = arms
        self.confidence_set.offer(arms, fixed)

    def choose(self) -> Ints:
        band = self.band = self._read()
        if len(band.centre) != self.arms.shape[1]:
            name = type(self.confidence_set).__name__
            raise InputError(f"{name} gave intervals for {len(band.centre)} arms, not {self.arms.shape[1]}")
        return self._argmax(band)

    def learn(self, actions: Ints, rewards: Floats) -> None:
        self.confidence_set.update(actions, rewards)
