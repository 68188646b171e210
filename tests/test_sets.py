"""Properties that every set in the table must have."""

import math

import numpy as np
import oracles
import pandas as pd
import pytest
from helpers import KNOWN, regression
from scipy import stats

import linbandit as lb
from linbandit.agents.names import BUILT_IN
from linbandit.confidence.names import SETS

NAMES = [name for name in BUILT_IN if name in SETS]
FEATURES, REWARDS, THETA = regression()
AT = np.vstack([FEATURES[:4], np.zeros(3)])


def ends(name, features=FEATURES, rewards=REWARDS, known=KNOWN, at=AT, **options):
    return np.array(lb.intervals(name, features, rewards, known, at=at, **options))


def assert_close(found, expected):
    assert (np.abs(found - expected) <= 1e-7 * (expected[1] - expected[0])).all()


@pytest.mark.parametrize("unit", [1e-6, 1e6])
@pytest.mark.parametrize("name", NAMES)
def test_units(name, unit):
    in_rewards = KNOWN.replace({"theta_norm": unit, "noise_bound": unit, "variance": 0.01 * unit**2})
    assert_close(ends(name, rewards=REWARDS * unit, known=in_rewards) / unit, ends(name))
    in_features = KNOWN.replace({"theta_norm": 1 / unit, "arm_norm": unit})
    assert_close(ends(name, FEATURES * unit, known=in_features, at=AT * unit), ends(name))


@pytest.mark.parametrize("name", NAMES)
def test_rotation(name):
    rotation = stats.ortho_group.rvs(3, random_state=0)
    assert_close(ends(name, FEATURES @ rotation, at=AT @ rotation), ends(name))


@pytest.mark.parametrize("name", NAMES)
def test_a_sequence_covers_narrows_and_ends_at_the_last_interval(name):
    lower, upper = ends(name, sequence=True)
    assert lower.shape == (300, 5)
    assert (lower[:, -1] == 0).all() and (upper[:, -1] == 0).all()  # the zero arm
    if lb.confidence_set(name).guarantee:
        assert (lower <= AT @ THETA).all() and (upper >= AT @ THETA).all()
    widths = (upper - lower)[:, :4]
    if name not in ("zhou", "zhao"):  # whose default ridges outweigh 300 rows
        assert (widths[-1] < 0.8 * widths[0]).all()
    for count in (1, 2, 50, 300):
        alone = ends(name, sequence=[count])[:, 0]
        assert (
            np.abs([lower[count - 1], upper[count - 1]] - alone)
            <= (0.01 if "bernstein" in name else 1e-7) * widths.max()
        ).all()


@pytest.mark.parametrize("name", NAMES)
def test_fixed_arms_give_what_logged_rows_give(name):
    arms, rng = FEATURES[:6], np.random.default_rng(1)
    actions = np.repeat(rng.integers(6, size=60), 5)
    rewards = arms[actions] @ THETA + rng.uniform(-0.1, 0.1, 300)
    chosen = lb.confidence_set(name, **{"lazy": False} if name in ("bernstein", "directional-bernstein") else {})
    expected = ends(chosen, arms[actions], rewards, at=arms)
    chosen.reset(KNOWN, 1, 300)
    chosen.offer(arms[None], True)
    for action, reward in zip(actions, rewards, strict=True):
        chosen.update(np.array([action]), np.array([reward]))
    assert_close(np.array(chosen.intervals())[:, 0], expected)


@pytest.mark.parametrize("ridge", [1e-7, 1e-10, 1e-14])
def test_a_tiny_ridge_does_not_narrow_a_repeated_arm(ridge):
    chosen, arm = lb.Bernstein(ridge=ridge, lazy=False), FEATURES[:1]
    expected = ends(chosen, arm.repeat(200, axis=0), np.zeros(200), at=arm)
    chosen.reset(KNOWN, 1, None)
    chosen.offer(arm[None], True)
    for _ in range(200):
        chosen.update(np.zeros(1, np.int64), np.zeros(1))
    np.testing.assert_allclose(np.array(chosen.intervals())[:, 0], expected, rtol=1e-6)


