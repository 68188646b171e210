"""The compiled loops behind `Ridge`.

`work` holds, for each run, the pulled arm x in its first d rows, z = A⁻¹x (before the update) in the next d, and
the scalars named below in its last rows.
"""

import math

import numpy as np

from linbandit_envs.arrays import Floats, Ints, inlined, kernel

SCALARS = 3
GAIN = -1  # w/(1 + h), where h = w·xᵀA⁻¹x
STEP = -2  # the gain times the prediction error: θ̂ moves by STEP·z
GROWTH = -3  # growth of ln det A since the run's arms were last projected
GROWTH_LIMIT = 4.0


@kernel
def gather_fixed(lanes: Floats, actions: Ints, work: Floats) -> None:
    for j in range(lanes.shape[1]):
        for r in range(len(actions)):
            work[j, r] = lanes[np.uint64(actions[r]), j, r]


@kernel
def gather_fresh(columns: Floats, actions: Ints, work: Floats) -> None:
    for r in range(len(actions)):
        for j in range(columns.shape[1]):
            work[j, r] = columns[r, j, np.uint64(actions[r])]


@kernel
def absorb(factor: Floats, work: Floats, log_det: Floats, residual: Floats, rewards: Floats, weights: Floats) -> bool:
    """Bierman's rank-one update of TᵀDT and θ̂. Returns whether some run has passed GROWTH_LIMIT."""
    d, runs = factor.shape[1:]
    scratch = np.empty((5, runs))
    total, error, f, v, p = 0, 1, 2, 3, 4
    for r in range(runs):
        scratch[total, r] = 1.0
        scratch[error, r] = rewards[r]
    for j in range(d):
        for r in range(runs):
            scratch[f, r] = work[j, r]
            scratch[error, r] -= factor[d + 1, j, r] * work[j, r]
        for i in range(j):
            for r in range(runs):
                scratch[f, r] += factor[j, i, r] * work[i, r]
        for r in range(runs):
            before, weighted = scratch[total, r], weights[r] * scratch[f, r]
            scaled = scratch[v, r] = factor[d, j, r] * scratch[f, r]
            after = scratch[total, r] = before + weighted * scaled
            scratch[p, r] = weighted / before
            factor[d, j, r] *= before / after
        for r in range(runs):
            work[d + j, r] = scratch[v, r]
        for i in range(j):
            for r in range(runs):
                entry, z = factor[j, i, r], work[d + i, r]
                factor[j, i, r] = entry - scratch[p, r] * z
                work[d + i, r] = z + entry * scratch[v, r]
    for r in range(runs):
        gain = work[GAIN, r] = weights[r] / scratch[total, r]
        step = work[STEP, r] = gain * scratch[error, r]
        residual[r] += step * scratch[error, r]
    for j in range(d):
        for r in range(runs):
            factor[d + 1, j, r] += work[STEP, r] * work[d + j, r]
    drifted = False
    for r in range(runs):
        h = scratch[total, r] - 1
        # Late in a run h is tiny, and this series is exact to rounding at a fifth of libm's cost.
        growth = h * (1 - h * (1 / 2 - h * (1 / 3 - h * (1 / 4 - h * (1 / 5))))) if h < 2e-3 else math.log(1 + h)
        log_det[r] += growth
        work[GROWTH, r] += growth
        drifted |= work[GROWTH, r] > GROWTH_LIMIT
    return drifted


@kernel
def absorb_rows(
    factor: Floats, work: Floats, log_det: Floats, residual: Floats, features: Floats, rewards: Floats
) -> None:
    reward, weight = np.empty(1), np.ones(1)
    for t in range(len(rewards)):
        for j in range(features.shape[1]):
            work[j, 0] = features[t, j]
        reward[0] = rewards[t]
        absorb(factor, work, log_det, residual, reward, weight)


@kernel
def add_outer(gram: Floats, work: Floats, weights: Floats) -> None:
    for r in range(gram.shape[0]):
        for i in range(gram.shape[1]):
            for j in range(gram.shape[1]):
                gram[r, i, j] += weights[r] * (work[i, r] * work[j, r])


@inlined
def _dot_lanes(lanes: Floats, k: int, vectors: Floats, first: int, out: Floats) -> None:
    """out[r] = ⟨arm k, rows first… of `vectors`⟩ in each run r. Five terms a pass spare loads and stores of `out`."""
    d, runs = lanes.shape[1:]
    for r in range(runs):
        out[r] = 0.0
    for j in range(0, d - 4, 5):
        for r in range(runs):
            total = out[r]
            for i in range(5):
                total += lanes[k, j + i, r] * vectors[first + j + i, r]
            out[r] = total
    for j in range(d - d % 5, d):
        for r in range(runs):
            out[r] += lanes[k, j, r] * vectors[first + j, r]


