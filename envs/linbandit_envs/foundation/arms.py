"""Arms, in the layout that compiled code reads."""

import numpy as np

from linbandit_envs.foundation.arrays import Floats, Floats3, Floats4, Ints1, read_only
from linbandit_envs.foundation.compiled import Compiled, entry
from linbandit_envs.foundation.errors import InputError
from linbandit_envs.foundation.simd import aligned, item, padded, store

MAX_DIMENSION = 4096
MAX_ARM_ENTRIES = 2**23


def check_size(arms: int, dimension: int) -> None:
    if dimension > MAX_DIMENSION:
        raise InputError(f"dimension {dimension:,} is above the limit of {MAX_DIMENSION:,}")
    if arms * dimension > MAX_ARM_ENTRIES:
        raise InputError(
            f"arms × dimension = {arms:,} × {dimension:,} is above the limit of {MAX_ARM_ENTRIES:,} entries"
        )


class Arms(Compiled):
    """Room for `sets` rounds of `count` arms in each run. `fixed` ones stay on offer from round to round."""

    columns: Floats4  # (runs, sets, dimension, count padded with zero arms)
    slot: Ints1  # (runs,) which set is on offer
    count: int
    fixed: bool

    def __init__(self, runs: int, count: int, dimension: int, fixed: bool = False, sets: int = 1) -> None:
        self.columns = aligned(runs, sets, dimension, padded(count))
        self.slot = np.zeros(runs, np.int64)
        self.shape = (runs, count, dimension)
        self.count, self.fixed = count, fixed

    def rows(self, slot: int = 0) -> Floats:
        """A read-only (runs, count, dimension) view of one set."""
        return read_only(self.columns[:, slot, :, : self.count].swapaxes(1, 2))

    def fill(self, rows: Floats) -> None:
        """Copy in a (runs, count, dimension) array, where there is one set."""
        assert rows.shape == self.shape and self.columns.shape[1] == 1
        self.put(0, rows)

    def put(self, run: int, rows: Floats) -> None:
        """Copy in (sets, count, dimension) arms, from this run's first set on."""
        if rows.flags.c_contiguous and rows.dtype == np.float64:
            self._transpose(run, rows)
        else:
            target = self.columns[run:].reshape(-1, *self.columns.shape[2:])
            target[: len(rows), :, : self.count] = rows.swapaxes(1, 2)

    @entry
    def _transpose(self, run: int, rows: Floats3) -> None:
        for index in range(len(rows)):
            for k in range(self.count):
                for j in range(rows.shape[2]):
                    store(self.columns, (run, index, j, k), item(rows, (index, k, j)))