@pytest.mark.parametrize("variance", [0.01, 0.5])
@pytest.mark.parametrize("kind", [lb.Bernstein, lb.DirectionalBernstein])
def test_lazy_eigenvalues_stay_within_three_percent(kind, variance):
    features, rewards, _ = regression(2500)
    known = KNOWN.replace({"variance": variance})
    lazy, fresh = (
        np.diff(ends(kind(lazy=lazy), features, rewards, known, AT[:4], sequence=True), axis=0)
        for lazy in (True, False)
    )
    assert 1e-4 < np.abs(lazy / fresh - 1).max() <= 0.03


def test_the_earlier_bernstein_bounds_follow_their_formulas():
    lam, t, u, sigma = 7.0, 300, math.log(20), 0.1
    A = FEATURES.T @ FEATURES + lam * np.eye(3)
    iota, log_det = math.log(4 * t * t) + u, np.linalg.slogdet(A / lam)[1]
    betas = {
        lb.Zhou: 8 * sigma * math.sqrt(3 * math.log(1 + t / (3 * lam)) * iota) + 4 * iota,
        lb.Zhao: (16 * sigma * math.sqrt(t * iota) + 6 * iota) / math.sqrt(lam),
        lb.Faury: sigma**2 * math.sqrt(lam) / 2 + (log_det + 6 * math.log(2) + 2 * u) / math.sqrt(lam),
    }
    for kind, beta in betas.items():
        lower, upper = ends(kind(ridge=lam))[:, 0]
        width = (beta + math.sqrt(lam)) * math.sqrt(AT[0] @ np.linalg.solve(A, AT[0]))
        assert (upper - lower) / 2 == pytest.approx(width)


def test_an_intersection_splits_delta():
    both = lb.Intersection(lb.Losan(0.1), lb.Bernstein(0.1))
    first, second = ends(lb.Losan(0.05)), ends(lb.Bernstein(0.05))
    np.testing.assert_allclose(ends(both), [np.maximum(first[0], second[0]), np.minimum(first[1], second[1])])
    assert both.guarantee and both.delta == 0.1
    assert not lb.Intersection(lb.Losan(), lb.FixedRadius()).guarantee


def test_adaptive_bernstein_ignores_the_declared_variance():
    blind = KNOWN.replace({"variance": None})
    np.testing.assert_array_equal(ends("adaptive-bernstein", known=blind), ends("adaptive-bernstein"))


def test_a_set_that_holds_surely_takes_no_share_of_delta():
    both = ends(lb.Intersection(lb.Losan(0.1), lb.SetMembership()))
    first, second = ends(lb.Losan(0.1)), ends("set-membership")
    np.testing.assert_allclose(both, [np.maximum(first[0], second[0]), np.minimum(first[1], second[1])], atol=1e-9)


def test_empirical_bernstein_is_weighted_bernstein_told_only_the_bound():
    bare = lb.Assumptions(3, 1.0, 1.0, noise_bound=1.0)
    np.testing.assert_array_equal(ends("empirical-bernstein", variance=0.01), ends("weighted-bernstein", known=bare))


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("weighted-bernstein", "plug-in-variance")])
def test_a_variance_alone_is_refused_by_sets_that_need_more(name):
    with pytest.raises(lb.InputError, match="needs noise_bound"):
        ends(name, known=lb.Assumptions(3, 1.0, 1.0, variance=0.01))


@pytest.mark.parametrize("name", NAMES)
def test_only_two_sets_use_a_revealed_variance(name):
    known = KNOWN.replace({"variance": 0.25})
    widths = [
        np.diff(ends(name, known=known, variance=variance), axis=0)[0, :4] for variance in (None, np.full(300, 0.01))
    ]
    assert (widths[1] < 0.8 * widths[0]).all() if name.startswith("weighted-") else np.array_equal(*widths)


