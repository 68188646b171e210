import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
from helpers import SPHERE, assert_same_runs

import linbandit as lb
from linbandit.confidence.names import BUILT_IN


@pytest.mark.parametrize("fresh", [False, True])
def test_run_i_is_the_same_for_any_runs_jobs_and_agents(fresh):
    options = {"horizon": 300, "env_kwargs": {"fresh_arms": fresh, "dimension": 7}}
    everyone = lb.compare(SPHERE, BUILT_IN, runs=37, **options)
    assert_same_runs(everyone, lb.compare(SPHERE, BUILT_IN[::-1], runs=1, **options), slice(1))
    assert_same_runs(everyone, lb.compare(SPHERE, BUILT_IN[2:6], runs=19, jobs=2, **options), slice(19))
    other = lb.compare(SPHERE, ["losan"], runs=37, seed=1, **options)
    assert not np.array_equal(other.regret["losan"], everyone.regret["losan"])


def test_the_sets_rank_as_the_readme_says():
    results = lb.compare(horizon=30_000, runs=16)
    regret = results.summary()["regret_mean"]
    assert regret["abbasi-yadkori"] > regret["bernstein"] > regret["abbasi-yadkori-sharp"]
    assert regret["directional-bernstein"] < 0.5 * regret["abbasi-yadkori-sharp"]
    assert regret["weighted-bernstein"] < 0.6 * regret["losan-sharp"]
    assert results.rounds[-1] == 30_000 and 200 < len(results.rounds) <= 400


def test_regret_and_escapes_agree_with_an_independent_loop():
    from linbandit.runner.loop import run_seeds

    results = lb.compare(SPHERE, ["fixed-radius:alpha=0.95"], horizon=100, runs=12, env_kwargs={"sigma": 0.6})
    firsts = []
    for run in range(12):
        env_seed, agent_seed = run_seeds(0, run)
        env, agent = gym.make(SPHERE, sigma=0.6), lb.agent("fixed-radius", alpha=0.95)
        arms = env.reset(seed=env_seed)[0]
        agent.reset(env.unwrapped.assumptions, agent_seed)
        means, escapes, regret = arms @ env.unwrapped.theta, [], 0
        for t in range(1, 101):
            action = agent.act(arms)
            lower, upper = agent.intervals()
            escapes += [t] * bool(((means < lower) | (means > upper)).any())
            regret += means.max() - means[action]
            agent.update(arms[action], env.step(action)[1])
        firsts.append(min(escapes, default=0))
        assert results.regret["fixed-radius:alpha=0.95"][run, -1] == pytest.approx(regret)
    assert results.first_escape["fixed-radius:alpha=0.95"].tolist() == firsts
    assert len(set(firsts)) > 3


def test_agents_without_intervals_or_checks_report_no_escapes():
    assert lb.compare(SPHERE, ["uniform"], horizon=5, runs=2).escaped == {"uniform": None}
    assert lb.compare(SPHERE, ["losan"], horizon=5, runs=2, coverage=False).escaped == {"losan": None}


def test_agents_that_are_told_too_much_lose_their_guarantee():
    def guaranteed(**told):
        return lb.compare(SPHERE, ["bernstein"], horizon=5, runs=2, assumptions=told).agents["bernstein"]["guarantee"]

    assert guaranteed(theta_norm=2.0) and not guaranteed(variance=1e-4)


def test_memory_does_not_grow_with_the_horizon():
    def peak(horizon):
        tracemalloc.start()
        lb.compare(SPHERE, ["abbasi-yadkori"], horizon=horizon, runs=16)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak(10)
    assert peak(30_000) < 1.2 * peak(3000)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delta": 1.0}, "between 0 and 1"),
        ({"horizon": 0}, "horizon"),
        ({"runs": 2.5}, "runs"),
        ({"runs": 10**9}, "limit"),
        ({"agents": ["bernstien"]}, "did you mean 'bernstein'"),
        ({"agents": ["bernstein:epsilom=0.5"]}, "did you mean 'epsilon'"),
        ({"agents": ["bernstein:ridge=0"]}, "ridge must be positive"),
        ({"agents": ["bernstein:ridge=1e-30"]}, "lost in rounding"),
        ({"agents": {"a": lb.Bernstein()}}, "OFUL"),
        ({"agents": {"a": lb.Uniform()}, "delta": 0.1}, "delta="),
        ({"env": "linbandit/Spere-v0"}, "did you mean 'linbandit/Sphere-v0'"),
        ({"env": "CartPole-v1"}, "assumptions"),
        ({"env_kwargs": {"sigam": 0.1}}, "did you mean 'sigma'"),
        ({"env_kwargs": {"noise": "gaussian"}}, "needs noise_bound"),
        ({"env_kwargs": {"dimension": 10**6}}, "limit of 4,096"),
        ({"env_kwargs": {"arms": 10**9}}, "limit"),
        ({"assumptions": {"variance": 2.0}}, "above the squared noise bound"),
        ({"env": "linbandit/Heteroscedastic-v0", "agents": ["adaptive-bernstein"]}, "constant_variance"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(options, message, tmp_path):
    with pytest.raises(lb.InputError, match=message):
        lb.compare(**{"horizon": 10, "runs": 2, "out": tmp_path / "out"} | options)
    assert not list(tmp_path.iterdir())
