"""Variance proxies: what may stand for σ² in E exp(vW) ≤ exp(v²σ²/2). See docs/proofs/proxies.md."""

import math

from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.kernels import inlined
from linbandit_envs.foundation.sub_gaussian import kearns_saul

LEAST_VARIANCE = 1e-12  # as a fraction of B²; any larger variance is valid too
LEAST_DEVIATION = 1e-10  # as a fraction of ML; with less noise, intervals would shrink to the means' rounding error


def hoeffding_proxy(assumptions: Assumptions) -> float:
    """B, or half the reward range if that is less. It is infinite with neither."""
    low, high = assumptions.reward_limits
    return min(assumptions.bound, (high - low) / 2)


def range_proxy(assumptions: Assumptions) -> float:
    """The plain R: the sub-Gaussian constant that the textbook sets use under these `assumptions`.

    It is the noise bound B, or half the reward range if that is less. It is `sub_gaussian` if there is no bound or if
    `prefer_sub_gaussian` is set, and infinite if only a variance is known.
    """
    if assumptions.sub_gaussian is not None and (assumptions.prefer_sub_gaussian or assumptions.bound == math.inf):
        return assumptions.sub_gaussian
    return hoeffding_proxy(assumptions)


def sharp_proxy(assumptions: Assumptions) -> float:
    """The sharp R: the least sub-Gaussian constant that these `assumptions` allow.

    It is the least of Hoeffding's, the declared one, and Kearns and Saul's for the declared bound and variance.
    """
    declared = max(assumptions.sub_gaussian or math.inf, LEAST_DEVIATION * assumptions.mean_bound)
    proxy = min(hoeffding_proxy(assumptions), declared)
    if assumptions.variance is None or assumptions.bound == math.inf:
        return proxy
    return min(proxy, kearns_saul(clipped_variance(assumptions), assumptions.bound))


def clipped_variance(assumptions: Assumptions) -> float:
    """The declared variance, between a tiny floor and what the bound allows; that upper end if none is declared."""
    bounded = assumptions.bound < math.inf
    ceiling = (hoeffding_proxy(assumptions) if bounded else range_proxy(assumptions)) ** 2
    if assumptions.variance is None:
        return ceiling
    return min(max(assumptions.variance, least_variance(assumptions)), ceiling)


def least_variance(assumptions: Assumptions) -> float:
    """The floor on any variance in use."""
    scale = assumptions.bound if assumptions.bound < math.inf else assumptions.sub_gaussian or 0.0
    return max(LEAST_VARIANCE * scale**2, (LEAST_DEVIATION * assumptions.mean_bound) ** 2)


@inlined
def revealed_proxy(R: float, variance: float, bound: float) -> float:
    """The least constant for a round whose variance is revealed: R, or Kearns and Saul's if that is less."""
    return min(R, kearns_saul(variance, bound)) if variance < bound * bound < math.inf else R


@inlined
def local_proxy(epsilon: float, ratio: float) -> float:
    """s²(ε)/B² for ratio = σ²/B² ≤ 1: E exp(vW) ≤ exp(v²s²(ε)/2) whenever |v|B ≤ ε.

    It is 2ψ(v)/v² at v = min(ε, v*), where ψ belongs to the worst law, on {1, −ratio}.
    """
    v = min(epsilon, -2 * math.log(ratio) / (1 + ratio))
    if v < 1e-4:  # ψ's terms cancel here, and Bennett's series is above it by less than one part in 10⁴
        return min(1.0, ratio * (1 + v / 3 + v * v / 6))
    moment = (math.expm1(-v * ratio) + ratio * math.expm1(v)) / (1 + ratio)
    return 2 * math.log1p(moment) / (v * v)