@kernel
def shift(work: Floats, lanes: Floats, mean: Floats, root: Floats) -> None:
    """With c = ⟨arm, z⟩, an arm's mean gains STEP·c and its xᵀA⁻¹x loses GAIN·c²."""
    arms, d, runs = lanes.shape
    cross = np.empty(runs)
    for k in range(arms):
        _dot_lanes(lanes, k, work, d, cross)
        for r in range(runs):
            c = cross[r]
            mean[k, r] += work[STEP, r] * c
            root[k, r] = math.sqrt(abs(root[k, r] * root[k, r] - work[GAIN, r] * c * c))


@kernel
def shift_norms(factor: Floats, work: Floats, lanes: Floats, z_square: Floats) -> None:
    """With g = GAIN·⟨arm, z⟩ and the updated A, an arm's ‖A⁻¹x‖² loses g·⟨arm, 2A⁻¹z + GAIN·‖z‖²z⟩."""
    arms, d, runs = lanes.shape
    direction = np.empty((d, runs))
    first, second = np.zeros(runs), np.empty(runs)
    for j in range(d):
        for r in range(runs):
            first[r] += work[d + j, r] * work[d + j, r]
    for j in range(d):
        for r in range(runs):
            direction[j, r] = work[GAIN, r] * first[r] * work[d + j, r]
    for j in range(d):
        for r in range(runs):
            second[r] = 0.0
        for i in range(j + 1):
            for r in range(runs):
                second[r] += factor[j, i, r] * work[d + i, r]
        for i in range(j + 1):
            for r in range(runs):
                direction[i, r] += 2 * factor[d, j, r] * second[r] * factor[j, i, r]
    for k in range(arms):
        _dot_lanes(lanes, k, work, d, first)
        _dot_lanes(lanes, k, direction, 0, second)
        for r in range(runs):
            z_square[k, r] = abs(z_square[k, r] - work[GAIN, r] * first[r] * second[r])


@kernel
def perturb(factor: Floats, normals: Floats, lanes: Floats, shifts: Floats) -> None:
    arms, d, runs = lanes.shape
    direction, line = np.zeros((d, runs)), np.empty(runs)
    for j in range(d):
        for r in range(runs):
            line[r] = math.sqrt(factor[d, j, r]) * normals[j, r]
        for i in range(j + 1):
            for r in range(runs):
                direction[i, r] += factor[j, i, r] * line[r]
    for k in range(arms):
        _dot_lanes(lanes, k, direction, 0, shifts[k])


@inlined
def _combine(rows: Floats, index: int, weights: Floats, start: int, stop: int, out: Floats) -> None:
    """out = Σ weights[i]·rows[index, i] over start ≤ i < stop."""
    count = len(out)
    for k in range(count):
        out[k] = 0.0
    whole = stop - (stop - start) % 4
    for i in range(start, whole, 4):
        a, b, c, e = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for k in range(count):
            out[k] += (a * rows[index, i, k] + b * rows[index, i + 1, k]) + (
                c * rows[index, i + 2, k] + e * rows[index, i + 3, k]
            )
    for i in range(whole, stop):
        a = weights[i]
        for k in range(count):
            out[k] += a * rows[index, i, k]


@kernel
def project(
    factor: Floats, work: Floats, columns: Floats, runs: Ints, mean: Floats, root: Floats, z_square: Floats
) -> None:
    """Evaluate every arm from the factor, in the listed runs. `z_square` is filled unless it is empty."""
    d, arms = columns.shape[1:]
    norms = len(z_square) > 0
    weights, line, square = np.empty(d), np.empty(arms), np.empty(arms)
    scaled = np.empty((1, d if norms else 0, arms))  # DTx
    for r in runs:
        work[GROWTH, r] = 0.0
        for i in range(d):
            weights[i] = factor[d + 1, i, r]
        _combine(columns, r, weights, 0, d, line)
        for k in range(arms):
            mean[k, r] = line[k]
            square[k] = 0.0
        for j in range(d):
            for i in range(j + 1):
                weights[i] = factor[j, i, r]
            _combine(columns, r, weights, 0, j + 1, line)
            diagonal = factor[d, j, r]
            for k in range(arms):
                square[k] += diagonal * line[k] * line[k]
            if norms:
                for k in range(arms):
                    scaled[0, j, k] = diagonal * line[k]
        for k in range(arms):
            root[k, r] = math.sqrt(square[k])
            square[k] = 0.0
        if norms:
            for i in range(d):
                for j in range(i, d):
                    weights[j] = factor[j, i, r]
                _combine(scaled, 0, weights, i, d, line)
                for k in range(arms):
                    square[k] += line[k] * line[k]
            for k in range(arms):
                z_square[k, r] = square[k]
