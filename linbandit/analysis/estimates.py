"""Interval estimates from arrays of independent runs, which lie along the first axis."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.errors import fraction

LEVEL = 0.95


class Estimate(NamedTuple):
    """With a single run there is no interval, and `low` and `high` are NaN."""

    value: Any
    low: Any
    high: Any


def mean_estimate(values: Floats, level: float = LEVEL) -> Estimate:
    """The mean, with Student's t interval."""
    runs, mean = len(values), values.mean(axis=0)
    quantile = special.stdtrit(runs - 1, (1 + fraction("level", level)) / 2) if runs > 1 else np.nan
    margin = quantile * values.std(axis=0, ddof=int(runs > 1)) / np.sqrt(runs)
    return Estimate(mean, mean - margin, mean + margin)


def regret_estimate(regret: Floats) -> Estimate:
    """The mean's interval, cut at zero, below which no regret lies."""
    mean, low, high = mean_estimate(regret)
    return Estimate(mean, np.maximum(low, 0), high)


def ratio_estimate(top: Floats, bottom: Floats, level: float = LEVEL) -> Estimate:
    """mean(top)/mean(bottom) over the runs that both have, with a paired t interval on its logarithm."""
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
