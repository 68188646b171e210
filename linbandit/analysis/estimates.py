"""Estimates from arrays of independent runs, which lie along the first axis.

Regret is so skewed that no interval for its mean keeps its level with few runs. Those called exact here always do.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.errors import fraction

LEVEL = 0.95


class Estimate(NamedTuple):
    """With too few runs for an interval, `low` and `high` are NaN."""

    value: Any
    low: Any
    high: Any


class Verdict(NamedTuple):
    """An exact, two-sided sign test of whether one agent has less regret than another in most runs."""

    wins: int  # the runs in which it has less
    losses: int  # those in which it has more; ties are left out
    p_value: float
    verdict: str  # "lower" or "higher" if p_value ≤ 0.05, and otherwise "unclear"


def standard_error(values: Floats) -> Any:
    """Of the mean. It is NaN for a single run."""
    runs = len(values)
    return values.std(axis=0, ddof=int(runs > 1)) / np.sqrt(runs if runs > 1 else np.nan)


def median_estimate(values: Floats, level: float = LEVEL) -> Estimate:
    """The median, with the exact interval between two order statistics. At 95% that needs six runs."""
    ordered, runs = np.sort(values), len(values)
    outside = int(np.sum(2 * special.bdtr(np.arange(runs // 2 + 1), runs, 0.5) <= 1 - level))
    low, high = (ordered[outside - 1], ordered[runs - outside]) if outside else (np.nan, np.nan)
    return Estimate(float(np.median(ordered)), low, high)


def sign_test(own: Floats, other: Floats) -> Verdict:
    """Over the runs that both have. Values that differ only by rounding tie."""
    own, other = own[: len(other)], other[: len(own)]
    rounding = 1e-9 * np.maximum(np.abs(own), np.abs(other))
    wins, losses = int(np.sum(own < other - rounding)), int(np.sum(own > other + rounding))
    p_value = min(1.0, 2 * float(special.bdtr(min(wins, losses), wins + losses, 0.5)))
    return Verdict(wins, losses, p_value, "unclear" if p_value > 1 - LEVEL else "lower" if wins > losses else "higher")


def mean_estimate(values: Floats, level: float = LEVEL) -> Estimate:
    """The mean, with Student's t interval, whose level is only nominal."""
    runs, mean = len(values), values.mean(axis=0)
    quantile = special.stdtrit(runs - 1, (1 + fraction("level", level)) / 2) if runs > 1 else np.nan
    margin = quantile * standard_error(values)
    return Estimate(mean, mean - margin, mean + margin)


def regret_estimate(regret: Floats) -> Estimate:
    """The mean's interval, cut at zero, below which no regret lies."""
    mean, low, high = mean_estimate(regret)
    return Estimate(mean, np.maximum(low, 0), high)


def ratio_estimate(top: Floats, bottom: Floats, level: float = LEVEL) -> Estimate:
    """mean(top)/mean(bottom) over the runs that both have, with a nominal, paired t interval on its logarithm."""
    top, bottom = top[: len(bottom)], bottom[: len(top)]
    if not (top.any() and bottom.any()):
        return Estimate(0.0 if bottom.any() else np.nan, np.nan, np.nan)
    ratio = float(top.mean() / bottom.mean())
    _, low, high = mean_estimate(top / top.mean() - bottom / bottom.mean(), level)
    return Estimate(ratio, ratio * float(np.exp(low)), ratio * float(np.exp(high)))


def rate_limit(events: Any, runs: Any, level: float) -> Any:
    """The exact (Clopper–Pearson) one-sided upper limit on a rate."""
    return np.where(events < runs, special.betaincinv(events + 1, np.maximum(runs - events, 1), level), 1.0)


def rate_floor(events: Any, runs: Any, level: float) -> Any:
    """The matching lower limit."""
    return 1 - rate_limit(runs - events, runs, level)
