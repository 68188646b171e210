"""Bayesian optimisation as a linear bandit, on random Fourier features."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from linbandit_envs.base import LinearBandit
from linbandit_envs.foundation.arms import check_size
from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.errors import InputError, float_array, integer, positive, unknown
from linbandit_envs.noise import NoiseLaw, noise_law

REFERENCE_POINTS = 2048
FIT_TOLERANCE = 0.05  # the error, as a share of the function's size, that the default theta_norm allows for


def branin(points: Floats) -> Floats:
    x, y = points.T
    valley = y - 5.1 * x**2 / (4 * math.pi**2) + 5 * x / math.pi - 6
    return np.asarray(valley**2 + 10 * (1 - 1 / (8 * math.pi)) * np.cos(x) + 10)


def beale(points: Floats) -> Floats:
    x, y = points.T
    return np.asarray((1.5 - x + x * y) ** 2 + (2.25 - x + x * y**2) ** 2 + (2.625 - x + x * y**3) ** 2)


def three_hump_camel(points: Floats) -> Floats:
    x, y = points.T
    return np.asarray(2 * x**2 - 1.05 * x**4 + x**6 / 6 + x * y + y**2)


def zakharov(points: Floats) -> Floats:
    slope = points @ np.arange(1, points.shape[1] + 1) / 2
    return np.asarray((points**2).sum(axis=1) + slope**2 + slope**4)


# Each is to be minimised, and has its usual box.
FUNCTIONS: dict[str, tuple[Callable[[Floats], Floats], list[tuple[float, float]]]] = {
    "branin": (branin, [(-5, 10), (0, 15)]),
    "beale": (beale, [(-4.5, 4.5)] * 2),
    "three-hump-camel": (three_hump_camel, [(-5, 5)] * 2),
    "zakharov": (zakharov, [(-5, 10)] * 4),
}


class Function(LinearBandit):
    """Arms are points drawn uniformly from a box, seen through random Fourier features of the Gaussian kernel.

    A named function is negated, and divided by its greatest value on the box's corners and a fixed sample of points.
    A user's function maps (n, inputs) points to their (n,) mean rewards, which are maximised as they stand.
    `length_scale` is a share of each side of the box. Each run draws its own features and points.
    """

    function: Callable[[Floats], Any]

    def __init__(
        self,
        function: str | Callable[[Floats], Any] = "branin",
        box: Any = None,
        features: int = 128,
        arms: int = 512,
        length_scale: float = 0.25,
        theta_norm: float | None = None,
        noise: str | NoiseLaw = "spike",
        sigma: float = 0.05,
        noise_bound: float = 1.0,
    ) -> None:
        if not callable(function) and (not isinstance(function, str) or function not in FUNCTIONS):
            raise unknown("function", function, FUNCTIONS)
        self.function, usual = (function, [(0.0, 1.0)] * 2) if callable(function) else FUNCTIONS[function]
        self.box = float_array("box", usual if box is None else box, (None, 2))
        fixed_inputs = function in ("branin", "beale", "three-hump-camel")
        if not len(self.box) or (self.box[:, 0] >= self.box[:, 1]).any() or (fixed_inputs and len(self.box) != 2):
            raise InputError(f"box must hold a (low, high) pair for each of the function's inputs, got {box!r}")
        self.length_scale, self.dimension = positive("length_scale", length_scale), integer("features", features)
        check_size(integer("arms", arms), self.dimension)
        reference, self.factor = np.random.default_rng(0), 1.0
        unit = reference.random((REFERENCE_POINTS, len(self.box)))
        if not callable(function):
            self.factor = -1 / self._values(np.vstack([unit, unit.round()])).max()
        if theta_norm is None:
            theta_norm = _fitted_norm(self._features(reference, unit), self._values(unit))
        law = noise if isinstance(noise, NoiseLaw) else noise_law(noise, sigma, noise_bound)
        super().__init__(dimension=self.dimension, arms=arms, noise=law, theta_norm=theta_norm)

    def draw_arms(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Floats:
        unit = rng.random((self.arm_count, len(self.box)))
        self.means = self._values(unit)
        return self._features(rng, unit)

    def _values(self, unit: Floats) -> Floats:
        """At points of the unit cube, which stands for the box."""
        points = self.box[:, 0] + unit * (self.box[:, 1] - self.box[:, 0])
        return self.factor * float_array(
            f"the function's values at {len(unit)} points", self.function(points), (len(unit),)
        )

    def _features(self, rng: np.random.Generator, unit: Floats) -> Floats:
        """Rahimi and Recht's (2007), scaled to norm 1."""
        frequencies = rng.standard_normal((len(self.box), self.dimension)) / self.length_scale
        waves = np.cos(unit @ frequencies + rng.uniform(0, 2 * math.pi, self.dimension))
        return np.asarray(waves / np.linalg.norm(waves, axis=1, keepdims=True))


def _fitted_norm(features: Floats, values: Floats) -> float:
    """The norm of a ridge fit that treats errors of FIT_TOLERANCE as noise."""
    left, singular, _ = np.linalg.svd(features, full_matrices=False)
    return float(np.linalg.norm(singular / (singular**2 + FIT_TOLERANCE**2) * (values @ left))) or 1.0
