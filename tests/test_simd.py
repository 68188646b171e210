"""The vector operations, against NumPy."""

import math

import numba
import numpy as np

from linbandit_envs.foundation import simd
from linbandit_envs.foundation.simd import WIDTH, bits, fma, item, load, splat, store, where

A, B = np.random.default_rng(0).normal(size=(2, WIDTH))


def test_lanewise_operations():
    @numba.njit
    def compute(inputs, single, out):
        a, b = load(inputs, (0, 0)), load(inputs, (1, 0))
        results = (
            a + b, a - 2, 3.0 * b, a / b, 1 / b, min(a, b), max(a, 0.0), abs(a), math.sqrt(abs(b)), fma(a, 2.0, b),
            where(a < b, a, 7.0), where((a >= 0.0) & (b <= 0.0), 1.0, b), where((a > 0.0) | (b > 0.0), a, b),
            splat(5), simd.lane_numbers(), load(single, (1,)),
        )  # fmt: skip
        for row in range(len(results)):
            store(out, (row, 1), results[row])

    single, out = np.arange(WIDTH + 1, dtype=np.float32) / 3, np.full((16, WIDTH + 2), -9.0)
    compute(np.array([A, B]), single, out)
    expected = [
        A + B,
        A - 2,
        3 * B,
        A / B,
        1 / B,
        np.minimum(A, B),
        np.maximum(A, 0),
        abs(A),
        np.sqrt(abs(B)),
        2 * A + B,
    ]
    expected += [np.where(A < B, A, 7), np.where((A >= 0) & (B <= 0), 1, B), np.where((A > 0) | (B > 0), A, B)]
    np.testing.assert_array_equal(out[:, 1:-1], [*expected, np.full(WIDTH, 5), np.arange(WIDTH), single[1:]])
    assert (out[:, [0, -1]] == -9).all()


def test_operations_across_lanes():
    @numba.njit
    def compute(values):
        vector = load(values, (0,))
        mask = bits(vector > 0.0)
        return (
            simd.greatest(vector),
            simd.total(vector),
            simd.lane(vector, 3),
            mask,
            simd.lowest_bit(mask),
            simd.bit_count(mask),
        )

    for values in (A, *(np.roll(np.arange(WIDTH) - 5.5, shift) for shift in range(WIDTH))):
        positive = np.flatnonzero(values > 0)
        np.testing.assert_allclose(
            compute(values), [values.max(), values.sum(), values[3], (2**positive).sum(), positive[0], len(positive)]
        )


def test_single_entries_and_alignment():
    @numba.njit
    def move(source, target):
        store(target, (1, 2, 3), item(source, (2, 1)))

    source, target = np.arange(12).reshape(3, 4), np.zeros((2, 3, 5), np.int64)
    move(source, target)
    assert target[1, 2, 3] == target.sum() == 9
    assert all(simd.aligned(size, 3).ctypes.data % 64 == 0 for size in range(1, 30))
    assert list(map(simd.padded, [0, 1, WIDTH, WIDTH + 1])) == [0, WIDTH, WIDTH, 2 * WIDTH]
