"""The suite's problems, as entries of a sweep. See docs/suite.md."""

import math
from typing import Any

import numpy as np

from linbandit.defaults import ENV

BOUNDED_LAWS = ("spike", "upward-spike", "symmetric-spike", "rademacher", "uniform", "truncated-gaussian")
FRESH_IN_TEN = (True,) * 3 + (False,) * 7


def draw_problem(seed: int, index: int) -> dict[str, Any]:
    """Problem number `index`, which does not depend on how many are drawn."""
    rng = np.random.default_rng([seed, 0, index])

    def log_uniform(low: float, high: float) -> float:
        return float(f"{math.exp(rng.uniform(math.log(low), math.log(high))):.3g}")

    def dealt(stream: int, deck: tuple[Any, ...]) -> Any:
        """From shuffled decks, so that each card comes equally often."""
        return deck[np.random.default_rng([seed, stream, index // len(deck)]).permutation(len(deck))[index % len(deck)]]

    keywords = {
        "dimension": round(log_uniform(2, 30)),
        "arms": round(log_uniform(5, 200)),
        "sigma": log_uniform(0.01, 0.5),
        "theta_norm": log_uniform(0.3, 10),
        "noise": dealt(1, BOUNDED_LAWS),
        "fresh_arms": dealt(2, FRESH_IN_TEN),
    }
    told = max(keywords["theta_norm"], float(f"{keywords['theta_norm'] * log_uniform(1, 5):.3g}"))
    return {
        "id": ENV,
        "label": f"problem {index}",
        "set": keywords,
        "assumptions": {"theta_norm": told},
        "horizon": round(log_uniform(300, 20_000)),
        "seed": int(rng.integers(10**6)),
    }
