"""The compiled loops behind `Ridge`. Runs are held in blocks of WIDTH, and each lane of a vector is one run.

factor: (blocks, d(d + 1)/2, WIDTH). Row j of T starts at `_row(j)`, with Dⱼ in place of its diagonal 1.
work: (blocks, 3d + SCALARS, WIDTH). θ̂, the pulled arm x, z = A⁻¹x before the update, and the scalars named below.
lanes: (arms/4, blocks, d, 4, WIDTH) fixed arms, in the order that `_shift` reads them.
columns: (runs, d, arms) arms of either kind.
"""

import math
from typing import Any

import numpy as np

from linbandit_envs.foundation.arrays import Floats, Ints, inlined, kernel
from linbandit_envs.foundation.simd import WIDTH, fma, lane, load, some, splat, store, where

SCALARS = 4
GAIN = 0  # w/(1 + h), where h = w·xᵀA⁻¹x
STEP = 1  # the gain times the prediction error: θ̂ moves by STEP·z
GROWTH = 2  # growth of ln det A since the run's arms were last projected
SPARE = 3
GROWTH_LIMIT = 4.0
SERIES_LIMIT = 0.05  # below this h, five terms give ln(1 + h) to rounding


@inlined
def _row(j: int) -> int:
    return j * (j + 1) >> 1


@inlined
def _place(index: int, size: int) -> Any:
    """divmod, unsigned, which spares numba's checks for negative indices."""
    return np.uint64(index) // np.uint64(size), np.uint64(index) % np.uint64(size)


