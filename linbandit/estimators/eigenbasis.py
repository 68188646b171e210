"""The eigenvalues and eigenvectors of Σ w·xxᵀ, kept up from sample to sample."""

import math

import numpy as np

from linbandit.estimators.factor import Factor, entry_of
from linbandit.estimators.lapack import Eigensolver
from linbandit_envs.foundation.arrays import Floats1, Floats2, Floats3, Ints1
from linbandit_envs.foundation.compiled import Compiled, method
from linbandit_envs.foundation.kernels import inlined
from linbandit_envs.foundation.simd import WIDTH, aligned, fma, item, load, padded, splat, store

RESTART_EVERY = 512  # samples, which keeps rounding errors from adding up
NEGLIGIBLE = 2e-15  # as a fraction of the greatest eigenvalue


class Eigenbasis(Compiled):
    """For each fit of a `Factor` that keeps its `outer` products, as of the last sample that they hold."""

    factor: Factor
    values: Floats2  # (fits, dimension), rising
    vectors: Floats3  # (fits, dimension, padded dimension), as rows
    counts: Ints1  # the samples that each fit's basis has seen
    solver: Eigensolver
    # Scratch.
    along: Floats1
    moving: Ints1
    rows: Floats2

    def __init__(self, factor: Factor) -> None:
        d = factor.dimension
        self.factor, self.solver, self.counts = factor, Eigensolver(d), np.full(factor.fits, -2)
        self.values, self.vectors = np.zeros((factor.fits, d)), aligned(factor.fits, d, padded(d))
        self.along, self.moving, self.rows = np.zeros(d), np.zeros(d, np.int64), aligned(d, padded(d))

    @method
    def catch_up(self, fit: int) -> None:
        factor, solver, d = self.factor, self.solver, self.factor.dimension
        count = min(factor.counts[fit], factor.outer_until)
        follows = (
            count == factor.counts[fit] == self.counts[fit] + 1
            and count % RESTART_EVERY != 0
            and factor.weight[fit] >= 0
        )
        if count != self.counts[fit] and not (follows and self.add_newest(fit)):
            for i in range(d):
                for j in range(d):
                    store(solver.matrix, (i, j), entry_of(factor.outer, fit, i * d + j))
            solver.decompose()
            for i in range(d):
                self.values[fit, i] = solver.values[i]
                for j in range(d):
                    store(self.vectors, (fit, i, j), item(solver.matrix, (i, j)))
        self.counts[fit] = count

    @method
    def add_newest(self, fit: int) -> bool:
        """The rank-one update of Bunch, Nielsen and Sorensen (1978). Returns whether it worked."""
        factor, solver, d, square = self.factor, self.solver, self.factor.dimension, 0.0
        for i in range(d):
            along = 0.0
            for j in range(d):
                along += item(self.vectors, (fit, i, j)) * entry_of(factor.features, fit, j)
            store(self.along, (i,), along)
            square += along * along
        rho, length = factor.weight[fit] * square, math.sqrt(square)
        count = _deflate(self, fit, factor.weight[fit] * length, NEGLIGIBLE * max(self.values[fit, d - 1], rho))
        if count == 0:
            return True
        for place in range(count):
            i = item(self.moving, (place,))
            store(solver.poles, (place,), item(self.values, (fit, i)))
            store(solver.weights, (place,), item(self.along, (i,)) / length)
        if not solver.decompose_rank_one(count, rho):
            return False
        for k in range(0, d, WIDTH):
            for place in range(count):
                row = splat(0.0)
                for old in range(count):
                    row = fma(
                        item(solver.matrix, (place, old)), load(self.vectors, (fit, item(self.moving, (old,)), k)), row
                    )
                store(self.rows, (place, k), row)
            for place in range(count):
                store(self.vectors, (fit, item(self.moving, (place,)), k), load(self.rows, (place, k)))
        for place in range(count):
            store(self.values, (fit, item(self.moving, (place,))), item(solver.values, (place,)))
        for i in range(1, d):  # those that did not move may have been passed
            while i and item(self.values, (fit, i)) < item(self.values, (fit, i - 1)):
                self.values[fit, i], self.values[fit, i - 1] = self.values[fit, i - 1], self.values[fit, i]
                _rotate(self.vectors, fit, i - 1, i, 0.0, 1.0)
                i -= 1
        return True


@inlined
def _deflate(basis: Eigenbasis, fit: int, pull: float, tolerance: float) -> int:
    """List the eigenvectors that the sample moves. Of two with one eigenvalue, a rotation leaves only one."""
    count = 0
    for i in range(basis.factor.dimension):
        own = item(basis.along, (i,))
        if pull * abs(own) <= tolerance:
            continue
        last = item(basis.moving, (max(count - 1, 0),))
        if count and item(basis.values, (fit, i)) - item(basis.values, (fit, last)) <= tolerance:
            joint = math.sqrt(own * own + item(basis.along, (last,)) ** 2)
            _rotate(basis.vectors, fit, last, i, own / joint, item(basis.along, (last,)) / joint)
            store(basis.along, (i,), joint)
            count -= 1
        store(basis.moving, (count,), i)
        count += 1
    return count


@inlined
def _rotate(vectors: Floats3, fit: int, one: int, other: int, cosine: float, sine: float) -> None:
    for k in range(0, vectors.shape[2], WIDTH):
        a, b = load(vectors, (fit, one, k)), load(vectors, (fit, other, k))
        store(vectors, (fit, one, k), cosine * a - sine * b)
        store(vectors, (fit, other, k), sine * a + cosine * b)
