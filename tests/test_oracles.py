"""Every set against its dense oracle, round by round, under every kind of assumption."""

import math
from functools import partial

import numpy as np
import oracles
import pytest
from betting_oracle import Betting

import linbandit as lb

DELTA, ROUNDS = 0.1, 260
U = math.log(1 / DELTA)
CHECKED = {*range(12), *range(12, ROUNDS, 19), ROUNDS}
KINDS = {
    "bound and variance": {"noise_bound": 1.0, "variance": 0.0025},
    "a loud variance": {"noise_bound": 0.3, "variance": 0.04},
    "bound": {"noise_bound": 0.5},
    "constant variance": {"noise_bound": 0.5, "constant_variance": True},
    "range": {"reward_range": (0.0, 1.0)},
    "range and variance": {"reward_range": (0.0, 1.0), "variance": 0.1},
    "sub-Gaussian": {"sub_gaussian": 0.2},
    "all three": {"noise_bound": 1.0, "variance": 0.01, "sub_gaussian": 0.15},
    "variance": {"variance": 0.0025},
}
RULES = {
    **{
        name + "-sharp" * sharp: partial(rule, sharp=sharp)
        for sharp in (False, True)
        for name, rule in {
            "abbasi-yadkori": oracles.abbasi_yadkori,
            "martingale-mixture": oracles.martingale_mixture,
            "losan": oracles.losan,
            "cmm": oracles.cmm,
            "likelihood-ratio": oracles.likelihood_ratio,
        }.items()
    },
    "losan:stake=0.5": partial(oracles.losan, stake=0.5),
    "lofav": lambda *given: oracles.lofav(*given, ROUNDS)[0],
    "bernstein:lazy=false": oracles.bernstein,
    "directional-bernstein:lazy=false": oracles.directional_bernstein,
    "mixed-bennett": oracles.mixed_bennett,
    "set-membership": oracles.set_membership,
    "weighted-mixture": oracles.weighted_mixture,
}


def problem(kind, d=3, seed=0):
    """Assumptions, arms, actions, and rewards of which the assumptions are true."""
    rng, known = np.random.default_rng(seed), lb.Assumptions(d, 0.9, 1.1, **KINDS[kind])
    arms = np.abs(lb.unit_vectors(rng, (d + 2, d))) * rng.uniform(0.5, 1.1, (d + 2, 1))
    actions = np.where(rng.random(ROUNDS) < 0.6, 0, rng.integers(len(arms), size=ROUNDS))
    means = arms[actions] @ np.abs(lb.unit_vectors(rng, d)) * (0.1 if known.reward_range else 0.85)
    if known.reward_range:
        return known, arms, actions, 1.0 * (rng.random(ROUNDS) < means)
    spike = 0.05 if known.sub_gaussian else min(known.bound, 0.3)
    return known, arms, actions, means + lb.noise_law("spike", 0.05, spike).draw(rng, ROUNDS)


def rounds(chosen, known, arms, actions, rewards, fixed=True, variances=None):
    """The set's intervals for the arms, in each checked round."""
    chosen.reset(known, 1, ROUNDS)
    for t in range(ROUNDS + 1):
        if t == 0 or not fixed:
            chosen.offer(arms[None], fixed)
        ends = np.array(chosen.intervals())[:, 0]
        if t in CHECKED:
            yield t, ends
        if t < ROUNDS:
            chosen.reveal(None if variances is None else variances[t : t + 1])
            chosen.update(actions[t : t + 1], rewards[t : t + 1])


def assert_agree(found, expected, t):
    np.testing.assert_array_less(np.abs(found - expected) / (expected[1] - expected[0]), 2e-5, f"round {t}")


def pairs(names):
    known = {kind: lb.Assumptions(3, 1, 1, **fields) for kind, fields in KINDS.items()}
    return [(name, kind) for name in names for kind in KINDS if not lb.confidence_set(name).lacks(known[kind])]


@pytest.mark.parametrize(("name", "kind"), pairs(RULES))
def test_published_and_spectral_sets(name, kind):
    known, arms, actions, rewards = problem(kind)
    for t, ends in rounds(
        lb.confidence_set(name, delta=DELTA), known, arms, actions, rewards, fixed=len(kind) % 2 == 0
    ):
        if t < 5 or t % 3 == 2:
            assert_agree(ends, RULES[name](known, U, arms[actions[:t]], rewards[:t], arms), t)


@pytest.mark.parametrize("d", [1, 3])
@pytest.mark.parametrize(("name", "kind"), pairs(["weighted-bernstein", "empirical-bernstein", "adaptive-bernstein"]))
def test_betting_sets(name, kind, d):
    known, arms, actions, rewards = problem(kind, d)
    oracle = Betting(
        known, DELTA, name == "weighted-bernstein", name == "adaptive-bernstein" and known.constant_variance
    )
    for t, ends in rounds(lb.confidence_set(name, delta=DELTA), known, arms, actions, rewards, fixed=d == 3):
        for step in range(oracle.count, t):
            oracle.observe(arms[actions[step]], rewards[step])
        assert_agree(ends, oracle.intervals(arms), t)


