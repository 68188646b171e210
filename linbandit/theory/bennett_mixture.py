"""The boundary s(v) of the mixed Bennett bound. See docs/proofs/published.md."""

import functools
import math

import numpy as np
from scipy import special

from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.kernels import inlined

STEP = 1e-3  # of the table, in ln(v + ρ)


def log_mixture(s: Floats, v: Floats, r: float) -> Floats:
    """r·ln r − ln Γ(r, r) + ln Γ(a, z) − a·ln z + v, with z = v + r and a = z + s, in units where c = 1.

    It is lowered by its own rounding error, so that no root is too small.
    """
    z = v + r
    parts = r * math.log(r), -_log_upper_gamma(r, r), _log_upper_gamma(z + s, z), -(z + s) * np.log(z), v
    terms = np.array(np.broadcast_arrays(*parts))
    return np.asarray(terms.sum(axis=0) - 1e-15 * np.abs(terms).sum(axis=0))


def _log_upper_gamma(a: Floats | float, z: Floats | float) -> Floats:
    return np.asarray(special.gammaln(a) + np.log(special.gammaincc(a, z)))


@functools.lru_cache(maxsize=64)
def boundary_table(r: float, largest_v: float, u: float) -> Floats:
    """Rows of (v, s, slope), where log_mixture is u + ln 2 at (s, v), and the slope is that of the chord before it.

    s is concave in v, so past each row it lies below that row's line.
    """
    v = r * np.expm1(STEP * np.arange(-1, math.log1p(largest_v / r) / STEP + 2))
    level = u + math.log(2)
    s = level + np.sqrt(2 * (v + r) * (level + np.log1p(v / r)))
    for _ in range(100):  # Newton's method with a chord's slope, which converges as the function is convex in s
        value, step = log_mixture(s, v, r), 1e-4 * s
        change = (value - level) * step / (log_mixture(s + step, v, r) - value)
        s -= change
        if np.abs(change / s).max() < 1e-11:
            break
    s *= 1 + 4 * np.abs(change / s).max() + 1e-10
    return np.column_stack([v[1:], s[1:], np.diff(s) / np.diff(v)])


@inlined
def boundary(table: Floats, v: float, r: float) -> float:
    row = min(int(math.log1p(v / r) / STEP), len(table) - 1)
    return float(table[row, 1] + table[row, 2] * (v - table[row, 0]))
