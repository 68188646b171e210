"""Users' own environments, sets and agents."""

import subprocess
import sys
import types

import gymnasium as gym
import numpy as np
import pytest
from helpers import KNOWN, SPHERE, assert_same_runs, regression

import linbandit as lb

PLUGIN = """
import numpy as np
import linbandit as lb

SCALE = 1.0

class Corners(lb.LinearBandit):
    def __init__(self, sigma=0.1):
        super().__init__(dimension=3, arms=3, noise=lb.noise_law("uniform", sigma))
    def draw_theta(self, rng):
        return lb.unit_vectors(rng, 3)
    def draw_arms(self, rng, shape):
        return np.eye(3)

class Mine(lb.RadiusProvider):
    def radius(self, ridge):
        return SCALE * np.sqrt(ridge.log_det + 2 * self.u) + 1

lb.register("tests/Corners-v0", Corners)
lb.register_set("mine", Mine)
"""


class Plain(gym.Env):
    """Meets the contract with no help from linbandit. `fault` breaks it in round 7."""

    def __init__(self, fault=None):
        self.assumptions = lb.Assumptions(2, 1.0, 1.0, noise_bound=0.2, variance=0.04 / 3)
        self.observation_space = gym.spaces.Box(-1, 1, (4, 2), np.float64)
        self.action_space = gym.spaces.Discrete(4)
        self.fault = fault

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.theta, self.t = np.array([0.6, 0.8]) * (2 if self.fault == "theta" else 1), 0
        self.arms = self.np_random.uniform(-0.7, 0.7, (4, 2))
        return self.arms, {}

    def step(self, action):
        self.t += 1
        fault = self.fault if self.t == 7 else None
        reward = self.arms[action] @ self.theta + {"noise": 0.5, "nan": np.nan}.get(fault, 0)
        reward += self.np_random.uniform(-0.2, 0.2)
        self.arms = self.np_random.uniform(-0.7, 0.7, (3 if fault == "count" else 4, 2))
        self.arms[0] += {"arm": 3, "nan arm": np.nan}.get(fault, 0)
        self.theta = -self.theta if fault == "drift" else self.theta
        return self.arms, reward, fault == "end", False, {}


def test_a_plain_environment_learns_with_wrappers_and_jobs():
    plain = lb.compare(Plain, ["uniform", "losan"], horizon=300, runs=3)
    wrapped = lb.compare(
        lambda: gym.wrappers.TimeLimit(Plain(), 300), ["uniform", "losan"], horizon=300, runs=3, jobs=2
    )
    assert_same_runs(plain, wrapped)
    assert lb.paired_ratio(plain, "losan", "uniform").high < 0.3
    lb.check_env(Plain, horizon=500)


def test_a_wrapped_built_in_environment_gives_the_native_runs():
    native = lb.compare(SPHERE, ["losan"], horizon=200, runs=3)
    wrapped = lb.compare(lambda: gym.Wrapper(gym.make(SPHERE)), ["losan"], horizon=200, runs=3)
    np.testing.assert_allclose(wrapped.regret["losan"], native.regret["losan"])


def test_single_precision_arms_and_a_wrapped_id_of_your_own_work_with_jobs():
    lb.register("tests/Copy-v0", "linbandit_envs.sphere:Sphere", sigma=0.3)

    def make():
        env = gym.make("tests/Copy-v0")
        return gym.wrappers.TransformObservation(env, lambda arms: arms.astype(np.float32), env.observation_space)

    assert lb.compare(make, ["losan"], horizon=100, runs=4, jobs=2).regret["losan"].all(axis=0)[-1]


@pytest.mark.parametrize("change", [lambda y: y / 2, lambda y: y + 0.02])
def test_rewards_that_contradict_theta_are_an_error(change):
    with pytest.raises(lb.AssumptionError, match=r"contradicts theta|too large"):
        lb.compare(
            lambda: gym.wrappers.TransformReward(gym.make(SPHERE, noise="uniform"), change),
            ["losan-sharp"],
            horizon=300,
            runs=8,
        )


