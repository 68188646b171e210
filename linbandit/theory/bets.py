"""The bets of docs/proofs/weighted.md, which has the notation.

For an error z = ⟨θ*, x⟩ − m with |z| ≤ D, a bet turns r = y − m into (a, w, κ) with E exp(½wz² − az − κ) ≤ 1.
"""

import math
from typing import NamedTuple

from linbandit.theory.proxies import local_proxy
from linbandit_envs.foundation.kernels import inlined

# None of these affects coverage.
TEMPER, BOUNDED_TEMPER = 0.8, 4.0  # the guide's weight in units of 1/R², and its greatest where R is the bound B
GREATEST_VARIANCE_STAKE = 2.0


class Bet(NamedTuple):
    """A bet with a = v·clip(r, ±c) and w = (2 − k)v, for the stake k."""

    v: float
    clip: float  # c
    slack: float  # κ


@inlined
def radius_growth(a: float, w: float, slack: float, offset: float, q: float) -> float:
    """What a bet adds to β², where `offset` is e = m − xᵀθ̂: (a²q − we² − 2ae)/(1 + wq) + 2κ."""
    return (a * a * q - (w * offset + 2 * a) * offset) / (1 + w * q) + 2 * slack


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
def below_one_less_exp(x: float) -> float:
    """At most 1 − exp(−x), and below 1, for x ≥ 0."""
    series = x * (1 + x * (1 / 2 + x * (1 / 6 + x / 24)))
    return min(series / (1 + series), 0.9999)


@inlined
def linear_stake(guess: float, reach: float, D: float, bound: float, beta: float) -> float:
    """The v of the linear bet, for a cautious guess of the variance, where `reach` is the greater of D and β√q.

    Its second limit keeps vDB below 1 and wq above −⅔.
    """
    return min(1 / (guess + D * bound), below_one_less_exp(beta * beta / 3) / (reach * bound))


@inlined
def expected_linear_weight(v: float, guess: float, D: float, bound: float) -> float:
    return 2 * v - v * v * min(guess + D * D, bound * bound)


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
def range_bound(lower: float, upper: float, low: float, high: float, bound: float) -> float:
    """A bound on |W| for a reward in [low, high] whose mean lies in [lower, upper]."""
    return min(bound, max(high - lower, upper - low))


@inlined
def variance_stake(squares: float, bound: float, u: float) -> tuple[float, float]:
    """The stake ν of the bet on a constant variance, which falls as evidence mounts, and at most 1 − exp(−ν)."""
    stake = 1 / (1 / GREATEST_VARIANCE_STAKE + squares / (u * bound * bound))
    return stake, below_one_less_exp(stake)


@inlined
def learnt_variance(squares: float, weights: float, bound: float, u: float) -> float:
    """σ̂² = (Σ ν·c·r² + B²u)/Σ(1 − exp(−ν))·c, with c = B²/(B + D)². It fails with probability e^−u."""
    return (squares + bound * bound * u) / weights


@inlined
def guide_weight(q: float, R: float, bound: float) -> float:
    """A w with wR² < 1 or, where R is the bound, with wR² ≤ 1 + wq."""
    return (TEMPER if bound > R else min(BOUNDED_TEMPER, 1 + q / (R * R))) / (R * R)


@inlined
def guide_growth(w: float, q: float, R: float, bound: float) -> float:
    """What a sample adds to the guide's β²: the lesser of bB² and −ln(1 − bR²), with b = w·wq/(1 + wq)."""
    b = w * w * q / (1 + w * q)
    x = b * R * R
    if bound <= R:
        return b * bound * bound
    return min(b * bound * bound if b else 0.0, x * (1 + x * (1 / 2 + x / 2)) if x < 0.01 else -math.log1p(-x))
