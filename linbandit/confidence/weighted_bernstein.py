"""Bernstein weights in a likelihood-ratio set. See docs/proofs/weighted.md."""

import math

import numpy as np

from linbandit.confidence.base import PROJECT
from linbandit.confidence.losan import LikelihoodRatioSet, grown_square
from linbandit.theory.proxies import LEAST_VARIANCE, clipped_variance, local_proxy, range_proxy, sharp_proxy
from linbandit_envs.foundation.arrays import Floats, Ints, inlined, kernel
from linbandit_envs.foundation.assumptions import Assumptions

LEVERAGE_CAP = 2.0  # on k·w·q
# Each bet is solved for once, at rounded-up inputs. A row holds the arguments of `best_bet`, then its results.
_SOLVED = np.zeros((2**15, 7))
# Entries of the kernel's `known` vector, and rows of its `learnt` sums.
BOUND, VARIANCE, PROXY, LOW, HIGH, CONFIDENCE, STAKE, MARGIN = range(8)
SQUARES, WEIGHTS = range(2)


class WeightedBernstein(LikelihoodRatioSet):
    """Each sample is weighted by the largest bet that the variance allows at its arm's present width."""

    requires = ("noise_bound", "variance or reward_range")
    guarantee = True
    origin = PROJECT

    def noise(self) -> tuple[float, float, bool]:
        """The variance bound and the sub-Gaussian constant to rely on, and whether to learn the variance too."""
        return clipped_variance(self.assumptions), sharp_proxy(self.assumptions), False

    def strategy(self, learns: bool) -> tuple[float, float]:
        """The stake k, and the factor of σ²/D in the clip's margin, infinite for no clip. Neither affects coverage."""
        if learns:  # a learnt variance starts far too high, and a half stake then loses
            return 1.0, math.inf
        dimension = self.assumptions.dimension
        return 1.0 if dimension == 1 else 0.5, 2 * math.sqrt(dimension)

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        variance, proxy, learns = self.noise()
        u = self.u + math.log(2) * learns
        self.beta[:] = math.sqrt(1 + 2 * u)
        limits = assumptions.reward_limits
        self._known = np.array([assumptions.bound, variance, proxy**2, *limits, u, *self.strategy(learns)])
        self._targets = np.empty(runs)
        self._learnt = np.zeros((2, runs if learns else 0))

    def update(self, actions: Ints, rewards: Floats) -> None:
        state, sample = self.state, (self._targets, self._weights)
        _weigh(state.mean, state.root, actions, rewards, self._known, self._learnt, _SOLVED, self.beta, *sample)
        state.update(actions, *sample)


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
def best_bet(width: float, ratio: float, stake: float, margin_factor: float) -> tuple[float, float, float]:
    """(v, c, κ) of the plain or the clipped bet, whichever has the larger v, in units where B = 1 and σ² = ratio."""
    plain, too_large = stake, stake / ratio
    for _ in range(18):
        middle = math.sqrt(plain * too_large)
        if middle * local_proxy(middle * width, ratio) <= stake:
            plain = middle
        else:
            too_large = middle
    margin = math.sqrt(ratio) + margin_factor * ratio / width
    reach = 2 * width + margin
    if reach < 1:
        slope = 1 + stake * width * reach / (2 * ratio)
        x = math.log(2 * slope - 1)
        for _ in range(8):  # rises towards the root of eˣ = 1 + slope·x, and never passes it
            x = math.log1p(slope * x)
        clipped = x / (width * reach)
        if clipped > plain:
            return clipped, width + margin, clipped * (ratio / margin) ** 2 / (16 * stake)
    return plain, math.inf, 0.0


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
    targets: Floats,
    weights: Floats,
) -> None:
    bound, low, high, stake = known[BOUND], known[LOW], known[HIGH], known[STAKE]
    per_bound, per_square, sub_gaussian_bet = 1 / bound, 1 / bound**2, stake / known[PROXY]
    cap, step = LEVERAGE_CAP / stake, 1 / (2 - stake)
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
        slot = np.uint64(((width_bits >> 46) + 613 * (ratio_bits >> 46)) & (len(solved) - 1))
        key = (rounded_width, ratio, stake, known[MARGIN])
        if (solved[slot, 0], solved[slot, 1], solved[slot, 2], solved[slot, 3]) != key:
            solved[slot, 0], solved[slot, 1], solved[slot, 2], solved[slot, 3] = key
            solved[slot, 4], solved[slot, 5], solved[slot, 6] = best_bet(*key)
        bet, clip, slack = solved[slot, 4] * per_square, solved[slot, 5] * bound, solved[slot, 6]
        if bet <= sub_gaussian_bet:
            bet, clip, slack = sub_gaussian_bet, math.inf, 0.0
        weight = (2 - stake) * bet
        if weight * q > cap:
            weight, slack = cap / q, slack * cap / (weight * q)
        surprise = step * min(max(error, -clip), clip)
        targets[r], weights[r] = m + surprise, weight
        beta[r] = math.sqrt(grown_square(beta[r], weight, q, surprise) + 2 * slack)
