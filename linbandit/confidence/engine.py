"""Sets whose rounds can run in compiled code. Python's calls on them go through that same code."""

import math
from typing import Annotated, Any

import numpy as np

from linbandit.confidence.bands import ArmsBand, Band
from linbandit.confidence.base import ConfidenceSet
from linbandit.confidence.known import Known
from linbandit.estimators.sample import Sample, arms_like, query_rows
from linbandit_envs.foundation.arms import Arms
from linbandit_envs.foundation.arrays import Floats, Floats1, Floats2, Floats3, Ints, Ints1
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.compiled import Compiled, SeenAs, entry, method
from linbandit_envs.foundation.errors import InputError, float_array
from linbandit_envs.foundation.kernels import inlined
from linbandit_envs.foundation.simd import item, store
from linbandit_envs.foundation.sources import is_ours

# A block of rounds does what these do without calling them.
_REPLACED_BY_BLOCKS = ("offer", "intervals", "update", "intervals_at", "observe", "reveal", "ellipsoid")


def overrides(instance: object, *names: str) -> bool:
    """Whether a user has put a method of their own under any of these names."""
    for name in names:
        owner = next(parent for parent in type(instance).__mro__ if name in vars(parent))
        if name in vars(instance) or not is_ours(owner.__module__):
            return True
    return False


