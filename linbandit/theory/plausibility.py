"""What the assumptions allow of the noise. Each limit is ever passed, at any count, with probability at most e^−u.

Each comes from Ville's inequality for a family of supermartingales, one for each of a fixed grid of bets, with a union
bound over the grid. So data may be checked as often as we like. Arguments may be arrays, which broadcast.
"""

import math
from typing import Any

import numpy as np

from linbandit.theory.proxies import clipped_variance, sharp_proxy
from linbandit_envs.foundation.assumptions import Assumptions

FALSE_ALARM = 1e-6
_BETS = 2.0 ** np.arange(-30, 6.1, 0.5)  # without units
_GRID_COST = math.log(len(_BETS))


def bennett_limit(means: Any, largest: float, u: float) -> Any:
    """A limit on ΣY, where 0 ≤ Y ≤ largest and the conditional means of Y sum to at most `means`.

    By convexity, exp(tY/largest) has a mean of at most exp((eᵗ − 1)·E Y/largest).
    """
    return ((np.multiply.outer(means, np.expm1(_BETS)) + largest * (u + _GRID_COST)) / _BETS).min(axis=-1)


def square_limit(known: Assumptions, count: Any, u: float, variances: Any = math.inf) -> Any:
    """A limit on ΣW² over `count` rounds, whose `variances` may be known to sum to less than the declared one gives.

    It is the least of Bennett's, of the chi-square bound for sub-Gaussian noise, and of count·B².
    """
    limit, R_square = count * known.bound**2, sharp_proxy(known) ** 2
    if known.bound < math.inf:
        means = np.minimum(count * clipped_variance(known), variances)
        limit = np.minimum(limit, bennett_limit(means, known.bound**2, u + math.log(2)))
    if R_square < math.inf:  # E exp(sW²/(2R²)) ≤ 1/√(1 − s)
        s = _BETS / (1 + _BETS)
        chi_square = (np.multiply.outer(count, np.log1p(_BETS)) + 2 * (u + math.log(2) + _GRID_COST)) / s
        limit = np.minimum(limit, R_square * chi_square.min(axis=-1))
    return limit


def sum_limit(known: Assumptions, count: Any, u: float, squares: Any) -> Any:
    """A limit on ΣsW over `count` rounds, for signs s chosen beforehand. `squares` is ΣW².

    exp(tW − t²(W² + 2σ²)/6) has a mean of at most 1 (Delyon, 2009), as has exp(tW − t²R²/2).
    """
    variance, cost = clipped_variance(known), u + math.log(2) + _GRID_COST
    spread = np.minimum((squares + 2 * count * variance) / 3, count * sharp_proxy(known) ** 2)
    bets = _BETS / math.sqrt(variance)
    return (np.multiply.outer(spread, bets / 2) + cost / bets).min(axis=-1)


def size_limit(known: Assumptions, count: Any, u: float) -> Any:
    """A limit on every |W| up to round `count`. Round t spends 1/(t(t + 1)) of the probability."""
    cost = u + np.log(count) + np.log(count + 1.0)
    sub_gaussian = sharp_proxy(known) * np.sqrt(2 * (cost + math.log(2)))
    return np.minimum(known.bound, sub_gaussian)
