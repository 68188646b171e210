import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from helpers import KNOWN, SPHERE, regression

import linbandit as lb
from linbandit.agents.names import BUILT_IN
from linbandit.runner.setting import run_seeds


def play(agent, env, arms, rounds):
    actions, regret = [], 0.0
    for _ in range(rounds):
        actions.append(agent.act(arms))
        next_arms, reward, _, _, info = env.step(actions[-1])
        agent.update(arms[actions[-1]], reward)
        arms, regret = next_arms, regret + info["regret"]
    return actions, regret, arms


@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.parametrize("name", BUILT_IN)
def test_an_own_loop_repeats_the_runner_and_survives_copying(name, fresh):
    if fresh and name == "set-membership":
        with pytest.raises(lb.InputError, match="fixed arms"):
            lb.compare(SPHERE, [name], env_kwargs={"fresh_arms": True})
        return
    env_seed, agent_seed = run_seeds(0, 1)
    env, agent = gym.make(SPHERE, fresh_arms=fresh), lb.agent(name)
    agent.reset(env.unwrapped.assumptions, agent_seed, 120)
    _, early, arms = play(agent, env, env.reset(seed=env_seed)[0], 60)
    twins = copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))
    continued = [play(twin, copy.deepcopy(env), arms, 60)[:2] for twin in (*twins, agent)]
    assert continued[0] == continued[1] == continued[2]
    results = lb.compare(SPHERE, [name], horizon=120, runs=2, env_kwargs={"fresh_arms": fresh})
    assert results.regret[name][1, -1] == pytest.approx(early + continued[0][1])


def test_ties_are_broken_evenly_by_the_seed():
    arms = lb.unit_vectors(np.random.default_rng(0), (4, 3))

    def first(seed):
        agent = lb.agent("abbasi-yadkori")
        agent.reset(KNOWN, seed)
        return agent.act(arms)

    choices = [first(seed) for seed in range(400)]
    assert np.bincount(choices).min() > 70
    assert choices[:20] == [first(seed) for seed in range(20)]


def test_arms_may_change_in_place_and_in_number_and_updates_may_be_off_policy():
    features, rewards, _ = regression(40)
    agent, arms = lb.agent("losan"), features[:5].copy()
    agent.reset(KNOWN, 0)
    for t, (x, y) in enumerate(zip(features, rewards, strict=True)):
        agent.act(features[: 1 + t % 7])
        agent.update(list(x), y)
    agent.act(arms)
    arms[0] = features[9]
    action = agent.act(arms)
    expected = lb.intervals("losan", features, rewards, KNOWN, at=arms)
    np.testing.assert_allclose(agent.intervals(), expected)
    assert action == expected[1].argmax()


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("act", [[[0.1, np.nan, 0]]], "finite"),
        ("act", [np.zeros((2, 4))], "shape"),
        ("act", [np.zeros((0, 3))], "at least one"),
        ("act", [np.ones((2, 3))], "arm_norm"),
        ("update", [np.ones(3), 0.0], "arm_norm"),
        ("update", [np.array([np.inf, 0, 0]), 0.0], "finite"),
        ("update", [np.eye(3)[0], np.nan], "finite"),
        ("update", [np.eye(3)[0], "1"], "number"),
        ("update", [np.eye(3)[0], 2.5], "reward_range"),
    ],
)
def test_bad_input_changes_nothing(method, arguments, message):
    agent = lb.agent("bernstein")
    agent.reset(KNOWN.replace({"reward_range": (-2, 2)}), 0)
    agent.act(np.eye(3))
    twin = copy.deepcopy(agent)
    with pytest.raises(lb.InputError, match=message):
        getattr(agent, method)(*arguments)
    for each in (agent, twin):
        each.update(np.eye(3)[1], 0.5)
        each.act(np.eye(3))
    np.testing.assert_array_equal(agent.intervals(), twin.intervals())


