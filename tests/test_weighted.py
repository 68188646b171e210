"""The one-step inequality behind the betting sets, against the worst noise that a linear programme can find.

Whatever bet the code picks, Z − κ is half the change in ‖θ − θ̂‖²_P − β² at θ*.
"""

import math

import numpy as np
import pytest
from mutants import BolderBets, NoSlack
from scipy import optimize

import linbandit as lb

SIDE = np.geomspace(2e-5, 1, 110)


def excess(chosen, theta):
    """(runs, fits) ‖θ − θ̂‖²_P − β²."""
    state = chosen.state
    gap = theta - state.by_fit(state.estimate)
    return (np.einsum("fi,fij,fj->f", gap, state.matrix(), gap) - chosen._squares).reshape(chosen.runs, -1)


def worst_wealth(kind, known, history, revealed=None, power=1.0):
    """The greatest mean of exp(Z − κ) in each ellipsoid, over laws and over means in the arm's interval."""
    arm = np.eye(known.dimension)[:1]
    scale = min(known.bound, 300 * (known.sub_gaussian or math.sqrt(known.variance or 1)))
    variance, worst = revealed or known.variance, 0.0
    noise = scale * np.concatenate([-SIDE, [0], SIDE])

    def after_history(runs):
        chosen = kind(1e-3)
        chosen.reset(known, runs, None)
        for reward in history:
            chosen.observe(np.tile(arm, (runs, 1)), np.full(runs, reward))
        return chosen

    state, (low, high) = after_history(1).state, known.reward_limits
    centres, widths = state.by_fit(state.estimate)[:, 0], after_history(1)._radii / np.sqrt(state.matrix()[:, 0, 0])
    for mean in np.linspace(max((centres - widths).max(), low), min((centres + widths).min(), high), 23)[
        [0, 4, 9, 10, 12, 13, 16, 22]
    ]:
        allowed = np.unique((mean + noise).clip(low, high) - mean)
        chosen = after_history(len(allowed))
        before = excess(chosen, mean * arm)
        chosen.reveal(revealed and np.full(len(allowed), revealed))
        chosen.observe(np.tile(arm, (len(allowed), 1)), mean + allowed)
        rows, limits = [allowed**2 / (variance or scale**2)], [1]
        if known.sub_gaussian:  # a relaxation, by some of the moments that it bounds
            slopes = np.linspace(-6, 6, 481)
            rows = [
                *rows,
                *np.exp(np.outer(slopes, allowed / known.sub_gaussian).clip(max=30) - slopes[:, None] ** 2 / 2),
            ]
            limits = [*limits, *[1] * 481]
        for change in (excess(chosen, mean * arm) - before).T:
            kept = change < 40  # a reward that only a vanishing chance allows would swamp the solver
            gains = np.expm1(power * change[kept] / 2)
            equal = [allowed[kept] ** 0, allowed[kept] / math.sqrt(variance or scale**2)]
            found = optimize.linprog(-gains, np.array(rows)[:, kept], limits, equal, [1, 0])
            assert found.success and (kept.all() or known.sub_gaussian or revealed or known.variance)
            worst = max(worst, 1 - found.fun)
    return worst


def assumptions(dimension=2, theta_norm=1.0, **noise):
    return lb.Assumptions(dimension, theta_norm, 1.0, **noise)


def noisy(known, samples):
    """Rewards that use up the variance, so that the linear bet is not the only one taken."""
    return np.resize([1, -1], samples) * math.sqrt(known.variance or 0.04) + (0.3 if known.reward_range else 0.02)


@pytest.mark.parametrize("samples", [0, 3, 40, 300])
@pytest.mark.parametrize(
    "known",
    [
        assumptions(noise_bound=1.0, variance=1e-4),
        assumptions(20, 0.05, noise_bound=1.0, variance=0.0025),
        assumptions(1, 0.3, noise_bound=1.0, variance=0.16),
        assumptions(noise_bound=1.0),
        assumptions(1, 30.0, noise_bound=1.0),
        assumptions(1, reward_range=(0.0, 1.0)),
        assumptions(variance=0.01),
    ],
    ids=lambda known: f"d={known.dimension},M={known.theta_norm},B={known.bound},variance={known.variance}",
)
def test_no_noise_makes_the_wealth_grow(known, samples):
    for history in ([0.02] * samples, noisy(known, samples)):
        assert worst_wealth(lb.WeightedBernstein, known, history) <= 1 + 1e-7


def test_nor_with_a_revealed_variance():
    assert worst_wealth(lb.WeightedBernstein, assumptions(noise_bound=1.0), [0.02] * 40, revealed=0.001) <= 1 + 1e-7


def test_the_clip_needs_its_slack():
    assert worst_wealth(NoSlack, assumptions(variance=0.01), [0.02] * 40) > 1 + 1e-5


def test_a_bet_that_is_five_percent_larger_is_caught():
    known = assumptions(noise_bound=1.0, variance=0.0025)
    assert worst_wealth(BolderBets, known, noisy(known, 3000)) > 1 + 1e-6


def test_so_is_a_linear_bet_that_is_five_percent_larger():
    known = assumptions(1, noise_bound=1.0)
    assert worst_wealth(lb.EmpiricalBernstein, known, noisy(known, 300), power=1.05) > 1 + 1e-6


def test_the_learnt_variance_is_a_fair_bet():
    """E exp((1 − e^−ν)·c·τ²/B² − ν·c·r²/B²) ≤ 1, for the code's own stakes, over two-point laws and errors."""
    from linbandit.theory.bets import variance_stake

    up, down, z = (grid.ravel() for grid in np.meshgrid(SIDE[::4], SIDE[::4], np.linspace(-0.3, 0.3, 7)))
    for squares in (0.0, 1.0, 1000.0):
        (stake, gain), c = variance_stake(squares, 1.0, 5.0), 1 / 1.3**2
        outcomes = [np.exp(c * (gain * up * down - stake * (z + noise) ** 2)) for noise in (up, -down)]
        assert 1 - 1e-6 < ((down * outcomes[0] + up * outcomes[1]) / (up + down)).max() <= 1


def test_it_nears_the_best_known_sequence_for_one_mean():
    """Waudby-Smith and Ramdas's hedged sequence has these mean widths at 1,000 and 10,000 samples."""
    rng, known = np.random.default_rng(0), lb.Assumptions(1, 1.0, 1.0, reward_range=(0, 1))
    for samples, best in (
        (rng.beta(10, 30, (40, 10_000)), [0.0142, 0.0050]),
        (1.0 * (rng.random((40, 10_000)) < 0.01), [0.0186, 0.0075]),
    ):
        ends = [
            lb.intervals("empirical-bernstein", np.ones((10_000, 1)), y, known, sequence=[1000, 10_000])
            for y in samples
        ]
        assert (np.diff(ends, axis=1).mean(axis=0).ravel() / best < [1.8, 1.15]).all()
