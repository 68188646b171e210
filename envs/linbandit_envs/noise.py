"""Noise laws. Each turns a run's own random draws into rewards, and declares what is true of them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.errors import InputError, flag, float_array, positive, unknown
from linbandit_envs.foundation.kernels import inlined, kernel
from linbandit_envs.foundation.sub_gaussian import discrete_constant, kearns_saul


class NoiseLaw:
    """The base of noise laws. Subclass it with `draw` and `declared`.

    Override `rewards` too if the noise depends on the arm or its mean, and `variances` to reveal each pull's variance.
    """

    reads_arms = False  # whether `rewards` and `variances` need the arms
    reveals_variance = False  # whether each pull reports its `variances`

    def declared(self) -> dict[str, Any]:
        """The fields of `Assumptions` that describe the noise."""
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """One draw from `rng` for each of the next `count` rounds. Every agent meets the same ones."""
        raise NotImplementedError

    def rewards(self, draws: Floats, means: Floats, arms: Floats) -> Floats:
        """(runs,) rewards, from (runs,) draws and means and, if `reads_arms`, the (runs, dimension) pulled arms."""
        return means + draws

    def variances(self, means: Floats, arms: Floats) -> Floats:
        """The (n,) variances of pulls with these (n,) means and, if `reads_arms`, these (n, dimension) arms."""
        raise NotImplementedError


class TwoPoint(NoiseLaw):
    """A law under which each arm has two possible rewards."""

    def outcomes(self, means: Floats, arms: Floats) -> tuple[Any, Any, Any]:
        """For each arm: the probability of the first reward, the first reward, and the second."""
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.random(count)

    def rewards(self, draws: Floats, means: Floats, arms: Floats) -> Floats:
        chance, first, second = self.outcomes(means, arms)
        return np.asarray(np.where(draws < chance, first, second))


class ConstantVariance(NoiseLaw):
    """Noise with standard deviation `sigma` in every round, within ±`bound`."""

    largest_sigma = 1.0  # as a fraction of the bound

    def __init__(self, sigma: float, bound: float) -> None:
        self.sigma = positive("sigma", sigma)
        self.bound = positive("noise_bound", bound)
        if self.sigma > self.largest_sigma * self.bound:
            raise InputError(
                f"sigma = {sigma} is too large: with noise_bound = {bound}, "
                f"this noise has sigma of at most {self.largest_sigma * self.bound:.4g}"
            )

    def sub_gaussian(self) -> float:
        return self.sigma

    def declared(self) -> dict[str, Any]:
        return {
            "noise_bound": self.bound,
            "variance": self.sigma**2,
            "constant_variance": True,
            "sub_gaussian": self.sub_gaussian(),
        }


@inlined
def spike_outcomes(variance: Any, bound: float) -> tuple[Any, float, Any]:
    """The probability of a spike, the spike, and the noise otherwise."""
    return variance / (bound * bound + variance), -bound, variance / bound


@kernel
def _into_spikes(uniforms: Floats, variance: float, bound: float) -> None:
    chance, spike, otherwise = spike_outcomes(variance, bound)
    for i in range(len(uniforms)):
        uniforms[i] = spike if uniforms[i] < chance else otherwise


class Spike(ConstantVariance):
    """−B with probability σ²/(B² + σ²), else σ²/B: the law with the heaviest tail that σ and B allow."""

    def sub_gaussian(self) -> float:
        return kearns_saul(self.sigma**2, self.bound)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        draws = rng.random(count)
        _into_spikes(draws, self.sigma**2, self.bound)
        return draws


class UpwardSpike(Spike):
    """The mirror image of `Spike`."""

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return -super().draw(rng, count)


class SymmetricSpike(ConstantVariance):
    """±B with probability σ²/(2B²) each, else 0."""

    def sub_gaussian(self) -> float:
        rate = (self.sigma / self.bound) ** 2
        if rate >= 1 / 3:  # then each even moment is at most a Gaussian's
            return self.sigma
        return discrete_constant(self.bound * np.array([-1.0, 0, 1]), np.array([rate / 2, 1 - rate, rate / 2]))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        uniforms = rng.random(count)
        tail = (self.sigma / self.bound) ** 2 / 2
        return np.where(uniforms < tail, -self.bound, np.where(uniforms >= 1 - tail, self.bound, 0.0))


class Rademacher(ConstantVariance):
    """±σ."""

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return np.where(rng.random(count) < 0.5, -self.sigma, self.sigma)


class Uniform(ConstantVariance):
    """Uniform on ±√3·σ."""

    largest_sigma = 1 / math.sqrt(3)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return math.sqrt(3) * self.sigma * rng.uniform(-1, 1, count)


class TruncatedGaussian(ConstantVariance):
    """A Gaussian cut at ±B, scaled so that what is left has variance σ²."""

    largest_sigma = 0.577  # the uniform law, at 1/√3, is the limit

    def __init__(self, sigma: float, bound: float) -> None:
        from scipy import optimize, special

        super().__init__(sigma, bound)
        ratio = self.sigma / self.bound

        def excess_variance(cut: float) -> float:
            return float(special.gammainc(1.5, cut**2 / 2) / special.gammainc(0.5, cut**2 / 2) / cut**2 - ratio**2)

        self.cut = float(optimize.brentq(excess_variance, 1e-3, 2 / ratio, rtol=1e-14))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        from scipy import special

        standard = math.sqrt(2) * special.erfinv(math.erf(self.cut / math.sqrt(2)) * rng.uniform(-1, 1, count))
        noise: Floats = self.bound * np.clip(standard / self.cut, -1, 1)
        return noise


class Gaussian(NoiseLaw):
    """Unbounded, for reproducing papers. The sets that need a noise bound refuse it."""

    def __init__(self, sigma: float) -> None:
        self.sigma = positive("sigma", sigma)

    def declared(self) -> dict[str, Any]:
        return {"variance": self.sigma**2, "constant_variance": True, "sub_gaussian": self.sigma}

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return self.sigma * rng.standard_normal(count)


class Laplace(Gaussian):
    """Unbounded and not sub-Gaussian: only its variance is declared."""

    def declared(self) -> dict[str, Any]:
        return {"variance": self.sigma**2, "constant_variance": True}

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.laplace(0, self.sigma / math.sqrt(2), count)


class StudentT(Laplace):
    """Student's t with three degrees of freedom, which has a variance but no third moment."""

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return self.sigma / math.sqrt(3) * rng.standard_t(3, count)


