"""The names from `linbandit_envs` that `linbandit` offers too."""

from linbandit_envs import (
    AssumptionError,
    Assumptions,
    InputError,
    LinearBandit,
    NoiseLaw,
    noise_law,
    register,
    unit_vectors,
)
from linbandit_envs.foundation.compiled import compiled

__all__ = [
    "AssumptionError",
    "Assumptions",
    "InputError",
    "LinearBandit",
    "NoiseLaw",
    "compiled",
    "noise_law",
    "register",
    "unit_vectors",
]
