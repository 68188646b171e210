import os
import warnings
from collections.abc import Sequence

import numpy as np

from linbandit_envs.base import LinearBandit
from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.errors import InputError
from linbandit_envs.noise import Bernoulli, NoiseLaw, Resampled
from linbandit_envs.tables.regression import read_regression


class Table(LinearBandit):
    """A simulation of the linear model fitted to a CSV file; each round offers random rows.

    It is no off-policy evaluation: rewards come from the fit, not from the file. Features are standardised, and
    preceded by an intercept. `rows` holds them, and `dropped` counts the rows of a 0/1 target fitted outside [0, 1].
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        target: str,
        arms: int = 30,
        features: Sequence[str] | str | None = None,
        categorical: Sequence[str] | str = (),
    ) -> None:
        table = read_regression(path, target, features, categorical)
        varies = np.ptp(table.features, axis=0) > 0
        if not varies.any() or not np.ptp(table.target):
            raise InputError(f"{path}: the target and at least one feature must vary")
        self.feature_names = ["intercept", *(name for name, kept in zip(table.names, varies, strict=True) if kept)]
        centred = table.features[:, varies] - table.features[:, varies].mean(axis=0)
        rows = np.column_stack([np.ones(len(centred)), centred / centred.std(axis=0)])
        self.coefficients: Floats = np.linalg.lstsq(rows, table.target, rcond=1e-10)[0].astype(np.float64)
        fitted = rows @ self.coefficients
        noise: NoiseLaw
        if np.isin(table.target, (0, 1)).all():
            inside = np.abs(fitted - 0.5) <= 0.5 + 1e-12
            rows, means = rows[inside], fitted[inside].clip(0, 1)
            if not len(rows):
                raise InputError(f"{path}: every row is fitted outside [0, 1]")
            noise = Bernoulli(float(means.min()), float(means.max()))
        else:
            if np.abs(table.target - fitted).max() <= 1e-10 * np.ptp(table.target):
                raise InputError(f"{path}: the features fit the target exactly, which leaves no noise to resample")
            noise = Resampled(table.target - fitted)
        self.rows, self.dropped = rows, len(fitted) - len(rows)
        if self.dropped:
            warnings.warn(
                f"dropped {self.dropped} of {len(fitted)} rows, which are fitted outside [0, 1]", stacklevel=2
            )
        super().__init__(
            dimension=rows.shape[1],
            arms=arms,
            noise=noise,
            theta_norm=float(np.linalg.norm(self.coefficients)),
            arm_norm=float(np.linalg.norm(rows, axis=1).max()),
            fresh_arms=True,
        )

    def draw_theta(self, rng: np.random.Generator) -> Floats:
        return self.coefficients

    def draw_arms(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Floats:
        return self.rows.take(rng.integers(len(self.rows), size=shape[:2]), axis=0)
