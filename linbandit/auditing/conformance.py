"""Testing that an environment's declared assumptions hold."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from linbandit.agents.base import Agent
from linbandit.agents.baselines import Uniform
from linbandit.experiment.comparison import make_setting
from linbandit.runner.loop import Job, Piece, Player, Setting
from linbandit.runner.source import EnvLike
from linbandit.theory.plausibility import FALSE_ALARM, square_limit, sum_limit
from linbandit.theory.proxies import clipped_variance
from linbandit_envs.foundation.arrays import Floats, Ints
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import AssumptionError, InputError, integer

Sample = tuple[Ints, Floats, Floats, Floats]  # a run's actions, pulled arms, their means and the noise
MOST_FEATURES = 20


class Sampler(Player):
    """Keeps every round of a single run."""

    def __init__(self, agent: Agent, setting: Setting, runs: range, seeds: list[int]) -> None:
        super().__init__(agent, setting, runs, seeds)
        self._log: list[tuple[Any, ...]] = []

    def learn(self, actions: Ints, rewards: Floats) -> None:
        action = actions[0]
        mean = self.offer.means[0, action]
        self._log.append((action, self.offer.arms[0, action, :MOST_FEATURES].copy(), mean, rewards[0] - mean))

    def piece(self) -> Piece:
        return {"sample": tuple(map(np.array, zip(*self._log, strict=True)))}


def check_env(
    env: EnvLike | gym.Env[Any, Any],
    env_kwargs: Mapping[str, Any] | None = None,
    *,
    runs: int = 5,
    horizon: int = 10_000,
    seed: int = 0,
) -> None:
    """Pull arms at random, and raise an `AssumptionError` if what comes back contradicts what `env` declares.

    It tests the norms, the noise bound, the reward range, the zero mean, the variance, its constancy, the
    sub-Gaussian constant, and that a seed decides a run. A true declaration fails with probability below 1e-6.
    """
    if isinstance(env, gym.Env):
        instance = env
        env = lambda: instance  # noqa: E731
    setting = make_setting(env, env_kwargs, None, seed, horizon, coverage=False)
    known = setting.source.assumptions

    def sample(run: int) -> Sample:
        found: Sample = Job(setting, [(Uniform(), Sampler)], range(run, run + 1)).run()[0]["sample"]
        return found

    samples = [sample(run) for run in range(integer("runs", runs))]
    if not all(np.array_equal(first, again) for first, again in zip(samples[0], sample(0), strict=True)):
        raise InputError("the same seed gave two different runs: draw only from self.np_random, or the rng passed in")
    everything = np.concatenate([noise for *_, noise in samples])
    by_run = [list(_groups(run, *drawn)) for run, drawn in enumerate(samples)]
    u = math.log((100 + 5 * sum(map(len, by_run))) / FALSE_ALARM)
    for groups in [[("over all runs", everything)], *by_run]:
        for where, noise in groups:
            _check_moments(known, noise, where, u)
        if known.constant_variance:
            _check_constancy(known, groups, u)
    if known.sub_gaussian is not None:
        _check_tails(known.sub_gaussian, everything, u)


def _groups(run: int, actions: Ints, arms: Floats, means: Floats, noise: Floats) -> Iterator[tuple[str, Floats]]:
    """Subsets of a run that are chosen without looking at the noise."""
    yield f"in run {run}", noise
    for action in np.unique(actions)[:200]:
        yield f"for arm {action} in run {run}", noise[actions == action]
    columns = {"the mean": means, "time": np.arange(len(noise))} | {f"feature {j}": x for j, x in enumerate(arms.T)}
    for name, values in columns.items():
        thirds = np.searchsorted(np.quantile(values, [1 / 3, 2 / 3]), values)
        for third in np.unique(thirds):
            yield f"where {name} is {('low', 'middling', 'high')[third]} in run {run}", noise[thirds == third]


def _check_moments(known: Assumptions, noise: Floats, where: str, u: float) -> None:
    rounding = 1e-12 * known.mean_bound * len(noise)
    if abs(noise.sum()) > sum_limit(known, len(noise), u) + rounding:
        raise AssumptionError(f"the noise has mean {noise.mean():.4g} {where}, not zero; is the mean reward linear?")
    if noise @ noise > square_limit(known, len(noise), u) * (1 + 1e-6):
        raise AssumptionError(
            f"the noise has variance {np.mean(noise**2):.4g} {where}, above the declared {clipped_variance(known):.4g}"
        )


def _check_constancy(known: Assumptions, groups: list[tuple[str, Floats]], u: float) -> None:
    """Each group gives a Bernstein interval for the variance, and a constant one lies in all of them."""
    count = np.array([len(noise) for _, noise in groups])
    total = np.array([noise @ noise for _, noise in groups])
    # Without a bound, the variance itself is not in the deviation, and the largest square stands in for B².
    scale = u * (known.bound**2 if known.bound < math.inf else max(np.max(noise**2) for _, noise in groups))
    low = np.maximum(np.sqrt(np.maximum(total - scale / 6, 0)) - math.sqrt(scale / 2), 0) ** 2 / count
    high = (np.sqrt(total + scale / 2) + math.sqrt(scale / 2)) ** 2 / count
    if low.max() > high.min():
        loud, quiet = low.argmax(), high.argmin()
        raise AssumptionError(
            f"constant_variance is declared, but the variance is {total[loud] / count[loud]:.4g} {groups[loud][0]} "
            f"and {total[quiet] / count[quiet]:.4g} {groups[quiet][0]}"
        )


def _check_tails(constant: float, noise: Floats, u: float) -> None:
    """Bet on exp(vW − v²R²/2), whose mean is at most 1. By Ville's inequality the wealth stays below e^u."""
    for v in np.outer([-1, 1], 2.0 ** np.arange(-2, 6)).ravel():
        for stake in (0.01, 0.1, 0.5):
            wealth = np.logaddexp(math.log1p(-stake), math.log(stake) + v * noise / constant - v * v / 2).sum()
            if wealth > u:
                raise AssumptionError(f"the noise has heavier tails than sub_gaussian = {constant:g} allows")
