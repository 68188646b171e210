"""Statistics of regret curves. Differences and ratios are paired: run i is compared with run i."""

import numpy as np
import pandas as pd
from scipy import stats

from linbandit.analysis.estimates import LEVEL, Estimate, mean_estimate, ratio_estimate
from linbandit.analysis.results import Results
from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.errors import InputError, fraction


def paired_difference(results: Results, agent: str, other: str, level: float = LEVEL) -> Estimate:
    """The mean of `agent`'s final regret less `other`'s, with a t interval."""
    return Estimate(*map(float, mean_estimate(_differences(results, agent, other)[:, -1], level)))


def paired_ratio(results: Results, agent: str, other: str, level: float = LEVEL) -> Estimate:
    """`agent`'s mean final regret over `other`'s, with a t interval on the logarithm."""
    return ratio_estimate(results.regret_of(agent)[:, -1], results.regret_of(other)[:, -1], level)


def regret_quantiles(results: Results, quantiles: tuple[float, ...] = (0.05, 0.25, 0.5, 0.75, 0.95)) -> pd.DataFrame:
    """Quantiles over runs of the final regret, with a row for each agent."""
    quantiles = tuple(np.ravel(quantiles).tolist())
    rows = {label: np.quantile(regret[:, -1], quantiles) for label, regret in results.regret.items()}
    return pd.DataFrame.from_dict(rows, orient="index", columns=list(quantiles)).rename_axis("agent")


def growth_exponent(
    results: Results, agent: str, start: int | None = None, level: float = LEVEL, seed: int = 0
) -> Estimate:
    """The a in regret ∝ tᵃ: the log–log slope of mean regret from round `start` to the horizon.

    `start` defaults to a tenth of the horizon. The interval is a percentile bootstrap over runs.
    """
    rounds, regret = results.rounds, results.regret_of(agent)
    kept = (rounds >= (rounds[-1] / 10 if start is None else start)) & regret.any(axis=0)
    if kept.sum() < 2:
        raise InputError(f"{agent} has fewer than two recorded rounds with regret from round {start or 'T/10'} on")
    times, regret = np.log(rounds[kept]), regret[:, kept]
    weights = np.gradient(times)  # recorded rounds crowd the end of a log axis

    def slope(runs: np.ndarray) -> float:
        curve = regret[runs].mean(axis=0)
        return float(np.polyfit(times, np.log(np.maximum(curve, 1e-300)), 1, w=np.sqrt(weights))[0])

    runs = np.arange(len(regret))
    if len(runs) == 1:
        return Estimate(slope(runs), np.nan, np.nan)
    options = {"confidence_level": fraction("level", level), "n_resamples": 1999, "method": "percentile"}
    resampled = stats.bootstrap((runs,), slope, rng=np.random.default_rng(seed), **options)
    return Estimate(slope(runs), *map(float, resampled.confidence_interval))


def ahead_from(results: Results, agent: str, other: str, level: float | None = None) -> int | None:
    """The recorded round from which `agent`'s mean regret stays below `other`'s, or None if it ends no lower.

    With `level`, the whole paired interval must stay below zero.
    """
    difference = mean_estimate(_differences(results, agent, other), level or LEVEL)
    behind = np.flatnonzero(~((difference.value if level is None else difference.high) < 0))
    first = behind[-1] + 1 if len(behind) else 0
    return int(results.rounds[first]) if first < len(results.rounds) else None


def _differences(results: Results, agent: str, other: str) -> Floats:
    first, second = results.regret_of(agent), results.regret_of(other)
    return first[: len(second)] - second[: len(first)]
