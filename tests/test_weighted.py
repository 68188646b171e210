"""The one-step inequality behind the weighted sets, against the worst noise that a linear program can find."""

import math

import numpy as np
import pytest
from scipy import optimize

import linbandit as lb


def one_step(known, rewards):
    """For each reward of a first pull of x = 1 at m = 0: the weight, the target, and the slack κ. The width is M."""
    chosen = lb.WeightedBernstein()
    chosen.reset(known, len(rewards), None)
    chosen.beta[:] = 1.0  # with the usual β, the cap on w·q would hide most bets
    chosen.offer(np.tile(np.eye(known.dimension)[0], (len(rewards), 1, 1)), True)
    chosen.update(np.zeros(len(rewards), np.int64), rewards)
    q = known.theta_norm**2
    h = np.expm1(chosen.state.log_det)
    weight, target = h / q, chosen.state.mean[0] * (1 + h) / h
    return weight, target, (chosen.beta**2 - 1 - weight * target**2 * h / (1 + h)) / 2


def worst_wealth(sigma, width, dimension, with_slack=True):
    known = lb.Assumptions(dimension, width, 1.0, noise_bound=1.0, variance=sigma**2)
    side = np.geomspace(sigma**2 / 2, 1, 150)
    noise, worst = np.concatenate([-side, [0], side]), 0.0
    for mean in width * np.array([-1, -0.3, 0.03, 0.1, 0.6, 1]):
        weight, target, slack = one_step(known, mean + noise)
        wealth = np.exp(weight * ((target - mean) ** 2 - target**2) / 2 - slack * with_slack)
        found = optimize.linprog(1 - wealth, [(noise / sigma) ** 2], [1], [noise**0, noise / sigma], [1, 0])
        worst = max(worst, 1 - found.fun)
    return worst


@pytest.mark.parametrize("dimension", [1, 2, 20])
@pytest.mark.parametrize("sigma", [0.01, 0.05, 0.4])
@pytest.mark.parametrize("width", [0.003, 0.02, 0.07, 0.3, 2.0])
def test_no_noise_makes_the_wealth_grow(sigma, width, dimension):
    assert worst_wealth(sigma, width, dimension) <= 1 + 1e-9


def test_the_clip_needs_its_slack():
    assert worst_wealth(0.05, 0.07, 2, with_slack=False) > 1 + 1e-5
    _, targets, _ = one_step(lb.Assumptions(2, 0.07, 1.0, noise_bound=1.0, variance=0.0025), np.array([0.5, 1.0]))
    assert math.isclose(*targets)