class Bernoulli(TwoPoint):
    """Rewards of 0 or 1, for arms whose means lie between `least_mean` and `greatest_mean`."""

    def __init__(self, least_mean: float = 0.0, greatest_mean: float = 1.0) -> None:
        if not 0 <= least_mean <= greatest_mean <= 1:
            raise InputError(f"Bernoulli means must lie in [0, 1], got {least_mean} to {greatest_mean}")
        self.noisiest_mean = min(max(0.5, least_mean), greatest_mean)

    def declared(self) -> dict[str, Any]:
        rare = min(self.noisiest_mean, 1 - self.noisiest_mean)
        # Bernoulli(p) − p is the two-point law with B = 1 − p, whose constant grows with p up to ½.
        constant = kearns_saul(rare * (1 - rare), 1 - rare) if rare > 0 else None
        return {"reward_range": (0.0, 1.0), "variance": rare * (1 - rare), "sub_gaussian": constant}

    def outcomes(self, means: Floats, arms: Floats) -> tuple[Any, Any, Any]:
        return means, 1.0, 0.0


class ArmDependentSpike(TwoPoint, Spike):
    """Spike noise with standard deviation sigma·scale(arm), where `scale` maps (runs, dimension) arms into [0, 1]."""

    reads_arms = True

    def __init__(self, sigma: float, bound: float, scale: Callable[[Floats], Floats], reveal: bool = False) -> None:
        super().__init__(sigma, bound)
        self.scale, self.reveals_variance = scale, flag("reveal_variance", reveal)

    def declared(self) -> dict[str, Any]:
        return super().declared() | {"constant_variance": False}

    def variances(self, means: Floats, arms: Floats) -> Floats:
        return np.ravel(self.sigma * self.scale(arms)) ** 2

    def outcomes(self, means: Floats, arms: Floats) -> tuple[Any, Any, Any]:
        chance, spike, otherwise = spike_outcomes(self.variances(means, arms), self.bound)
        return chance, means + spike, means + otherwise


class Resampled(NoiseLaw):
    """Draws with replacement from `values`, after centring them."""

    def __init__(self, values: Floats) -> None:
        values = float_array("values", values, (None,))
        if len(values) < 2 or values.min() == values.max():
            raise InputError("resampled noise needs at least two different values")
        self.values = values - values.mean()

    def declared(self) -> dict[str, Any]:
        return {
            "noise_bound": float(np.abs(self.values).max()),
            "variance": float(np.mean(self.values**2)),
            "constant_variance": True,
            "sub_gaussian": discrete_constant(self.values, np.full(len(self.values), 1 / len(self.values))),
        }

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.choice(self.values, count)


LAWS: dict[str, Callable[[float, float], NoiseLaw]] = {
    "spike": Spike,
    "upward-spike": UpwardSpike,
    "symmetric-spike": SymmetricSpike,
    "rademacher": Rademacher,
    "uniform": Uniform,
    "truncated-gaussian": TruncatedGaussian,
    "gaussian": lambda sigma, bound: Gaussian(sigma),
    "laplace": lambda sigma, bound: Laplace(sigma),
    "student-t": lambda sigma, bound: StudentT(sigma),
}


def noise_law(name: str = "spike", sigma: float = 0.05, noise_bound: float = 1.0) -> NoiseLaw:
    """A built-in `NoiseLaw`. An unknown name, or a σ too large for the bound, raises `InputError`.

    name: spike, upward-spike, symmetric-spike, rademacher, uniform, truncated-gaussian, gaussian, laplace or student-t.
    sigma: its standard deviation.
    noise_bound: the bound B on its size, which the last three do not have.
    """
    if not isinstance(name, str) or name not in LAWS:
        raise unknown("noise", name, LAWS)
    return LAWS[name](sigma, noise_bound)
