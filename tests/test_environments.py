import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import SPHERE
from scipy import special, stats

import linbandit as lb
from linbandit.auditing.hard_cases import HARD_CASES
from linbandit_envs.directions import standard_normals
from linbandit_envs.noise import LAWS, ArmDependentSpike

CASES = [
    *((SPHERE, {"noise": law, "sigma": 0.3}) for law in LAWS),
    (SPHERE, {"fresh_arms": True, "theta_norm": 3.0, "dimension": 9, "arms": 101}),
    (SPHERE, {"dimension": 1, "arms": 1}),
    ("linbandit/Clicks-v0", {}),
    ("linbandit/Heteroscedastic-v0", {"reveal_variance": True}),
    ("linbandit/Function-v0", {"features": 16, "arms": 20}),
    ("linbandit/EndOfOptimism-v0", {}),
]


@pytest.mark.parametrize(("name", "keywords"), CASES)
def test_both_checkers_pass(name, keywords):
    check_env(gym.make(name, **keywords).unwrapped, skip_render_check=True)
    lb.check_env(name, keywords, runs=2, horizon=3000)


@pytest.mark.parametrize("case", HARD_CASES)
def test_the_audits_cases_declare_the_truth(case):
    lb.check_env(HARD_CASES[case], runs=2, horizon=1000)


@pytest.mark.parametrize(("name", "keywords"), [CASES[0], *CASES[-6:]])
def test_the_vector_form_gives_the_same_runs(name, keywords):
    native = gym.make_vec(name, 3, max_episode_steps=1020, **keywords)
    singles = gym.vector.SyncVectorEnv([lambda: gym.make(name, max_episode_steps=1020, **keywords)] * 3)
    assert type(native).__name__ == "LinearBanditVector"
    np.testing.assert_array_equal(native.reset(seed=5)[0], singles.reset(seed=5)[0])
    native.action_space.seed(0)
    for _ in range(1030):  # past a block of noise, and past an automatic reset
        actions = native.action_space.sample()
        first, second = native.step(actions), singles.step(actions)
        assert all(np.array_equal(a, b) for a, b in zip(first[:4], second[:4], strict=True))
        assert first[4].keys() == second[4].keys() and all(
            np.array_equal(first[4][key], second[4][key]) for key in first[4]
        )


@pytest.mark.parametrize("sigma", [0.05, 0.5])
@pytest.mark.parametrize("name", [name for name in LAWS if name not in ("laplace", "student-t")])
def test_each_law_has_its_variance_and_its_least_sub_gaussian_constant(name, sigma):
    class Grid:
        """Evenly spread draws, which turn a mean into a quadrature."""

        def random(self, count):
            return (np.arange(count) + 0.5) / count

        def uniform(self, low, high, count):
            return low + (high - low) * self.random(count)

        def standard_normal(self, count):
            return special.ndtri(self.random(count))

    law = lb.noise_law(name, sigma)
    values, counts = np.unique(law.draw(Grid(), 401 * 800), return_counts=True)
    weights, constant = counts / counts.sum(), law.declared()["sub_gaussian"]
    assert abs(weights @ values) < 1e-9
    assert weights @ values**2 == pytest.approx(sigma**2, rel=1e-3)
    slopes = np.outer([-1, 1], np.geomspace(0.05, 5, 25)).ravel() / constant
    needed = max(2 * np.log(weights @ np.exp(v * values)) / v**2 for v in slopes)
    assert 0.98 <= needed / constant**2 <= 1.0001


def test_a_scale_of_the_wrong_shape_is_an_error():
    law = ArmDependentSpike(0.1, 1.0, np.abs)  # a value for each feature, not for each arm
    with pytest.raises(ValueError, match=r"shape|broadcast"):
        law.rewards(np.full(4, 0.5), np.zeros(4), np.full((4, 3), 0.5))


def test_directions_are_uniform():
    rng = np.random.default_rng(0)
    normals = standard_normals(rng, 1_000_001).astype(float)
    assert stats.kstest(normals, "norm").pvalue > 0.001
    assert np.mean(normals**4) == pytest.approx(3, abs=0.04)
    vectors = lb.unit_vectors(rng, (500, 40, 3)).reshape(-1, 3)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-14)
    for direction in (*np.eye(3), np.ones(3) / np.sqrt(3)):  # in three dimensions, each projection is uniform
        assert stats.kstest(vectors @ direction, "uniform", (-1, 2)).pvalue > 0.001


@pytest.mark.parametrize("action", [-1, 30, 1.5, [0, 1], None])
def test_a_bad_action_changes_nothing(action):
    env, twin = gym.make(SPHERE, noise="uniform"), gym.make(SPHERE, noise="uniform")
    env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(lb.InputError, match="action"):
        env.unwrapped.step(action)
    assert env.step(3)[1] == twin.step(3)[1]


class Liar(lb.NoiseLaw):
    def __init__(self, draw, **claims):
        self.draw, self.claims = draw, claims

    def declared(self):
        return {"noise_bound": 1.0} | self.claims


