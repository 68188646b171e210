"""The greatest ⟨x, θ⟩ over the ball ‖θ‖ ≤ M and some slabs low ≤ ⟨row, θ⟩ ≤ high. See docs/proofs/membership.md.

The method works on the multipliers μ ≥ 0 of the active constraints Fθ ≤ h. It adds the most violated constraint,
moves μ towards the best for the active ones, and drops any whose μ reaches 0 on the way.
"""

import math
from typing import Any

import numpy as np

from linbandit_envs.foundation.arrays import Floats1, Floats2, Floats3, Ints1
from linbandit_envs.foundation.compiled import Compiled, method
from linbandit_envs.foundation.kernels import inlined
from linbandit_envs.foundation.simd import WIDTH, aligned, fma, item, load, padded, splat, store, total

LEAST_CURVATURE = 1e-9  # of the ball's multiplier, as a fraction of ‖x‖/M: it makes the maximiser unique
FEASIBLE, DEPENDENT = 1e-11, 1e-9  # as fractions of M and of a unit row


class Slabs(Compiled):
    """Each run's slabs, with unit rows. Constraint 2i is slab i's upper side, and 2i + 1 its lower."""

    rows: Floats3  # (runs, room, padded dimension)
    limits: Floats2  # (runs, 2·room): h, which is `high` and then −`low`
    counts: Ints1

    def __init__(self, runs: int, dimension: int) -> None:
        self.rows, self.limits = aligned(runs, 0, padded(dimension)), np.zeros((runs, 0))
        self.counts = np.zeros(runs, np.int64)

    def reserve(self, more: int) -> None:
        runs, room, width = self.rows.shape
        if (needed := int(self.counts.max()) + more) > room:
            rows, limits = aligned(runs, max(needed, 2 * room), width), np.zeros((runs, 2 * max(needed, 2 * room)))
            rows[:, :room], limits[:, : 2 * room] = self.rows, self.limits
            self.rows, self.limits = rows, limits


