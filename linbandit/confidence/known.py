"""`Assumptions` as a compiled formula sees them."""

import math
from collections.abc import Callable
from typing import Any

from numba.extending import overload

from linbandit.theory.proxies import clipped_variance, range_proxy, sharp_proxy
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.compiled import Compiled


class Known(Compiled):
    """A bound that is not declared is infinite here."""

    dimension: int
    theta_norm: float
    arm_norm: float
    mean_bound: float
    bound: float
    noise_bound: float
    sub_gaussian: float
    variance: float
    constant_variance: bool
    least_reward: float
    greatest_reward: float
    range_proxy: float
    sharp_proxy: float
    clipped_variance: float

    def __init__(self, assumptions: Assumptions) -> None:
        for name in Known.__annotations__:
            if hasattr(assumptions, name):
                setattr(self, name, math.inf if getattr(assumptions, name) is None else getattr(assumptions, name))
        for function in (range_proxy, sharp_proxy, clipped_variance):
            setattr(self, function.__name__, function(assumptions))


def _in_compiled_code(function: Callable[..., float], reader: Callable[[Any], float]) -> None:
    overload(function, strict=False, jit_options={"forceinline": True})(lambda assumptions: reader)


_in_compiled_code(range_proxy, lambda assumptions: assumptions.range_proxy)
_in_compiled_code(sharp_proxy, lambda assumptions: assumptions.sharp_proxy)
_in_compiled_code(clipped_variance, lambda assumptions: assumptions.clipped_variance)
