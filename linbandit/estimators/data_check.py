"""Checking rewards against the assumptions when θ* is not known. True assumptions fail with probability below 1e-6."""

import math
from typing import Any

import numpy as np

from linbandit.theory.plausibility import FALSE_ALARM, size_limit, square_limit
from linbandit.theory.proxies import clipped_variance, least_variance, sharp_proxy
from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.assumptions import ROUNDING, Assumptions
from linbandit_envs.foundation.errors import AssumptionError, InputError, RowError, float_array

SHARE = FALSE_ALARM / 4  # one each for ΣW², the largest |W|, the fit's error, and a table's missing intercept
U = -math.log(SHARE)
LONGEST_WAIT = 4096  # rows that arrive one by one are checked together, at first often, and at least this often
CHUNK = 2**18  # entries


def reward_limits(known: Assumptions) -> tuple[float, float]:
    """The least and the greatest reward that any arm may give."""
    low, high, noise = known.reward_tolerance()
    reach = noise + known.mean_bound * (1 + 3 * ROUNDING)
    return max(low, -reach), min(high, reach)


class DataCheck:
    """Rows that are refused leave no trace."""

    def __init__(self, known: Assumptions) -> None:
        self.known, self.count, self.variance_sum = known, 0, 0.0
        self.moments = np.zeros((known.dimension + 1,) * 2)  # of (x, y)
        self._rows: list[bytes] = []  # those that are waiting
        self._rewards: list[float] = []
        self._variances = 0.0  # what their revealed variances fall short of the declared one, in all
        self._wait = 1

    def add_row(self, row: bytes, reward: float) -> None:
        """The quick way in, for a row and a reward that are each within their bounds."""
        if len(self._rows) + 1 < self._wait:
            self._rows.append(row)
            self._rewards.append(reward)
        else:
            self._check_waiting(np.frombuffer(row)[None], np.array([reward]), None)

    def admit(self, features: Floats, rewards: Floats, variance: Any) -> Floats | None:
        """Check (n, dimension) features, their rewards, and their variances, which it returns as an array."""
        variances = None
        if variance is not None:
            variances = float_array("variance", variance, rewards.shape if np.ndim(variance) else ())
            variances = np.broadcast_to(variances, rewards.shape).copy()
            if (variances < 0).any():
                raise InputError(f"variance must not be negative, got {variances.min():g}")
        self._check_bounds(features, rewards)
        if len(self._rows) + len(rewards) < self._wait:
            self._rows += [row.tobytes() for row in features]
            self._rewards += rewards.tolist()
            self._variances += self._shortfall(variances)
        elif len(rewards):
            self._check_waiting(features, rewards, variances)
        return variances

    def _check_bounds(self, features: Floats, rewards: Floats) -> None:
        known = self.known
        known.check_arms(features)
        low, high, noise = known.reward_tolerance()
        _refuse((rewards < low) | (rewards > high), rewards, f"is outside reward_range = {known.reward_range}")
        reach = known.theta_norm * np.sqrt(np.einsum("nd,nd->n", features, features)) * (1 + 3 * ROUNDING) + noise
        if (wrong := np.abs(rewards) > reach).any():
            allowed = f"[-{reach[wrong][0]:.4g}, {reach[wrong][0]:.4g}]"
            _refuse(wrong, rewards, f"is outside {allowed}, which is all that theta_norm and noise_bound allow")

    def _shortfall(self, variances: Floats | None) -> float:
        declared, floor = clipped_variance(self.known), least_variance(self.known)
        return 0.0 if variances is None else float((declared - variances.clip(min(floor, declared), declared)).sum())

    def _check_waiting(self, features: Floats, rewards: Floats, variances: Floats | None) -> None:
        """Check after the rows that wait and, within a long batch, each time that the count has doubled."""
        d, declared, waited = self.known.dimension, clipped_variance(self.known), len(self._rows)
        waiting = np.frombuffer(b"".join(self._rows)).reshape(waited, d), np.array(self._rewards)
        moments, count = self.moments + _moments(*waiting), self.count + waited
        variance_sum, done = self.variance_sum + waited * declared - self._variances, 0
        while True:
            part = slice(done, done + max(count, 8 * d))
            moments, count = moments + _moments(features[part], rewards[part]), count + len(rewards[part])
            variance_sum += len(rewards[part]) * declared - self._shortfall(
                None if variances is None else variances[part]
            )
            fit, done = _Fit(self.known, moments, count), part.stop
            fit.check_spread(variance_sum)
            if done >= len(rewards):
                break
        fit.check_rows(features, rewards)
        try:
            fit.check_rows(*waiting)
        except RowError as error:
            raise AssumptionError(
                f"update {self.count + error.row + 1} contradicts the assumptions: {error.problem}"
            ) from None
        self.moments, self.count, self.variance_sum = moments, count, variance_sum
        self._rows, self._rewards, self._variances = [], [], 0.0
        self._wait = max(min(count // 2, LONGEST_WAIT), d // 2)


class _Fit:
    """Least squares on all rows so far, in the eigenbasis of V."""

    def __init__(self, known: Assumptions, moments: Floats, count: int) -> None:
        self.known, self.count, self.energy = known, count, moments[-1, -1]
        values, self.basis = np.linalg.eigh(moments[:-1, :-1])
        self.values, self.along = np.maximum(values, 0), moments[-1, :-1] @ self.basis
        # The moments lose what is far below their largest terms, so no ridge or allowance is smaller than this.
        self.rounding = 1e-12 * (self.energy + self.values[-1] * known.theta_norm**2)

    def check_spread(self, variance_sum: float) -> None:
        known, M = self.known, self.known.theta_norm
        if sharp_proxy(known) == math.inf or not self.rounding:  # a variance alone rules out almost nothing
            return
        # By weak duality, each ridge μ bounds from below the squared error of every θ in the ball.
        mu = self.rounding / M**2 * 2.0 ** np.arange(60)
        unexplained = self.energy - (self.along**2 / (self.values + mu[:, None])).sum(axis=1) - mu * M**2
        limit = square_limit(known, self.count, U, variance_sum) * (1 + 2e-4) + self.rounding
        if unexplained[0] > limit:
            raise AssumptionError(
                f"the data contradict the assumptions: after {self.count:,} rows, the best linear fit leaves a "
                f"variance of {unexplained[0] / self.count:.4g}, but the stated noise (variance, noise_bound or "
                f"sub_gaussian) has at most {min(variance_sum / self.count, sharp_proxy(known) ** 2):.4g}"
            )
        lam, allowance = self._allowance()
        shrink = self.values / (self.values + lam)
        misfit = (self.along**2 / (self.values + lam) * mu[:, None] / (shrink * self.values + mu[:, None])).sum(axis=1)
        if unexplained.max() > limit or (misfit - mu * M**2).max() > allowance:
            raise AssumptionError(f"the data contradict the assumptions: no θ* within theta_norm = {M:g} fits them")

    def check_rows(self, features: Floats, rewards: Floats) -> None:
        known = self.known
        if sharp_proxy(known) == math.inf or not self.rounding:
            return
        lam, allowance = self._allowance()
        size = float(size_limit(known, self.count, U))
        errors = np.abs(rewards - features @ (self.basis @ (self.along / (self.values + lam)))) - size * (1 + 1e-4)
        radius, suspects = math.sqrt(allowance) + math.sqrt(lam) * known.theta_norm, np.flatnonzero(errors > 0)
        for rows in np.array_split(suspects, 1 + len(suspects) * known.dimension // CHUNK):
            errors[rows] -= radius * np.sqrt((features[rows] @ self.basis) ** 2 @ (1 / (self.values + lam)))
        name = f"noise_bound = {known.bound:g}" if size == known.bound else f"sub_gaussian = {sharp_proxy(known):g}"
        _refuse(errors > 0, rewards, f"is further from the fit than {name} allows")

    def _allowance(self) -> tuple[float, float]:
        """A ridge, and Abbasi-Yadkori's bound on ‖S‖² in the norm of A⁻¹. A larger ridge only lowers that norm."""
        R_square, M_square = sharp_proxy(self.known) ** 2, self.known.theta_norm**2
        bound = R_square * (np.log1p(self.values * M_square / R_square).sum() + 2 * U)
        return max(R_square, self.rounding) / M_square, bound + self.rounding


def _moments(features: Floats, rewards: Floats) -> Floats:
    moments = np.empty((features.shape[1] + 1,) * 2)
    moments[:-1, :-1], moments[-1, -1] = features.T @ features, rewards @ rewards
    moments[-1, :-1] = moments[:-1, -1] = rewards @ features
    return moments


def _refuse(wrong: np.ndarray, rewards: Floats, problem: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        raise RowError(row, f"its reward {rewards[row]:.10g} {problem}")