class CompiledSet(ConfidenceSet, Compiled):
    """A subclass writes `_learn`, which takes in a sample, and `_watch`, which makes a band for some arms."""

    assumptions: Annotated[Assumptions, SeenAs(Known)]
    delta: float
    u: float
    _sample: Sample

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        self.unbind()
        super().reset(assumptions, runs, horizon)
        self._single, self._first = Arms(runs, 1, assumptions.dimension), np.zeros(runs, np.int64)
        self._sample = Sample(self._single)
        self._offered: ArmsBand | None = None
        self._asked: ArmsBand | None = None
        self._behind = False  # whether the offered arms' band has missed some samples

    @method
    def _learn(self, first: int, end: int) -> None:
        """Take in `_sample`."""

    def _watch(self, arms: Arms) -> ArmsBand:
        raise NotImplementedError

    def _refresh(self, band: ArmsBand, whole: bool) -> None:
        (band.complete if whole else band.refresh)(0, self.runs)

    def fits_blocks(self) -> bool:
        """The one rule: a set plays in compiled blocks unless the user has replaced a method that they would bypass."""
        return (self.plain_formulas or self.formulas_are_compiled()) and not overrides(self, *_REPLACED_BY_BLOCKS)

    def is_compiled(self) -> bool:
        """Whether those blocks never return to Python for a formula."""
        return self.fits_blocks() and self.formulas_are_compiled()

    def keeps_its_band(self) -> bool:
        """Whether its intervals are those of its own band, and not a subclass's."""
        return type(self).intervals is CompiledSet.intervals and "intervals" not in self.__dict__

    def attach(self, arms: Arms) -> ArmsBand:
        """Offer `arms` without a copy. Whoever changes them calls `project` on the band that this returns."""
        self._sample.arms, self._offered = arms, self._watch(arms)
        self._offered.project(0, self.runs)
        self._behind = False
        return self._offered

    def offer(self, arms: Floats, fixed: bool) -> None:
        old = self._offered
        if old is not None and not fixed and not old.arms.fixed and old.arms.shape == arms.shape:
            old.arms.fill(arms)
            old.project(0, self.runs)
        else:
            self.attach(arms_like(None, query_rows(arms, self.runs, self.assumptions.dimension), fixed))
        self._behind = False

    def intervals(self) -> tuple[Floats, Floats]:
        return self._current(True).bounds()

    def update(self, actions: Ints, rewards: Floats) -> None:
        self._take(self._on_offer().arms, actions, rewards)

    def intervals_at(self, directions: Any) -> tuple[Floats, Floats]:
        rows = query_rows(directions, self.runs, self.assumptions.dimension)
        arms = arms_like(self._asked.arms if self._asked else None, rows, False)
        if self._asked is None or self._asked.arms is not arms:
            self._asked = self._watch(arms)
        self._asked.forget()
        self._asked.project(0, self.runs)
        self._refresh(self._asked, True)
        return self._asked.bounds()

    def observe(self, features: Any, rewards: Any) -> None:
        self._single.fill(float_array("features", features, (self.runs, self.assumptions.dimension))[:, None])
        self._take(self._single, self._first, rewards)

    def reveal(self, variances: Floats | None) -> None:
        super().reveal(variances)
        self._sample.variances[:] = math.inf if variances is None else variances

    def read_band(self, old: Band | None, whole: bool = False) -> Band:
        return self._current(whole) if self.keeps_its_band() else super().read_band(old)

    def fit(self, features: Floats, rewards: Floats, variances: Floats | None = None) -> None:
        if overrides(self, "observe", "reveal"):
            return super().fit(features, rewards, variances)
        self._fit(*self._prepared(features, rewards, variances), 0, len(rewards))

    def trace(self, features: Floats, rewards: Floats, variances: Floats | None, at: Floats, counts: Ints) -> Floats:
        if not self.is_compiled():
            return super().trace(features, rewards, variances, at, counts)
        ends, band = np.empty((2, len(counts), len(at))), self.attach(arms_like(None, at[None], True))
        self._trace(*self._prepared(features, rewards, variances), band, np.ascontiguousarray(counts, np.int64), ends)
        return ends

    def _prepared(self, features: Floats, rewards: Floats, variances: Floats | None) -> tuple[Floats, Floats, Floats]:
        if self.runs != 1 or features.shape != (len(rewards), self.assumptions.dimension):
            raise InputError(
                f"logged rows need one run and (rows, dimension) features, got {self.runs} and {features.shape}"
            )
        self._sample.arms, self._sample.actions[:], self._behind = self._single, 0, True
        revealed = np.empty(0) if variances is None else np.broadcast_to(variances, rewards.shape)
        return (
            np.ascontiguousarray(features, float),
            np.ascontiguousarray(rewards, float),
            np.ascontiguousarray(revealed, float),
        )

    @entry
    def _fit(self, features: Floats2, rewards: Floats1, variances: Floats1, start: int, stop: int) -> None:
        _learn_rows(self, features, rewards, variances, start, stop)

    @entry
    def _trace(
        self, features: Floats2, rewards: Floats1, variances: Floats1, band: ArmsBand, counts: Ints1, ends: Floats3
    ) -> None:
        for index in range(len(counts)):
            _learn_rows(self, features, rewards, variances, counts[index - 1] if index else 0, counts[index])
            if index and counts[index] == counts[index - 1] + 1:
                band.follow(0, 1)
            else:
                band.project(0, 1)
            band.complete(0, 1)
            band.write_ends(0, 1, ends[0], ends[1], index)

    def _on_offer(self) -> ArmsBand:
        if self._offered is None:
            raise InputError(f"{type(self).__name__} has not been offered any arms")
        return self._offered

    def _current(self, whole: bool) -> ArmsBand:
        band = self._on_offer()
        if self._behind:
            band.project(0, self.runs)
            self._behind = False
        self._refresh(band, whole)
        return band

    def _take(self, arms: Arms, actions: Any, rewards: Any) -> None:
        self._sample.hold(arms, actions, rewards)
        self._learn(0, self.runs)
        if self.variances is not None:  # they were of that sample alone
            self.variances, self._sample.variances[:] = None, math.inf
        band = self._offered
        if band is not None and band.arms.fixed and not self._behind:
            band.follow(0, self.runs)
        else:
            self._behind = True


@inlined
def _learn_rows(
    model: CompiledSet, features: Floats, rewards: Floats, variances: Floats, start: int, stop: int
) -> None:
    sample = model._sample
    for row in range(start, stop):
        for j in range(features.shape[1]):
            store(sample.arms.columns, (0, 0, j, 0), item(features, (row, j)))
        sample.rewards[0], sample.variances[0] = rewards[row], variances[row] if len(variances) else math.inf
        model._learn(0, 1)
    sample.variances[0] = math.inf
