import warnings
from typing import Any

import numpy as np

from linbandit_envs.base import LinearBandit
from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.errors import InputError
from linbandit_envs.noise import Bernoulli, NoiseLaw, Resampled
from linbandit_envs.tables.fitting import least_squares, standardised
from linbandit_envs.tables.regression import Names, read_regression
from linbandit_envs.tables.sheets import source_name


class Table(LinearBandit):
    """A simulation of the linear model fitted to a table; each round offers random rows.

    It is no off-policy evaluation: rewards come from the fit, not from the file. Features are standardised, and
    preceded by an intercept. `rows` holds them, and `dropped` counts the rows of a 0/1 target fitted outside [0, 1].
    """

    def __init__(
        self, path: Any, target: str, arms: int = 30, features: Names | None = None, categorical: Names = ()
    ) -> None:
        table, name = read_regression(path, target, features, categorical), source_name(path)
        varies = np.ptp(table.features, axis=0) > 0
        self.feature_names = ["intercept", *(name for name, kept in zip(table.names, varies, strict=True) if kept)]
        rows, values, report = standardised(table.features, varies), table.target, table.report()
        del table
        if rows.shape[1] == 1 or not np.ptp(values):
            raise InputError(f"{name}: the target and at least one feature must vary")
        self.coefficients = least_squares(rows, values[:, None])[:, 0]
        fitted = rows @ self.coefficients
        noise: NoiseLaw
        if np.isin(values, (0, 1)).all():
            inside = np.abs(fitted - 0.5) <= 0.5 + 1e-12
            rows, means = rows[inside], fitted[inside].clip(0, 1)
            if not len(rows):
                raise InputError(f"{name}: every row is fitted outside [0, 1]")
            noise = Bernoulli(float(means.min()), float(means.max()))
            report["target_as"] = f"0 or 1, so rewards are Bernoulli, on the {len(rows):,} rows fitted within [0, 1]"
        else:
            if np.abs(values - fitted).max() <= 1e-10 * np.ptp(values):
                raise InputError(f"{name}: the features fit the target exactly, which leaves no noise to resample")
            noise = Resampled(values - fitted)
        self.rows, self.dropped = rows, len(fitted) - len(rows)
        self.table_report = report | {"features": self.feature_names[1:]}
        if self.dropped:
            warnings.warn(
                f"dropped {self.dropped} of {len(fitted)} rows, which are fitted outside [0, 1]", stacklevel=3
            )
        super().__init__(
            dimension=rows.shape[1],
            arms=arms,
            noise=noise,
            theta_norm=float(np.linalg.norm(self.coefficients)),
            arm_norm=float(np.sqrt(np.einsum("nd,nd->n", rows, rows).max())),
            fresh_arms=True,
        )

    def draw_theta(self, rng: np.random.Generator) -> Floats:
        return self.coefficients

    def draw_arms(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Floats:
        return self.rows.take(rng.integers(len(self.rows), size=shape[:2]), axis=0)