def test_escapes_of_a_proved_set_point_to_the_environment():
    class Boastful(lb.FixedRadius):
        guarantee = True

    assert "check_env" in repr(lb.compare(SPHERE, {"a": lb.OFUL(Boastful(alpha=0.1))}, horizon=9, runs=8))
    assert "check_env" not in repr(lb.compare(horizon=100, runs=8))


def test_files_read_while_drawing_and_unseeded_draws_are_noticed(tmp_path):
    class FromFile(lb.LinearBandit):
        def __init__(self, seeded=True):
            super().__init__(dimension=2, arms=2, noise=lb.noise_law())
            self.seeded = seeded

        def draw_theta(self, rng):
            return lb.unit_vectors(rng if self.seeded else np.random.default_rng(), 2)

        def draw_arms(self, rng, shape):
            return np.load(tmp_path / "arms.npy")

    np.save(tmp_path / "arms.npy", np.eye(2))
    for _ in range(2):
        lb.compare(FromFile, ["losan"], horizon=9, runs=2, out=tmp_path / "out")
    np.save(tmp_path / "arms.npy", -np.eye(2))
    with pytest.raises(lb.InputError, match="other settings"):
        lb.compare(FromFile, ["losan"], horizon=9, runs=2, out=tmp_path / "out")
    with pytest.warns(UserWarning, match="ignores its seed"):
        lb.compare(FromFile, ["losan"], horizon=9, runs=2, env_kwargs={"seeded": False})


def test_a_radius_with_its_own_constructor_still_gets_delta():
    class Scaled(lb.RadiusProvider):
        def __init__(self, c=1.0):
            self.c = c

        def radius(self, ridge):
            return self.c * self.delta

    lb.register_set("scaled", Scaled)
    results = lb.compare(SPHERE, ["scaled:c=3"], delta=0.2, horizon=1, runs=1)
    assert results.width["scaled:c=3"].item() == pytest.approx(0.6)


def test_a_wrapper_that_changes_rewards_is_not_bypassed():
    with pytest.raises(lb.AssumptionError, match="noise"):
        lb.compare(lambda: gym.wrappers.TransformReward(gym.make(SPHERE), lambda y: y + 5), ["losan"], horizon=9)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("theta", "θ\\* has norm 2"),
        ("noise", r"round 7 of run 0: noise 0\.\d+ is beyond"),
        ("nan", "round 7"),
        ("arm", r"round 8 of run 0: an arm has norm \d"),
        ("nan arm", "round 8"),
        ("count", "round 8"),
        ("drift", "changed in round 7"),
        ("end", "ended in round 7"),
    ],
)
def test_the_runner_stops_a_broken_environment(fault, message):
    with pytest.raises(lb.InputError, match=message):
        lb.compare(Plain, ["losan"], horizon=20, runs=2, env_kwargs={"fault": fault})


@pytest.mark.parametrize("value", [np.nan, -1.0, None, np.ones(5), np.array([1.0, -1.0])])
def test_a_bad_radius_is_refused(value):
    class Bad(lb.RadiusProvider):
        def radius(self, ridge):
            return value

    with pytest.raises(lb.InputError, match=r"Bad\.radius"):
        lb.compare(SPHERE, {"bad": lb.OFUL(Bad())}, horizon=5, runs=2)


