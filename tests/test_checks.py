"""Data that contradict the assumptions are refused as they arrive, and honest data never are."""

import math

import numpy as np
import pytest
from helpers import KNOWN, SPHERE, regression
from scipy import stats

import linbandit as lb
from linbandit.theory import plausibility
from linbandit_envs.noise import LAWS, Spike


@pytest.mark.parametrize("seed", range(10))
def test_logged_rows_with_400_times_the_variance_are_refused(seed):
    rng = np.random.default_rng(seed)
    features, known = lb.unit_vectors(rng, (200, 3)), KNOWN.replace({"variance": 1e-4})
    with pytest.raises(lb.AssumptionError, match="variance"):
        lb.intervals("weighted-bernstein", features, features[:, 0] / 2 + rng.choice([-0.2, 0.2], 200), known)


def test_a_loud_start_is_not_diluted_by_a_quiet_end():
    features, _, theta = regression(40_000)
    noise = np.resize([-0.5, 0.5], 40_000) * (np.arange(40_000) < 300)
    with pytest.raises(lb.AssumptionError, match="variance"):
        lb.intervals("losan", features, features @ theta + noise, KNOWN)


def test_revealed_variances_are_checked():
    features, _, theta = regression(2000)
    with pytest.raises(lb.AssumptionError, match="variance"):
        lb.intervals("losan", features, features @ theta + np.resize([-0.1, 0.1], 2000), KNOWN, variance=1e-4)


def play(known, noise, name="abbasi-yadkori"):
    arms, agent = lb.unit_vectors(np.random.default_rng(0), (8, 3)), lb.agent(name)
    agent.reset(known, 0)
    for size in noise:
        arm = arms[agent.act(arms)]
        agent.update(arm, float(arm[0] / 4 + size))


@pytest.mark.parametrize(
    "fields", [{"noise_bound": 0.01}, {"sub_gaussian": 0.01}, {"noise_bound": 1.0, "variance": 1e-4}]
)
def test_an_own_loop_refuses_loud_noise_soon(fields):
    with pytest.raises(lb.AssumptionError, match="contradict"):
        play(lb.Assumptions(3, 1, 1, **fields), np.random.default_rng(0).choice([-0.5, 0.5], 60))


def test_an_own_loop_names_a_late_outlier():
    with pytest.raises(lb.AssumptionError, match=r"update 501 .*noise_bound"):
        play(lb.Assumptions(3, 1, 1, noise_bound=0.01), 0.05 * (np.arange(1000) == 500))


@pytest.mark.parametrize("law", LAWS)
def test_honest_noise_at_the_edge_of_its_declaration_passes(law):
    noise = lb.noise_law(law, 0.3)
    play(
        lb.Assumptions(3, 0.25, 1, **noise.declared()), noise.draw(np.random.default_rng(0), 3000), "weighted-bernstein"
    )
    lb.compare(SPHERE, ["weighted-bernstein"], horizon=5000, runs=64, env_kwargs={"noise": noise})


@pytest.mark.parametrize(("horizon", "message"), [(20_000, "by round"), (400, "over all runs")])
def test_a_comparison_refuses_a_variance_that_is_understated_fourfold(horizon, message, tmp_path):
    class Understated(Spike):
        def declared(self):
            return {"noise_bound": 1.0, "variance": self.sigma**2 / 4}

    with pytest.raises(lb.AssumptionError, match=f"{message}.*variance"):
        lb.compare(
            SPHERE, ["weighted-bernstein"], horizon=horizon, env_kwargs={"noise": Understated(0.1, 1.0)}, out=tmp_path
        )
    with pytest.raises(lb.InputError, match=r"unfinished|not a results folder"):
        lb.load(tmp_path)


@pytest.mark.parametrize("count", [1, 30, 10_000, 10**8])
def test_the_limits_keep_their_level_under_the_worst_laws(count):
    u, rate = math.log(1e6), 0.01 / 1.01
    spikes = stats.binom.isf(1e-6, count, rate)
    squares, total = spikes + (count - spikes) * 1e-4, spikes - (count - spikes) * 0.01
    assert squares <= plausibility.square_limit(KNOWN, count, u) <= 2.2 * squares + 1
    assert total <= plausibility.sum_limit(KNOWN, count, u, squares) <= 3 * total + 6
    gaussian = lb.Assumptions(1, 1, 1, sub_gaussian=2.0)
    assert 1 <= plausibility.square_limit(gaussian, count, u) / (4 * stats.chi2.isf(1e-6, count)) < 2
    assert 1 <= plausibility.size_limit(gaussian, count, u) / (2 * stats.norm.isf(5e-7 / count)) < 1.6


def test_masked_values_are_refused():
    features, rewards, _ = regression(9)
    masked, agent = np.ma.masked_array(rewards, np.arange(9) == 4), lb.agent("losan")
    agent.reset(KNOWN)
    for call in (
        lambda: lb.intervals("losan", features, masked, KNOWN),
        lambda: lb.intervals("losan", list(np.ma.masked_less(features, 0)), rewards, KNOWN),
        lambda: agent.update(features, masked),
        lambda: agent.update(features[0], masked[4]),
        lambda: agent.act(np.ma.masked_less(features, 0)),
    ):
        with pytest.raises(lb.InputError, match="masked"):
            call()
    lb.intervals("losan", features, np.ma.masked_array(rewards), KNOWN)
