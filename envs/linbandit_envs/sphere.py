import numpy as np

from linbandit_envs.base import LinearBandit
from linbandit_envs.directions import unit_vectors
from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.noise import NoiseLaw, noise_law


class Sphere(LinearBandit):
    """θ* and the arms are uniform on the sphere."""

    def __init__(
        self,
        dimension: int = 5,
        arms: int = 30,
        theta_norm: float = 1.0,
        fresh_arms: bool = False,
        noise: str | NoiseLaw = "spike",
        sigma: float = 0.05,
        noise_bound: float = 1.0,
    ) -> None:
        law = noise if isinstance(noise, NoiseLaw) else noise_law(noise, sigma, noise_bound)
        super().__init__(dimension=dimension, arms=arms, noise=law, theta_norm=theta_norm, fresh_arms=fresh_arms)

    def draw_theta(self, rng: np.random.Generator) -> Floats:
        return self.assumptions.theta_norm * unit_vectors(rng, self.dimension)

    def draw_arms(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Floats:
        return unit_vectors(rng, shape)