@pytest.mark.parametrize("name", NAMES)
def test_asking_changes_nothing_and_observing_is_updating(name):
    arms, rng = np.array([FEATURES[:6], FEATURES[6:12]]), np.random.default_rng(0)
    asked, quiet = (lb.confidence_set(name) for _ in range(2))
    for each in (asked, quiet):
        each.reset(KNOWN, 2, 40)
        each.offer(arms, True)
    for actions in rng.integers(6, size=(40, 2)):
        features = arms[[0, 1], actions]
        asked.intervals_at(arms[:, :3] - arms[:, 3:])
        asked.update(actions, features @ THETA)
        quiet.observe(features, features @ THETA)
        np.testing.assert_allclose(asked.intervals(), quiet.intervals(), rtol=0, atol=1e-8 * (name == "set-membership"))
    lazy, width = getattr(asked, "lazy", False), np.ptp(asked.intervals(), axis=0)
    assert (np.abs(np.subtract(asked.intervals_at(arms), asked.intervals())) < (0.01 if lazy else 1e-6) * width).all()


@pytest.mark.parametrize("name", ["abbasi-yadkori", "losan", "weighted-bernstein", "weighted-mixture"])
def test_an_ellipsoid_holds_the_sets_intervals(name):
    chosen = lb.confidence_set(name)
    chosen.reset(KNOWN, 1, None)
    chosen.fit(FEATURES, REWARDS)
    centre, matrix, radius = chosen.ellipsoid()
    np.testing.assert_allclose(oracles.about(centre[0], matrix[0], radius[0], AT[:4]), ends(name)[:, :4])


def test_intervals_takes_delta_and_parameters_in_a_name():
    expected = ends(lb.Bernstein(0.01, epsilon=0.5))
    np.testing.assert_array_equal(ends("bernstein:epsilon=0.5", delta=0.01), expected)
    np.testing.assert_array_equal(ends(lb.Bernstein(epsilon=0.5), delta=0.01), expected)
    with pytest.raises(lb.InputError, match="says otherwise"):
        ends("bernstein:delta=0.5", delta=0.01)


@pytest.mark.parametrize(
    ("name", "hint"), [("oful", None), ("ucb", None), ("Losan", "losan"), ("bennett", "mixed-bennett")]
)
def test_an_unknown_name_suggests_something_sensible_or_nothing(name, hint):
    with pytest.raises(lb.InputError) as caught:
        lb.confidence_set(name)
    assert f"did you mean {hint!r}" in str(caught.value) if hint else "did you mean" not in str(caught.value)


def test_a_subclass_does_not_inherit_a_guarantee():
    class Halved(lb.AbbasiYadkori):
        def radius(self, ridge):
            return super().radius(ridge) / 2

    assert lb.AbbasiYadkori().guarantee and not Halved().guarantee


@pytest.mark.parametrize(
    ("changes", "rewards", "message"),
    [
        ({"arm_norm": 0.5}, REWARDS, "arm_norm"),
        ({"theta_norm": 0.1, "noise_bound": 2.0}, REWARDS, "theta_norm"),
        ({"reward_range": (0, 2)}, REWARDS, "reward_range"),
        ({}, np.where(np.arange(300) == 7, 9, REWARDS), "row 7"),
        ({}, REWARDS.clip(-0.3, 0.3) + np.resize([-0.5, 0.5], 300), "variance"),
    ],
)
def test_data_that_contradict_the_assumptions_are_refused(changes, rewards, message):
    with pytest.raises(lb.AssumptionError, match=message):
        ends("losan", rewards=rewards, known=KNOWN.replace(changes))


@pytest.mark.parametrize(
    "name",
    [
        "weighted-bernstein",
        "losan-sharp",
        "directional-bernstein",
        "bernstein",
        "cmm-sharp",
        "likelihood-ratio",
        "mixed-bennett",
        "set-membership",
        "empirical-bernstein",
    ],
)
def test_noiseless_data_are_covered_despite_rounding(name):
    features, _, theta = regression(20_000)
    for bound in (1e-6, 1e-8, 1e-10):
        known = lb.Assumptions(3, 1.0, 1.0, noise_bound=bound, variance=0.0)
        lower, upper = lb.intervals(name, features, features @ theta, known)
        assert (lower < theta).all() and (theta < upper).all()
    with pytest.raises(lb.InputError, match="lost in rounding"):
        lb.intervals(name, features, features @ theta, known.replace({"noise_bound": 1e-15}))


