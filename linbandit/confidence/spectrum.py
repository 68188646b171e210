"""The engine of sets whose widths need the eigenvalues of V. See "Lazy eigenvalues" in docs/proofs/theorem.md."""

import math
from typing import Annotated, Any

import numpy as np

from linbandit.confidence.bands import ArmsBand
from linbandit.confidence.base import ConfidenceSet
from linbandit.confidence.ellipsoid import ProjectedBand
from linbandit.confidence.radius import RidgeSet
from linbandit.estimators.factor import entry_of, row_start
from linbandit.estimators.lapack import Lapack
from linbandit.estimators.norms import Norms
from linbandit.estimators.projection import Projection, has_drifted
from linbandit.theory.proxies import sharp_proxy
from linbandit_envs.foundation.arms import Arms
from linbandit_envs.foundation.arrays import Floats1, record
from linbandit_envs.foundation.compiled import compiled, method
from linbandit_envs.foundation.errors import flag
from linbandit_envs.foundation.kernels import inlined
from linbandit_envs.foundation.simd import item

# A run is refreshed before its cost is overstated by COST_SLACK, or λ_min(V + γI) understated by FLOOR_SLACK.
COST_SLACK, FLOOR_SLACK = 0.01, 0.012
TINY_RIDGE = 1e-8  # as a fraction of L²; below it, following ‖A⁻¹x‖² from round to round loses accuracy

# One level of a run. At a refresh, the set works out its padding γ, its `held_cost`, that cost's greatest `slope` in
# ln det(V + γI), and its `room`. The engine keeps the rest, and `cost` at or above the true cost.
LEVEL = record(
    "gamma held_cost slope room cost per_log_det per_round log_det_allowed rounds_allowed held_log_det", "held_count"
)
Level = Annotated[Any, LEVEL]


class SpectralSet(RidgeSet):
    """A subclass writes `hold` and `widths`. `lazy=False` refreshes the eigenvalues in every round."""

    levels = 1
    ellipsoid = ConfidenceSet.ellipsoid
    lazy: bool
    floor_slack: float = FLOOR_SLACK

    def __init__(self, delta: float = 0.05, ridge: float | None = None, lazy: bool = True) -> None:
        super().__init__(delta, ridge)
        self.lazy = flag("lazy", lazy)

    def default_ridge(self) -> float:
        return (sharp_proxy(self.assumptions) / self.assumptions.theta_norm) ** 2

    @compiled
    def hold(self, level: Level, j: int, eigenvalues: Floats1) -> None:
        """Set `gamma`, `held_cost`, `slope` and `room` of `level` number `j`, from V's rising `eigenvalues`."""

    @compiled
    def widths(self, band: "SpectralBand", first: int, end: int) -> None:
        """Write the `band`'s spread, in the runs from `first` up to `end`."""

    def _watch(self, arms: Arms) -> ArmsBand:
        return SpectralBand(self, arms)


class SpectralBand(ProjectedBand):
    source: SpectralSet
    norms: Norms
    levels: Annotated[Any, LEVEL, 2]  # (runs, levels)
    lapack: Lapack
    follows_norms: bool

    def __init__(self, source: SpectralSet, arms: Arms) -> None:
        super().__init__(arms)
        self.source, self.projection = source, Projection(source.state, arms)
        self.centre, self.norms = self.projection.mean, Norms(self.projection)
        self.levels, self.lapack = np.zeros((self.runs, source.levels), LEVEL), Lapack(source.state.dimension)
        self.follows_norms = source.state.lam >= TINY_RIDGE * source.assumptions.arm_norm**2
        self.forget()

    def forget(self) -> None:
        self.levels["held_count"] = -1

    @method
    def project(self, first: int, end: int) -> None:
        self.projection.project(first, end)
        self.norms.project(first, end)

    @method
    def follow(self, first: int, end: int) -> None:
        self.norms.follow(first, end)
        for run in range(first, end):
            if has_drifted(self.projection, run) or not self.follows_norms:
                self.norms.project(run, run + 1)
        self.projection.follow(first, end)

    @method
    def refresh(self, first: int, end: int) -> None:
        source, state = self.source, self.source.state
        for run in range(first, end):
            due = not source.lazy
            for j in range(self.levels.shape[1]):
                due |= _extrapolate(
                    item(self.levels, (run, j)), item(state.log_dets, (run,)), item(state.counts, (run,))
                )
            if due:
                self.renew(run)
        source.widths(self, first, end)

    @method
    def renew(self, run: int) -> None:
        """A⁻¹ = FᵀF with F = √D·T, so a singular value s of F gives the eigenvalue 1/s² − λ of V."""
        source, state, values = self.source, self.source.state, self.lapack.values
        for j in range(state.dimension):
            scale = math.sqrt(entry_of(state.diagonal, run, j))
            for i in range(state.dimension):
                self.lapack.matrix[j, i] = scale * entry_of(state.triangle, run, row_start(j) + i) if i <= j else 0.0
        self.lapack.singular_values()
        for i in range(state.dimension):
            values[i] = max(1 / values[i] ** 2 - state.lam, 0.0)
        for j in range(self.levels.shape[1]):
            level = item(self.levels, (run, j))
            source.hold(level, j, values)
            _bound_growth(level, values[0], state.lam, source.assumptions.arm_norm, source.floor_slack)
            level.cost, level.held_log_det, level.held_count = level.held_cost, state.log_dets[run], state.counts[run]


@inlined
def _bound_growth(level: Any, least: float, lam: float, arm_norm: float, floor_slack: float) -> None:
    """A sample adds at most L²/(e₀ + γ) to ln det(V + γI), and at most κ times what it adds to ln det A."""
    floor = least + level.gamma
    level.per_round = level.slope * arm_norm**2 / floor
    level.per_log_det = level.slope * max(1.0, (least + lam) / floor)
    level.rounds_allowed = floor_slack * floor / arm_norm**2
    level.log_det_allowed = math.log1p(floor_slack * floor / (least + lam))


@inlined
def _extrapolate(level: Any, log_det: float, count: int) -> Any:
    """Bound the cost from its last refresh, and return whether the next one is due."""
    grown, rounds = log_det - level.held_log_det, count - level.held_count
    extra = min(level.per_log_det * grown, level.per_round * rounds)
    level.cost = level.held_cost + extra
    floor_has_risen = (grown > level.log_det_allowed) & (rounds > level.rounds_allowed)
    return (extra > COST_SLACK * level.held_cost) | floor_has_risen | (level.held_count < 0)


@inlined
def square_in_v(root: Any, z_square: Any, lam: float) -> Any:
    """‖z‖²_V = xᵀA⁻¹x − λ‖z‖², where z = A⁻¹x."""
    return max(root * root - lam * z_square, 0.0)
