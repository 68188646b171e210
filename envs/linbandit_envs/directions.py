"""Random unit vectors. With fresh arms, drawing them is most of a round's cost."""

import math

import numpy as np
from numpy.typing import NDArray

from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.kernels import kernel
from linbandit_envs.foundation.simd import WIDTH, fma, load, splat, store

f32 = np.float32
i32 = np.int32


def unit_vectors(rng: np.random.Generator, shape: int | tuple[int, ...]) -> Floats:
    """Independent, uniformly distributed unit vectors, along the last axis of an array.

    rng: the generator to draw from.
    shape: the array's shape, or the dimension of a single vector.
    """
    sizes = (shape,) if isinstance(shape, int | np.integer) else tuple(shape)
    count, dimension = (1, *sizes)[-2:]
    vectors = np.empty((math.prod(sizes[:-2]), dimension, count))
    _normalise(standard_normals(rng, vectors.size).reshape(vectors.shape), vectors)
    return vectors.transpose(0, 2, 1).reshape(sizes)


def standard_normals(rng: np.random.Generator, count: int) -> NDArray[np.float32]:
    """Single-precision normal draws, never exactly zero."""
    words = (count + 1) // 2
    if isinstance(rng.bit_generator, np.random.MT19937):  # its raw words have only 32 bits
        bits = rng.integers(2**64, size=words, dtype=np.uint64)
    else:
        bits = rng.bit_generator.random_raw(words)
    normals = np.empty(2 * words, f32)
    _box_muller(bits.view(i32).reshape(2, words), normals[:words], normals[words:])
    return normals[:count]


@kernel
def _box_muller(bits: NDArray[np.int32], sines: NDArray[np.float32], cosines: NDArray[np.float32]) -> None:
    """The logarithm, sine and cosine are series, good to single precision, because libm's do not vectorise."""
    for i in range(len(sines)):
        uniform = (f32(i32(bits[0, i] & 0x7FFFFF)) + f32(0.5)) * f32(2.0**-23)
        # uniform = mantissa · 2^exponent, with the mantissa between √½ and √2.
        pattern = f32(uniform).view(i32)
        exponent = i32(i32(pattern - 0x3F3504F3) >> 23)
        mantissa = i32(pattern - (exponent << 23)).view(f32)
        s = (mantissa - f32(1)) / (mantissa + f32(1))
        s2 = s * s
        atanh = s * (f32(1) + s2 * (f32(1 / 3) + s2 * (f32(1 / 5) + s2 * f32(1 / 7))))
        radius = np.sqrt(f32(-4) * atanh - f32(2 * math.log(2)) * f32(exponent))
        # An angle in the right half-plane; a spare bit mirrors it.
        a = (f32(i32(bits[1, i] & 0x3FFFFF)) + f32(0.5 - 2.0**21)) * f32(math.pi * 2.0**-23)
        a2 = a * a
        sine = a * (f32(1) - a2 * (f32(1 / 6) - a2 * (f32(1 / 120) - a2 * (f32(1 / 5040) - a2 * f32(1 / 362880)))))
        cosine = f32(1) - a2 * (f32(1 / 2) - a2 * (f32(1 / 24) - a2 * (f32(1 / 720) - a2 * f32(1 / 40320))))
        sines[i] = radius * f32(2) * sine * cosine
        cosines[i] = (radius if bits[1, i] < 0 else -radius) * (cosine - sine) * (cosine + sine)


@kernel
def _normalise(normals: NDArray[np.float32], vectors: Floats) -> None:
    sets, dimension, count = vectors.shape
    for s in range(sets):
        for start in range(0, count if count >= WIDTH else 0, WIDTH):
            k, square = min(start, count - WIDTH), splat(0.0)  # the last vector overlaps the one before it
            for j in range(dimension):
                square = fma(load(normals, (s, j, k)), load(normals, (s, j, k)), square)
            scale = 1.0 / math.sqrt(square)
            for j in range(dimension):
                store(vectors, (s, j, k), load(normals, (s, j, k)) * scale)
        for k in range(0 if count >= WIDTH else count):
            length = 0.0
            for j in range(dimension):
                length += np.float64(normals[s, j, k]) * normals[s, j, k]
            for j in range(dimension):
                vectors[s, j, k] = normals[s, j, k] * (1 / math.sqrt(length))
