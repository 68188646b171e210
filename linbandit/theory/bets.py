"""The bets of docs/proofs/weighted.md, which has the notation.

For an error z = ⟨θ*, x⟩ − m with |z| ≤ D, a bet turns r = y − m into (a, w, κ) with E exp(½wz² − az − κ) ≤ 1.
"""

import math
from typing import NamedTuple

from linbandit.theory.proxies import local_proxy
from linbandit_envs.foundation.kernels import inlined


class Bet(NamedTuple):
    """A bet with a = v·clip(r, ±c) and w = (2 − k)v, for the stake k."""

    v: float
    clip: float  # c
    slack: float  # κ


@inlined
def radius_growth(a: float, w: float, slack: float, offset: float, q: float) -> float:
    """What a bet adds to β², where `offset` is e = m − xᵀθ̂: g²q/(1 + wq) − we² − 2ae + 2κ, with g = a + we."""
    g = a + w * offset
    return g * g * q / (1 + w * q) - (g + a) * offset + 2 * slack


@inlined
def sub_gaussian_bet(R_square: float, stake: float) -> Bet:
    return Bet(stake / R_square, math.inf, 0.0)


@inlined
def plain_bet(D: float, variance: float, bound: float, stake: float) -> Bet:
    """The largest v with v·s²(vDB) ≤ k, by a bisection that keeps the valid end."""
    valid, too_large, ratio = stake / bound**2, stake / variance, variance / bound**2
    for _ in range(18):
        v = math.sqrt(valid * too_large)
        if v * bound**2 * local_proxy(v * D * bound, ratio) <= stake:
            valid = v
        else:
            too_large = v
    return Bet(valid, math.inf, 0.0)


@inlined
def clipped_bet(D: float, variance: float, margin: float, stake: float) -> Bet:
    """Nearly the largest v with v·σ²·φ(vDb) ≤ k, where b = 2D + ℓ and ℓ is the margin.

    With x = vDb and n = 1 + kDb/(2σ²), that is eˣ ≤ 1 + nx. It holds at x = ln(2n − 1), and each step keeps it true.
    """
    reach = D * (2 * D + margin)
    excess = stake * reach / (2 * variance)
    x = math.log1p(2 * excess)
    for _ in range(8):
        x = math.log1p((1 + excess) * x)
    v = x / reach
    return Bet(v, D + margin, v * (variance / margin) ** 2 / (16 * stake))


@inlined
def capped(bet: Bet, stake: float, q: float, cap: float) -> Bet:
    """The bet, scaled down until wq is at most the cap. By Jensen's inequality it stays valid."""
    h = (2 - stake) * bet.v * q
    return Bet(bet.v * cap / h, bet.clip, bet.slack * cap / h) if h > cap else bet


@inlined
def linear_stake(guess: float, D: float, bound: float, beta_square: float, own_width: float) -> float:
    """The v of the linear bet, for a guess of the variance. Its second limit keeps wq above −⅔ and vDB below 1."""
    x = min(beta_square / 3, 30.0)
    series = x * (1 + x * (1 / 2 + x * (1 / 6 + x / 24)))  # below eˣ − 1
    return min(1 / (2 * guess + D * bound), series / ((1 + series) * own_width * bound))


@inlined
def linear_weight(v: float, r: float, D: float, bound: float) -> float:
    """w = 2v − v²·max(min(|r| + D, B)², 2ψ(−vDb)·b²), with b = min(|r|, B)."""
    b = min(abs(r), bound)
    return 2 * v - v * v * max(min(abs(r) + D, bound) ** 2, twice_psi(v * D * b) * b * b)


@inlined
def twice_psi(y: float) -> float:
    """At least 2ψ(−y) = 2(−y − ln(1 − y))/y² = 1 + 2y/3 + y²/2 + …, for 0 ≤ y < 1."""
    if y < 0.1:
        return 1 + y * (2 / 3 + y * 5 / 9)
    return 2 * (-y - math.log1p(-y)) / (y * y)


@inlined
def range_variance(lower: float, upper: float, low: float, high: float) -> float:
    """The greatest variance of a reward in [low, high] whose mean lies in [lower, upper]; infinite if none does."""
    if lower > high or upper < low:
        return math.inf
    noisiest = min(max((low + high) / 2, lower), upper)
    return (high - noisiest) * (noisiest - low)


@inlined
def learnt_variance(squares: float, weights: float, bound: float, u: float) -> float:
    """A bound on a constant variance, from Σa·r² and Σa, with a = B²/(B + D)². It fails with probability e^−u."""
    return (squares + bound * bound * u) / ((1 - 1 / math.e) * weights)