def test_the_general_seam_reproduces_a_built_in_set():
    class Direct(lb.ConfidenceSet):
        def reset(self, assumptions, runs, horizon):
            super().reset(assumptions, runs, horizon)
            self.A, self.b = np.tile(np.eye(5), (runs, 1, 1)), np.zeros((runs, 5))

        def offer(self, arms, fixed):
            self.arms = arms

        def intervals(self):
            z = self.arms @ np.linalg.inv(self.A)
            radius = np.sqrt(np.linalg.slogdet(self.A)[1] + 2 * self.u) + 1
            mean, width = np.einsum("rkd,rd->rk", z, self.b), radius[:, None] * np.sqrt((z * self.arms).sum(2))
            return mean - width, mean + width

        def update(self, actions, rewards):
            x = self.arms[np.arange(self.runs), actions]
            self.A += x[:, :, None] * x[:, None]
            self.b += rewards[:, None] * x

    for fresh in (False, True):
        agents = {"direct": lb.OFUL(Direct()), "fast": "abbasi-yadkori"}
        results = lb.compare(SPHERE, agents, horizon=2500, runs=3, env_kwargs={"fresh_arms": fresh})
        np.testing.assert_allclose(results.regret["direct"], results.regret["fast"])
        np.testing.assert_allclose(results.width["direct"], results.width["fast"])


def test_an_agents_action_out_of_range_is_refused():
    class Wild(lb.Agent):
        def choose(self):
            return np.full(self.runs, -1)

    with pytest.raises(lb.InputError, match="action -1 is out of range"):
        lb.compare(SPHERE, {"wild": Wild()}, horizon=3, runs=2)


def test_a_workers_error_arrives_with_its_traceback():
    class Broken(lb.RadiusProvider):
        def radius(self, ridge):
            return 1 / 0

    with pytest.raises(ZeroDivisionError) as caught:
        lb.compare(SPHERE, {"broken": lb.OFUL(Broken())}, horizon=3, runs=4, jobs=2)
    assert "in radius" in str(caught.value.__cause__)


def test_a_plug_in_works_with_jobs_and_a_changed_one_is_not_served_from_the_store(cli, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    command = "compare --plugin mine.py --env tests/Corners-v0 --agents mine --horizon 200 --runs 4 --jobs 2".split()
    status, output, _ = cli(*command, "--out", "out")
    assert status == 0 and "mine †" in output
    assert cli(*command, "--out", "out")[:2] == (0, output)
    (tmp_path / "mine.py").write_text(PLUGIN.replace("SCALE = 1.0", "SCALE = 3.0"))
    status, _, errors = cli(*command, "--out", "out")
    assert status == 2 and "other settings" in errors
    assert "tests/Corners-v0" in cli("list")[1]


def test_definitions_in_main_work_with_jobs(tmp_path):
    script = PLUGIN + (
        "a, b = (lb.compare('tests/Corners-v0', ['mine'], horizon=99, runs=4, jobs=jobs) for jobs in (1, 2))\n"
        "print(np.array_equal(a.regret['mine'], b.regret['mine']))"
    )
    (tmp_path / "script.py").write_text(script)
    assert subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True).strip() == "True"


class Weighted(lb.ConfidenceSet):
    """`weighted-mixture`, from the smaller seam."""

    def reset(self, assumptions, runs, horizon):
        super().reset(assumptions, runs, horizon)
        self.fitted = lb.Ridge(assumptions.dimension, runs, assumptions.theta_norm**-2)

    def ellipsoid(self):
        matrix = self.fitted.gram + self.fitted.lam * np.eye(self.assumptions.dimension)
        return lb.Ellipsoid(self.fitted.theta, matrix, np.sqrt(self.fitted.log_det + 2 * self.u + 1))

    def intervals_at(self, directions):
        mean, root = self.fitted.predict(directions)
        return mean - self.ellipsoid().radius[:, None] * root, mean + self.ellipsoid().radius[:, None] * root

    def observe(self, features, rewards):
        proxies = [lb.sharp_proxy(self.assumptions.replace({"variance": variance})) for variance in self.variances]
        self.fitted.observe(features, rewards, np.array(proxies) ** -2)


@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.parametrize("kind", [lb.OFUL, lb.Thompson, lb.RarelySwitchingOFUL])
def test_a_set_with_its_own_weights_hears_variances_and_serves_every_agent(kind, fresh):
    agents = {"own": kind(Weighted()), "built in": kind(lb.WeightedMixture())}
    keywords = {"reveal_variance": True, "fresh_arms": fresh}
    results = lb.compare("linbandit/Heteroscedastic-v0", agents, horizon=80, runs=3, env_kwargs=keywords)
    for curves in (results.regret, results.width):
        np.testing.assert_allclose(curves["own"], curves["built in"], rtol=1e-6)


