"""Bernstein weights in a likelihood-ratio set. See docs/proofs/weighted.md."""

import math

import numpy as np

from linbandit.confidence.base import PROJECT
from linbandit.confidence.likelihood_ratio import LikelihoodRatioSet, grown_square
from linbandit.confidence.proxies import LEAST_VARIANCE, clipped_variance, local_proxy, range_proxy, sharp_proxy
from linbandit_envs.arrays import Floats, Ints, inlined, kernel
from linbandit_envs.assumptions import Assumptions

LEVERAGE_CAP = 2.0  # on w·q
# Weights are solved for once at rounded-up inputs and remembered, as rows of (D/B, σ²/B², wB²).
_SOLVED = np.zeros((2**15, 3))
# Entries of the kernel's `known` vector, and rows of its `learnt` sums.
BOUND, VARIANCE, PROXY, LOW, HIGH, CONFIDENCE = range(6)
SQUARES, WEIGHTS = range(2)


class WeightedBernstein(LikelihoodRatioSet):
    """Each sample gets the largest weight w with w·s²(wDB) ≤ 1, where D is its arm's width."""

    requires = ("noise_bound", "variance or reward_range")
    guarantee = True
    origin = PROJECT

    def noise(self) -> tuple[float, float, bool]:
        """The variance bound and the sub-Gaussian constant to rely on, and whether to learn the variance too."""
        return clipped_variance(self.assumptions), sharp_proxy(self.assumptions), False

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        variance, proxy, learns = self.noise()
        u = self.u + math.log(2) * learns
        self.beta[:] = math.sqrt(1 + 2 * u)
        self._known = np.array([assumptions.bound, variance, proxy**2, *assumptions.reward_limits, u])
        self._learnt = np.zeros((2, runs if learns else 0))

    def update(self, actions: Ints, rewards: Floats) -> None:
        state = self.state
        _weigh(state.mean, state.root, actions, rewards, self._known, self._learnt, _SOLVED, self.beta, self._weights)
        state.update(actions, rewards, self._weights)


class AdaptiveBernstein(WeightedBernstein):
    """The same set, not told the variance: it bounds it from the reward range, or learns it if it is constant."""

    requires = ("noise_bound", "reward_range or constant_variance")
    guarantee = True
    origin = PROJECT

    def noise(self) -> tuple[float, float, bool]:
        proxy = range_proxy(self.assumptions)
        return proxy**2, proxy, self.assumptions.constant_variance


@inlined
def _round_up(value: float, bits: int) -> int:
    """The bit pattern of the next float above `value` that has only `bits` bits of mantissa."""
    return int(((np.float64(value).view(np.int64) >> (52 - bits)) + 1) << (52 - bits))


@kernel
def largest_weight(width: float, ratio: float) -> float:
    """Just under the largest w with w·s²(w·width) ≤ 1, in units where B = 1."""
    low, high = 1.0, 1 / ratio
    for _ in range(18):
        middle = math.sqrt(low * high)
        if middle * local_proxy(middle * width, ratio) <= 1:
            low = middle
        else:
            high = middle
    return low


@kernel
def _weigh(
    mean: Floats,
    root: Floats,
    actions: Ints,
    rewards: Floats,
    known: Floats,
    learnt: Floats,
    solved: Floats,
    beta: Floats,
    weights: Floats,
) -> None:
    bound, low, high = known[BOUND], known[LOW], known[HIGH]
    per_bound, per_square, least_weight = 1 / bound, 1 / bound**2, 1 / known[PROXY]
    declared, learns = known[VARIANCE] * per_square, learnt.shape[1] > 0
    for r in range(len(actions)):
        m, spread = mean[actions[r], r], root[actions[r], r]
        q, width, error = spread * spread, beta[r] * spread, rewards[r] - m
        ratio = declared
        if high < math.inf and m - width <= high and m + width >= low:
            noisiest = min(max((low + high) / 2, m - width), m + width)
            ratio = min(ratio, (high - noisiest) * (noisiest - low) * per_square)
        if learns:
            ratio = min(ratio, (learnt[SQUARES, r] + known[CONFIDENCE]) / ((1 - 1 / math.e) * learnt[WEIGHTS, r]))
            shrink = 1 / (1 + width * per_bound) ** 2
            learnt[SQUARES, r] += shrink * error * error * per_square
            learnt[WEIGHTS, r] += shrink
        ratio_bits, width_bits = _round_up(max(ratio, LEAST_VARIANCE), 6), _round_up(width * per_bound, 6)
        ratio = min(declared, np.int64(ratio_bits).view(np.float64))
        rounded_width = np.int64(width_bits).view(np.float64)
        slot = ((width_bits >> 46) + 613 * (ratio_bits >> 46)) & (len(solved) - 1)
        if solved[slot, 0] != rounded_width or solved[slot, 1] != ratio:
            solved[slot, 0], solved[slot, 1] = rounded_width, ratio
            solved[slot, 2] = largest_weight(rounded_width, ratio)
        weight = max(solved[slot, 2] * per_square, least_weight)
        weights[r] = weight if weight * q <= LEVERAGE_CAP else LEVERAGE_CAP / q
        beta[r] = math.sqrt(grown_square(beta[r], weights[r], q, error))
