"""Batched least squares, as Python code sees it."""

from typing import Any

import numpy as np

from linbandit.estimators.factor import Factor
from linbandit.estimators.projection import Projection
from linbandit.estimators.sample import Sample, arms_like, query_rows
from linbandit_envs.foundation.arms import Arms
from linbandit_envs.foundation.arrays import Floats, read_only
from linbandit_envs.foundation.errors import InputError, float_array, integer, positive

LEAST_SHRINK = 1e-12  # of 1 + w·xᵀA⁻¹x, below which A is singular as far as rounding can tell


class Ridge(Factor):
    """Weighted ridge regression in several independent runs at once: A = λI + Σ w·xxᵀ and θ̂ = A⁻¹ Σ w·y·x.

    A radius reads one, and a set of your own may keep one. Bad input raises `InputError` and changes nothing.

    dimension: the number of features.
    runs: the number of regressions.
    lam: the ridge λ.
    """

    def __init__(self, dimension: int, runs: int, lam: float) -> None:
        super().__init__(integer("dimension", dimension), integer("runs", runs), positive("lam", lam))
        self._single = Arms(self.runs, 1, self.dimension)
        self._sample = Sample(self._single)
        self._offered: Projection | None = None
        self._asked: Projection | None = None

    @property
    def count(self) -> int:
        """The number of samples so far."""
        return int(self.counts[0])

    @property
    def log_det(self) -> Floats:
        """(runs,) ln det(A/λ)."""
        return self.log_dets[: self.runs]

    @property
    def residual_sum(self) -> Floats:
        """(runs,) Σ w(y − xᵀθ̂)² + λ‖θ̂‖²."""
        return self.residual_sums[: self.runs]

    @property
    def theta(self) -> Floats:
        """(runs, dimension) θ̂."""
        return self.by_fit(self.estimate)

    @property
    def gram(self) -> Floats:
        """(runs, dimension, dimension) V = Σ w·xxᵀ, without the ridge."""
        if not len(self.outer):  # it is only kept up once someone has asked for it
            self.keep_outer()
        return read_only(self.by_fit(self.outer).reshape(-1, self.dimension, self.dimension))

    def predict(self, directions: Any) -> tuple[Floats, Floats]:
        """xᵀθ̂ and √(xᵀA⁻¹x), each (runs, n), for each x in the (runs, n, dimension) `directions`."""
        rows = query_rows(directions, self.runs, self.dimension)
        asked = self._asked = self._evaluated(self._asked, rows, False)
        return asked.mean[:, : rows.shape[1]].copy(), asked.root[:, : rows.shape[1]].copy()

    def observe(self, features: Any, rewards: Any, weights: Any = None) -> None:
        """Add (runs, dimension) `features`, with their (runs,) `rewards` and `weights`, which are 1 by default.

        A weight may be negative, so long as it leaves A positive definite.
        """
        self._single.fill(float_array("features", features, (self.runs, self.dimension))[:, None])
        self._add(self._single, np.zeros(self.runs, np.int64), rewards, weights)

    def offer(self, arms: Floats, fixed: bool) -> None:
        """Take (runs, arms, dimension) `arms` for `update` to index. `fixed` ones stay evaluated through updates."""
        self._offered = self._evaluated(self._offered, query_rows(arms, self.runs, self.dimension), fixed)

    @property
    def mean(self) -> Floats:
        """(arms, runs) xᵀθ̂ of the offered arms."""
        return self._on_offer().mean[:, : self._on_offer().arms.count].T

    @property
    def root(self) -> Floats:
        """(arms, runs) √(xᵀA⁻¹x) of the offered arms."""
        return self._on_offer().root[:, : self._on_offer().arms.count].T

    def update(self, actions: Any, rewards: Any, weights: Any = None) -> None:
        """`observe` the offered arm `actions[i]` in run i, with these `rewards` and `weights`."""
        self._add(self._on_offer().arms, actions, rewards, weights)

    def _on_offer(self) -> Projection:
        if self._offered is None:
            raise InputError("offer the arms first")
        return self._offered

    def _evaluated(self, old: Projection | None, rows: Floats, fixed: bool) -> Projection:
        arms = arms_like(old.arms if old else None, rows, fixed)
        projection = old if old is not None and old.arms is arms else Projection(self, arms)
        projection.project(0, self.runs)
        return projection

    def _add(self, arms: Arms, actions: Any, rewards: Any, weights: Any) -> None:
        self._sample.hold(arms, actions, rewards)
        self.measure(self._sample, 0, self.runs)
        if weights is not None:
            weights = float_array("weights", weights, () if np.ndim(weights) == 0 else (self.runs,))
            h = weights * self.q[: self.runs]
            if h.min() < LEAST_SHRINK - 1:
                raise InputError(f"the weight of run {h.argmin()} leaves A indefinite: w·xᵀA⁻¹x is {h.min():.6g} ≤ −1")
            self.weight[: self.runs] = weights
            self.push[: self.runs] *= weights
        self.absorb(0, self.runs)
        if self._offered is not None and self._offered.arms.fixed:
            self._offered.follow(0, self.runs)
