"""Exact intervals for {θ : ‖θ − θ̂‖²_A ≤ ρ + λ‖θ‖² and ‖θ‖ ≤ M}. See docs/proofs/ball.md, which has the notation."""

import math
from typing import Any

import numpy as np

from linbandit.confidence.bands import Band, put_ends
from linbandit.estimators.eigenbasis import Eigenbasis
from linbandit.estimators.factor import Factor, entry_of
from linbandit_envs.foundation.arms import Arms
from linbandit_envs.foundation.arrays import Floats1, Floats2, Floats3
from linbandit_envs.foundation.compiled import Compiled, method
from linbandit_envs.foundation.kernels import inlined
from linbandit_envs.foundation.simd import WIDTH, aligned, bits, fma, item, load, padded, splat, store, where

TOLERANCE = 1e-9  # the search stops once it expects to gain less than this share of the width
MOST_STEPS = 80
ROUNDING = 1e-12  # eigenvalues are lowered by this share of the greatest, which covers their errors


class BallCut(Compiled):
    """Each lane of a vector is an arm, with its own α. Every α gives a valid end, and the search seeks the best."""

    factor: Factor
    arms: Arms
    basis: Eigenbasis
    M: float
    greatest_alpha: float  # a limit keeps apart the arms that the ball alone would give the same end
    alphas: Floats3  # (fits, 2, padded arms): where each end's next search starts
    # Scratch, in the eigenbasis.
    values: Floats1  # of G = A − λI
    estimate: Floats1  # θ̂
    turned: Floats2  # WIDTH arms
    ends: Floats2

    def __init__(self, factor: Factor, arms: Arms, theta_norm: float, greatest_alpha: float = math.inf) -> None:
        self.factor, self.arms, self.basis, self.M = factor, arms, Eigenbasis(factor), theta_norm
        self.greatest_alpha = greatest_alpha
        self.alphas, self.ends = aligned(factor.fits, 2, padded(arms.count)), aligned(2, WIDTH)
        self.values, self.estimate = np.zeros((2, factor.dimension))
        self.turned = aligned(factor.dimension, WIDTH)
        self.forget()

    def forget(self) -> None:
        self.alphas[:], self.basis.counts[:] = self.factor.lam, -2

    @method
    def narrow(self, band: Band, fit: int, estimates: Floats3, rho: float, cuts: bool) -> None:
        """Put this fit's intervals in the band or, if it `cuts`, their overlap with those that are there.

        `estimates` holds θ̂ as of the last sample in the factor's `outer`.
        """
        factor, vectors, columns = self.factor, self.basis.vectors, self.arms.columns
        d, run = factor.dimension, factor.run_of[fit]
        self.basis.catch_up(fit)
        error = ROUNDING * max(self.basis.values[fit, d - 1], -self.basis.values[fit, 0])
        for i in range(d):
            along = 0.0
            for j in range(d):
                along += item(vectors, (fit, i, j)) * entry_of(estimates, fit, j)
            self.values[i], self.estimate[i] = self.basis.values[fit, i] - error, along
        for k in range(0, self.arms.count, WIDTH):
            for i in range(d):
                x = splat(0.0)
                for j in range(d):
                    x = fma(item(vectors, (fit, i, j)), load(columns, (run, item(self.arms.slot, (run,)), j, k)), x)
                store(self.turned, (i, 0), x)
            self.search(fit, k, rho, error)
            lower, upper = 0.0 - load(self.ends, (0, 0)), load(self.ends, (1, 0))
            if cuts:
                centre, spread = load(band.centre, (run, k)), load(band.spread, (run, k))
                lower, upper = max(lower, centre - spread), min(upper, centre + spread)
            put_ends(band, run, k, lower, upper)

    @method
    def search(self, fit: int, k: int, rho: float, error: float) -> None:
        """The upper ends for −x and x, by Newton's method on ‖maximiser‖ = M, kept within a bracket."""
        M, lam = self.M, self.factor.lam
        least = max(0.0, error - 2 * self.values[0]) + 1e-10 * lam
        most = 1e7 * (self.values[len(self.values) - 1] + least + lam + abs(rho) / (M * M))
        most = max(min(most, self.greatest_alpha), least)
        for side in range(2):
            sign, low, high = 2.0 * side - 1, splat(0.0), splat(most)
            best, done = _ball_alone(self, sign, rho)
            if self.greatest_alpha < math.inf:  # M‖x‖ is the end for α = ∞, which then only a zero arm takes
                done = best <= 0.0
                best = where(done, 0.0, math.inf)
            alpha = min(max(load(self.alphas, (fit, side, k)), least), most)
            for _ in range(MOST_STEPS):
                if bits(done) == 2**WIDTH - 1:
                    break
                end, width, slope, square, square_slope = _dual(self, sign, rho, alpha)
                best, outside = where(done, best, min(end, best)), square > M * M
                low, high = where(outside, alpha, low), where(outside, high, alpha)
                newton = min(max(alpha + 2.0 * square * (1.0 - math.sqrt(square) / M) / square_slope, least), most)
                usable = (square_slope < 0.0) & (newton >= low) & (newton <= high)
                settled = (usable & (abs(slope * (newton - alpha)) <= TOLERANCE * width)) | (
                    high <= 1.000001 * max(low, least)
                )
                alpha = where(done, alpha, where(usable, newton, math.sqrt(max(low, least) * high)))
                done = done | settled
            store(self.alphas, (fit, side, k), alpha)
            store(self.ends, (side, 0), best)


