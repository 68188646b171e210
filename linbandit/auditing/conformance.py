"""Testing that an environment's declared assumptions hold."""

import contextlib
import copy
import functools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from linbandit.confidence.bands import Band
from linbandit.runner.books import NO_RUN, Books
from linbandit.runner.job import opened, stretches
from linbandit.runner.noise_check import square_cap
from linbandit.runner.setting import Setting, make_setting
from linbandit.runner.source import EnvLike
from linbandit.theory.plausibility import FALSE_ALARM, bennett_limit, square_limit, sum_limit
from linbandit.theory.proxies import clipped_variance, sharp_proxy
from linbandit_envs.foundation.arrays import Floats, Ints
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import AssumptionError, InputError, integer

Sample = tuple[Ints, Floats, Floats, Floats]  # a run's actions, pulled arms, their means and the noise
MOST_FEATURES = 20


def check_env(
    env: EnvLike | gym.Env[Any, Any],
    env_kwargs: Mapping[str, Any] | None = None,
    *,
    runs: int = 5,
    horizon: int = 10_000,
    seed: int = 0,
) -> None:
    """Pull arms at random, and raise an `AssumptionError` if what comes back contradicts what the environment declares.

    It tests the norms, the noise bound, the reward range, the zero mean, the variance, its constancy, revealed
    variances, the sub-Gaussian constant, and that a seed decides a run. A true declaration fails with probability
    below 1e-6.

    env: an id, an EnvSpec, a function that returns a new Env, or an Env, of which only copies are used.
    env_kwargs: its keywords.
    runs: the number of runs.
    horizon: the rounds in each.
    seed: decides every draw.
    """
    if isinstance(env, gym.Env):
        env = functools.partial(_borrowed, env)
    setting = make_setting(env, env_kwargs, None, seed, horizon, coverage=False)
    known = setting.source.assumptions
    with contextlib.closing(setting.source):
        samples = [_sample(setting, run) for run in range(integer("runs", runs))]
        if not all(np.array_equal(first, again) for first, again in zip(samples[0], _sample(setting, 0), strict=True)):
            raise InputError(
                "the same seed gave two different runs: draw only from self.np_random, or the rng passed in"
            )
    everything = np.concatenate([noise for *_, noise in samples])
    by_run = [list(_groups(run, *drawn)) for run, drawn in enumerate(samples)]
    u = math.log((100 + 6 * sum(map(len, by_run))) * 2 / FALSE_ALARM)
    for groups in [[("over all runs", everything)], *by_run]:
        for where, noise in groups:
            _check_moments(known, noise, where, u)
        if known.constant_variance and sharp_proxy(known) < math.inf:
            _check_constancy(known, groups, u)
    if known.sub_gaussian is not None:
        _check_tails(known.sub_gaussian, everything, u)


def _borrowed(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    """A copy that is never closed, since it may share what the original has open."""
    try:
        twin = copy.deepcopy(env)
    except TypeError as error:
        raise InputError(
            f"this Env cannot be copied ({error}): pass its id, or a function that makes a new one"
        ) from None
    twin.close = twin.unwrapped.close = lambda: None  # type: ignore[method-assign]
    return twin


def _sample(setting: Setting, run: int) -> Sample:
    runs, log = range(run, run + 1), []
    with opened(setting, runs) as (world, seeds):
        books, band, rng = Books(setting, world, runs), Band(1, world.arms.count), np.random.default_rng(seeds[0])
        for start, stop in stretches(setting, world, runs, setting.horizon):
            for t, actions in enumerate(rng.integers(world.arms.count, size=(stop - start, 1)), start):
                world.turn(t, 0, 1)
                arm = world.arms.columns[0, world.arms.slot[0], :MOST_FEATURES, actions[0]].copy()
                mean = world.offered_means()[0, actions[0]]
                world.pull(t, actions)
                if books.settle(band, actions, 0, 1) != NO_RUN:
                    raise books.violation(t, 0, actions[0])
                log.append((actions[0], arm, mean, world.rewards[0] - mean))
        if world.reveals:
            books.check_noise(setting.horizon)
    pulled, arms, means, noise = map(np.array, zip(*log, strict=True))
    return pulled, arms, means, noise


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
    if abs(noise.sum()) > sum_limit(known, len(noise), u, noise @ noise) + rounding:
        raise AssumptionError(f"the noise has mean {noise.mean():.4g} {where}, not zero; is the mean reward linear?")
    cap = square_cap(known)
    capped_limit = bennett_limit(len(noise) * clipped_variance(known), cap, u)
    if (
        noise @ noise > square_limit(known, len(noise), u) * (1 + 1e-6)
        or np.minimum(noise**2, cap).sum() > capped_limit
    ):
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
