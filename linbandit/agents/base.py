"""An agent is batched for the runner, with a single-run shell for users' own loops."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from linbandit.confidence.base import Band, ConfidenceSet, constructor_repr
from linbandit_envs.foundation.arrays import Floats, Ints, read_only
from linbandit_envs.foundation.assumptions import ROUNDING, Assumptions
from linbandit_envs.foundation.errors import AssumptionError, InputError, float_array, integer, real


class Agent:
    """Subclass with `choose`, and usually `start`, `offer` and `learn`. Agents never see θ*.

    confidence_set: the set whose assumptions the agent relies on, if any.
    band: the intervals that the last `choose` used, or None for an agent without any.
    """

    confidence_set: ConfidenceSet | None = None
    band: Band | None = None
    guarantee = False
    _own_loop = False

    def __repr__(self) -> str:
        return constructor_repr(self)

    def start(self, assumptions: Assumptions, seeds: Sequence[int | None], horizon: int | None) -> None:
        """Begin one run for each seed. Run i may use `self.rngs[i]` and no other randomness."""
        self.assumptions, self.runs = assumptions, len(seeds)
        self.rngs = [np.random.default_rng(seed) for seed in seeds]
        self.band = None

    def offer(self, arms: Floats, fixed: bool) -> None:
        """Take (runs, arms, dimension) arms. `fixed` ones are offered once; others in every round."""
        self.arms = arms

    def choose(self) -> Ints:
        """(runs,) indices of arms."""
        raise NotImplementedError

    def learn(self, actions: Ints, rewards: Floats) -> None:
        """Take the (runs,) rewards of the chosen arms."""

    def estimates(self) -> Floats | None:
        """(runs, arms) estimated means as of the last `choose`. Simple regret is that of the greatest."""
        return None if self.band is None else self.band.centre.T

    def reset(self, assumptions: Assumptions, seed: int | None = None, horizon: int | None = None) -> None:
        """Begin a single run, to be played with `act` and `update`."""
        if not isinstance(assumptions, Assumptions):
            raise InputError(f"reset takes an Assumptions, such as env.unwrapped.assumptions, got {assumptions!r}")
        seed = None if seed is None else integer("seed", seed, 0)
        horizon = None if horizon is None else integer("horizon", horizon)
        if self.confidence_set is not None:
            self.confidence_set.check(assumptions, horizon)
        self.start(assumptions, [seed], horizon)
        self._own_loop = True
        self._contents: bytes | None = None  # of the arms on offer
        self._fixed = False
        self._chosen = np.zeros(1, np.int64)
        self._chosen_contents: bytes | None = None
        low, high, noise = assumptions.reward_tolerance()
        reach = noise + assumptions.mean_bound * (1 + 3 * ROUNDING)
        self._least_reward, self._greatest_reward = max(low, -reach), min(high, reach)

    def act(self, arms: Any) -> int:
        """The index of the row of `arms`, an (arms, dimension) matrix, to pull."""
        if not self._own_loop:
            raise InputError("call reset(assumptions) before act")
        dimension = self.assumptions.dimension
        if not (self._fixed and _is_plain(arms, 2, dimension) and arms.tobytes() == self._contents):
            self._offer_single(float_array("arms", arms, (None, dimension)))
        assert self._contents is not None
        self._chosen = self.choose()
        action, size = int(self._chosen[0]), 8 * dimension
        self._chosen_contents = self._contents[action * size : (action + 1) * size]
        return action

    def update(self, arm: Any, reward: float) -> None:
        """Learn the reward of `arm`, a feature vector. It need not be the one that `act` chose."""
        if not self._own_loop:
            raise InputError("call reset(assumptions) before update")
        if not (isinstance(reward, float) and self._least_reward < reward < self._greatest_reward):
            reward = real("reward", reward.item() if isinstance(reward, np.ndarray) and reward.ndim == 0 else reward)
            if not self._least_reward <= reward <= self._greatest_reward:
                raise AssumptionError(
                    f"reward {reward!r} is outside [{self._least_reward:.4g}, {self._greatest_reward:.4g}], which is "
                    "all that reward_range, noise_bound, theta_norm and arm_norm allow"
                )
        dimension = self.assumptions.dimension
        if not _is_plain(arm, 1, dimension) or arm.tobytes() != self._chosen_contents:
            self._offer_single(float_array("arm", arm, (dimension,))[None])
            self._chosen = np.zeros(1, np.int64)
        self.learn(self._chosen, np.array([reward], np.float64))
        if not self._fixed:
            self._chosen_contents = None

    def intervals(self) -> tuple[Floats, Floats]:
        """Lower and upper ends for the arms of the last `act`. Call it before `update`."""
        if self.band is None:
            raise InputError("there are no intervals: call act first, on an agent that has a confidence set")
        lower, upper = self.band.bounds()
        return lower[0], upper[0]

    def _offer_single(self, arms: Floats) -> None:
        """Arms count as fixed once they come a second time."""
        contents = arms.tobytes()
        repeated = contents == self._contents
        if repeated and self._fixed:
            return
        if not len(arms):
            raise InputError("there must be at least one arm")
        self.assumptions.check_arms(arms)
        self.offer(read_only(arms.T.copy().T[None]), repeated)
        self._contents, self._chosen_contents, self._fixed = contents, None, repeated


def _is_plain(value: Any, axes: int, dimension: int) -> bool:
    return type(value) is np.ndarray and value.ndim == axes and value.shape[-1] == dimension and value.dtype == "f8"
