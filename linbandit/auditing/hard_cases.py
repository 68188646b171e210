"""Environments and assumptions chosen to make a wrong interval show itself."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from linbandit.auditing.tilting import Scenario
from linbandit_envs.base import LinearBandit
from linbandit_envs.clicks import Clicks
from linbandit_envs.directions import unit_vectors
from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.heteroscedastic import Heteroscedastic
from linbandit_envs.noise import Bernoulli, NoiseLaw, Rademacher, Spike, noise_law
from linbandit_envs.sphere import Sphere


class OneHot(LinearBandit):
    """Independent arms, with means in [0, 1]."""

    def __init__(self, dimension: int, noise: NoiseLaw) -> None:
        super().__init__(dimension=dimension, arms=dimension, noise=noise)

    def draw_theta(self, rng: np.random.Generator) -> Floats:
        return np.abs(unit_vectors(rng, self.dimension))

    def draw_arms(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Floats:
        return np.eye(self.dimension)


class Rescaled(LinearBandit):
    """The circle with spike noise, with rewards and features in other units."""

    def __init__(self, reward_unit: float, feature_unit: float) -> None:
        noise = noise_law("spike", 0.05 * reward_unit, reward_unit)
        super().__init__(dimension=2, arms=8, noise=noise, theta_norm=reward_unit / feature_unit, arm_norm=feature_unit)

    draw_theta = Sphere.draw_theta

    def draw_arms(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Floats:
        return self.assumptions.arm_norm * unit_vectors(rng, shape)


class UndeclaredRademacher(Rademacher):
    """±σ, of which only the variance and a loose bound are known: it spends its whole variance in every round."""

    def declared(self) -> dict[str, Any]:
        return super().declared() | {"sub_gaussian": None}


class ShortSpike(Spike):
    """Spikes that stop short of the declared bound of 1: the worst kind for a set that clips rewards."""

    def declared(self) -> dict[str, Any]:
        return super().declared() | {"noise_bound": 1.0, "sub_gaussian": None}


class LateNoise(NoiseLaw):
    """No noise in the first half of each `period`, and ±1 in the second: a trap for sets that learn a variance."""

    def __init__(self, period: int) -> None:
        self.period = period

    def declared(self) -> dict[str, Any]:
        return {"noise_bound": 1.0, "variance": 1.0}

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return np.asarray(rng.choice([-1.0, 1.0], count) * (2 * (np.arange(count) % self.period) >= self.period))


HARD_CASES: dict[str, Callable[[], LinearBandit]] = {
    "d=1, spike, σ/B=0.01": partial(Sphere, 1, 2, sigma=0.01),
    "d=1, upward spike, σ/B=0.05": partial(Sphere, 1, 2, noise="upward-spike"),
    "d=1, ±B": partial(Sphere, 1, 2, noise="rademacher", sigma=1.0),
    "d=1, ±σ, σ/B=0.05, small θ*": partial(Sphere, 1, 2, theta_norm=0.1, noise=UndeclaredRademacher(0.05, 1.0)),
    "d=2, spike, σ/B=0.05": partial(Sphere, 2, 8),
    "d=2, upward spike, σ/B=0.01": partial(Sphere, 2, 8, noise="upward-spike", sigma=0.01),
    "d=2, spike, σ/B=0.3": partial(Sphere, 2, 8, sigma=0.3),
    "d=2, both spikes, σ/B=0.1, fresh arms": partial(Sphere, 2, 8, fresh_arms=True, noise="symmetric-spike", sigma=0.1),
    "d=2, rare Bernoulli": partial(Clicks, 2, 8),
    "d=2, one-hot, Bernoulli": partial(OneHot, 2, Bernoulli()),
    "d=2, heteroscedastic": partial(Heteroscedastic, 2, 8),
    "d=2, tiny rewards, huge features": partial(Rescaled, 1e-6, 1e6),
    "d=2, huge rewards, tiny features": partial(Rescaled, 1e6, 1e-6),
    "d=2, spikes of B/5, σ/B=0.05": partial(Sphere, 2, 8, noise=ShortSpike(0.05, 0.2)),
    "d=10, spike, σ/B=0.1": partial(Sphere, 10, 20, sigma=0.1),
    "d=10, one-hot, upward spike, σ/B=0.05": partial(OneHot, 10, noise_law("upward-spike")),
    "d=2, M=100B, σ/B=0.1": partial(Sphere, 2, 8, theta_norm=100.0, sigma=0.1),
    "d=2, M=σ/30, ±B": partial(Sphere, 2, 8, theta_norm=0.03, noise="rademacher", sigma=1.0),
    "d=2, ±B after a quiet start": partial(Sphere, 2, 8, noise=LateNoise(1000)),
    "d=2, ±B in bursts": partial(Sphere, 2, 8, noise=LateNoise(100)),
    "d=2, revealed variance": partial(Heteroscedastic, 2, 8, reveal_variance=True),
    "d=2, Gaussian": partial(Sphere, 2, 8, noise="gaussian", sigma=0.3),
    "d=2, Student's t": partial(Sphere, 2, 8, noise="student-t", sigma=0.3),
    "d=20, 200 fresh arms, ±B": partial(Sphere, 20, 200, fresh_arms=True, noise="rademacher", sigma=1.0),
    "d=50, 200 arms, ±B": partial(Sphere, 50, 200, noise="rademacher", sigma=1.0),
}


def _scenario(
    dimension: int, theta_norm: float, reveals: bool = False, rounds: int = 150, reach: float = 1.0, **noise: Any
) -> Scenario:
    """θ* keeps within the share `reach` of the bound that sets are told."""
    told = Assumptions(dimension, theta_norm, 1.0, **noise)
    return Scenario(told.replace({"theta_norm": reach * theta_norm}), told, reveals, rounds)


# What the tilted adversary must keep to. A set meets those that declare what it needs.
SCENARIOS = {
    "d=1, σ=B, M=0.3": _scenario(1, 0.3, rounds=1000, noise_bound=1.0, variance=1.0),
    "d=1, σ=B, M=3": _scenario(1, 3.0, noise_bound=1.0, variance=1.0),
    "d=1, σ/B=0.01, M=1": _scenario(1, 1.0, rounds=400, noise_bound=1.0, variance=1e-4),
    "d=1, σ/B=0.1, M=0.05": _scenario(1, 0.05, noise_bound=1.0, variance=0.01),
    "d=2, σ/B=0.01, M=0.03": _scenario(2, 0.03, noise_bound=1.0, variance=1e-4),
    "d=2, σ/B=0.1, M=0.1": _scenario(2, 0.1, noise_bound=1.0, variance=0.01),
    "d=2, σ/B=0.3, M=100": _scenario(2, 100.0, noise_bound=1.0, variance=0.09),
    "d=1, constant variance": _scenario(1, 0.2, noise_bound=1.0, variance=0.25, constant_variance=True),
    "d=1, rewards in [0, 1]": _scenario(1, 0.3, reward_range=(0.0, 1.0)),
    "d=2, B alone": _scenario(2, 0.5, noise_bound=1.0),
    "d=1, R alone": _scenario(1, 0.5, sub_gaussian=1.0),
    "d=1, σ alone": _scenario(1, 0.5, variance=1.0),
    "d=2, revealed variance": _scenario(2, 0.3, reveals=True, noise_bound=1.0, variance=1.0),
    "d=10, σ=B, M=3": _scenario(10, 3.0, noise_bound=1.0, variance=1.0),
    "d=1, σ=B, θ* within M/5": _scenario(
        1, 0.3, rounds=1000, reach=0.2, noise_bound=1.0, variance=1.0, constant_variance=True
    ),
    "d=1, σ/B=0.1, θ* within M/5": _scenario(1, 0.1, reach=0.2, noise_bound=1.0, variance=0.01, constant_variance=True),
}
