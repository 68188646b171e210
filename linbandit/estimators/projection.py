"""What a `Factor` says about some arms. Here each lane of a vector is an arm."""

import math
from typing import Any

import numpy as np

from linbandit.estimators.factor import Factor, entry_of, row_start
from linbandit_envs.foundation.arms import Arms
from linbandit_envs.foundation.arrays import Floats1, Floats2
from linbandit_envs.foundation.compiled import Compiled, method
from linbandit_envs.foundation.kernels import inlined
from linbandit_envs.foundation.simd import WIDTH, aligned, fma, item, load, padded, splat, store

# Values that follow updates drift, so they are recomputed from the factor this often, and sooner once the
# determinant has moved enough for cancellation to matter.
REPROJECT_EVERY, TRAVEL_LIMIT = 2048, 4.0


class Projection(Compiled):
    """For each fit and arm, `mean` is xᵀθ̂ and `root` is √(xᵀA⁻¹x)."""

    factor: Factor
    arms: Arms
    mean: Floats2
    root: Floats2
    travel: Floats1  # each fit's, when it was last projected

    def __init__(self, factor: Factor, arms: Arms) -> None:
        self.factor, self.arms = factor, arms
        self.mean, self.root = aligned(2, factor.fits, padded(arms.count))
        self.travel = np.zeros(factor.fits)

    @method
    def project(self, first: int, end: int) -> None:
        """Evaluate the arms afresh, at O(Kd²)."""
        factor, columns = self.factor, self.arms.columns
        whole = columns.shape[3] & -(4 * WIDTH)
        for fit in range(first * factor.copies, end * factor.copies):
            run = item(factor.run_of, (fit,))
            slot = item(self.arms.slot, (run,))
            store(self.travel, (fit,), item(factor.travel, (fit,)))
            for k in range(0, whole, 4 * WIDTH):
                _put_four(
                    self.mean, fit, k, _four_dots(factor.estimate, fit, 0, factor.dimension, columns, run, slot, k)
                )
                a = b = c = d = splat(0.0)
                for j in range(factor.dimension):
                    e, f, g, h = _four_dots(factor.triangle, fit, row_start(j), j + 1, columns, run, slot, k)
                    scale = entry_of(factor.diagonal, fit, j)
                    a, b, c, d = fma(scale * e, e, a), fma(scale * f, f, b), fma(scale * g, g, c), fma(scale * h, h, d)
                _put_four(self.root, fit, k, (math.sqrt(a), math.sqrt(b), math.sqrt(c), math.sqrt(d)))
            for k in range(whole, columns.shape[3], WIDTH):
                store(self.mean, (fit, k), dot(factor.estimate, fit, 0, factor.dimension, columns, run, slot, k))
                q = splat(0.0)
                for j in range(factor.dimension):
                    f = dot(factor.triangle, fit, row_start(j), j + 1, columns, run, slot, k)
                    q = fma(entry_of(factor.diagonal, fit, j) * f, f, q)
                store(self.root, (fit, k), math.sqrt(q))

    @method
    def follow(self, first: int, end: int) -> None:
        """Follow the newest update at O(Kd). With c = xᵀz, an arm's mean gains step·c, and its q loses gain·c²."""
        factor, columns = self.factor, self.arms.columns
        fits, whole = range(first * factor.copies, end * factor.copies), columns.shape[3] & -(4 * WIDTH)
        for fit in fits:
            run, gain, step = item(factor.run_of, (fit,)), item(factor.gain, (fit,)), item(factor.step, (fit,))
            for k in range(0, whole, 4 * WIDTH):
                a, b, c, d = _four_dots(factor.direction, fit, 0, factor.dimension, columns, run, 0, k)
                _shift(self, fit, k, a, gain, step)
                _shift(self, fit, k + WIDTH, b, gain, step)
                _shift(self, fit, k + 2 * WIDTH, c, gain, step)
                _shift(self, fit, k + 3 * WIDTH, d, gain, step)
            for k in range(whole, columns.shape[3], WIDTH):
                cross = dot(factor.direction, fit, 0, factor.dimension, columns, run, 0, k)
                _shift(self, fit, k, cross, gain, step)
        for fit in fits:
            if has_drifted(self, fit):
                self.project(item(factor.run_of, (fit,)), item(factor.run_of, (fit,)) + 1)


@inlined
def has_drifted(projection: Projection, fit: int) -> Any:
    travel = item(projection.factor.travel, (fit,)) - item(projection.travel, (fit,))
    return travel > TRAVEL_LIMIT or item(projection.factor.counts, (fit,)) % REPROJECT_EVERY == 0


@inlined
def dot(blocked: Any, fit: int, start: int, length: int, columns: Any, run: int, slot: int, k: int) -> Any:
    """For the WIDTH arms from k on, Σ xⱼ·(the fit's entry start + j) over j < length."""
    result = splat(0.0)
    for j in range(length):
        result = fma(entry_of(blocked, fit, start + j), load(columns, (run, slot, j, k)), result)
    return result


@inlined
def _four_dots(blocked: Any, fit: int, start: int, length: int, columns: Any, run: int, slot: int, k: int) -> Any:
    """Four of those side by side, which keeps the processor busy while each waits for its last term."""
    a = b = c = d = splat(0.0)
    for j in range(length):
        v = entry_of(blocked, fit, start + j)
        a, b = fma(v, load(columns, (run, slot, j, k)), a), fma(v, load(columns, (run, slot, j, k + WIDTH)), b)
        c = fma(v, load(columns, (run, slot, j, k + 2 * WIDTH)), c)
        d = fma(v, load(columns, (run, slot, j, k + 3 * WIDTH)), d)
    return a, b, c, d


@inlined
def _put_four(target: Any, fit: int, k: int, vectors: Any) -> None:
    store(target, (fit, k), vectors[0])
    store(target, (fit, k + WIDTH), vectors[1])
    store(target, (fit, k + 2 * WIDTH), vectors[2])
    store(target, (fit, k + 3 * WIDTH), vectors[3])


@inlined
def _shift(projection: Projection, fit: int, k: int, cross: Any, gain: float, step: float) -> None:
    store(projection.mean, (fit, k), fma(step, cross, load(projection.mean, (fit, k))))
    root = load(projection.root, (fit, k))
    store(projection.root, (fit, k), math.sqrt(abs(fma(-gain * cross, cross, root * root))))
