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

__all__ = [
    "AssumptionError",
    "Assumptions",
    "InputError",
    "LinearBandit",
    "NoiseLaw",
    "noise_law",
    "register",
    "unit_vectors",
]
