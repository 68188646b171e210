from typing import Any

import numpy as np

from linbandit_envs.base import LinearBandit
from linbandit_envs.foundation.arms import check_size
from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.errors import InputError
from linbandit_envs.noise import NoiseLaw
from linbandit_envs.tables.fitting import least_squares, standardised
from linbandit_envs.tables.regression import Names, read_regression
from linbandit_envs.tables.sheets import source_name


class RightOrWrong(NoiseLaw):
    """The reward is the mean itself, 1 or 0. All that an agent can be told is that range."""

    def declared(self) -> dict[str, Any]:
        return {"reward_range": (0.0, 1.0)}

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return np.zeros(count)


class Classification(LinearBandit):
    """Each round shows a random row of a table, with one arm for each class. The right class pays 1, the others 0.

    So regret counts mistakes. Arm k holds an intercept and the standardised features in block k, and zeros elsewhere.
    By default `theta_norm` is the norm of the least-squares fit of the rewards.
    """

    def __init__(
        self,
        path: Any,
        target: str,
        features: Names | None = None,
        categorical: Names = (),
        theta_norm: float | None = None,
    ) -> None:
        table = read_regression(path, target, features, categorical, classes=True)
        self.classes, self.labels, count = table.classes, table.target.astype(np.int64), len(table.classes)
        if count < 2 or (2 * count > len(self.labels) >= 16):
            problem = f"has {count:,} different value(s) in {len(self.labels):,} rows, so it does not hold classes"
            raise InputError(f"{source_name(path)}: column {table.target_name!r} {problem}")
        self.rows = standardised(table.features)
        check_size(count, count * self.rows.shape[1])
        self.table_report = table.report(f"{count} classes ({', '.join(self.classes)})")
        if theta_norm is None:
            theta_norm = float(np.linalg.norm(least_squares(self.rows, self.labels[:, None] == np.arange(count))))
        super().__init__(
            dimension=count * self.rows.shape[1],
            arms=count,
            noise=RightOrWrong(),
            theta_norm=theta_norm,
            arm_norm=float(np.sqrt(np.einsum("nd,nd->n", self.rows, self.rows).max())),
            fresh_arms=True,
        )

    def draw_arms(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Floats:
        sets, count, _ = shape
        shown, each = rng.integers(len(self.rows), size=sets), np.arange(count)
        self.means = (self.labels[shown, None] == each).astype(np.float64)
        arms = np.zeros((sets, count, count, self.rows.shape[1]))
        arms[:, each, each] = self.rows[shown, None]
        return arms.reshape(shape)
