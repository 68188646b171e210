"""An adversary who knows θ*, chooses each arm and each noise law, and draws the noise tilted towards an escape.

The law is on two points, within all that the assumptions declare. Draws come from other probabilities on the same
two points, and the run carries the likelihood ratio, so the mean weight of escapes is the true law's escape rate.
"""

import math
from typing import Annotated, Any

import numpy as np

from linbandit.auditing.gauge import Gauge
from linbandit.confidence.bands import Band
from linbandit.theory.proxies import hoeffding_proxy
from linbandit_envs.directions import unit_vectors
from linbandit_envs.foundation.arrays import Floats, Floats1, Floats2, Floats3, Ints1, record
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.compiled import Compiled, entry
from linbandit_envs.foundation.kernels import inlined
from linbandit_envs.foundation.simd import aligned, item, padded, store

# A run's strategy. It pulls arms of one `length`, chosen by `aim`. From round `start` on, the noise has standard
# deviation `deviation`. Its step towards the set's error is `step` or, if that is 0, `reach` half-widths; neither
# step exceeds `longest`. The tilt moves the noise's mean to gain·|error| + drift·deviation on that side.
STRATEGY = record("length deviation longest step reach gain drift", "aim start")
GENES = 11  # numbers in [0, 1], which a strategy and θ*'s norm are made from
GREATEST_STRAIN, ALONG_ERROR, FIRST_AXIS, EACH_AXIS = range(4)
LEAST_CHANCE = 1e-3  # of either point, under the tilt, as a share of its true chance


def can_play(known: Assumptions) -> bool:
    """It needs an arm with mean 0 to be possible, and to choose the variance freely near the ends of a range."""
    low, high = known.reward_limits
    return low <= 0 <= high and not (known.constant_variance and known.reward_range)


class Adversary(Compiled):
    """It offers the d axes, the direction of the set's error, and that of S = ΣWx, where an ellipsoid strains most."""

    gauge: Gauge
    strategies: Annotated[Any, STRATEGY, 1]
    theta: Floats2
    error: Floats2  # of the intervals' centres along the axes
    noise_sum: Floats2  # S
    arms: Floats3  # (runs, d + 2, d)
    means: Floats3  # (runs, 1, padded d + 2)
    actions: Ints1
    rewards: Floats1
    variances: Floats1
    least_reward: float
    greatest_reward: float

    def __init__(self, known: Assumptions, genes: Floats, horizon: int, rng: np.random.Generator) -> None:
        runs, d = len(genes), known.dimension
        self.gauge, self.strategies = Gauge(runs, known.mean_bound), _strategies(known, genes, horizon)
        self.least_reward, self.greatest_reward = known.reward_limits
        largest = min(known.theta_norm, 0.95 * max(self.greatest_reward, -self.least_reward) / known.arm_norm)
        self.theta = np.ascontiguousarray(largest * np.minimum(1, 2 * genes[:, -1:]) * unit_vectors(rng, (runs, d)))
        self.error, self.noise_sum = -self.theta, np.zeros((runs, d))
        self.arms, self.means = np.zeros((runs, d + 2, d)), aligned(runs, 1, padded(d + 2))
        self.actions, self.rewards, self.variances = np.zeros(runs, np.int64), np.zeros(runs), np.zeros(runs)

    @entry
    def draw_arms(self) -> None:
        d = self.theta.shape[1]
        for run in range(len(self.theta)):
            length = item(self.strategies, (run,)).length
            for k in range(d):
                mean = length * item(self.theta, (run, k))
                sign = _facing(self, mean)
                store(self.arms, (run, k, k), sign * length)
                store(self.means, (run, 0, k), sign * mean)
            _point(self, run, d, self.error, length)
            _point(self, run, d + 1, self.noise_sum, length)

    @entry
    def pull(self, t: int, band: Band, uniforms: Floats1) -> None:
        """Choose an arm and a law in each run, and draw the reward. The gauge must have read the band."""
        d = self.theta.shape[1]
        for run in range(len(self.theta)):
            plan = item(self.strategies, (run,))
            action = self.gauge.worst[run]
            if plan.aim != GREATEST_STRAIN:
                action = d if plan.aim == ALONG_ERROR else 0 if plan.aim == FIRST_AXIS else t % d
            mean = item(self.means, (run, 0, action))
            error, width = item(band.centre, (run, action)) - mean, band.radius[run] * item(band.spread, (run, action))
            side, noise = math.copysign(1.0, error), 0.0
            towards, away = _two_points(self, plan, mean, side, width) if t >= plan.start else (0.0, 0.0)
            if towards * away > 0:
                chance = away / (towards + away)
                tilted = (away + plan.gain * abs(error) + plan.drift * plan.deviation) / (towards + away)
                tilted = min(tilted, 1 - LEAST_CHANCE * (1 - chance))
                hit = uniforms[run] < tilted
                noise = side * (towards if hit else -away)
                self.gauge.log_weight[run] += math.log(chance / tilted if hit else (1 - chance) / (1 - tilted))
            self.actions[run], self.rewards[run], self.variances[run] = action, mean + noise, towards * away
            for j in range(d):
                axis_error = item(band.centre, (run, j)) - item(self.means, (run, 0, j))
                store(self.error, (run, j), axis_error * item(self.arms, (run, j, j)))
                store(
                    self.noise_sum, (run, j), item(self.noise_sum, (run, j)) + noise * item(self.arms, (run, action, j))
                )


