"""The LAPACK routines that compiled code calls, through SciPy. numba's own wrappers take seconds to compile."""

from typing import Annotated, Any

import numpy as np
from llvmlite import binding
from numba import types
from numba.extending import get_cython_function_address

from linbandit_envs.foundation.arrays import Floats1, Floats2
from linbandit_envs.foundation.compiled import Compiled, method


def _routine(name: str, arguments: int) -> Any:
    """Every argument is an address."""
    binding.add_symbol(f"linbandit_{name}", get_cython_function_address("scipy.linalg.cython_lapack", name))
    return types.ExternalFunction(f"linbandit_{name}", types.void(*[types.uintp] * arguments))


_dgesvd, _dsyev, _dlaed9 = _routine("dgesvd", 14), _routine("dsyev", 9), _routine("dlaed9", 13)
_FAILED = "LAPACK did not converge; are the data finite?"


class Lapack(Compiled):
    """Room for one decomposition of a square `matrix`, which it destroys."""

    matrix: Floats2
    values: Floats1
    work: Floats1
    integers: Annotated[Any, np.dtype(np.int32), 2]  # by row: the size, the room in `work`, 1, the status, a count
    letters: Annotated[Any, np.dtype(np.uint8), 2]

    def __init__(self, size: int) -> None:
        self.matrix, self.values, self.work = np.zeros((size, size)), np.zeros(size), np.zeros(80 * size)
        self.integers = np.array([[size], [len(self.work)], [1], [0], [0]], np.int32)
        self.letters = np.frombuffer(b"NVU", np.uint8).reshape(3, 1).copy()

    @method
    def singular_values(self) -> None:
        """Into `values`, in falling order."""
        size = self.integers[0].ctypes.data
        room = self.integers[1].ctypes.data
        one = self.integers[2].ctypes.data
        status = self.integers[3].ctypes.data
        none, matrix, work = self.letters.ctypes.data, self.matrix.ctypes.data, self.work.ctypes.data
        _dgesvd(none, none, size, size, matrix, size, self.values.ctypes.data, work, one, work, one, work, room, status)
        if self.integers[3, 0]:
            raise ArithmeticError(_FAILED)


class Eigensolver(Lapack):
    """The same, for symmetric matrices."""

    poles: Floats1
    weights: Floats1
    spare: Floats2

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.poles, self.weights, self.spare = np.zeros(size), np.zeros(size), np.zeros((size, size))

    @method
    def decompose(self) -> None:
        """Eigenvalues into `values`, in rising order, and eigenvectors into the rows of `matrix`."""
        size, room, status = self.integers[0].ctypes.data, self.integers[1].ctypes.data, self.integers[3].ctypes.data
        vectors, upper, work = self.letters[1].ctypes.data, self.letters[2].ctypes.data, self.work.ctypes.data
        _dsyev(vectors, upper, size, self.matrix.ctypes.data, size, self.values.ctypes.data, work, room, status)
        if self.integers[3, 0]:
            raise ArithmeticError(_FAILED)

    @method
    def decompose_rank_one(self, count: int, rho: float) -> bool:
        """The same for diag(poles) + rho·weights·weightsᵀ, cut to `count`, at O(count²). Returns whether it worked.

        The poles must rise strictly, the weights must be a unit vector with no zeros, and rho must be positive.
        """
        self.integers[4, 0], self.work[0] = count, rho
        size, one, status = self.integers[0].ctypes.data, self.integers[2].ctypes.data, self.integers[3].ctypes.data
        k, values, spare = self.integers[4].ctypes.data, self.values.ctypes.data, self.spare.ctypes.data
        poles, weights, matrix = self.poles.ctypes.data, self.weights.ctypes.data, self.matrix.ctypes.data
        _dlaed9(k, one, k, k, values, spare, size, self.work.ctypes.data, poles, weights, matrix, size, status)
        return bool(self.integers[3, 0] == 0)
