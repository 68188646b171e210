import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from helpers import KNOWN, SPHERE, regression
from linbandit.runner.loop import run_seeds

import linbandit as lb
from linbandit.confidence.names import BUILT_IN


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


def test_thompson_draws_from_the_ellipsoids_gaussian():
    features, rewards, _ = regression(20)
    ridge = lb.Ridge(3, 3, 0.5)
    for x, y in zip(features, rewards, strict=True):
        ridge.offer(np.tile(x, (3, 1, 1)), False)
        ridge.update(np.zeros(3, np.int64), np.full(3, y))
    ridge.offer(np.tile(np.eye(3), (3, 1, 1)), False)
    root = ridge.perturbations(np.eye(3))
    np.testing.assert_allclose(root @ root.T, np.linalg.inv(features.T @ features + 0.5 * np.eye(3)))