@pytest.mark.parametrize("chosen", [lb.Bernstein(), lb.Lofav(), lb.CMM(), lb.Intersection(lb.Losan())])
def test_thompson_refuses_a_set_without_an_ellipsoid(chosen):
    with pytest.raises(lb.InputError, match="ellipsoid"):
        lb.Thompson(chosen)


@pytest.mark.parametrize("overridden", ["update", "observe", "intervals", "intervals_at", "offer", "radius"])
def test_an_override_is_used_through_every_interface(overridden):
    calls = []

    def spy(self, *arguments):
        calls.append(overridden)
        return getattr(super(Spy, self), overridden)(*arguments)

    Spy = type("Spy", (lb.AbbasiYadkori,), {overridden: spy})
    results = lb.compare(
        SPHERE, {"spy": lb.OFUL(Spy()), "plain": "abbasi-yadkori"}, horizon=30, runs=2, env_kwargs={"fresh_arms": True}
    )
    assert len(calls) >= 30
    np.testing.assert_allclose(results.width["spy"], results.width["plain"])
    features, rewards, _ = regression(20)
    expected, agent = lb.intervals("abbasi-yadkori", features, rewards, KNOWN), lb.OFUL(Spy())
    agent.reset(KNOWN)
    for call in (
        lambda: lb.intervals(Spy(), features, rewards, KNOWN),
        lambda: agent.update(features, rewards) or agent.intervals(np.eye(3)),
    ):
        calls.clear()
        np.testing.assert_allclose(call(), expected)
        assert calls


def test_a_plain_formula_under_a_compiled_one_is_used():
    class Doubled(lb.Zhou):
        def beta(self, count, lam, log_det):
            return 2 * super().beta(count, lam, log_det)

    widths = lb.compare(SPHERE, {"own": lb.OFUL(Doubled(ridge=1)), "zhou": "zhou:ridge=1"}, horizon=2, runs=1).width
    assert 1.9 < widths["own"][0, 1] / widths["zhou"][0, 1] < 2.1


FACTOR = 2.0


def test_one_line_compiles_a_radius_which_follows_its_constants(monkeypatch):
    class Plainly(lb.RadiusProvider):
        floor = 0.25

        def radius(self, ridge):
            R, M = lb.range_proxy(self.assumptions), self.assumptions.theta_norm
            spread = np.sqrt(ridge.log_det + 2 * np.log(1 / self.delta) + ridge.residual_sum / (1 + ridge.count))
            return FACTOR * R * spread + np.sqrt(ridge.lam) * M + self.floor

    class Quickly(lb.RadiusProvider):
        floor = 0.25
        radius = lb.compiled(types.FunctionType(Plainly.radius.__code__, globals()))

    agents, regrets = {"plainly": lb.OFUL(Plainly()), "quickly": lb.OFUL(Quickly())}, []
    assert [agent.is_compiled() for agent in agents.values()] == [False, True]
    for factor, jobs in ((2.0, 1), (0.5, 1), (3.0, 2)):
        monkeypatch.setitem(globals(), "FACTOR", factor)
        results = lb.compare(SPHERE, agents, horizon=200, runs=3, jobs=jobs)
        np.testing.assert_allclose(results.width["quickly"], results.width["plainly"])
        regrets.append(results.regret["quickly"].sum())
    assert len(set(regrets)) == 3


@pytest.mark.parametrize(
    ("body", "message"),
    [(lambda self, ridge: ridge.gram.sum(), "cannot compile.*gram"), (lambda self, ridge: -1.0, "negative")],
)
def test_a_compiled_radius_that_is_wrong_says_so(body, message):
    Wrong = type("Wrong", (lb.RadiusProvider,), {"radius": lb.compiled(body)})
    with pytest.raises(lb.InputError, match=message):
        lb.compare(SPHERE, {"wrong": lb.OFUL(Wrong())}, horizon=3, runs=2)


