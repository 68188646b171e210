import math

import numpy as np

from linbandit_envs.base import LinearBandit
from linbandit_envs.directions import unit_vectors
from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.errors import integer
from linbandit_envs.noise import Bernoulli

LEAST_RATE, GREATEST_RATE = 0.01, 0.1


class Clicks(LinearBandit):
    """Rare clicks: arms are Dirichlet(0.5) topic mixtures, and θ* holds click rates between 1% and 10%."""

    def __init__(self, dimension: int = 5, arms: int = 30, fresh_arms: bool = False) -> None:
        super().__init__(
            dimension=dimension,
            arms=arms,
            noise=Bernoulli(LEAST_RATE, GREATEST_RATE),
            theta_norm=GREATEST_RATE * math.sqrt(integer("dimension", dimension)),
            fresh_arms=fresh_arms,
        )

    def draw_theta(self, rng: np.random.Generator) -> Floats:
        return rng.uniform(LEAST_RATE, GREATEST_RATE, self.dimension)

    def draw_arms(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Floats:
        return unit_vectors(rng, shape) ** 2  # squared coordinates of a uniform direction are Dirichlet(0.5)
