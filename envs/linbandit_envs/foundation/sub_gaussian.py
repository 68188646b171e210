"""Sub-Gaussian constants of particular laws."""

import math

import numpy as np

from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.kernels import inlined


@inlined
def kearns_saul(variance: float, bound: float) -> float:
    """The least R that serves every centred law with |W| ≤ bound and this variance (Kearns and Saul, 1998).

    With ρ = variance/bound², R² = bound²·(1 − ρ²) / (2 ln(1/ρ)).
    """
    ratio = variance / bound**2
    if ratio >= 1:
        return bound
    return bound * math.sqrt((1 - ratio) * (1 + ratio) / (-2 * math.log(ratio)))


def discrete_constant(values: Floats, probabilities: Floats) -> float:
    """An upper bound, tight to 0.1%, on the sub-Gaussian constant of a centred law on finitely many values.

    R² is the supremum of 2ψ(v)/v² for the log moment generating function ψ. Bennett's inequality bounds it for
    small v and ψ(v) ≤ |v|B for large v. In between, ψ is convex, so it lies below its chords on a grid.
    """
    bound = float(np.abs(values).max())
    scaled = values / bound
    variance = float(probabilities @ scaled**2)
    smallest = 1e-3
    span = math.log(2 / variance / smallest)
    grid = np.geomspace(smallest, 2 / variance, max(math.ceil(span / 0.05), 20_000 // len(values)))
    square = 2 * variance * (math.expm1(smallest) - smallest) / smallest**2
    for side in (scaled, -scaled):
        top = side.max()
        chunks = np.array_split(grid, min(len(grid), 1 + len(grid) * len(values) // 100_000))
        psi = np.concatenate([v * top + np.log(np.exp(np.outer(v, side - top)) @ probabilities) for v in chunks])
        slope = np.diff(psi) / np.diff(grid)
        intercept = psi[:-1] - slope * grid[:-1]
        peak = np.divide(-2 * intercept, slope, out=grid[:-1].copy(), where=slope > 0).clip(grid[:-1], grid[1:])
        square = max(square, float((2 * (intercept + slope * peak) / peak**2).max()))
    return bound * math.sqrt(min(square, 1.0))
