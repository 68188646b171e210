from collections.abc import Sequence

from linbandit.agents.base import Agent
from linbandit.agents.policies import Optimist
from linbandit.confidence.bands import Band
from linbandit.confidence.base import ConfidenceSet
from linbandit.confidence.engine import CompiledSet, overrides
from linbandit_envs.foundation.arms import Arms
from linbandit_envs.foundation.arrays import Floats, Ints
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import InputError


class OFUL(Agent):
    """Optimism in the face of uncertainty: pull the arm whose interval reaches highest.

    confidence_set: any `ConfidenceSet`. It keeps a copy. Anything else raises `InputError`.
    """

    def __init__(self, confidence_set: ConfidenceSet) -> None:
        if confidence_set is None:
            raise InputError(f"{type(self).__name__} needs a confidence set")
        super().__init__(confidence_set)

    def start(self, assumptions: Assumptions, seeds: Sequence[int | None], horizon: int | None) -> None:
        super().start(assumptions, seeds, horizon)
        self._policy = self._new_policy()
        self._source: Band | None = None

    def choose(self) -> Ints:
        source, policy = self.confidence_set.read_band(self._source), self._policy
        if source.count != self.arms.shape[1]:
            name = type(self.confidence_set).__name__
            raise InputError(f"{name} gave intervals for {source.count} arms, not {self.arms.shape[1]}")
        if source is not self._source:
            self._watch(source)
        if policy.pick(0, self.runs):
            policy.refill()
        return policy.actions.copy()

    def estimates(self) -> Floats | None:
        return None if self._source is None else self._source.centre[:, : self._source.count]

    def is_compiled(self) -> bool:
        return self.fits_blocks() and bool(self.confidence_set.is_compiled())

    def fits_blocks(self) -> bool:
        """Whether the runner may play its rounds in compiled blocks."""
        chosen, replaced = self.confidence_set, ("offer", "choose", "reveal", "learn", "estimates")
        return isinstance(chosen, CompiledSet) and chosen.fits_blocks() and not overrides(self, *replaced)

    def attach(self, arms: Arms) -> Optimist:
        """Get ready for compiled blocks on these `arms`, and return the policy that will pick in them."""
        self.arms = arms.rows()
        self._watch(self.confidence_set.attach(arms))
        return self._policy

    def _new_policy(self) -> Optimist:
        return Optimist(self.rngs, self.assumptions.mean_bound)

    def _watch(self, source: Band) -> None:
        self._source = source
        self._policy.watch(source)
        self.band = self._policy.band if self.has_intervals else None

    def _learn_rows(self, rows: Floats, rewards: Floats, variances: Floats | None) -> None:
        if overrides(self, "offer", "reveal", "learn"):
            super()._learn_rows(rows, rewards, variances)
        else:
            self.confidence_set.fit(rows, rewards, variances)
