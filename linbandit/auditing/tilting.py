"""Weighing rare escapes. Pilot runs breed the adversary's strategies, and only fresh runs count as evidence."""

import copy
import dataclasses
import math
from collections.abc import Callable

import numpy as np

from linbandit.auditing.adversary import GENES, Adversary
from linbandit.auditing.gauge import LEVELS
from linbandit.confidence.base import ConfidenceSet
from linbandit_envs.foundation.arrays import Floats, read_only
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import InputError

PILOTS, PILOT_SHARE, ELITE_SHARE, MUTATION = 3, 0.4, 0.12, 0.07
BATCH_ENTRIES = 2**23


@dataclasses.dataclass(frozen=True)
class Scenario:
    true: Assumptions  # what the adversary keeps to
    told: Assumptions
    reveals: bool = False  # whether the set is told each round's variance
    rounds: int = 150  # at most; a tilt makes most of its escapes early


@dataclasses.dataclass(frozen=True)
class TiltingTask:
    scenario: Scenario
    audited: ConfidenceSet
    runs: int
    horizon: int
    seed: tuple[int, ...]

    @property
    def size(self) -> int:
        return (self.runs + PILOTS * self._pilot_runs) * self.horizon

    @property
    def _pilot_runs(self) -> int:
        return math.ceil(PILOT_SHARE * self.runs)

    def run(self, progress: Callable[[int], object] = lambda rounds: None) -> Floats:
        """(runs, LEVELS) log weights of the last generation's escapes."""
        rng = np.random.default_rng(self.seed)
        genes = rng.random((self._pilot_runs, GENES))
        for generation in range(PILOTS):
            ranking = np.argsort(-_promise(self.play(genes, rng), self.audited.delta), kind="stable")
            progress(len(genes) * self.horizon)
            elite = genes[ranking[: math.ceil(ELITE_SHARE * len(genes))]]
            count = len(genes) if generation < PILOTS - 1 else self.runs
            genes = (rng.choice(elite, count) + rng.normal(0, MUTATION / (1 + generation), (count, GENES))).clip(0, 1)
        log_weights = self.play(genes, rng)
        progress(len(genes) * self.horizon)
        return log_weights

    def play(self, genes: Floats, rng: np.random.Generator) -> Floats:
        """One run for each row of `genes`."""
        told = self.scenario.told
        entries = len(genes) * (told.dimension + 2) ** 2 * (2 + self.audited.copies(told, self.horizon))
        batches = np.array_split(genes, min(len(genes), 1 + entries // BATCH_ENTRIES))
        return np.concatenate([self._play_batch(batch, rng) for batch in batches])

    def _play_batch(self, genes: Floats, rng: np.random.Generator) -> Floats:
        audited, band = copy.deepcopy(self.audited), None
        adversary = Adversary(self.scenario.true, genes, self.horizon, rng)
        audited.reset(self.scenario.told, len(genes), self.horizon)
        for t in range(self.horizon):
            adversary.draw_arms()
            audited.offer(read_only(adversary.arms), False)
            band = audited.read_band(band)
            if band.count != adversary.arms.shape[1]:
                raise InputError(
                    f"{type(audited).__name__} gave intervals for {band.count} arms, not {adversary.arms.shape[1]}"
                )
            adversary.gauge.read(band, adversary.means, 0)
            adversary.pull(t, band, rng.random(len(genes)))
            if self.scenario.reveals:
                audited.reveal(adversary.variances.copy())
            audited.update(adversary.actions.copy(), adversary.rewards.copy())
        return adversary.gauge.log_weights


def _promise(log_weights: Floats, delta: float) -> Floats:
    """The highest level at which a run's escape weighs well above δ, and then by how much."""
    excess = log_weights - math.log(delta)
    levels = np.sum(np.maximum.accumulate(excess[:, ::-1] > min(1.0, -math.log(delta) / 2), axis=1), axis=1)
    margin = excess[np.arange(len(levels)), np.maximum(levels - 1, 0)].clip(0, 10)
    return np.asarray(levels + margin / np.where(levels == LEVELS, 1, 11))