def test_the_problems_reach_every_bet():
    used = set()
    for kind in KINDS:
        known, arms, actions, rewards = problem(kind)
        oracle = Betting(known, DELTA)
        for x, y in zip(arms[actions], rewards, strict=True):
            oracle.observe(x, y)
        used |= oracle.bets
    assert used == {"sub-Gaussian", "plain", "clipped", "linear"}


@pytest.mark.parametrize("kind", ["bound and variance", "bound", "sub-Gaussian", "variance"])
def test_revealed_variances(kind):
    known, arms, actions, rewards = problem(kind)
    variances, oracle = np.random.default_rng(1).uniform(0.001, 0.004, ROUNDS), Betting(known, DELTA)
    for t, ends in rounds(lb.WeightedBernstein(DELTA), known, arms, actions, rewards, variances=variances):
        for step in range(oracle.count, t):
            oracle.observe(arms[actions[step]], rewards[step], variances[step])
        assert_agree(ends, oracle.intervals(arms), t)
    if kind != "variance":
        for t, ends in rounds(lb.WeightedMixture(DELTA), known, arms, actions, rewards, variances=variances):
            assert_agree(ends, oracles.weighted_mixture(known, U, arms[actions[:t]], rewards[:t], arms, variances), t)


@pytest.mark.parametrize("variance", [0.0025, 0.3])
@pytest.mark.parametrize(
    ("name", "rule"), [("bernstein", oracles.bernstein), ("directional-bernstein", oracles.directional_bernstein)]
)
def test_a_lazy_width_is_never_below_the_exact_one_for_its_padding(name, rule, variance):
    rng, known = np.random.default_rng(0), lb.Assumptions(2, 1.0, 1.0, noise_bound=1.0, variance=variance)
    X, chosen, excess = lb.unit_vectors(rng, (900, 2)), lb.confidence_set(name, delta=DELTA), 0
    chosen.reset(known, 1, None)
    chosen.offer(X[None, :3], True)
    for t in range(1, len(X)):
        chosen.observe(X[None, t - 1], np.zeros(1))
        width, levels = np.diff(chosen.intervals(), axis=0)[0, 0], chosen.read_band(None).levels[0]
        exact = np.diff(rule(known, U, X[:t], np.zeros(t), X[:3], padding=levels["gamma"]), axis=0)[0]
        assert (width >= exact * (1 - 1e-9)).all()
        excess = max(excess, (width / exact).max() - 1)
        if name == "directional-bernstein":  # the mixture's width may hide a level's
            costs = [cost for _, cost, _ in oracles.directional_costs(known, U, X[:t], levels["gamma"])]
            assert (levels["cost"] >= np.array(costs) - 1e-9).all()
    assert 1e-8 < excess < 0.03


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", ["cmm-sharp", "likelihood-ratio-sharp", "set-membership"])
def test_the_solvers_on_awkward_arms(name, seed):
    """Repeated, parallel and one-hot arms in few directions, with θ* on the ball and noise on its bound."""
    rng, known = np.random.default_rng(seed), lb.Assumptions(6, 1.0, 1.0, noise_bound=0.1, variance=0.01)
    arms = np.vstack([np.eye(6)[:2], 0.5 * np.eye(6)[:1], lb.unit_vectors(rng, (2 + seed, 6))])
    actions = rng.integers(len(arms), size=ROUNDS)
    rewards = arms[actions] @ lb.unit_vectors(rng, 6) + rng.choice(
        [-0.1, 0.1, -0.05, 0.05], ROUNDS, p=[0.02, 0.02, 0.48, 0.48]
    )
    for t, ends in rounds(lb.confidence_set(name, delta=DELTA), known, arms, actions, rewards):
        if t in (2, 5, 31, ROUNDS):
            np.testing.assert_allclose(ends, RULES[name](known, U, arms[actions[:t]], rewards[:t], arms), atol=2e-5)


def test_the_repaired_lofav_is_never_narrower_than_its_authors():
    rng, known = np.random.default_rng(0), lb.Assumptions(1, 1.0, 1.0, noise_bound=1.0)
    y = 1 + np.where(np.arange(1500) >= 1400, 1.0, lb.noise_law().draw(rng, 1500))
    X, wider = np.ones((1500, 1)), 0
    for t in (10, 300, 1420, 1500):
        chosen = lb.Lofav(DELTA)
        chosen.reset(known, 1, 1500)
        chosen.fit(X[:t], y[:t])
        lower, upper = np.array(chosen.intervals_at(X[None, :1]))[:, 0, 0]
        authors, betas = oracles.lofav(known, U, X[:t], y[:t], X[:1], 1500, repaired=False)
        assert lower <= authors[0, 0] + 1e-12 and upper >= authors[1, 0] - 1e-12
        own = chosen._radii[1::2] ** 2 / 2 * 0.25 ** np.arange(1, len(betas) + 1)
        np.testing.assert_allclose(own, oracles.lofav(known, U, X[:t], y[:t], X[:1], 1500)[1], rtol=1e-7)
        wider = max(wider, (own / betas).max())
    assert wider > 1.0001
