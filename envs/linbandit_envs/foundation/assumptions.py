"""What an environment declares about itself, and all that a confidence set may rely on."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.errors import (
    AssumptionError,
    InputError,
    RowError,
    flag,
    integer,
    non_negative,
    positive,
    real,
    unknown,
)

ROUNDING = 4e-7  # a value may pass its declared bound by this fraction, which admits single precision
SAME_BOUND = 1e-9  # declared bounds that differ by this fraction are the same


@dataclasses.dataclass(frozen=True)
class Assumptions:
    """What is known of the rewards y = ⟨θ*, x⟩ + W, where the noise W has mean zero given the past.

    At least one of `noise_bound`, `sub_gaussian`, `variance` and `reward_range` is needed. A value that is missing,
    out of range or at odds with another raises `InputError`.

    dimension: the number d of features.
    theta_norm: M ≥ ‖θ*‖.
    arm_norm: L ≥ ‖x‖.
    noise_bound: B ≥ |W|.
    sub_gaussian: R with E exp(vW) ≤ exp(v²R²/2) for every v.
    variance: σ² ≥ E W², in every round.
    constant_variance: E W² is the same in every round, though perhaps unknown.
    reward_range: (lo, hi) with lo ≤ y ≤ hi.
    prefer_sub_gaussian: the textbook sets take R from `sub_gaussian`, although B or a range is known too.
    """

    dimension: int
    theta_norm: float
    arm_norm: float
    noise_bound: float | None = None
    sub_gaussian: float | None = None
    variance: float | None = None
    constant_variance: bool = False
    reward_range: tuple[float, float] | None = None
    prefer_sub_gaussian: bool = False

    def __post_init__(self) -> None:
        checks: dict[str, Callable[[str, Any], Any]] = {
            "dimension": integer,
            "theta_norm": positive,
            "arm_norm": positive,
            "noise_bound": positive,
            "sub_gaussian": positive,
            "variance": non_negative,
            "constant_variance": flag,
            "reward_range": _interval,
            "prefer_sub_gaussian": flag,
        }
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                object.__setattr__(self, field.name, checks[field.name](field.name, value))
        if self.bound == math.inf and self.sub_gaussian is None and self.variance is None:
            raise InputError("something must bound the noise: give noise_bound, reward_range, sub_gaussian or variance")
        if self.variance is not None and self.variance > self.bound**2 * (1 + SAME_BOUND):
            raise InputError(f"variance {self.variance:g} is above the squared noise bound {self.bound**2:g}")

    @property
    def reward_limits(self) -> tuple[float, float]:
        """The `reward_range`, or infinite ends without one."""
        return self.reward_range or (-math.inf, math.inf)

    @property
    def least_reward(self) -> float:
        """The lower end of `reward_limits`."""
        return self.reward_limits[0]

    @property
    def greatest_reward(self) -> float:
        """The upper end of `reward_limits`."""
        return self.reward_limits[1]

    @property
    def bound(self) -> float:
        """B: the lesser of `noise_bound` and the length of the reward range; infinite with neither."""
        low, high = self.reward_limits
        return min(self.noise_bound or math.inf, high - low)

    @property
    def mean_bound(self) -> float:
        """ML, which no arm's mean exceeds."""
        return self.theta_norm * self.arm_norm

    def declares(self, name: str) -> bool:
        """Whether the field with this `name` is known. A reward range counts as a `noise_bound`."""
        if name not in FIELDS:
            raise unknown("assumption", name, FIELDS)
        value = getattr(self, name)
        return self.bound < math.inf if name == "noise_bound" else value is not None and value is not False

    def replace(self, changes: Mapping[str, Any]) -> "Assumptions":
        """A copy with `changes`, which a user chose: so every set that takes R takes a `sub_gaussian` among them."""
        for name in changes:
            if name not in FIELDS:
                raise unknown("assumption", name, FIELDS)
        if changes.get("dimension", self.dimension) != self.dimension:
            raise InputError(f"the dimension is {self.dimension} and cannot be told otherwise")
        told = dict(changes)
        if "sub_gaussian" in told:
            told.setdefault("prefer_sub_gaussian", told["sub_gaussian"] is not None)
        return dataclasses.replace(self, **told)

    def implies(self, other: "Assumptions") -> bool:
        """Whether `other` is sure to hold wherever these assumptions do."""
        low, high = self.reward_limits
        proxy = min(self.sub_gaussian or math.inf, self.bound, (high - low) / 2)
        variance = proxy**2 if self.variance is None else min(self.variance, proxy**2)
        known_and_told = [
            (self.theta_norm, other.theta_norm),
            (self.arm_norm, other.arm_norm),
            (self.bound, other.noise_bound),
            (proxy, other.sub_gaussian),
            (variance, other.variance),
        ]
        return (
            all(told is None or known <= told * (1 + SAME_BOUND) for known, told in known_and_told)
            and self.constant_variance >= other.constant_variance
            and other.reward_limits[0] <= low
            and high <= other.reward_limits[1]
        )

    def reward_tolerance(self) -> tuple[float, float, float]:
        """The least and greatest reward and the greatest |noise| that the checks accept."""
        low, high = self.reward_limits
        if self.bound == math.inf:
            return low, high, self.bound
        slack = min(ROUNDING * (self.bound + self.mean_bound), 1e-4 * self.bound) + 1e-14 * self.mean_bound
        return low - slack, high + slack, self.bound + slack

    def check_arms(self, arms: Floats) -> None:
        """Refuse a row of `arms` that is longer than `arm_norm`."""
        squares = np.einsum("kd,kd->k", arms, arms)
        if len(arms) and not squares.max() <= (self.arm_norm * (1 + ROUNDING)) ** 2:
            row = int(squares.argmax())
            length = math.sqrt(squares[row])
            raise RowError(row, f"it has norm {length:.10g}, above arm_norm = {self.arm_norm:g}")

    def check_theta(self, theta: Floats) -> None:
        """Refuse a row of `theta` that is longer than `theta_norm`."""
        length = np.linalg.norm(theta, axis=-1).max()
        if not length <= self.theta_norm * (1 + ROUNDING):
            raise AssumptionError(f"θ* has norm {length:.10g}, above theta_norm = {self.theta_norm:g}")


FIELDS = tuple(field.name for field in dataclasses.fields(Assumptions))


def _interval(name: str, value: Any) -> tuple[float, float]:
    if not isinstance(value, tuple | list | np.ndarray) or len(value) != 2:
        raise InputError(f"{name} must be a pair (lo, hi), got {value!r}")
    low, high = real(name, value[0]), real(name, value[1])
    if high <= low:
        raise InputError(f"{name} must have lo < hi, got {value!r}")
    return low, high
