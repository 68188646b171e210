"""Batched least squares: the state and its rank-one update. Here each lane of a vector is one fit.

Compiled methods work on the runs first ≤ run < end. `first` is a multiple of WIDTH, and so is `end` unless it is
the last. No fit's rounding depends on its neighbours.
"""

import math
from typing import Any

import numpy as np

from linbandit.estimators.sample import Sample
from linbandit_envs.foundation.arrays import Floats, Floats1, Floats3, Ints1
from linbandit_envs.foundation.compiled import Compiled, method
from linbandit_envs.foundation.kernels import inlined
from linbandit_envs.foundation.simd import (
    WIDTH,
    aligned,
    bits,
    fma,
    item,
    lane,
    lane_numbers,
    load,
    padded,
    splat,
    store,
    where,
)

SERIES_LIMIT = 0.05  # below this |h|, five terms give ln(1 + h) to rounding
_SHIFT = WIDTH.bit_length() - 1


class Factor(Compiled):
    """A = λI + Σ w·xxᵀ and θ̂, for `copies` fits in each run. Fit number run·copies + c is copy c of that run.

    A⁻¹ is held as TᵀDT, with T unit lower triangular, and updated by Bierman's algorithm. That stays positive
    definite and accurate where Sherman–Morrison does not.
    """

    dimension: int
    copies: int
    fits: int
    lam: float
    run_of: Ints1  # each fit's run
    # Each of these is (blocks of WIDTH fits, entries, WIDTH).
    triangle: Floats3  # T, row after row
    diagonal: Floats3  # D
    estimate: Floats3  # θ̂
    features: Floats3  # the newest x
    whitened: Floats3  # Tx
    direction: Floats3  # z = A⁻¹x, with A before the update
    outer: Floats3  # Σ w·xxᵀ, or empty if nobody has asked for it
    outer_until: int  # the count of samples from which it is no longer kept up
    # Totals, by fit.
    counts: Ints1
    log_dets: Floats1  # ln det(A/λ)
    residual_sums: Floats1  # the least value of Σ w(y − ⟨θ, x⟩)² + λ‖θ‖²
    travel: Floats1  # the sum of the sizes of all changes of ln det A
    # The newest sample, by fit. `measure` sets the first five, and a set may then change the last three of them.
    m: Floats1  # xᵀθ̂
    q: Floats1  # xᵀA⁻¹x
    error: Floats1  # y − m
    weight: Floats1  # w
    push: Floats1  # g, which is w·error in least squares
    gain: Floats1  # w/(1 + wq)
    step: Floats1  # g/(1 + wq)

    def __init__(self, dimension: int, runs: int, lam: float, copies: int = 1) -> None:
        self.dimension, self.runs, self.lam, self.copies, self.fits = dimension, runs, lam, copies, runs * copies
        room = padded(self.fits)
        self.run_of, self.counts = np.arange(runs).repeat(copies), np.zeros(room, np.int64)
        self.triangle = aligned(room // WIDTH, row_start(dimension), WIDTH)
        self.triangle[:, row_start(np.arange(1, dimension + 1)) - 1] = 1
        vectors = aligned(5, room // WIDTH, dimension, WIDTH)
        self.diagonal, self.estimate, self.features, self.whitened, self.direction = vectors
        self.diagonal[:] = 1 / lam
        self.outer, self.outer_until = np.empty((0, 0, 0)), 0
        self.log_dets, self.residual_sums, self.travel = aligned(3, room)
        self.m, self.q, self.error, self.weight, self.push, self.gain, self.step = aligned(7, room)

    @method
    def measure(self, sample: Sample, first: int, end: int) -> None:
        """Predict the sample, and propose least squares with unit weight."""
        d, x, arms = self.dimension, self.features, sample.arms
        for fit in range(first * self.copies, end * self.copies):
            run = item(self.run_of, (fit,))
            slot, action = item(arms.slot, (run,)), item(sample.actions, (run,))
            for j in range(d):
                store(x, (fit >> _SHIFT, j, fit & (WIDTH - 1)), item(arms.columns, (run, slot, j, action)))
            store(self.error, (fit,), item(sample.rewards, (run,)))
        for fit in range(first * self.copies, end * self.copies, WIDTH):
            block = fit >> _SHIFT
            m = q = splat(0.0)
            for j in range(d):
                f = load(x, (block, j, 0))
                m = fma(load(self.estimate, (block, j, 0)), f, m)
                for i in range(j):
                    f = fma(load(self.triangle, (block, row_start(j) + i, 0)), load(x, (block, i, 0)), f)
                store(self.whitened, (block, j, 0), f)
                q = fma(load(self.diagonal, (block, j, 0)) * f, f, q)
            error = load(self.error, (fit,)) - m
            store(self.m, (fit,), m)
            store(self.q, (fit,), q)
            store(self.error, (fit,), error)
            store(self.push, (fit,), error)
            store(self.weight, (fit,), splat(1.0))

    @method
    def absorb(self, first: int, end: int) -> None:
        """A += w·xxᵀ and θ̂ += g·z/(1 + wq), for the sample just measured. w may be negative while 1 + wq > 0."""
        d, triangle, z = self.dimension, self.triangle, self.direction
        for fit in range(first * self.copies, end * self.copies, WIDTH):
            block, w = fit >> _SHIFT, load(self.weight, (fit,))
            h, shrink = splat(0.0), splat(1.0)  # shrink is 1/(1 + h), as h sums up to wq
            for j in range(d):
                f, diagonal = load(self.whitened, (block, j, 0)), load(self.diagonal, (block, j, 0))
                scaled, pull, before = diagonal * f, 0.0 - w * f * shrink, 1.0 + h
                h = fma(w * f, scaled, h)
                shrink = 1.0 / (1.0 + h)
                store(self.diagonal, (block, j, 0), diagonal * (before * shrink))
                store(z, (block, j, 0), scaled)
                for i in range(j):
                    entry, partial = load(triangle, (block, row_start(j) + i, 0)), load(z, (block, i, 0))
                    store(triangle, (block, row_start(j) + i, 0), fma(pull, partial, entry))
                    store(z, (block, i, 0), fma(entry, scaled, partial))
            step = load(self.push, (fit,)) * shrink
            for j in range(d):
                store(
                    self.estimate, (block, j, 0), fma(step, load(z, (block, j, 0)), load(self.estimate, (block, j, 0)))
                )
            store(self.gain, (fit,), w * shrink)
            store(self.step, (fit,), step)
            store(self.residual_sums, (fit,), fma(step, load(self.error, (fit,)), load(self.residual_sums, (fit,))))
            _grow_log_det(self, fit, h)
            for i in range(d if item(self.counts, (fit,)) < self.outer_until else 0):
                for j in range(d):
                    product = load(self.features, (block, i, 0)) * load(self.features, (block, j, 0))
                    store(self.outer, (block, i * d + j, 0), fma(w, product, load(self.outer, (block, i * d + j, 0))))
        for fit in range(first * self.copies, end * self.copies):
            store(self.counts, (fit,), item(self.counts, (fit,)) + 1)

    def keep_outer(self, until: int = 2**62) -> None:
        """Keep `outer` up from now on, `until` that many samples."""
        d, each = self.dimension, np.arange(self.fits)
        outer = aligned(len(self.triangle), d * d, WIDTH)
        if self.counts[0]:
            outer[each // WIDTH, :, each % WIDTH] = (self.matrix() - self.lam * np.eye(d)).reshape(-1, d * d)
        self.outer, self.outer_until = outer, until

    def by_fit(self, blocked: Floats, fits: Any = slice(None)) -> Floats:
        """(fits, entries), copied from one of the blocked arrays."""
        numbers = np.arange(self.fits)[fits]
        return blocked[numbers // WIDTH, :, numbers % WIDTH]

    def inverse_root(self, fits: Any = slice(None)) -> Floats:
        """(fits, dimension, dimension) lower triangular F with A⁻¹ = FᵀF."""
        packed = self.by_fit(self.triangle, fits)
        root = np.zeros((len(packed), self.dimension, self.dimension))
        root[:, np.tri(self.dimension, dtype=bool)] = packed
        return np.multiply(root, np.sqrt(self.by_fit(self.diagonal, fits))[:, :, None], out=root)

    def matrix(self, fits: Any = slice(None)) -> Floats:
        """(fits, dimension, dimension) A."""
        root = np.linalg.inv(self.inverse_root(fits))
        return np.asarray(root @ root.swapaxes(1, 2))

    def assign(self, centre: Floats, matrix: Floats) -> None:
        """Make θ̂ and A these (fits, dimension) and (fits, dimension, dimension) arrays."""
        lower = np.linalg.cholesky(matrix)
        scales, fits = lower.diagonal(axis1=1, axis2=2), np.arange(self.fits)
        at = fits // WIDTH, slice(None), fits % WIDTH
        self.triangle[at] = np.linalg.inv(lower / scales[:, None])[:, np.tri(self.dimension, dtype=bool)]
        self.diagonal[at], self.estimate[at] = scales**-2.0, centre
        self.log_dets[: self.fits] = np.log(scales**2 / self.lam).sum(axis=1)


@inlined
def row_start(j: Any) -> Any:
    """Where row j of T starts."""
    return j * (j + 1) >> 1


@inlined
def entry_of(blocked: Any, fit: int, j: int) -> Any:
    return item(blocked, (fit >> _SHIFT, j, fit & (WIDTH - 1)))


@inlined
def copy_fit(source: Any, fit: int, target: Any, own: int) -> None:
    """Between two of the blocked arrays."""
    for j in range(source.shape[1]):
        store(target, (own >> _SHIFT, j, own & (WIDTH - 1)), entry_of(source, fit, j))


@inlined
def _grow_log_det(factor: Factor, fit: int, h: Any) -> None:
    """Add ln(1 + h). Most h are small, and then a series is much quicker than the library's function."""
    s = h / (2.0 + h)
    square = s * s
    growth = s * fma(square, fma(square, fma(square, fma(square, 2 / 9, 2 / 7), 2 / 5), 2 / 3), 2.0)
    large = bits(abs(h) > SERIES_LIMIT)
    for own in range(WIDTH if large else 0):
        if large >> own & 1:
            growth = where(abs(lane_numbers() - own) < 0.5, math.log1p(lane(h, own)), growth)
    store(factor.log_dets, (fit,), load(factor.log_dets, (fit,)) + growth)
    store(factor.travel, (fit,), load(factor.travel, (fit,)) + abs(growth))