@pytest.mark.parametrize(
    ("law", "message"),
    [
        (Liar(lambda rng, n: rng.normal(0, 0.5, n)), r"round \d+ of run 0: noise .* beyond noise_bound"),
        (Liar(lambda rng, n: rng.uniform(-0.1, 0.14, n), variance=0.01), "mean"),
        (Liar(lambda rng, n: rng.uniform(-0.3, 0.3, n), variance=0.02), "variance"),
        (Liar(lambda rng, n: rng.uniform(-0.3, 0.3, n), reward_range=(-0.5, 0.5)), "reward_range"),
        (Liar(lb.noise_law().draw, sub_gaussian=0.06), "sub_gaussian"),
    ],
)
def test_check_env_catches_a_false_declaration(law, message):
    with pytest.raises(lb.AssumptionError, match=message):
        lb.check_env(SPHERE, {"noise": law})


def test_check_env_catches_a_variance_that_is_not_constant():
    env = gym.make("linbandit/Heteroscedastic-v0", sigma=0.6).unwrapped
    env.assumptions = env.assumptions.replace({"constant_variance": True})
    with pytest.raises(lb.AssumptionError, match="constant_variance"):
        lb.check_env(env)


@pytest.mark.parametrize(
    ("name", "law"), [("laplace", stats.laplace(0, 0.3 / 2**0.5)), ("student-t", stats.t(3, 0, 0.3 / 3**0.5))]
)
def test_the_heavy_tailed_laws(name, law):
    noise = lb.noise_law(name, 0.3)
    assert noise.declared() == {"variance": pytest.approx(law.var()), "constant_variance": True}
    assert stats.kstest(noise.draw(np.random.default_rng(0), 50_000), law.cdf).pvalue > 0.001


def test_a_revealed_variance_is_the_pulls_own_and_changes_no_reward():
    revealing, silent = (gym.make("linbandit/Heteroscedastic-v0", reveal_variance=reveal) for reveal in (True, False))
    arms, _ = revealing.reset(seed=0)
    silent.reset(seed=0)
    for action in range(30):
        (_, reward, *_, info), (_, same, *_, less) = revealing.step(action), silent.step(action)
        assert (
            info["variance"] == pytest.approx((0.1 * (1 + arms[action, 0])) ** 2)
            and reward == same
            and "variance" not in less
        )


@pytest.mark.parametrize(
    ("name", "point", "least"),
    [
        ("branin", [np.pi, 2.275], 0.397887),
        ("beale", [3, 0.5], 0),
        ("three-hump-camel", [0, 0], 0),
        ("zakharov", [0] * 4, 0),
    ],
)
def test_the_named_functions_have_their_known_minima_and_are_maximised_negated(name, point, least):
    env = gym.make("linbandit/Function-v0", function=name, arms=2000).unwrapped
    assert env.function(np.array([point], float))[0] == pytest.approx(least, abs=1e-6)
    arms, _ = env.reset(seed=0)
    assert arms.shape == (2000, 128) and -1 <= env.means.min() < -0.3 and -0.002 < env.means.max() <= least * env.factor


def test_a_users_function_is_learnt_through_features_of_its_length_scale():
    keywords = {
        "function": lambda points: np.sin(points[:, 0]),
        "box": [(0, 3)],
        "length_scale": 0.3,
        "arms": 50,
        "features": 64,
    }
    results = lb.compare(
        "linbandit/Function-v0", ["uniform", "weighted-bernstein"], horizon=500, runs=4, env_kwargs=keywords
    )
    assert (
        lb.paired_ratio(results, "weighted-bernstein", "uniform").value < 0.1
        and results.marks("weighted-bernstein") == "†"
    )
    env = gym.make("linbandit/Function-v0", **keywords | {"function": lambda points: points[:, 0], "features": 4000})
    arms, places = env.reset(seed=0)[0], env.unwrapped.means / 3
    np.testing.assert_allclose(arms @ arms[0], np.exp(-((places - places[0]) ** 2) / 0.18), atol=0.06)


@pytest.mark.parametrize("name", [SPHERE, "linbandit/Clicks-v0", "linbandit/Function-v0"])
def test_gymnasiums_contracts(name):
    spec = gym.envs.registration.EnvSpec.from_json(gym.make(name, render_mode=None, arms=4).spec.to_json())
    assert gym.make(spec).action_space.n == 4
    vector = gym.make_vec(spec, 2)
    vector.reset(seed=7)
    assert type(vector).__name__ == "LinearBanditVector" and vector.np_random_seed == 7
    with pytest.raises(lb.InputError, match="max_episode_steps"):
        gym.make_vec(name, 2, max_episode_steps=0)


@pytest.mark.parametrize("wrap", [lambda env: env, gym.Wrapper])
def test_check_env_leaves_the_callers_environment_alone(wrap):
    env, twin = wrap(gym.make(SPHERE, noise="uniform")), gym.make(SPHERE, noise="uniform")
    env.reset(seed=3), twin.reset(seed=3)
    env.unwrapped.close = lambda: pytest.fail("closed")
    lb.check_env(env, runs=1, horizon=50)
    assert env.spec.id == env.unwrapped.spec.id == SPHERE and env.step(0)[1] == twin.step(0)[1]
