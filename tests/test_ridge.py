import numpy as np
import pytest

import linbandit as lb
from linbandit.estimators.eigenbasis import Eigenbasis


def direct(arms, counts, sums, lam):
    """Means, widths, ‖A⁻¹x‖² and the log-determinant by QR, which never squares the condition number."""
    d = arms.shape[1]
    root = np.sqrt(counts)
    q, r = np.linalg.qr(np.vstack([arms * root[:, None], np.sqrt(lam) * np.eye(d)]))
    theta = np.linalg.solve(r, q[: len(arms)].T @ (sums / np.maximum(root, 1e-300)))
    half = np.linalg.solve(r.T, arms.T)
    log_det = 2 * np.log(np.abs(np.diag(r))).sum() - d * np.log(lam)
    return arms @ theta, np.linalg.norm(half, axis=0), (np.linalg.solve(r, half) ** 2).sum(axis=0), log_det


def test_many_updates_match_a_direct_solve():
    rng = np.random.default_rng(0)
    plain = lb.unit_vectors(rng, (6, 4))
    collinear = plain[0] + 1e-6 * plain
    collinear[:, 3] = collinear[:, 2]
    arms = np.array([plain, collinear, plain * [1e-6, 1e-2, 1, 1e3], plain])
    rounds, lam = 200_000, 1e-2
    actions = rng.choice(6, (rounds, 4), p=[0.97, 0.02, 0.009, 0.0009, 0.0001, 0])
    rewards = np.take_along_axis((arms @ plain[1]).T, actions, 0) + rng.uniform(-0.1, 0.1, (rounds, 4))
    weights = np.array([1.0, 1.0, 1.0, 1e8])
    ridge = lb.Ridge(4, 4, lam)
    ridge.offer(arms, True)
    for t in range(rounds):
        ridge.update(actions[t], rewards[t], weights)
    for run, weight in enumerate(weights):
        counts, sums = (weight * np.bincount(actions[:, run], values, 6) for values in (None, rewards[:, run]))
        mean, root, _, log_det = direct(arms[run], counts, sums, lam)
        np.testing.assert_allclose(ridge.root[:, run], root, rtol=1e-8)
        assert (np.abs(ridge.mean[:, run] - mean) <= 1e-5 * root).all()
        assert ridge.log_det[run] == pytest.approx(log_det, abs=1e-8)


@pytest.mark.parametrize("fixed", [True, False])
@pytest.mark.parametrize("d", [1, 4, 13])
def test_every_field_is_right_in_every_round(d, fixed):
    rng = np.random.default_rng(d)
    arms, lam, runs = lb.unit_vectors(rng, (3, 7, d)), 0.01, 3
    ridge = lb.Ridge(d, runs, lam)
    ridge.offer(arms, fixed)
    counts, sums, squares = np.zeros((3, 7))
    actions = np.zeros(runs, np.int64)
    for t in range(120):
        actions = np.where(rng.random(runs) < 0.5, actions, rng.integers(7, size=runs))
        rewards, weights = rng.normal(size=runs), rng.uniform(0.1, 5, runs)
        ridge.update(actions, rewards, weights)
        if not fixed:
            ridge.offer(arms, fixed)
        for total, power in ((counts, 0), (sums, 1), (squares, 2)):
            total[actions[1]] += weights[1] * rewards[1] ** power
        mean, root, _, log_det = direct(arms[1], counts, sums, lam)
        np.testing.assert_allclose(ridge.mean[:, 1], mean, atol=1e-9)
        np.testing.assert_allclose(ridge.root[:, 1], root, rtol=1e-7)
        assert ridge.log_det[1] == pytest.approx(log_det)
        assert ridge.residual_sum[1] == pytest.approx(squares.sum() - sums @ mean)
        if t > 50:
            gram = arms[1].T * counts @ arms[1]
            np.testing.assert_allclose(ridge.gram[1], gram, atol=1e-8)
    np.testing.assert_allclose(np.array(ridge.predict(arms))[:, 1], [mean, root], rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(arms[1] @ ridge.theta[1], mean, atol=1e-9)


@pytest.mark.parametrize("h", [-1e-4, -0.04, -0.06, -0.5, -0.99, -0.999999])
def test_a_negative_weight(h):
    rng = np.random.default_rng(0)
    arms, ridge = lb.unit_vectors(rng, (1, 5, 4)), lb.Ridge(4, 1, 0.5)
    ridge.offer(arms, True)
    ridge.update([1], [0.3])
    A, x = 0.5 * np.eye(4) + np.outer(arms[0, 1], arms[0, 1]), arms[0, 0]
    weight = h / (x @ np.linalg.solve(A, x))
    ridge.update([0], [0.7], [weight])
    A += weight * np.outer(x, x)
    assert ridge.log_det[0] == pytest.approx(np.linalg.slogdet(A / 0.5)[1], rel=1e-9)
    np.testing.assert_allclose(ridge.theta[0], np.linalg.solve(A, 0.3 * arms[0, 1] + 0.7 * weight * x), rtol=1e-7)
    np.testing.assert_allclose(ridge.root[:, 0] ** 2, np.diag(arms[0] @ np.linalg.inv(A) @ arms[0].T), rtol=1e-7)


@pytest.mark.parametrize(
    ("actions", "weights", "message"),
    [
        ([0, 0], [1, -1.5], "indefinite"),
        ([0, 0], [1, -1], "indefinite"),
        ([0, 0], [1, np.nan], "finite"),
        ([0, 2], None, "action"),
    ],
)
def test_a_bad_update_changes_nothing(actions, weights, message):
    ridge = lb.Ridge(2, 2, 1.0)
    ridge.offer(np.tile(np.eye(2), (2, 1, 1)), True)
    with pytest.raises(lb.InputError, match=message):
        ridge.update(np.array(actions), np.ones(2), weights)
    assert ridge.count == 0 and not ridge.theta.any() and (ridge.root == 1).all()


@pytest.mark.parametrize("d", [1, 2, 9])
def test_the_eigenbasis_follows_the_samples(d):
    rng, ridge = np.random.default_rng(d), lb.Ridge(d, 1, 1.0)
    ridge.keep_outer()
    basis, arms = Eigenbasis(ridge), np.vstack([np.eye(d), np.zeros(d), lb.unit_vectors(rng, (3, d))])
    for x in arms[np.concatenate([np.arange(d + 1).repeat(2), rng.integers(len(arms), size=300)])]:
        ridge.observe(x[None], [0.0], 10.0 ** rng.integers(-2, 3))
        basis.catch_up(0)
        vectors, scale = basis.vectors[0, :, :d], np.abs(ridge.gram).max()
        np.testing.assert_allclose(vectors.T * basis.values[0] @ vectors, ridge.gram[0], atol=1e-13 * scale)
        np.testing.assert_allclose(vectors @ vectors.T, np.eye(d), atol=1e-13)
        assert (np.diff(basis.values[0]) >= 0).all()
