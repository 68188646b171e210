"""Many runs of one environment, advanced together. `Env`, `VectorEnv` and the runner are shells over this."""

import copy
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from linbandit_envs.foundation.arrays import Floats, Ints, kernel, read_only
from linbandit_envs.foundation.errors import InputError, float_array
from linbandit_envs.foundation.simd import WIDTH, aligned, fma, greatest, load, splat, store, where
from linbandit_envs.noise import NoiseLaw

if TYPE_CHECKING:
    from linbandit_envs.base import LinearBandit

MAX_DIMENSION = 4096
MAX_ARM_ENTRIES = 2**23
# Block sizes never depend on the number of runs, so neither do a run's draws.
NOISE_BLOCK = 1000
ARM_BLOCK_ENTRIES = 2**14
_NO_ARMS = np.empty((0, 0))
_LANES = np.arange(float(WIDTH))


def check_size(arms: int, dimension: int) -> None:
    if dimension > MAX_DIMENSION:
        raise InputError(f"dimension {dimension:,} is above the limit of {MAX_DIMENSION:,}")
    if arms * dimension > MAX_ARM_ENTRIES:
        raise InputError(
            f"arms × dimension = {arms:,} × {dimension:,} is above the limit of {MAX_ARM_ENTRIES:,} entries"
        )


def check_actions(actions: Any, runs: int, arms: int) -> Ints:
    array = np.asarray(actions)
    if array.shape != (runs,) or array.dtype.kind not in "iu":
        raise InputError(f"an action must be one integer for each of {runs} run(s), got {actions!r}")
    array = array.astype(np.int64)
    if array.view(np.uint64).max() >= arms:  # negative ones wrap to huge
        raise InputError(f"action {array[(array < 0) | (array >= arms)][0]} is out of range: there are {arms} arms")
    return array


class Offer(NamedTuple):
    """One round's arms, and the truth about them."""

    arms: Floats  # (runs, arms, dimension), read-only
    means: Floats  # (runs, arms)
    best: Floats  # (runs,): the greatest mean


class Offers:
    """Room for `sets` rounds of arms in each run. Arms lie along the last axis of memory, as the kernels want."""

    def __init__(self, sets: int, runs: int, arms: int, dimension: int) -> None:
        self.columns = aligned(sets, runs, dimension, arms)
        self.means = np.empty((sets, runs, arms))
        self.best = np.empty((sets, runs))
        self.longest = np.zeros((sets, runs))  # each set's greatest squared norm; infinite if an entry is NaN

    def store(self, first_run: int, arms: Floats, theta: Floats) -> None:
        """Store (runs, sets, arms, dimension) arms, with their means under (runs, dimension) `theta`."""
        columns = np.require(arms.swapaxes(2, 3), np.float64, ["C", "W"])
        _store(columns, theta, first_run, self.columns, self.means, self.best, self.longest)

    def __getitem__(self, index: int) -> Offer:
        return Offer(read_only(self.columns[index].swapaxes(1, 2)), self.means[index], self.best[index])


