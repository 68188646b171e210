"""Array types, and the decorator of compiled kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call. There is no fast-math: a run must round the same way in any batch."""
    import numba

    try:
        return cast(Function, numba.njit(function, cache=True, error_model="numpy"))
    except RuntimeError:  # neither the install nor the home folder can hold a cache
        return cast(Function, numba.njit(function, error_model="numpy"))


def inlined(function: Function) -> Function:
    """A helper of kernels, compiled into each caller."""
    import numba

    return cast(Function, numba.njit(function, inline="always", error_model="numpy"))


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.setflags(write=False)
    return view
