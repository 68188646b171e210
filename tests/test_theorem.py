"""The paper's inequality and lemmas."""

import math

import numpy as np
import pytest
from scipy import stats

import linbandit as lb


def binomial_case(rate, rounds):
    """Every value of S for d = 1, x = 1 and W = Bernoulli(rate) − rate, with its probability."""
    ones = np.arange(min(rounds, int(rounds * rate + 40 * math.sqrt(rounds * rate) + 40)) + 1)
    return ones - rounds * rate, stats.binom.pmf(ones, rounds, rate)


def test_the_printed_theorem_is_false():
    rate, rounds, v0, epsilon, nu, delta = 0.001, 14, 2.25, 0.5, 0.5, 1e-6
    assert rounds >= math.e * (1 + nu) ** 2 * v0 >= (1 + nu) ** 2 * 3 / epsilon
    S, probability = binomial_case(rate, rounds)
    alpha = np.maximum(0, math.sqrt(math.e * v0) * (1 + nu) * np.abs(S) / rounds / (nu * math.sqrt(3)) - 1)
    log_term = math.log(rounds / v0) - 2 * math.log(delta)
    bound = (1 + alpha) ** 2 / (1 + 2 * alpha) / (1 - epsilon) * rate * (1 - rate) * log_term
    failure = probability[S**2 / rounds > bound].sum()
    assert failure == pytest.approx(1 - (1 - rate) ** rounds)  # a single spike breaks it
    assert failure == pytest.approx(0.0139, abs=1e-4)


def repaired(S, rounds, v0, rate, **parameters):
    matrices = [[[value]] for value in (rounds, 0.0, v0, 1.0)]
    return lb.bernstein_bound(S[:, None], *matrices, noise_bound=1.0, variance=rate * (1 - rate), **parameters)


def test_the_repaired_theorem_rejects_the_counterexample():
    S, _ = binomial_case(0.001, 14)
    assert not repaired(S, 14, 2.25, 0.001, delta=1e-6, epsilon=0.5, nu=0.5).conditions_hold.any()


@pytest.mark.parametrize("rate", [0.001, 0.03, 0.5])
@pytest.mark.parametrize(("epsilon", "nu"), [(0.1, 0.1), (0.5, 0.5), (0.8, 0.9), (0.95, 0.05)])
def test_the_repaired_theorem_survives_at_the_edge_of_its_conditions(rate, epsilon, nu):
    v0 = 3 * (1 - epsilon) / (math.e * epsilon**2 * rate * (1 - rate))
    for stretch in (1, 10):
        rounds = math.ceil(stretch * math.e * (1 + nu) ** 2 * v0)
        S, probability = binomial_case(rate, rounds)
        for delta in (0.3, 1e-2, 1e-6):
            found = repaired(S, rounds, v0, rate, delta=delta, epsilon=epsilon, nu=nu)
            assert found.conditions_hold.all()
            assert probability[S**2 / rounds > found.bound].sum() <= delta
    assert not repaired(S, rounds, 0.99 * v0, rate, delta=0.1, epsilon=epsilon, nu=nu).conditions_hold.any()


def test_the_inequalities_are_batched_and_follow_a_change_of_basis():
    rng = np.random.default_rng(0)
    rows = rng.uniform(-0.5, 0.5, (6, 4000, 3))
    S, V = rng.normal(0, 60, (6, 3)), rows.swapaxes(1, 2) @ rows
    scales = np.diag([1e-3, 1.0, 50.0])
    noise = {"noise_bound": 1.0, "variance": 0.25, "delta": 0.1}
    found = lb.bernstein_bound(S, V, np.eye(3), 30 * np.eye(3), np.eye(3), **noise)
    moved = lb.bernstein_bound(S @ scales, scales @ V @ scales, scales**2, 30 * scales**2, scales, **noise)
    single = lb.bernstein_bound(S[2], V[2], np.eye(3), 30 * np.eye(3), np.eye(3), **noise)
    assert found.alpha.max() > 0 and found.conditions_hold.all() and moved.conditions_hold.all()
    np.testing.assert_allclose(moved.bound, found.bound)
    assert single.bound == pytest.approx(found.bound[2])
    H = V[0] + np.eye(3)
    assert lb.self_normalized_norm(S, V, np.eye(3))[0] == pytest.approx(S[0] @ np.linalg.inv(H) @ S[0])
    bound = lb.sub_gaussian_bound(V, np.eye(3), sub_gaussian=0.5, delta=0.1)
    assert bound[0] == pytest.approx(0.25 * (math.log(np.linalg.det(H)) + 2 * math.log(10)))


@pytest.mark.parametrize("epsilon", [0.1, 0.5, 0.9])
def test_lemma_2(epsilon):
    v = np.linspace(-epsilon, epsilon, 41)[:, None]
    up, down = (grid.ravel() for grid in np.meshgrid(*[np.geomspace(1e-3, 1, 30)] * 2))
    moment = (down * np.exp(v * up) + up * np.exp(-v * down)) / (up + down)  # the centred law on {up, −down}
    assert (np.log(moment) <= v**2 * up * down / (2 * (1 - epsilon)) + 1e-15).all()


def test_lemma_2_fails_on_the_larger_region_that_the_printed_condition_allows():
    epsilon, variance = 0.001, 1e-4
    v = math.sqrt(epsilon)
    moment = (variance * math.exp(v) + math.exp(-v * variance)) / (1 + variance)
    assert math.log(moment) > v**2 * variance / (2 * (1 - epsilon))


def in_ellipsoid(points, shape):
    return np.einsum("ni,ij,nj->n", points, np.linalg.inv(shape), points) <= 1


@pytest.mark.parametrize("d", [1, 2, 4])
def test_lemmas_3_and_4(d):
    rng = np.random.default_rng(d)
    root = np.linalg.qr(rng.normal(size=(d, d)))[0] * rng.uniform(0.7, 1, d)
    outer, inner = root @ root.T, np.diag(rng.uniform(0.25, 0.35, d))
    points = rng.uniform(-1, 1, (1_000_000, d))
    inside = points[in_ellipsoid(points, outer)]
    np.testing.assert_allclose(inside.T @ inside / len(inside), outer / (d + 2), atol=2e-3)
    divergence = -math.log(in_ellipsoid(inside - 0.04, inner).mean())  # the density ratio is constant
    assert divergence == pytest.approx(math.log(np.linalg.det(outer) / np.linalg.det(inner)) / 2, abs=0.02)


def test_remark_5():
    alpha = np.geomspace(1e-4, 1e4, 500)
    assert ((1 + alpha) ** 2 / (1 + 2 * alpha) <= np.minimum(1 + alpha**2, 1 + alpha / 2)).all()