class Batch:
    """Each run has its own streams for θ*, arms and noise. None of them depends on the actions."""

    def __init__(self, env: "LinearBandit", seeders: Sequence[np.random.Generator]) -> None:
        self.noise = env.noise
        self.fixed = not env.fresh_arms
        self.runs = len(seeders)
        sets = 1 if self.fixed else max(1, ARM_BLOCK_ENTRIES // (env.arm_count * env.dimension))
        self._shape = (sets, env.arm_count, env.dimension)
        self._additive = type(env.noise).rewards is NoiseLaw.rewards
        self._runs = []
        for seeder in seeders:
            streams = np.random.SeedSequence(seeder.integers(2**63, size=2).tolist()).spawn(3)
            theta_rng, arm_rng, noise_rng = (np.random.Generator(np.random.SFC64(stream)) for stream in streams)
            own = copy.copy(env)  # whatever draw_theta keeps on `self` belongs to this run alone
            own._batch = None
            own.theta = float_array("draw_theta's result", own.draw_theta(theta_rng), (env.dimension,))
            self._runs.append((own, arm_rng, noise_rng))
        self.theta = np.array([own.theta for own, _, _ in self._runs])
        self.offers = Offers(sets, self.runs, env.arm_count, env.dimension)
        self._draws = np.empty((self.runs, NOISE_BLOCK))
        self.round = 0  # rounds before the current one
        self._draw_arms()
        self._draw_noise()

    def ready(self) -> int:
        """How many rounds, from the current one, are drawn already."""
        noise = NOISE_BLOCK - self.round % NOISE_BLOCK
        return noise if self.fixed else min(noise, self._shape[0] - self.round % self._shape[0])

    def slot(self, ahead: int) -> int:
        """Where in `offers` the arms are, `ahead` rounds after the current one."""
        return (self.round + ahead) % self._shape[0]

    def pull(self, ahead: int, offer: Offer, actions: Ints) -> Floats:
        """The rewards for (runs,) `actions`, `ahead` rounds after the current one. It changes nothing."""
        step, chosen = (self.round + ahead) % NOISE_BLOCK, np.empty(self.runs)
        if not _gather(offer.means, actions, self._draws, step, self._additive, chosen):
            check_actions(actions, self.runs, self._shape[1])
        if self._additive:
            return chosen
        arms = offer.arms[np.arange(self.runs), actions] if self.noise.reads_arms else _NO_ARMS
        rewards = np.array(self.noise.rewards(self._draws[:, step].copy(), chosen, arms), np.float64)
        if rewards.shape != chosen.shape:
            raise InputError(f"the noise law's rewards must have shape {chosen.shape}, got {rewards.shape}")
        return rewards

    def advance(self, rounds: int) -> None:
        """Move on by at most `ready()` rounds."""
        self.round += rounds
        if self.round % NOISE_BLOCK == 0:
            self._draw_noise()
        if not self.fixed and self.round % self._shape[0] == 0:
            self._draw_arms()

    def observe(self) -> Floats:
        return self.offers[self.slot(0)].arms.copy(order="C")

    def step(self, actions: Any) -> tuple[Floats, Floats]:
        """Play the current round, and return its rewards and regrets."""
        actions = check_actions(actions, self.runs, self._shape[1])
        offer = self.offers[self.slot(0)]
        rewards = self.pull(0, offer, actions)
        regret = offer.best - offer.means[np.arange(self.runs), actions]
        self.advance(1)
        return rewards, regret

    def _draw_arms(self) -> None:
        for run, (own, rng, _) in enumerate(self._runs):
            arms = np.asarray(own.draw_arms(rng, self._shape))
            if arms.shape != self._shape:
                if not (self.fixed and arms.shape == self._shape[1:]):
                    raise InputError(f"draw_arms must return shape {self._shape}, got {arms.shape}")
                arms = arms[None]
            self.offers.store(run, arms[None], self.theta[run : run + 1])

    def _draw_noise(self) -> None:
        for run, (own, _, rng) in enumerate(self._runs):
            draws = own.noise.draw(rng, NOISE_BLOCK)
            if np.shape(draws) != (NOISE_BLOCK,):
                raise InputError(f"a noise law's draw must return `count` values, got shape {np.shape(draws)}")
            self._draws[run] = draws


@kernel
def _store(
    arms: Floats, theta: Floats, first_run: int, columns: Floats, means: Floats, best: Floats, longest: Floats
) -> None:
    runs, sets, dimension, count = arms.shape
    for i in range(runs):
        run = first_run + i
        for s in range(sets):
            top, length = splat(-math.inf), splat(0.0)
            for k in range(0, count, WIDTH):
                mean = square = splat(0.0)
                for j in range(dimension):
                    x = load(arms, (i, s, j, k))
                    store(columns, (s, run, j, k), x)
                    mean, square = fma(theta[i, j], x, mean), fma(x, x, square)
                store(means, (s, run, k), mean)
                top = where(load(_LANES, (0,)) < count - k, max(top, mean), top)
                length = max(length, where(square >= 0.0, square, math.inf))
            best[s, run], longest[s, run] = greatest(top), greatest(length)


@kernel
def _gather(means: Floats, actions: Ints, draws: Floats, step: int, add_draws: bool, chosen: Floats) -> bool:
    """Returns whether all actions are in range."""
    for run in range(len(actions)):
        action = np.uint64(actions[run])
        if action >= np.uint64(means.shape[1]):
            return False
        chosen[run] = means[run, action] + (draws[run, np.uint64(step)] if add_draws else 0.0)
    return True
