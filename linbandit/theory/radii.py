"""Radii and widths that several sets share. See docs/proofs/published.md."""

from typing import Any

import numpy as np

from linbandit_envs.foundation.kernels import inlined


@inlined
def mixture_radius(R: float, log_det: Any, u: float, lam: float, M: float) -> Any:
    """√(R²(ld + 2u) + λM²), which bounds ‖θ* − θ̂‖_A (Flynn, Reeb, Kandemir and Peters, 2023)."""
    return np.sqrt(R * R * (log_det + 2 * u) + lam * M * M)