class Solver(Compiled):
    slabs: Slabs
    M: float
    dimension: int
    # The problem and its answer, which a caller may keep and put back as the start of the next solve.
    vectors: Floats2  # x, the maximiser θ, and scratch
    active: Ints1
    multipliers: Floats1
    # Scratch: F = LQ, with L lower triangular and the rows of Q orthonormal.
    basis: Floats2
    triangle: Floats2
    origin: Floats1  # L⁻¹h
    change: Floats1  # of the multipliers

    def __init__(self, slabs: Slabs, dimension: int, theta_norm: float) -> None:
        self.slabs, self.dimension, self.M, room = slabs, dimension, theta_norm, dimension + 1
        self.vectors, self.basis = aligned(3, padded(dimension)), aligned(room, padded(dimension))
        self.active, self.triangle = np.zeros(room, np.int64), np.zeros((room, room))
        self.multipliers, self.origin, self.change = np.zeros((3, room))

    @method
    def solve(self, run: int, count: int) -> int:
        """From `count` active constraints, which are independent. Returns how many are active at the end."""
        factored = 0
        for _ in range(100 + 40 * self.dimension):
            while factored < count and self.factor_row(run, factored):
                factored += 1
            reach = self.find_change(run, count, factored)
            blocking = -1
            for i in range(count):
                if self.change[i] < 0 and self.multipliers[i] < -reach * self.change[i]:
                    blocking, reach = i, -self.multipliers[i] / self.change[i]
            if reach == math.inf:  # the set is empty, so the data have broken the assumptions
                return min(count, factored)
            for i in range(count):
                self.multipliers[i] = max(0.0, self.multipliers[i] + reach * self.change[i])
            if blocking >= 0:
                count, factored = count - 1, min(factored, blocking)
                for i in range(blocking, count):
                    self.active[i], self.multipliers[i] = self.active[i + 1], self.multipliers[i + 1]
                continue
            worst = self.most_violated(run, 0, self.slabs.counts[run])
            if worst < 0:
                break
            self.active[count], self.multipliers[count] = worst, 0.0
            count += 1
        return min(count, self.dimension)

    @method
    def upper_end(self, run: int, count: int) -> float:
        """μᵀh + M‖x − Fᵀμ‖, which is valid for any μ ≥ 0 however inexact the solve."""
        vectors, bound, weight = self.vectors, 0.0, 0.0
        _combine(vectors, 2, 0.0, vectors, 0, 1.0)
        for i in range(count):
            constraint, mu = self.active[i], self.multipliers[i]
            bound, weight = bound + mu * self.slabs.limits[run, constraint], weight + mu
            _combine(vectors, 2, 1.0, self.slabs.rows[run], constraint >> 1, -mu * _side(constraint))
        return bound + self.M * (math.sqrt(_dot(vectors, 2, vectors, 2)) + 1e-14 * weight)

    @method
    def most_violated(self, run: int, first: int, end: int) -> int:
        """The constraint, among these slabs', that θ breaks by most, or −1."""
        worst, excess, rows, limits = -1, FEASIBLE * self.M, self.slabs.rows[run], self.slabs.limits
        for slab in range(first, end):
            value = _dot(rows, slab, self.vectors, 1)
            above, below = value - item(limits, (run, 2 * slab)), -value - item(limits, (run, 2 * slab + 1))
            if max(above, below) > excess:
                worst, excess = 2 * slab + (below > above), max(above, below)
        return worst

    @method
    def factor_row(self, run: int, i: int) -> bool:
        """Extend L and Q by active row i. Returns whether it is independent of those before it."""
        basis, triangle, constraint = self.basis, self.triangle, self.active[i]
        _combine(basis, i, 0.0, self.slabs.rows[run], constraint >> 1, _side(constraint))
        for j in range(i):
            store(triangle, (i, j), 0.0)
        for _ in range(2):  # Gram and Schmidt's method is only accurate if done twice, once much has cancelled
            for j in range(i):
                along = _dot(basis, i, basis, j)
                store(triangle, (i, j), item(triangle, (i, j)) + along)
                _combine(basis, i, 1.0, basis, j, -along)
            length = math.sqrt(_dot(basis, i, basis, i))
            if length > 0.1:
                break
        if length <= DEPENDENT or i == self.dimension:
            return False
        _combine(basis, i, 1 / length, basis, i, 0.0)
        rest = self.slabs.limits[run, constraint]
        for j in range(i):
            rest -= item(triangle, (i, j)) * item(self.origin, (j,))
        triangle[i, i], self.origin[i] = length, rest / length
        return True

    @method
    def find_change(self, run: int, count: int, factored: int) -> float:
        """Set the direction for μ, and return how far to go: 1 to the best μ, with θ set, or ∞ along a ray."""
        vectors, change, inside = self.vectors, self.change, self.M**2
        for i in range(count):
            change[i] = 0.0
        for i in range(factored):
            inside -= self.origin[i] ** 2
        if factored < count:  # the new row is a sum of the others, and can take over from them
            for i in range(factored):
                change[i] = -self.triangle[factored, i]
            change[factored] = 1.0
        elif inside <= 0:  # the active planes meet outside the ball
            for i in range(count):
                change[i] = -self.origin[i]
        else:
            length = math.sqrt(_dot(vectors, 0, vectors, 0))
            _combine(vectors, 1, 0.0, vectors, 0, 1.0)
            for i in range(count):
                change[i] = _dot(vectors, 1, self.basis, i)
                _combine(vectors, 1, 1.0, self.basis, i, -change[i])
            free = math.sqrt(_dot(vectors, 1, vectors, 1))
            curvature = max(free / math.sqrt(inside), LEAST_CURVATURE * length / self.M, 1e-300)
            _combine(vectors, 1, 1 / curvature if free > 1e-12 * length else 0.0, vectors, 1, 0.0)
            for i in range(count):
                along = _dot(vectors, 1, self.basis, i)  # what rounding has left, magnified by 1/curvature
                _combine(vectors, 1, 1.0, self.basis, i, self.origin[i] - along)
                change[i] -= curvature * self.origin[i]
        for i in range(factored - 1, -1, -1):  # solve with Lᵀ
            solved = item(change, (i,)) / item(self.triangle, (i, i))
            store(change, (i,), solved)
            for j in range(i):
                store(change, (j,), item(change, (j,)) - item(self.triangle, (i, j)) * solved)
        if factored < count or inside <= 0:
            return math.inf
        for i in range(count):
            change[i] -= self.multipliers[i]
        return 1.0


@inlined
def _side(constraint: int) -> float:
    return 1.0 - 2 * (constraint & 1)


@inlined
def _dot(one: Any, i: int, other: Any, j: int) -> Any:
    products = splat(0.0)
    for k in range(0, one.shape[1], WIDTH):
        products = fma(load(one, (i, k)), load(other, (j, k)), products)
    return total(products)


@inlined
def _combine(target: Any, i: int, keep: float, source: Any, j: int, add: float) -> None:
    """Row i becomes `keep` times itself, plus `add` times the source's row j."""
    for k in range(0, target.shape[1], WIDTH):
        store(target, (i, k), fma(add, load(source, (j, k)), keep * load(target, (i, k))))
