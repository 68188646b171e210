"""The books on one agent's runs: regret, escapes and the noise. They see the truth, so no agent ever holds them."""

import math
from typing import Annotated, Any

import numpy as np

from linbandit.confidence.bands import Band
from linbandit.runner.noise_check import SUMS, U_RUN, check_noise, square_cap
from linbandit.runner.setting import Setting
from linbandit.theory.plausibility import size_limit
from linbandit.theory.proxies import clipped_variance, least_variance
from linbandit_envs.foundation.arrays import Floats, Floats2, Ints1, record
from linbandit_envs.foundation.compiled import Compiled, method
from linbandit_envs.foundation.errors import AssumptionError
from linbandit_envs.foundation.simd import WIDTH, bits, fma, item, load, splat
from linbandit_envs.world import World

ESCAPE_TOLERANCE = 1e-12  # as a fraction of ML; it only absorbs rounding
ACCOUNT = record(" ".join([*SUMS, "regret reward"]), "first_escape")
CURVES = ("regret", "reward", "simple_regret", "width")
NO_RUN = -1


class Books(Compiled):
    world: World
    accounts: Annotated[Any, ACCOUNT, 1]
    marks: Ints1  # the rounds to record, counted from 1, and then a 0
    # The curves, each (runs, marks).
    regret: Floats2
    reward: Floats2
    simple_regret: Floats2
    width: Floats2
    tolerance: float
    least_reward: float
    greatest_reward: float
    greatest_noise: float
    variance: float
    least_variance: float
    square_cap: float

    def __init__(self, setting: Setting, world: World, runs: range) -> None:
        self.known, self.runs = setting.source.assumptions, runs
        self.world, self.accounts = world, np.zeros(len(runs), ACCOUNT)
        self.marks, self.tolerance = np.append(setting.rounds, 0), ESCAPE_TOLERANCE * self.known.mean_bound
        for name in CURVES:
            setattr(self, name, np.zeros((len(runs), len(setting.rounds))))
        self.least_reward, self.greatest_reward, self._noise_bound = self.known.reward_tolerance()
        tails = float(size_limit(self.known, setting.horizon, U_RUN))
        self.greatest_noise = self._noise_bound if tails >= self.known.bound else tails + 1e-6 * self.known.mean_bound
        self.variance, self.least_variance = clipped_variance(self.known), least_variance(self.known)
        self.square_cap = square_cap(self.known)

    @method
    def find_escapes(self, t: int, band: Band, first: int, end: int) -> None:
        """Note the runs in which some arm's true mean first leaves its interval in round t, which counts from 0."""
        world = self.world
        for run in range(first, end):
            slot, radius, inside = item(world.arms.slot, (run,)), item(band.radius, (run,)), splat(0.0) <= 0.0
            for k in range(0, band.count, WIDTH):
                error = abs(load(band.centre, (run, k)) - load(world.means, (run, slot, k)))
                inside = inside & (error <= fma(radius, load(band.spread, (run, k)), self.tolerance))
            account = item(self.accounts, (run,))
            if bits(inside) != 2**WIDTH - 1 and not account.first_escape:
                account.first_escape = t + 1

    @method
    def settle(self, band: Band, actions: Ints1, first: int, end: int) -> int:
        """Enter the world's last pull. Returns a run whose reward breaks the assumptions, or NO_RUN."""
        world = self.world
        for run in range(first, end):
            slot, action, account = item(world.arms.slot, (run,)), item(actions, (run,)), item(self.accounts, (run,))
            mean, reward = item(world.means, (run, slot, action)), item(world.rewards, (run,))
            noise = reward - mean
            within = (self.least_reward <= reward) & (reward <= self.greatest_reward) & (abs(noise) < math.inf)
            if not within & (abs(noise) <= self.greatest_noise):
                return run
            account.regret += item(world.best, (run, slot)) - mean
            account.reward += reward
            account.noise += noise
            account.aligned += math.copysign(1.0, item(band.centre, (run, action)) - mean) * noise
            account.squares += noise * noise
            account.capped_squares += min(noise * noise, self.square_cap)
            account.variances += min(self.variance, max(item(world.variances, (run,)), self.least_variance))
        return NO_RUN

    @method
    def note(self, mark: int, estimates: Floats2, band: Band, actions: Ints1, first: int, end: int) -> None:
        """Record the round just settled. Simple regret is that of the first arm with the greatest estimate."""
        world = self.world
        for run in range(first, end):
            slot, favourite = item(world.arms.slot, (run,)), 0
            for k in range(band.count):
                if item(estimates, (run, k)) > item(estimates, (run, favourite)):
                    favourite = k
            self.regret[run, mark], self.reward[run, mark] = self.accounts[run].regret, self.accounts[run].reward
            self.simple_regret[run, mark] = world.best[run, slot] - world.means[run, slot, favourite]
            self.width[run, mark] = band.radius[run] * band.spread[run, actions[run]]

    def noise_sums(self) -> Floats:
        return np.column_stack([self.accounts[name] for name in SUMS])

    def check_noise(self, rounds: int) -> None:
        check_noise(
            self.known, rounds, self.noise_sums(), U_RUN, lambda run: f"by round {rounds} of run {self.runs[run]}"
        )

    def violation(self, t: int, run: int, action: int) -> AssumptionError:
        world, known, where = self.world, self.known, f"round {t + 1} of run {self.runs[run]}"
        reward = world.rewards[run]
        noise = reward - world.means[run, world.arms.slot[run], action]
        if not math.isfinite(reward):
            return AssumptionError(f"{where}: the reward is {reward}")
        if not self.least_reward <= reward <= self.greatest_reward:
            return AssumptionError(f"{where}: reward {reward:.10g} is outside reward_range = {known.reward_range}")
        if abs(noise) > self._noise_bound:
            return AssumptionError(f"{where}: noise {noise:.10g} is beyond noise_bound = {known.bound:g}")
        return AssumptionError(f"{where}: noise {noise:.10g} is too large for the declared sub_gaussian or variance")