@inlined
def _facing(adversary: Adversary, mean: float) -> float:
    """The sign for an arm that puts its mean on the longer side of the reward range."""
    return -1.0 if (mean < 0) == (adversary.greatest_reward >= -adversary.least_reward) else 1.0


@inlined
def _point(adversary: Adversary, run: int, k: int, directions: Floats, length: float) -> None:
    """Make arm k point along the run's direction, or along the first axis if it has none."""
    square = along = 0.0
    for j in range(directions.shape[1]):
        square += item(directions, (run, j)) ** 2
        along += item(directions, (run, j)) * item(adversary.theta, (run, j))
    usable = 1e-290 < square < 1e290
    scale = length / math.sqrt(square) if usable else 0.0
    scale *= _facing(adversary, scale * along)
    for j in range(directions.shape[1]):
        store(
            adversary.arms,
            (run, k, j),
            scale * item(directions, (run, j)) if usable else item(adversary.arms, (run, 0, j)),
        )
    store(adversary.means, (run, 0, k), scale * along if usable else item(adversary.means, (run, 0, 0)))


@inlined
def _two_points(adversary: Adversary, plan: Any, mean: float, side: float, width: float) -> tuple[float, float]:
    """The sizes of the noise towards the error and away from it. Their product is the variance."""
    variance = plan.deviation**2
    towards = min(max(plan.step if plan.step else plan.reach * width, variance / plan.longest), plan.longest)
    up, down = adversary.greatest_reward - mean, mean - adversary.least_reward
    towards = min(towards, up if side > 0 else down)
    return towards, min(variance / towards, plan.longest, down if side > 0 else up) if towards > 0 else 0.0


def _strategies(known: Assumptions, genes: Floats, horizon: int) -> Any:
    length, quiet, step, by_width, reach, gain, drift, aim, late, start, _ = genes.T
    plans, R = np.zeros(len(genes), STRATEGY), known.sub_gaussian or math.inf
    loudest = min(math.sqrt(known.variance) if known.variance is not None else math.inf, R, hoeffding_proxy(known))
    deviation = plans["deviation"] = loudest * 100.0 ** -np.maximum(0, 2 * quiet - 1)
    longest = plans["longest"] = _longest_step(deviation, min(known.bound, 1e4 * loudest), R) if loudest else 1.0
    plans["length"] = known.arm_norm * 100.0 ** -np.maximum(0, 2 * length - 1)
    asymmetry = np.sinh(6 * step - 3).clip(-5, 5) / 5  # often near 0, for equal steps, and often ±1, for spikes
    plans["step"] = np.where(by_width < 0.7, deviation * (longest / np.maximum(deviation, 1e-300)) ** asymmetry, 0)
    plans["reach"], plans["aim"] = 0.1 * 40**reach, np.minimum(4 * aim, 3)
    plans["gain"], plans["drift"] = np.maximum(0, 2.5 * gain - 0.5), np.where(drift < 0.3, 0, 500.0 ** (drift - 1))
    plans["start"] = np.where((late < 0.6) | known.constant_variance, 0, (horizon / 2) ** start)
    return plans


def _longest_step(deviation: Floats, bound: float, R: float) -> Floats:
    """The longest step up to the bound for which the two-point law's constant, Kearns and Saul's, is at most R."""
    short, long = deviation.copy(), np.full_like(deviation, bound)
    if math.inf == R:
        return long
    for _ in range(40):
        step = np.sqrt(short * long)
        fits = step**2 - (deviation**2 / step) ** 2 <= 4 * R * R * np.log(step / deviation)
        short, long = np.where(fits, step, short), np.where(fits, long, step)
    return short