def test_a_reward_that_the_bounds_rule_out_is_refused():
    agent = lb.agent("losan")
    agent.reset(KNOWN)
    agent.update(np.eye(3)[0], 2.0)
    with pytest.raises(lb.AssumptionError, match=r"outside \[-2, 2\]"):
        agent.update(np.eye(3)[0], 2.01)


def test_rarely_switching_switches_logarithmically_often():
    record = {"switches": lambda agent: agent.switches, "log_det": lambda agent: agent.confidence_set.state.log_det}
    found = lb.compare(SPHERE, ["rarely-switching"], horizon=3000, runs=4, record=record)
    switches, log_det = (found.records[name]["rarely-switching"][:, -1] for name in record)
    assert (switches > 10).all() and (switches <= 1 + log_det / np.log(2)).all()
    assert not found.escaped["rarely-switching"].any()


@pytest.mark.parametrize("sigma", [0.05, 0.1, 0.3, 0.7])
def test_rarely_switching_renews_when_the_determinant_has_exactly_doubled(sigma):
    options = {"env_kwargs": {"sigma": sigma, "noise_bound": 1.3}, "assumptions": {"theta_norm": 1.3}, "horizon": 2}
    found = lb.compare(SPHERE, ["rarely-switching"], record={"switches": lambda agent: agent.switches}, **options)
    assert (found.records["switches"]["rarely-switching"] == [1, 2]).all()


@pytest.mark.parametrize(
    "name", ["thompson:scale=0.3", "thompson:set=weighted-bernstein,scale=0.7", "gaussian-thompson"]
)
def test_thompson_pulls_each_arm_as_often_as_its_gaussian_favours_it(name):
    features, rewards, _ = regression(6)
    agent, arms, rng = lb.agent(name), lb.unit_vectors(np.random.default_rng(1), (40, 3)), np.random.default_rng(0)
    agent.reset(KNOWN, 0)
    agent.update(features, rewards)
    centre, matrix, radius = (part[0] for part in agent.confidence_set.ellipsoid())
    if name == "gaussian-thompson":
        np.testing.assert_allclose(matrix / radius**2, np.eye(3) + features.T @ features / 0.01)
    draws = rng.multivariate_normal(centre, (agent.scale * radius) ** 2 * np.linalg.inv(matrix), 200_000)
    expected = np.bincount((draws @ arms.T).argmax(axis=1), minlength=40) / len(draws)
    found = np.bincount([agent.act(arms) for _ in range(6000)], minlength=40) / 6000
    assert expected.max() < 0.95 and np.abs(found - expected).max() < 0.025


@pytest.mark.parametrize("name", ["abbasi-yadkori", "bernstein", "weighted-bernstein", "cmm", "rarely-switching"])
def test_a_batch_is_its_rows_and_intervals_are_never_stale(name):
    features, rewards, _ = regression(50)
    arms, variances = features[:5], np.full(50, 0.01)
    together, apart = lb.agent(name), lb.agent(name)
    for agent in (together, apart):
        agent.reset(KNOWN.replace({"variance": 0.1}), 0)
        agent.act(arms)
    together.update(features, rewards, variance=variances)
    for x, y in zip(features, rewards, strict=True):
        apart.intervals(at=arms[1:] - arms[0])
        apart.update(x, y, variance=0.01)
    expected = lb.intervals(
        together.confidence_set, features, rewards, together.assumptions, at=arms, variance=variances
    )
    for agent in (together, apart):
        np.testing.assert_allclose(agent.intervals(), expected, atol=1e-9)
        np.testing.assert_allclose(agent.intervals(at=arms), expected, atol=1e-9)
    assert together.act(arms) == apart.act(arms)


def test_asking_about_differences_does_not_change_what_update_learns():
    arms, asked, quiet = np.eye(3), lb.agent("losan"), lb.agent("losan")
    for agent in (asked, quiet):
        agent.reset(KNOWN, 0)
        for _ in range(5):
            action = agent.act(arms)
            agent is asked and agent.intervals(at=arms - arms[::-1])
            agent.update(arms[action], 0.5)
    np.testing.assert_array_equal(asked.intervals(), quiet.intervals())