class Optimistic(lb.Agent):
    def choose(self):
        return self.confidence_set.intervals_at(self.arms)[1].argmax(axis=1)


class Differing(Optimistic):
    """It leaves differences on offer, which are not what its escapes are about."""

    def choose(self):
        self.confidence_set.offer(self.arms - self.arms[:, :1], False)
        return super().choose()

    def learn(self, actions, rewards):
        self.confidence_set.observe(self.arms[np.arange(self.runs), actions], rewards)


@pytest.mark.parametrize("kind", [Optimistic, Differing])
def test_any_agent_with_a_set_gets_escapes_widths_and_its_guarantee(kind, cli):
    class Uneven(lb.LinearBandit):
        def __init__(self):
            super().__init__(dimension=3, arms=6, noise=lb.noise_law("spike", 0.6))

        def draw_theta(self, rng):
            return lb.unit_vectors(rng, 3)

        def draw_arms(self, rng, shape):
            return rng.uniform(-0.5, 0.5, shape)  # of different lengths, so that none tie

    agents = {"own": kind(lb.FixedRadius(alpha=1.0)), "oful": "fixed-radius:alpha=1.0", "proved": kind(lb.Losan())}
    results = lb.compare(Uneven, agents, horizon=60, runs=12)
    np.testing.assert_allclose(results.width["own"], results.width["oful"])
    assert (
        results.first_escape["own"].tolist() == results.first_escape["oful"].tolist() and results.escaped["own"].any()
    )
    assert results.summary()["guarantee"].tolist() == [False, False, True]
    lb.register_agent("optimistic", kind)
    status, output, _ = cli(
        "compare", "--agents", "optimistic:set=losan,sharp=true", "--delta", 0.2, "--horizon", 9, "--runs", 2
    )
    assert status == 0 and "δ = 0.2" in output and "0.289" in output and "optimistic" in cli("list")[1]


class Curved(Plain):
    """Its mean is not linear, and its actions count from 1."""

    def __init__(self, placeholder):
        super().__init__()
        self.action_space, self.placeholder, self.closed = gym.spaces.Discrete(4, start=1), placeholder, False
        MADE.append(self)

    def reset(self, *, seed=None, options=None):
        arms, _ = super().reset(seed=seed)
        self.theta, self.means, self.lost = self.placeholder, np.abs(arms[:, 0]), 0.0
        return arms, {}

    def step(self, action):
        assert action in self.action_space
        reward = self.means[action - 1]
        self.lost += self.means.max() - reward
        arms = super().step(0)[0] if self.placeholder is not None else self.np_random.uniform(-0.7, 0.7, (4, 2))
        self.means = np.abs(arms[:, 0])
        return arms, reward, False, False, {"variance": 0.001}

    def close(self):
        self.closed = True


MADE = []


@pytest.mark.parametrize("placeholder", [None, np.zeros(2)])
def test_given_means_decide_regret_and_void_guarantees_and_every_environment_is_closed(placeholder):
    MADE.clear()
    results = lb.compare(Curved, ["weighted-bernstein"], horizon=50, runs=2, env_kwargs={"placeholder": placeholder})
    assert results.regret["weighted-bernstein"][:, -1] == pytest.approx([env.lost for env in MADE[-2:]])
    assert (
        results.escaped["weighted-bernstein"].all()
        and "weighted-bernstein †" in repr(results)
        and "linear" in repr(results)
    )
    with pytest.raises(lb.InputError, match="out of range"):
        lb.compare(
            Curved,
            {"wild": type("Wild", (lb.Agent,), {"choose": lambda self: np.full(2, 4)})()},
            runs=2,
            env_kwargs={"placeholder": placeholder},
        )
    assert all(env.closed for env in MADE)
