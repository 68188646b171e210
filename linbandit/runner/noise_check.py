"""Checking the true noise against what the environment declares."""

import math
from typing import Any

import numpy as np

from linbandit.theory.plausibility import bennett_limit, square_limit, sum_limit
from linbandit.theory.proxies import clipped_variance
from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import AssumptionError

# A run's sums over its rounds: of W; of W times the sign of the agent's error; of W²; of W² cut at `square_cap`; and
# of the variances, revealed or else declared.
SUMS = ("noise", "aligned", "squares", "capped_squares", "variances")
# Six tests, for a million runs and then for a thousand agents' pooled runs, raise a false alarm with probability
# below 1e-6 in all.
U_RUN, U_POOLED = math.log(2e13), math.log(2e10)


def square_cap(known: Assumptions) -> float:
    """Capped squares show a steady excess of variance quickly, even where the noise has a loose bound or none."""
    return 16 * clipped_variance(known)


def check_noise(known: Assumptions, count: int, sums: Floats, u: float, where: Any) -> None:
    """`sums` is (groups, len(SUMS)), each over `count` rounds. `where` says which group an index stands for."""
    noise, aligned, squares, capped, variances = sums.T
    rounding = 1e-6 * known.mean_bound  # single precision in each mean
    too_loud = np.sqrt(squares) > np.sqrt(square_limit(known, count, u, variances)) + rounding * math.sqrt(count)
    too_loud |= np.sqrt(capped) > np.sqrt(bennett_limit(variances, square_cap(known), u)) + rounding * math.sqrt(count)
    limit = sum_limit(known, count, u, squares) + rounding * count
    if (biased := np.maximum(np.abs(noise), aligned) > limit).any():
        group = int(biased.argmax())
        size = max(abs(noise[group]), aligned[group]) / count
        raise AssumptionError(
            f"{where(group)}: the rewards miss their stated means by {size:.4g} on average, which contradicts theta. "
            "If the mean reward is not linear, give the environment `means`"
        )
    if too_loud.any():
        group = int(too_loud.argmax())
        raise AssumptionError(
            f"{where(group)}: the noise has variance {squares[group] / count:.4g}, too much for the declared variance "
            f"of {variances[group] / count:.4g} or sub_gaussian. Mend the environment's assumptions"
        )