@kernel
def interleave(columns: Floats, lanes: Floats) -> None:
    runs, d, arms = columns.shape
    for r in range(runs):
        for k in range(arms):
            for j in range(d):
                lanes[k // 4, r // WIDTH, j, k % 4, r % WIDTH] = columns[r, j, k]


@inlined
def _gather_fixed(lanes: Floats, actions: Ints, work: Floats) -> None:
    _, blocks, d = lanes.shape[:3]
    entries, starts = lanes.reshape(-1), np.zeros(WIDTH, np.uint64)
    for b in range(blocks):
        for own in range(WIDTH):
            action = actions[np.uint64(min(b * WIDTH + own, len(actions) - 1))]
            starts[own] = (((action >> 2) * blocks + b) * d * 4 + (action & 3)) * WIDTH + own
        for j in range(d):
            for own in range(WIDTH):
                work[b, np.uint64(d + j), own] = entries[starts[own] + np.uint64(4 * WIDTH * j)]


@kernel
def gather_fresh(columns: Floats, actions: Ints, work: Floats) -> None:
    d = columns.shape[1]
    for r in range(len(actions)):
        block, own = _place(r, WIDTH)
        for j in range(d):
            work[block, np.uint64(d + j), own] = columns[r, j, np.uint64(actions[r])]


@kernel
def absorb(factor: Floats, work: Floats, log_det: Floats, residual: Floats, rewards: Floats, weights: Floats) -> bool:
    """Bierman's rank-one update of TᵀDT and θ̂. Returns whether some run has passed GROWTH_LIMIT."""
    d = (work.shape[1] - SCALARS) // 3
    x, z, scalars = d, 2 * d, 3 * d
    drifted = False
    for b in range(len(work)):
        first = (b * WIDTH,)
        weight, error, h = load(weights, first), load(rewards, first), splat(0.0)
        for j in range(d):
            row, f = _row(j), load(work, (b, x + j))
            error -= load(work, (b, j)) * f
            for i in range(j):
                f = fma(load(factor, (b, row + i)), load(work, (b, x + i)), f)
            diagonal, before = load(factor, (b, row + j)), 1.0 + h
            scaled, weighted = diagonal * f, weight * f
            h = fma(weighted, scaled, h)
            pull = 0.0 - weighted / before
            store(factor, (b, row + j), diagonal * (before / (1.0 + h)))
            store(work, (b, z + j), scaled)
            for i in range(j):
                entry, partial = load(factor, (b, row + i)), load(work, (b, z + i))
                store(factor, (b, row + i), fma(pull, partial, entry))
                store(work, (b, z + i), fma(entry, scaled, partial))
        gain = weight / (1.0 + h)
        step = gain * error
        store(work, (b, scalars + GAIN), gain)
        store(work, (b, scalars + STEP), step)
        store(residual, first, fma(step, error, load(residual, first)))
        for j in range(d):
            store(work, (b, j), fma(step, load(work, (b, z + j)), load(work, (b, j))))
        s = h / (2.0 + h)
        s2 = s * s
        growth = s * fma(s2, fma(s2, fma(s2, fma(s2, 2 / 9, 2 / 7), 2 / 5), 2 / 3), 2.0)
        if some(h > SERIES_LIMIT):
            for own in range(WIDTH):
                work[b, scalars + SPARE, own] = math.log1p(lane(h, own))
            growth = where(h > SERIES_LIMIT, load(work, (b, scalars + SPARE)), growth)
        store(log_det, first, load(log_det, first) + growth)
        growth += load(work, (b, scalars + GROWTH))
        store(work, (b, scalars + GROWTH), growth)
        drifted |= some(growth > GROWTH_LIMIT)
    return drifted


@kernel
def absorb_rows(
    factor: Floats, work: Floats, log_det: Floats, residual: Floats, features: Floats, rewards: Floats
) -> None:
    d, reward, weight = features.shape[1], np.empty(1), np.ones(1)
    for t in range(len(rewards)):
        for j in range(d):
            work[0, d + j, 0] = features[t, j]
        reward[0] = rewards[t]
        absorb(factor, work, log_det, residual, reward, weight)


@kernel
def add_outer(gram: Floats, work: Floats, weights: Floats) -> None:
    runs, d, _ = gram.shape
    for r in range(runs):
        block, own = _place(r, WIDTH)
        for i in range(d):
            for j in range(d):
                gram[r, i, j] += weights[r] * (work[block, d + i, own] * work[block, d + j, own])


@inlined
def _four_dots(lanes: Floats, group: int, b: int, vectors: Floats, first: int) -> Any:
    """⟨arm, rows first… of `vectors`⟩ for a group of four arms, whose sums proceed side by side."""
    one = two = three = four = splat(0.0)
    for j in range(lanes.shape[2]):
        v = load(vectors, (b, first + j))
        one, two = fma(load(lanes, (group, b, j, 0)), v, one), fma(load(lanes, (group, b, j, 1)), v, two)
        three, four = fma(load(lanes, (group, b, j, 2)), v, three), fma(load(lanes, (group, b, j, 3)), v, four)
    return one, two, three, four


@inlined
def _shift(work: Floats, lanes: Floats, mean: Floats, root: Floats, backwards: bool) -> None:
    """With c = ⟨arm, z⟩, an arm's mean gains STEP·c and its xᵀA⁻¹x loses GAIN·c².

    Going `backwards` in every other round starts with the arms that are still in cache.
    """
    groups, blocks, d = lanes.shape[:3]
    for count in range(groups):
        group = groups - 1 - count if backwards else count
        for b in range(blocks):
            gain, step = load(work, (b, 3 * d + GAIN)), load(work, (b, 3 * d + STEP))
            crosses = _four_dots(lanes, group, b, work, 2 * d)
            for i in range(4):
                if 4 * group + i < len(mean):
                    at, c = (4 * group + i, b * WIDTH), crosses[i]
                    store(mean, at, fma(step, c, load(mean, at)))
                    old = load(root, at)
                    store(root, at, math.sqrt(abs(old * old - gain * c * c)))


@kernel
def update_fixed(
    factor: Floats,
    work: Floats,
    log_det: Floats,
    residual: Floats,
    rewards: Floats,
    weights: Floats,
    actions: Ints,
    lanes: Floats,
    mean: Floats,
    root: Floats,
    count: int,
) -> bool:
    """The three steps of a round with fixed arms, for the price of one call from Python."""
    _gather_fixed(lanes, actions, work)
    drifted = absorb(factor, work, log_det, residual, rewards, weights)
    _shift(work, lanes, mean, root, count % 2 == 0)
    return drifted


@kernel
def shift_norms(factor: Floats, work: Floats, lanes: Floats, z_square: Floats) -> None:
    """With g = GAIN·⟨arm, z⟩ and the updated A, an arm's ‖A⁻¹x‖² loses g·⟨arm, 2A⁻¹z + GAIN·‖z‖²z⟩.

    That last vector takes the place of x in `work`.
    """
    arms, d = len(z_square), lanes.shape[2]
    x, z = d, 2 * d
    for b in range(len(work)):
        gain, square = load(work, (b, 3 * d + GAIN)), splat(0.0)
        for j in range(d):
            square = fma(load(work, (b, z + j)), load(work, (b, z + j)), square)
        for j in range(d):
            row, f = _row(j), load(work, (b, z + j))
            for i in range(j):
                f = fma(load(factor, (b, row + i)), load(work, (b, z + i)), f)
            f *= 2.0 * load(factor, (b, row + j))
            store(work, (b, x + j), fma(gain * square, load(work, (b, z + j)), f))
            for i in range(j):
                store(work, (b, x + i), fma(f, load(factor, (b, row + i)), load(work, (b, x + i))))
    for group in range(len(lanes)):
        for b in range(len(work)):
            gain = load(work, (b, 3 * d + GAIN))
            firsts, seconds = _four_dots(lanes, group, b, work, z), _four_dots(lanes, group, b, work, x)
            for i in range(4):
                if 4 * group + i < arms:
                    at = (4 * group + i, b * WIDTH)
                    store(z_square, at, abs(load(z_square, at) - gain * firsts[i] * seconds[i]))


@kernel
def perturb(factor: Floats, normals: Floats, columns: Floats, shifts: Floats) -> None:
    runs, d, arms = columns.shape
    direction = np.empty((d, WIDTH))
    for b in range(len(factor)):
        for j in range(d):
            row = _row(j)
            f = math.sqrt(load(factor, (b, row + j))) * load(normals, (j, b * WIDTH))
            store(direction, (j,), f)
            for i in range(j):
                store(direction, (i,), fma(f, load(factor, (b, row + i)), load(direction, (i,))))
        for r in range(b * WIDTH, min(runs, (b + 1) * WIDTH)):
            for k in range(0, arms, WIDTH):
                total = splat(0.0)
                for j in range(d):
                    total = fma(direction[j, r % WIDTH], load(columns, (r, j, k)), total)
                _scatter(total, shifts, k, r)


@inlined
def _scatter(vector: Any, by_arm: Floats, k: int, run: int) -> None:
    for i in range(WIDTH):
        if k + i < len(by_arm):
            by_arm[np.uint64(k + i), np.uint64(run)] = lane(vector, i)


@kernel
def project(
    factor: Floats, work: Floats, columns: Floats, runs: Ints, mean: Floats, root: Floats, z_square: Floats
) -> None:
    """Evaluate every arm from the factor, in the listed runs. `z_square` is filled unless it is empty.

    Here each lane is an arm. Four vectors of them proceed side by side.
    """
    d, arms = columns.shape[1:]
    norms = len(z_square) > 0
    x, z = np.empty((d, 4, WIDTH)), np.empty((d, 4, WIDTH))
    totals = np.empty((2, 4, WIDTH))
    for r in runs:
        b, own = _place(r, WIDTH)
        work[b, 3 * d + GROWTH, own] = 0.0
        for k in range(0, arms, 4 * WIDTH):
            for j in range(d):
                row = _row(j)
                f0, f1 = load(columns, (r, j, k)), load(columns, (r, j, k + WIDTH))
                f2, f3 = load(columns, (r, j, k + 2 * WIDTH)), load(columns, (r, j, k + 3 * WIDTH))
                originals = f0, f1, f2, f3
                for i in range(j):
                    t = factor[b, np.uint64(row + i), own]
                    f0, f1 = fma(t, load(x, (i, 0)), f0), fma(t, load(x, (i, 1)), f1)
                    f2, f3 = fma(t, load(x, (i, 2)), f2), fma(t, load(x, (i, 3)), f3)
                lines, diagonal, theta = (f0, f1, f2, f3), factor[b, np.uint64(row + j), own], work[b, j, own]
                for v in range(4):
                    scaled = diagonal * lines[v]
                    store(x, (j, v), originals[v])
                    store(z, (j, v), scaled)
                    store(totals, (0, v), fma(theta, originals[v], load(totals, (0, v)) if j else splat(0.0)))
                    store(totals, (1, v), fma(scaled, lines[v], load(totals, (1, v)) if j else splat(0.0)))
            for v in range(min(4, (arms - k + WIDTH - 1) // WIDTH)):
                _scatter(load(totals, (0, v)), mean, k + v * WIDTH, r)
                _scatter(math.sqrt(load(totals, (1, v))), root, k + v * WIDTH, r)
                if norms:
                    square = splat(0.0)
                    for i in range(d):
                        entry = load(z, (i, v))
                        for j in range(i + 1, d):
                            entry = fma(factor[b, np.uint64(_row(j) + i), own], load(z, (j, v)), entry)
                        square = fma(entry, entry, square)
                    _scatter(square, z_square, k + v * WIDTH, r)