def test_tables_whose_labels_disagree_are_refused():
    table, rewards = pd.DataFrame(FEATURES, columns=list("abc")), pd.Series(REWARDS)
    np.testing.assert_array_equal(ends("losan", table, rewards, at=table[:4]), ends("losan")[:, :4])
    with pytest.raises(lb.InputError, match="columns"):
        ends("losan", table, rewards, at=table[list("bac")])
    with pytest.raises(lb.InputError, match="index"):
        ends("losan", table[::-1], rewards)


def test_an_autoregression_is_covered_in_every_round():
    noise, x = lb.noise_law().draw(np.random.default_rng(0), 3000), np.zeros(3001)
    for t in range(3000):
        x[t + 1] = 0.9 * x[t] + noise[t]
    known = lb.Assumptions(1, 1.0, 10.0, noise_bound=1.0, variance=0.0025)
    lower, upper = lb.intervals("weighted-bernstein", x[:-1, None], x[1:], known, sequence=True)
    assert (lower <= 0.9).all() and (upper >= 0.9).all() and upper[-1] - lower[-1] < 0.2


@pytest.mark.parametrize("bound", [1e-6, 1e-9, 2e-10])
@pytest.mark.parametrize("dimension", [1, 3])
@pytest.mark.parametrize("name", [name for name in NAMES if lb.confidence_set(name).guarantee])
def test_noise_far_below_the_means_is_still_covered(name, dimension, bound):
    known = lb.Assumptions(dimension, 1, 1, noise_bound=bound, variance=bound**2, constant_variance=True)
    rng = np.random.default_rng(0)
    for _ in range(8):
        features, theta = lb.unit_vectors(rng, (40, dimension)), 0.7 * lb.unit_vectors(rng, dimension)
        rewards = features @ theta + bound * rng.choice([-1, 1], 40)
        lower, upper = lb.intervals(name, features, rewards, known, delta=1e-6)
        assert (lower - 1e-15 <= theta).all() and (theta <= upper + 1e-15).all()


@pytest.mark.parametrize("bound", [1e-2, 1e-6, 1e-8])
def test_cmm_lies_within_the_martingale_mixture_however_small_the_noise(bound):
    features, known = lb.unit_vectors(np.random.default_rng(0), (2000, 3)), lb.Assumptions(3, 1, 1, noise_bound=bound)
    own, other = (lb.intervals(name, features, features @ THETA, known) for name in ("cmm", "martingale-mixture"))
    assert (np.ptp(own, axis=0) <= 1.0001 * np.ptp(other, axis=0)).all()


@pytest.mark.parametrize("name", ["weighted-bernstein", "weighted-mixture"])
def test_a_revealed_variance_is_of_one_sample(name):
    sets = [lb.confidence_set(name) for _ in range(2)]
    for each, clears in zip(sets, (True, False), strict=True):
        each.reset(KNOWN, 1, None)
        each.reveal(np.array([1e-6]))
        for x, y in zip(FEATURES[:30], REWARDS[:30], strict=True):
            each.observe([x], [y])
            if clears:
                each.reveal(None)
    np.testing.assert_array_equal(*(each.intervals_at(FEATURES[None, :3]) for each in sets))
    with pytest.raises(lb.InputError, match="0 or more"):
        sets[0].reveal(np.array([-1.0]))


@pytest.mark.parametrize("name", ["lofav", "zhou", "zhao", "faury"])
def test_with_a_planned_horizon_later_rows_change_no_earlier_interval(name):
    early = lb.intervals(name, FEATURES[:10], REWARDS[:10], KNOWN, horizon=5000)
    later = lb.intervals(name, FEATURES, REWARDS, KNOWN, sequence=[10], horizon=5000)
    np.testing.assert_array_equal(early, np.array(later)[:, 0])


def test_sets_that_cannot_give_an_interval_say_so():
    rewards, known = 0.3 + np.resize([-0.11, 0, 0, 0, 0.11], 50), lb.Assumptions(1, 1, 1, noise_bound=0.1)
    with pytest.raises(lb.AssumptionError, match="no θ"):
        lb.intervals("set-membership", np.ones((50, 1)), rewards, known)
    for name in ("mixed-bennett:rho=1e11", "mixed-bennett:ridge=1e14"):
        with pytest.raises(lb.InputError, match="lower its rho"):
            lb.intervals(name, FEATURES, REWARDS, KNOWN)
