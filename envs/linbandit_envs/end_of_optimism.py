import numpy as np

from linbandit_envs.base import LinearBandit
from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.errors import InputError, positive
from linbandit_envs.noise import noise_law


class EndOfOptimism(LinearBandit):
    """Lattimore and Szepesvári (2017): θ* = e₁, with arms e₁, e₂ and (1 − gap, 2·gap).

    Pulling e₂ is the cheap way to tell the other two apart, and optimism gives it up early.
    """

    def __init__(self, gap: float = 0.01, noise: str = "spike", sigma: float = 0.05, noise_bound: float = 1.0) -> None:
        self.gap = positive("gap", gap)
        if self.gap > 0.4:
            raise InputError(f"gap must be at most 0.4, which keeps the arms in the unit ball, got {gap}")
        super().__init__(dimension=2, arms=3, noise=noise_law(noise, sigma, noise_bound))

    def draw_theta(self, rng: np.random.Generator) -> Floats:
        return np.array([1.0, 0.0])

    def draw_arms(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Floats:
        return np.array([[1.0, 0.0], [0.0, 1.0], [1 - self.gap, 2 * self.gap]])
