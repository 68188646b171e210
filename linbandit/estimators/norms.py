"""‖A⁻¹x‖² for some arms, which the sets that follow the paper's proof need beside a `Projection`."""

from linbandit.estimators.factor import Factor, entry_of, row_start
from linbandit.estimators.projection import Projection, dot
from linbandit_envs.foundation.arms import Arms
from linbandit_envs.foundation.arrays import Floats2, Floats3
from linbandit_envs.foundation.compiled import Compiled, method
from linbandit_envs.foundation.kernels import inlined
from linbandit_envs.foundation.simd import WIDTH, aligned, fma, item, load, splat, store


class Norms(Compiled):
    """`square` is ‖A⁻¹x‖² for each run and arm. The factor has one fit in each run."""

    factor: Factor
    arms: Arms
    square: Floats2
    solved: Floats2  # scratch: A⁻¹x for WIDTH arms
    turned: Floats3  # scratch: 2A⁻¹z + gain·‖z‖²z for each run, with the updated A

    def __init__(self, projection: Projection) -> None:
        self.factor, self.arms, self.square = projection.factor, projection.arms, aligned(*projection.mean.shape)
        self.solved, self.turned = aligned(self.factor.dimension, WIDTH), aligned(*self.factor.direction.shape)

    @method
    def project(self, first: int, end: int) -> None:
        factor, columns, solved = self.factor, self.arms.columns, self.solved
        for run in range(first, end):
            slot = item(self.arms.slot, (run,))
            for k in range(0, self.arms.count, WIDTH):
                for j in range(factor.dimension):
                    f = dot(factor.triangle, run, row_start(j), j + 1, columns, run, slot, k)
                    f *= entry_of(factor.diagonal, run, j)
                    store(solved, (j, 0), f)
                    for i in range(j):
                        store(
                            solved,
                            (i, 0),
                            fma(entry_of(factor.triangle, run, row_start(j) + i), f, load(solved, (i, 0))),
                        )
                square = splat(0.0)
                for j in range(factor.dimension):
                    square = fma(load(solved, (j, 0)), load(solved, (j, 0)), square)
                store(self.square, (run, k), square)

    @method
    def follow(self, first: int, end: int) -> None:
        """An arm's ‖A⁻¹x‖² loses gain·⟨x, z⟩·⟨x, turned⟩."""
        factor, columns = self.factor, self.arms.columns
        for run in range(first, end, WIDTH):
            _turn(factor, run // WIDTH, load(factor.gain, (run,)), self.turned)
        for run in range(first, end):
            for k in range(0, self.arms.count, WIDTH):
                along = across = splat(0.0)
                for j in range(factor.dimension):
                    x = load(columns, (run, 0, j, k))
                    along = fma(entry_of(factor.direction, run, j), x, along)
                    across = fma(entry_of(self.turned, run, j), x, across)
                loss = item(factor.gain, (run,)) * along * across
                store(self.square, (run, k), abs(load(self.square, (run, k)) - loss))


@inlined
def _turn(factor: Factor, block: int, gain: float, turned: Floats3) -> None:
    z, triangle, square = factor.direction, factor.triangle, splat(0.0)
    for j in range(factor.dimension):
        square = fma(load(z, (block, j, 0)), load(z, (block, j, 0)), square)
    for j in range(factor.dimension):
        f = load(z, (block, j, 0))
        for i in range(j):
            f = fma(load(triangle, (block, row_start(j) + i, 0)), load(z, (block, i, 0)), f)
        f *= 2.0 * load(factor.diagonal, (block, j, 0))
        store(turned, (block, j, 0), fma(gain * square, load(z, (block, j, 0)), f))
        for i in range(j):
            store(
                turned, (block, i, 0), fma(f, load(triangle, (block, row_start(j) + i, 0)), load(turned, (block, i, 0)))
            )
