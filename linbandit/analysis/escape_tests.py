"""Tests of "the escape rate is at most δ". Both are valid at any number of runs."""

from typing import Any

import numpy as np
from scipy import special

from linbandit.analysis.estimates import LEVEL, rate_floor, rate_limit
from linbandit_envs.foundation.arrays import Floats, Ints

_STAKES = np.geomspace(1e-4, 0.9, 14)
_TAIL = (1 + LEVEL) / 2


def counted(passed: Ints, levels: int, delta: float) -> tuple[dict[str, Any], Floats]:
    """From how many levels each run escaped: the columns for the last level, and each level's binomial p-value."""
    runs, escapes = len(passed), np.sum(passed[:, None] > np.arange(levels), axis=0)
    ends = {
        "rate_low": float(rate_floor(escapes[-1], runs, _TAIL)),
        "rate_high": float(rate_limit(escapes[-1], runs, _TAIL)),
    }
    return {"runs": runs, "escapes": int(escapes[-1]), "rate": escapes[-1] / runs} | ends, special.bdtrc(
        escapes - 1, runs, delta
    )


def weighed(log_weights: Floats, delta: float) -> tuple[dict[str, Any], Floats]:
    """The same from (runs, levels) log likelihood ratios of escapes. Nothing bounds such a rate from above."""
    own = log_weights[:, -1]
    rate = float(np.exp(own).mean())
    candidates = rate * np.geomspace(1, 1e-3, 150) if rate else np.empty(0)
    refuted = candidates[betting_p_value(own[:, None] - np.log(candidates)) <= 1 - _TAIL]
    columns = {
        "runs": len(own),
        "escapes": int(np.isfinite(own).sum()),
        "rate": rate,
        "rate_low": refuted.max(initial=0.0),
    }
    return columns | {"rate_high": np.nan}, betting_p_value(log_weights - np.log(delta))


def betting_p_value(log_values: Floats) -> Floats:
    """For each column of independent X ≥ 0, given as ln X, a p-value for "the mean of X is at most 1".

    Staking a share λ of one's wealth on each X leaves Π(1 − λ + λX), whose mean is then at most 1. So is the mean of
    that over several stakes, and Markov's inequality makes its reciprocal a p-value.
    """
    values = np.exp(np.minimum(log_values, 500))
    wealth = np.array([np.log1p(stake * (values - 1)).sum(axis=0) for stake in _STAKES])
    return np.asarray(np.exp(-np.maximum(special.logsumexp(wealth, axis=0) - np.log(len(_STAKES)), 0)))
