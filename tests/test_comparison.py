import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
from helpers import SPHERE, assert_same_runs

import linbandit as lb
from linbandit.agents.names import BUILT_IN


@pytest.mark.parametrize("fresh", [False, True])
def test_run_i_is_the_same_for_any_runs_jobs_and_agents(fresh):
    options = {"horizon": 300, "env_kwargs": {"fresh_arms": fresh, "dimension": 7}}
    names = [name for name in BUILT_IN if not fresh or name != "set-membership"]
    everyone = lb.compare(SPHERE, names, runs=37, **options)
    assert_same_runs(everyone, lb.compare(SPHERE, names[::-1], runs=1, **options), slice(1))
    assert_same_runs(everyone, lb.compare(SPHERE, BUILT_IN[2:6], runs=19, jobs=2, **options), slice(19))
    other = lb.compare(SPHERE, ["losan"], runs=37, seed=1, **options)
    assert not np.array_equal(other.regret["losan"], everyone.regret["losan"])


@pytest.mark.parametrize(
    ("env", "keywords"),
    [
        (SPHERE, {"arms": 41}),
        ("linbandit/Clicks-v0", {"fresh_arms": True}),
        ("linbandit/Heteroscedastic-v0", {"reveal_variance": True}),
    ],
)
def test_blocks_and_the_stepwise_loop_give_the_same_numbers(env, keywords, monkeypatch):
    unfit = {"set-membership", "uniform"} if keywords.get("fresh_arms") else {"adaptive-bernstein", "uniform"}
    names = [name for name in BUILT_IN if name not in unfit]
    options = {"horizon": 1100, "runs": 3, "env_kwargs": keywords}
    assert all(lb.agent(name).is_compiled() for name in names)
    in_blocks = lb.compare(env, names, **options)
    assert_same_runs(in_blocks, lb.compare(env, names[:8], record={"one": lambda agent: 1}, **options))
    monkeypatch.setattr(lb.OFUL, "fits_blocks", lambda agent: False)
    assert_same_runs(in_blocks, lb.compare(env, names, **options))


def test_threads_give_the_same_numbers():
    names = ["bernstein", "cmm", "losan", "thompson"]
    assert_same_runs(
        lb.compare(SPHERE, names, horizon=2500, runs=9), lb.compare(SPHERE, names, horizon=2500, runs=9, jobs=2)
    )


def test_the_sets_rank_as_the_readme_says():
    results = lb.compare(horizon=30_000, runs=16)
    regret = results.summary()["regret_mean"]
    assert regret["abbasi-yadkori"] > regret["bernstein"] > regret["abbasi-yadkori-sharp"]
    assert regret["directional-bernstein"] < 0.5 * regret["abbasi-yadkori-sharp"]
    assert regret["weighted-bernstein"] < 0.6 * regret["losan-sharp"]
    assert results.rounds[-1] == 30_000 and 200 < len(results.rounds) <= 400


def test_regret_and_escapes_agree_with_an_independent_loop():
    from linbandit.runner.setting import run_seeds

    results = lb.compare(SPHERE, ["fixed-radius:alpha=0.95"], horizon=100, runs=12, env_kwargs={"sigma": 0.6})
    firsts, name = [], "fixed-radius:alpha=0.95"
    for run in range(12):
        env_seed, agent_seed = run_seeds(0, run)
        env, agent = gym.make(SPHERE, sigma=0.6), lb.agent("fixed-radius", alpha=0.95)
        arms = env.reset(seed=env_seed)[0]
        agent.reset(env.unwrapped.assumptions, agent_seed)
        means, escapes, regret, earned = arms @ env.unwrapped.theta, [], 0, 0
        for t in range(1, 101):
            action = agent.act(arms)
            lower, upper = agent.intervals()
            escapes += [t] * bool(((means < lower) | (means > upper)).any())
            regret += means.max() - means[action]
            reward = env.step(action)[1]
            agent.update(arms[action], reward)
            earned += reward
            if t > 3:  # before that, estimates tie
                simple_regret, width = means.max() - means[(lower + upper).argmax()], (upper - lower)[action] / 2
                recorded = [curve[name][run, t - 1] for curve in (results.simple_regret, results.width, results.reward)]
                assert recorded == pytest.approx([simple_regret, width, earned])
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
        ({"env_kwargs": {"noise": "gaussian"}, "agents": ["bernstein"]}, "needs noise_bound"),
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


def test_default_agents_that_cannot_run_are_skipped_and_named():
    results = lb.compare(env_kwargs={"noise": "student-t"}, horizon=50, runs=2)
    assert list(results.regret) == ["weighted-bernstein"] and "Skipped bernstein: Bernstein needs noise_bound" in repr(
        results
    )


def test_a_record_can_address_one_agent():
    record = {"switches": {"rarely-switching": lambda agent: agent.switches}, "runs": lambda agent: agent.runs}
    results = lb.compare(SPHERE, ["uniform", "rarely-switching"], horizon=9, runs=2, record=record)
    assert {name: list(by) for name, by in results.records.items()} == {
        "runs": ["uniform", "rarely-switching"],
        "switches": ["rarely-switching"],
    }
    assert results.to_frame().groupby("agent")["switches"].count().to_dict() == {"rarely-switching": 18, "uniform": 0}


@pytest.mark.parametrize("told", [0.2, 3.0])
def test_what_agents_are_told_is_used_and_shown(told):
    names = ["abbasi-yadkori", "martingale-mixture", "losan", "cmm", "likelihood-ratio", "fixed-radius"]
    results = lb.compare(SPHERE, names, horizon=50, runs=2, assumptions={"sub_gaussian": told})
    alone = {"sub_gaussian": told, "noise_bound": None, "variance": None}
    assert_same_runs(results, lb.compare(SPHERE, names, horizon=50, runs=2, assumptions=alone))
    summary = results.summary()
    assert summary["R"].tolist()[:5] == [told] * 5 and summary["ridge"].tolist() == pytest.approx([told**2] * 6)
    assert f"agents told sub_gaussian={told};" in results.title() and summary["guarantee"].iloc[0] == (told > 0.29)


def test_the_title_says_what_ran():
    def title(env=SPHERE, agents=("losan",)):
        return lb.compare(env, agents, horizon=5, runs=2).title()

    assert "δ = 0.5;" in title(agents=["bernstein:delta=0.5"]) and "δ = 0.05 or 0.5;" in title(
        agents=["losan", "losan:delta=0.5"]
    )
    assert "δ = 0.2;" in title(agents={"a": lb.OFUL(lb.Losan(0.2))}) and "δ" not in title(agents=["uniform", "greedy"])
    assert "sigma=0.3" in title(gym.make(SPHERE, sigma=0.3).spec)