@inlined
def _ball_alone(cut: BallCut, sign: float, rho: float) -> Any:
    """M‖x‖, and whether it is exact: whether Mx/‖x‖ lies within the quadratic."""
    square = distance = splat(0.0)
    for i in range(len(cut.values)):
        square = fma(load(cut.turned, (i, 0)), load(cut.turned, (i, 0)), square)
    length = math.sqrt(square)
    scale = sign * cut.M / length
    for i in range(len(cut.values)):
        gap = scale * load(cut.turned, (i, 0)) - item(cut.estimate, (i,))
        distance = fma((item(cut.values, (i,)) + cut.factor.lam) * gap, gap, distance)
    return cut.M * length, (distance <= rho + cut.factor.lam * cut.M**2) | (square <= 0.0)


@inlined
def _dual(cut: BallCut, sign: float, rho: float, alpha: Any) -> Any:
    """At this α: the end xᵀθ_α + r√q, its part r√q and its slope in α; and ‖maximiser‖² and its slope.

    In the eigenbasis, s = 1/(e + α), t = θ_α and z = sx. A name such as `stz` is the sum of that product.
    """
    lam, M_square = cut.factor.lam, cut.M**2
    mean = q = overlap = tt = tz = zz = stt = stz = szz = splat(0.0)
    for i in range(len(cut.values)):
        e, estimate, x = item(cut.values, (i,)), item(cut.estimate, (i,)), sign * load(cut.turned, (i, 0))
        s = 1.0 / (e + alpha)
        t, z = (e + lam) * estimate * s, x * s
        mean, q, overlap = fma(x, t, mean), fma(x, z, q), fma(estimate, t, overlap)
        tt, tz, zz = fma(t, t, tt), fma(t, z, tz), fma(z, z, zz)
        stt, stz, szz = fma(s * t, t, stt), fma(s * t, z, stz), fma(s * z, z, szz)
    r_square = max(rho + lam * overlap + alpha * (M_square - overlap), 0.0) + 1e-14 * alpha * M_square
    width = math.sqrt(r_square * q)
    per_width = 1.0 / width
    reach = r_square * per_width  # the maximiser is t + reach·z
    square = fma(reach, fma(reach, zz, 2.0 * tz), tt)
    reach_slope = 0.5 * per_width * fma(reach * reach, zz, M_square - tt)
    square_slope = 2.0 * (reach_slope * fma(reach, zz, tz) - fma(reach, fma(reach, szz, 2.0 * stz), stt))
    return mean + width, width, 0.5 * (M_square - square) * q * per_width, square, square_slope
