"""Variance proxies: what may stand for σ² in E exp(vW) ≤ exp(v²σ²/2). See docs/proofs/proxies.md."""

import math

from linbandit_envs.foundation.arrays import kernel
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.sub_gaussian import kearns_saul

LEAST_VARIANCE = 1e-12  # as a fraction of B²; any larger variance is valid too
LEAST_DEVIATION = 1e-10  # as a fraction of ML; with less noise, intervals would shrink to the means' rounding error


def range_proxy(assumptions: Assumptions) -> float:
    """Hoeffding's R: B, or half the reward range if that is less. Without B, the declared constant."""
    if assumptions.bound == math.inf:
        assert assumptions.sub_gaussian is not None
        return assumptions.sub_gaussian
    low, high = assumptions.reward_limits
    return min(assumptions.bound, (high - low) / 2)


def sharp_proxy(assumptions: Assumptions) -> float:
    """The least of the range value, the declared constant and Kearns and Saul's."""
    declared = max(assumptions.sub_gaussian or math.inf, LEAST_DEVIATION * assumptions.mean_bound)
    proxy = min(range_proxy(assumptions), declared)
    if assumptions.variance is None or assumptions.bound == math.inf:
        return proxy
    return min(proxy, kearns_saul(clipped_variance(assumptions), assumptions.bound))


def clipped_variance(assumptions: Assumptions) -> float:
    """The declared variance between a tiny floor and R_range², or that upper end if none is declared."""
    scale, ceiling = assumptions.bound, range_proxy(assumptions) ** 2
    floor = LEAST_VARIANCE * (ceiling if scale == math.inf else scale**2)
    floor = max(floor, (LEAST_DEVIATION * assumptions.mean_bound) ** 2)
    return ceiling if assumptions.variance is None else min(max(assumptions.variance, floor), ceiling)


@kernel
def local_proxy(epsilon: float, ratio: float) -> float:
    """s²(ε)/B² for ratio = σ²/B² ≤ 1: E exp(vW) ≤ exp(v²s²(ε)/2) whenever |v|B ≤ ε.

    It is 2ψ(v)/v² at v = min(ε, v*), where ψ belongs to the worst law, on {1, −ratio}.
    """
    v = min(epsilon, -2 * math.log(ratio) / (1 + ratio))
    if v < 1e-4:  # ψ's terms cancel here, and Bennett's series is above it by less than one part in 10⁴
        return min(1.0, ratio * (1 + v / 3 + v * v / 6))
    moment = (math.expm1(-v * ratio) + ratio * math.expm1(v)) / (1 + ratio)
    return 2 * math.log1p(moment) / (v * v)
