from pathlib import Path

import numpy as np

import linbandit as lb

ROOT = Path(__file__).parent.parent
SPHERE = "linbandit/Sphere-v0"
KNOWN = lb.Assumptions(3, 1.0, 1.0, noise_bound=1.0, variance=0.01, constant_variance=True)


def regression(rows=300, seed=0):
    """Features, rewards and θ* of which KNOWN is true."""
    rng = np.random.default_rng(seed)
    features = lb.unit_vectors(rng, (rows, 3)) * rng.uniform(0.2, 1, (rows, 1))
    theta = 0.9 * lb.unit_vectors(rng, 3)
    return features, features @ theta + lb.noise_law("spike", 0.1).draw(rng, rows), theta


def assert_same_runs(first, second, runs=slice(None)):
    """Every agent of `second` has, bit for bit, those `runs` of `first`."""
    assert second.regret
    for label in second.regret:
        for field in ("regret", "reward", "simple_regret", "width", "first_escape"):
            expected, found = getattr(first, field)[label], getattr(second, field)[label]
            np.testing.assert_array_equal(found, None if expected is None else expected[runs], f"{label} {field}")
