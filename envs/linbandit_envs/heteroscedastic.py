from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.noise import ArmDependentSpike
from linbandit_envs.sphere import Sphere


class Heteroscedastic(Sphere):
    """The sphere, with spike noise whose standard deviation is sigma·(1 + x₁)/2 for an arm x.

    With `reveal_variance`, each step reports that pull's variance as `info["variance"]`.
    """

    def __init__(
        self,
        dimension: int = 5,
        arms: int = 30,
        theta_norm: float = 1.0,
        fresh_arms: bool = False,
        sigma: float = 0.2,
        noise_bound: float = 1.0,
        reveal_variance: bool = False,
    ) -> None:
        noise = ArmDependentSpike(sigma, noise_bound, _loudness, reveal_variance)
        super().__init__(dimension, arms, theta_norm, fresh_arms, noise)


def _loudness(arms: Floats) -> Floats:
    return (1 + arms[:, 0]) / 2
