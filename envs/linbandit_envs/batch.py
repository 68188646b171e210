"""Many runs of a `LinearBandit`, advanced together. `Env`, `VectorEnv` and the runner are shells over this."""

import copy
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from linbandit_envs.foundation.arrays import Floats, Floats2, Floats3, Floats4, Ints, Ints1
from linbandit_envs.foundation.compiled import method
from linbandit_envs.foundation.errors import InputError, float_array
from linbandit_envs.foundation.simd import item, store
from linbandit_envs.noise import NoiseLaw, TwoPoint
from linbandit_envs.world import World

# Block sizes never depend on the number of runs, so neither do a run's draws.
NOISE_BLOCK = 1000
ARM_BLOCK_ENTRIES = 2**14
_NO_ARMS = np.empty((0, 0))


class Recipe(Protocol):
    """What a batch needs of an environment."""

    dimension: int
    arm_count: int
    fresh_arms: bool
    noise: NoiseLaw
    theta: Any

    def draw_theta(self, rng: np.random.Generator) -> Floats | None: ...

    def draw_arms(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Floats: ...


class Batch(World):
    """Each run has its own streams for θ*, arms and noise. None of them depends on the actions."""

    draws: Floats2  # (runs, NOISE_BLOCK)
    outcomes: Floats4  # (3, runs, sets, arms) of a `TwoPoint` law, or else empty
    revealed: Floats3  # (runs, sets, arms) variances, if the law reveals them

    def __init__(self, env: Recipe, seeders: Sequence[np.random.Generator]) -> None:
        sets = max(1, ARM_BLOCK_ENTRIES // (env.arm_count * env.dimension)) if env.fresh_arms else 1
        super().__init__(len(seeders), env.arm_count, env.dimension, not env.fresh_arms, sets)
        self.noise, self._shape = env.noise, (sets, env.arm_count, env.dimension)
        self.pays_in_blocks = type(env.noise).rewards in (NoiseLaw.rewards, TwoPoint.rewards)
        self.reveals = env.noise.reveals_variance
        self.theta = np.zeros((self.runs, env.dimension))
        self._runs = [self._begin(env, run, seeder) for run, seeder in enumerate(seeders)]
        self.draws = np.empty((self.runs, NOISE_BLOCK))
        two_point = type(env.noise).rewards is TwoPoint.rewards
        self.outcomes = np.empty((3 * two_point, self.runs, sets, env.arm_count))
        self.revealed = np.empty((self.runs * self.reveals, sets, env.arm_count))
        self._draw_arms()
        self._draw_noise()

    def _begin(self, env: Recipe, run: int, seeder: np.random.Generator) -> tuple[Any, ...]:
        entropy = seeder.integers(2**63, size=2).tolist()
        streams = (np.random.SeedSequence(entropy, spawn_key=(stream,)) for stream in range(3))
        theta_rng, arm_rng, noise_rng = (np.random.Generator(np.random.SFC64(stream)) for stream in streams)
        own = copy.copy(env)  # whatever draw_theta keeps on `self` belongs to this run alone
        own.theta = own.draw_theta(theta_rng)
        if own.theta is not None:
            self.theta[run] = own.theta = float_array("draw_theta's result", own.theta, (env.dimension,))
        return own, arm_rng, noise_rng

    def ready(self) -> int:
        noise = NOISE_BLOCK - self.round % NOISE_BLOCK
        return noise if self.arms.fixed else min(noise, self._shape[0] - self.round % self._shape[0])

    @method
    def pay(self, t: int, actions: Ints1, first: int, end: int) -> None:
        step = t % NOISE_BLOCK
        for run in range(first, end):
            slot, action, draw = item(self.arms.slot, (run,)), item(actions, (run,)), item(self.draws, (run, step))
            if len(self.outcomes):
                hit = draw < item(self.outcomes, (0, run, slot, action))
                store(self.rewards, (run,), item(self.outcomes, (1 if hit else 2, run, slot, action)))
            else:
                store(self.rewards, (run,), item(self.means, (run, slot, action)) + draw)
            if self.reveals:
                store(self.variances, (run,), item(self.revealed, (run, slot, action)))

    def pull(self, t: int, actions: Ints) -> None:
        self.pay(t, actions, 0, self.runs)
        if not self.pays_in_blocks:
            pulled = np.arange(self.runs), actions
            arms = self.arms.rows(self.arms.slot[0])[pulled] if self.noise.reads_arms else _NO_ARMS
            rewards = self.noise.rewards(self.draws[:, t % NOISE_BLOCK].copy(), self.offered_means()[pulled], arms)
            if np.shape(rewards) != actions.shape:
                raise InputError(f"the noise law's rewards must have shape {actions.shape}, got {np.shape(rewards)}")
            self.rewards[:] = rewards

    def advance(self, rounds: int) -> None:
        self.round += rounds
        if self.round % NOISE_BLOCK == 0:
            self._draw_noise()
        if not self.arms.fixed and self.round % self._shape[0] == 0:
            self._draw_arms()

    def observe(self) -> Floats:
        """The (runs, arms, dimension) arms of the current round, which it puts on offer."""
        self.turn(self.round, 0, self.runs)
        return self.arms.rows(self.arms.slot[0]).copy(order="C")

    def step(self, actions: Any) -> tuple[Floats, dict[str, Floats]]:
        """Play the round that was last observed, and return its rewards and its `info`."""
        actions, info = self.checked(actions), {"regret": np.empty(self.runs)}
        self.pull(self.round, actions)
        self.write_regrets(actions, info["regret"])
        if self.reveals:
            info["variance"] = self.variances.copy()
        self.advance(1)
        return self.rewards.copy(), info

    def _draw_arms(self) -> None:
        count = self.arms.count
        for run, (own, rng, _) in enumerate(self._runs):
            arms = self._shaped("draw_arms must return", own.draw_arms(rng, self._shape), self._shape)
            self.arms.put(run, arms)
            means = getattr(own, "means", None)
            if means is not None:
                self.means[run, :, :count] = self._shaped(
                    "means must have", float_array("means", means), arms.shape[:2]
                )
            elif own.theta is None:
                raise InputError(f"{type(own).__name__} must have a draw_theta, or set self.means in draw_arms")
            if not self.round:
                self.linear = means is None
            self.survey(run, run + 1)
        if len(self.outcomes) or self.reveals:
            self._tabulate_noise()

    def _shaped(self, rule: str, value: Any, shape: tuple[int, ...]) -> Floats:
        array = np.asarray(value)
        if array.shape == shape:
            return array
        if not (self.arms.fixed and array.shape == shape[1:]):
            raise InputError(f"{rule} shape {shape}, got {array.shape}")
        return array[None]

    def _tabulate_noise(self) -> None:
        """Ask the law about every arm at once, so that compiled code can pay whichever is pulled."""
        count, dimension = self._shape[1:]
        means, arms = self.means[:, :, :count].ravel(), _NO_ARMS
        if self.noise.reads_arms:
            arms = self.arms.columns[..., :count].swapaxes(2, 3).reshape(-1, dimension)
        if isinstance(self.noise, TwoPoint) and len(self.outcomes):
            for table, values in zip(self.outcomes, self.noise.outcomes(means, arms), strict=True):
                table.reshape(-1)[:] = values
        if self.reveals:
            self.revealed.reshape(-1)[:] = self.noise.variances(means, arms)

    def _draw_noise(self) -> None:
        for run, (own, _, rng) in enumerate(self._runs):
            draws = own.noise.draw(rng, NOISE_BLOCK)
            if np.shape(draws) != (NOISE_BLOCK,):
                raise InputError(f"a noise law's draw must return `count` values, got shape {np.shape(draws)}")
            self.draws[run] = draws
