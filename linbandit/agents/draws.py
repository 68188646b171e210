"""Each run's own random numbers, drawn ahead so that compiled code can use them."""

from collections.abc import Sequence

import numpy as np

from linbandit_envs.foundation.arrays import Floats3, Ints1
from linbandit_envs.foundation.compiled import Compiled
from linbandit_envs.foundation.kernels import inlined
from linbandit_envs.foundation.simd import item, store


class Draws(Compiled):
    """`count` rows of `size` draws for each run, used from the last row to the first."""

    rows: Floats3  # (runs, count, size)
    left: Ints1

    def __init__(self, rngs: Sequence[np.random.Generator], law: str, count: int, size: int = 1) -> None:
        self._rngs, self._law = rngs, law
        self.rows, self.left = np.empty((len(rngs), count, size)), np.zeros(len(rngs), np.int64)
        self.refill()

    def refill(self) -> None:
        """Draw again for the runs that have none left."""
        for run in np.flatnonzero(self.left == 0).tolist():
            getattr(self._rngs[run], self._law)(out=self.rows[run])
            self.left[run] = self.rows.shape[1]


@inlined
def take(draws: Draws, run: int) -> int:
    """The row to use now. After row 0, Python must `refill`."""
    row: int = item(draws.left, (run,)) - 1
    store(draws.left, (run,), row)
    return row
