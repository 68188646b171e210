"""The paper's inequalities (2) and (4) as pure functions. Leading axes are batch axes, and broadcast."""

import math
from typing import Any, NamedTuple

import numpy as np

from linbandit_envs.foundation.arrays import Bools, Floats
from linbandit_envs.foundation.errors import InputError, float_array, fraction, positive

ROUNDING = 1e-12


class BernsteinBound(NamedTuple):
    bound: Floats  # on ‖S‖² in the norm of (V + Γ)⁻¹
    alpha: Floats
    conditions_hold: Bools  # where this is False, the theorem says nothing


def self_normalized_norm(S: Any, V: Any, Gamma: Any) -> Floats:
    """Sᵀ(V + Γ)⁻¹S, which is the left side of the paper's (2) and (4). Leading axes broadcast.

    A wrong shape, or a matrix that is not symmetric and positive semidefinite, raises `InputError`.

    S: (…, d), the sum ΣWx.
    V: (…, d, d), the sum Σxxᵀ.
    Gamma: (…, d, d), the padding Γ. V + Γ must be positive definite.

    >>> float(self_normalized_norm([3.0], [[2.0]], [[1.0]]))
    3.0
    """
    vector = _vector(S)
    H = _padded(V, Gamma, vector.shape[-1])
    norm: Floats = (vector * _solve(H, vector)).sum(axis=-1)
    return norm


def sub_gaussian_bound(V: Any, Gamma: Any, *, sub_gaussian: float, delta: float) -> Floats:
    """Abbasi-Yadkori's bound on `self_normalized_norm`, the paper's (2): R²·[ln det(V + Γ)/det Γ + 2 ln(1/δ)].

    Leading axes broadcast. Bad input raises `InputError`.

    V: (…, d, d), the sum Σxxᵀ.
    Gamma: (…, d, d), a positive definite Γ that is fixed before the data are seen.
    sub_gaussian: the constant R of the noise.
    delta: the probability δ with which the bound may ever fail.
    """
    prior = _matrix("Gamma", Gamma, None, definite=True)
    H = _padded(V, prior, prior.shape[-1])
    return positive("sub_gaussian", sub_gaussian) ** 2 * _complexity(H, prior, delta)


def bernstein_bound(
    S: Any,
    V: Any,
    Gamma: Any,
    V0: Any,
    B_X: Any,
    *,
    noise_bound: float,
    variance: float,
    delta: float,
    epsilon: float = 0.8,
    nu: float = 0.9,
) -> BernsteinBound:
    """The paper's bound on `self_normalized_norm`, as repaired in docs/proofs/theorem.md.

    It gives `bound`, `alpha` and `conditions_hold`. With H = V + Γ and s² = σ²/(1 − ε), the first two are

        (1 + α)²/(1 + 2α) · s² · [ln det H/det V₀ + 2 ln(1/δ)]
        α = max(0, √e(1 + ν)‖H⁻¹S‖_{V₀} / (sν√(d + 2)) − 1)

    Its conditions are H ⪰ e(1 + ν)²V₀ and e·V₀ ⪰ (d + 2)B²B_X²/(ε²s²). Where they fail, the theorem says
    nothing. Leading axes broadcast, and bad input raises `InputError`.

    S: (…, d), the sum ΣWx.
    V: (…, d, d), the sum Σxxᵀ.
    Gamma: (…, d, d), the padding Γ, which may depend on the data.
    V0: (…, d, d), the prior's matrix V₀, which may not.
    B_X: (…, d, d), with xxᵀ ⪯ B_X² for every arm.
    noise_bound: B.
    variance: σ².
    delta: the probability δ with which the bound may ever fail.
    epsilon: ε, between 0 and 1.
    nu: ν, between 0 and 1.
    """
    vector = _vector(S)
    d = vector.shape[-1]
    H = _padded(V, Gamma, d)
    prior, reach = _matrix("V0", V0, d, definite=True), _matrix("B_X", B_X, d, definite=True)
    epsilon, nu = fraction("epsilon", epsilon), fraction("nu", nu)
    if positive("variance", variance) > positive("noise_bound", noise_bound) ** 2:
        raise InputError(f"variance {variance:g} is above the squared noise bound {noise_bound**2:g}")
    proxy = variance / (1 - epsilon)
    error = _solve(H, vector)
    length = np.sqrt(np.einsum("...i,...ij,...j->...", error, prior, error))
    alpha = np.maximum(0, (1 + nu) / nu * math.sqrt(math.e / (proxy * (d + 2))) * length - 1)
    holds = _dominates(H, math.e * (1 + nu) ** 2 * prior) & _dominates(
        math.e * prior, (d + 2) * noise_bound**2 / (epsilon**2 * proxy) * reach @ reach
    )
    bound = (1 + alpha) ** 2 / (1 + 2 * alpha) * proxy * _complexity(H, prior, delta)
    shape = np.broadcast_shapes(bound.shape, holds.shape)
    return BernsteinBound(*(np.broadcast_to(part, shape).copy() for part in (bound, alpha, holds)))


def _vector(S: Any) -> Floats:
    vector = float_array("S", S)
    if vector.ndim == 0:
        raise InputError("S must have shape (…, d), got a number")
    return vector


def _matrix(name: str, value: Any, d: int | None, definite: bool = False) -> Floats:
    matrix = float_array(name, value)
    if matrix.ndim < 2 or matrix.shape[-2:] != (d or matrix.shape[-1],) * 2:
        raise InputError(f"{name} must have shape (…, {d or 'd'}, {d or 'd'}), got {matrix.shape}")
    size = np.abs(matrix).max(axis=(-2, -1))
    if (np.abs(matrix - matrix.swapaxes(-2, -1)).max(axis=(-2, -1)) > 1e-9 * size).any():
        raise InputError(f"{name} must be symmetric")
    least = np.linalg.eigvalsh(matrix)[..., 0]
    if (least <= 0 if definite else least < -1e-9 * size).any():
        raise InputError(f"{name} must be positive {'definite' if definite else 'semidefinite'}")
    return matrix


def _padded(V: Any, Gamma: Any, d: int) -> Floats:
    return _matrix("V + Gamma", _matrix("V", V, d) + _matrix("Gamma", Gamma, d), d, definite=True)


def _solve(H: Floats, vector: Floats) -> Floats:
    return np.asarray(np.linalg.solve(H, vector[..., None])[..., 0], np.float64)


def _complexity(H: Floats, prior: Floats, delta: float) -> Floats:
    log_ratio: Floats = np.linalg.slogdet(H).logabsdet - np.linalg.slogdet(prior).logabsdet
    return log_ratio - 2 * math.log(fraction("delta", delta))


def _dominates(large: Floats, small: Floats) -> Bools:
    """large ⪰ small ≻ 0, judged after whitening, so that badly scaled coordinates count equally."""
    whiten = np.linalg.inv(np.linalg.cholesky(small))
    holds: Bools = np.linalg.eigvalsh(whiten @ large @ whiten.swapaxes(-2, -1))[..., 0] >= 1 - ROUNDING
    return holds
