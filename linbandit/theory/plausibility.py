"""What declared assumptions allow of data. Each limit is passed by chance with probability at most e^−u."""

import math

import numpy as np

from linbandit.theory.proxies import clipped_variance, sharp_proxy
from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.assumptions import ROUNDING, Assumptions
from linbandit_envs.foundation.errors import AssumptionError, RowError

FALSE_ALARM = 1e-6


def sum_limit(known: Assumptions, count: int, u: float) -> float:
    """A limit on ΣW over `count` rounds: the lesser of the sub-Gaussian one and Freedman's."""
    freedman = math.sqrt(2 * count * clipped_variance(known) * u) + 2 * known.bound * u / 3
    return min(freedman, sharp_proxy(known) * math.sqrt(2 * count * u))


def square_limit(known: Assumptions, count: int, u: float) -> float:
    """A limit on ΣW²: Bernstein's inequality, with W² bounded by B² or with the moments of a sub-Gaussian square."""
    variance, proxy, square = clipped_variance(known), sharp_proxy(known) ** 2, known.bound**2
    bounded = math.sqrt(2 * count * variance * square * u) + 2 * square * u / 3
    return min(count * variance + min(bounded, proxy * (math.sqrt(32 * count * u) + 2 * u)), count * square)


def check_rows(known: Assumptions, features: Floats, rewards: Floats) -> None:
    """Refuse rows that no θ* and noise within the assumptions could plausibly have produced."""
    known.check_arms(features)
    low, high, noise = known.reward_tolerance()
    _refuse((rewards < low) | (rewards > high), rewards, f"is outside reward_range = {known.reward_range}")
    reach = known.theta_norm * np.linalg.norm(features, axis=1) * (1 + ROUNDING)
    _refuse(np.abs(rewards) > reach + noise, rewards, "is more than theta_norm and noise_bound allow for its row")
    if not len(rewards):
        return

    u = math.log(2 / FALSE_ALARM)
    left, singular, _ = np.linalg.svd(features, full_matrices=False)
    along = left.T @ rewards
    proxy, radius = sharp_proxy(known), known.theta_norm
    lam = (proxy / radius) ** 2
    shrink = singular**2 / (singular**2 + lam)
    # Abbasi-Yadkori's bound on ‖S‖² in the norm of A⁻¹, which is Σ shrink·(along − singular·θ*)².
    allowance = proxy**2 * (np.log1p(singular**2 / lam).sum() + 2 * u)
    rounding = 1e-24 * float(rewards @ rewards)

    unexplained = float(np.sum((rewards - left @ along) ** 2))
    if unexplained > square_limit(known, len(rewards), u) * (1 + ROUNDING) + rounding:
        raise AssumptionError(
            f"the data contradict the assumptions: the best linear fit leaves a variance of "
            f"{unexplained / len(rewards):.4g}, but the stated noise has at most {clipped_variance(known):.4g}"
        )
    # By weak duality, each μ bounds from below the misfit of every θ in the ball.
    mu = lam * np.geomspace(1e-3, 1e15, 200)[:, None]
    misfit = (shrink * along**2 * mu / (shrink * singular**2 + mu)).sum(axis=1) - mu[:, 0] * radius**2
    if misfit.max() > allowance + rounding:
        raise AssumptionError(f"the data contradict the assumptions: no θ* within theta_norm = {radius:g} fits them")
    widths = (math.sqrt(allowance) + proxy) * np.sqrt(left**2 @ shrink)
    beyond = np.abs(rewards - left @ (shrink * along)) > noise + widths
    _refuse(beyond, rewards, f"is further from the fit than noise_bound = {known.bound:g} allows")


def _refuse(wrong: np.ndarray, rewards: Floats, problem: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        raise RowError(row, f"its reward {rewards[row]:.10g} {problem}")
