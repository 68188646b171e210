"""Statistics of regret curves. Differences and ratios are paired: run i is compared with run i."""

import numpy as np
import pandas as pd

from linbandit.analysis.estimates import LEVEL, Estimate, Verdict, mean_estimate, ratio_estimate, sign_test
from linbandit.analysis.results import Results
from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.errors import InputError, fraction


def paired_verdict(results: Results, agent: str, other: str) -> Verdict:
    """An exact sign test of whether one agent's final regret is below another's in most runs.

    It gives `wins`, `losses`, the two-sided `p_value`, and a `verdict` at the 5% level: lower, higher or unclear.

    results: of a comparison.
    agent: a label. An unknown one raises `InputError`.
    other: the label to compare it with.
    """
    return sign_test(results.regret_of(agent)[:, -1], results.regret_of(other)[:, -1])


def paired_difference(results: Results, agent: str, other: str, level: float = LEVEL) -> Estimate:
    """The mean of one agent's final regret less another's, as (value, low, high).

    The ends are Student's t interval. Regret is skewed, so it covers less often than its level says.

    results: of a comparison.
    agent: a label. An unknown one raises `InputError`.
    other: the label whose regret is subtracted.
    level: the nominal level.
    """
    return Estimate(*map(float, mean_estimate(_differences(results, agent, other)[:, -1], level)))


def paired_ratio(results: Results, agent: str, other: str, level: float = LEVEL) -> Estimate:
    """One agent's mean final regret over another's, as (value, low, high).

    The ends are a paired t interval on the logarithm. Regret is skewed, so it covers less often than its level says.

    results: of a comparison.
    agent: a label. An unknown one raises `InputError`.
    other: the label whose regret is the denominator.
    level: the nominal level.
    """
    return ratio_estimate(results.regret_of(agent)[:, -1], results.regret_of(other)[:, -1], level)


def regret_quantiles(results: Results, quantiles: tuple[float, ...] = (0.05, 0.25, 0.5, 0.75, 0.95)) -> pd.DataFrame:
    """Quantiles over runs of the final regret, as a DataFrame with a row for each agent.

    results: of a comparison.
    quantiles: numbers from 0 to 1, which become the columns.
    """
    quantiles = tuple(np.ravel(quantiles).tolist())
    rows = {label: np.quantile(regret[:, -1], quantiles) for label, regret in results.regret.items()}
    return pd.DataFrame.from_dict(rows, orient="index", columns=list(quantiles)).rename_axis("agent")


def growth_exponent(
    results: Results, agent: str, start: int | None = None, level: float = LEVEL, seed: int = 0
) -> Estimate:
    """The a in regret ∝ tᵃ, as (value, low, high): the log–log slope of mean regret up to the horizon.

    The ends are a percentile bootstrap over runs. Too few rounds with regret raise `InputError`.

    results: of a comparison.
    agent: a label.
    start: the first round of the fit, by default a tenth of the horizon.
    level: the bootstrap's nominal level.
    seed: decides the bootstrap's draws.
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

    from scipy import stats

    runs = np.arange(len(regret))
    if len(runs) == 1:
        return Estimate(slope(runs), np.nan, np.nan)
    options = {"confidence_level": fraction("level", level), "n_resamples": 1999, "method": "percentile"}
    resampled = stats.bootstrap((runs,), slope, rng=np.random.default_rng(seed), **options)
    return Estimate(slope(runs), *map(float, resampled.confidence_interval))


def ahead_from(results: Results, agent: str, other: str, level: float | None = None) -> int | None:
    """The recorded round from which one agent's mean regret stays below another's, or None if it ends no lower.

    results: of a comparison.
    agent: a label. An unknown one raises `InputError`.
    other: the label to compare it with.
    level: if given, the whole paired t interval at this nominal level must stay below zero.
    """
    difference = mean_estimate(_differences(results, agent, other), level or LEVEL)
    behind = np.flatnonzero(~((difference.value if level is None else difference.high) < 0))
    first = behind[-1] + 1 if len(behind) else 0
    return int(results.rounds[first]) if first < len(results.rounds) else None


def _differences(results: Results, agent: str, other: str) -> Floats:
    first, second = results.regret_of(agent), results.regret_of(other)
    return first[: len(second)] - second[: len(first)]
