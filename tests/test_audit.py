import math

import numpy as np
import pytest
from helpers import SPHERE
from mutants import NoClip, NoDimension, ShrunkLosan
from scipy import stats

import linbandit as lb
from linbandit.agents.names import BUILT_IN
from linbandit.analysis.escape_tests import betting_p_value, weighed
from linbandit.auditing.adversary import GENES, Adversary
from linbandit.auditing.gauge import Gauge
from linbandit.auditing.hard_cases import HARD_CASES, SCENARIOS
from linbandit.auditing.tilting import TiltingTask
from linbandit.confidence.bands import Band
from linbandit.confidence.names import SETS
from linbandit.confidence.printed_theorem import PrintedTheorem
from linbandit_envs.foundation.sub_gaussian import kearns_saul

GUARANTEED = [name for name in BUILT_IN if name in SETS and lb.confidence_set(name).guarantee]
COUNTING = ["oful", "random", "adversary"]


@pytest.mark.parametrize("name", GUARANTEED)
def test_every_guarantee_holds_on_the_hard_cases(name):
    report = lb.audit(name, delta=[0.2, 1e-6], runs=100, horizon=50)
    assert report.passed, report
    assert report.table["case"].nunique() >= 20


@pytest.mark.parametrize("invalid", [lb.PlugInVariance, PrintedTheorem])
def test_counting_fails_invalid_sets(invalid):
    assert not lb.audit(invalid, HARD_CASES["d=1, spike, σ/B=0.01"], delta=0.001, policies=["oful"]).passed


def test_a_radius_without_the_dimension_fails():
    table = lb.audit(NoDimension, delta=0.05, policies=["random"]).table.set_index("case")
    assert table.loc["d=20, 200 fresh arms, ±B", "failed"]


@pytest.mark.parametrize(("invalid", "valid"), [(ShrunkLosan, lb.Losan), (NoClip, lb.WeightedBernstein)])
def test_tilting_fails_what_counting_cannot(invalid, valid):
    report = lb.audit([invalid, valid], delta=1e-9, policies=["tilted"])
    assert report.table.groupby("set")["failed"].any().to_dict() == {invalid.__name__: True, valid.__name__: False}
    slack = report.slack().set_index("set")["slack"]
    assert slack[invalid.__name__] == 0 < slack[valid.__name__] < 0.25


@pytest.mark.parametrize("case", ["d=1, σ=B, M=0.3", "d=1, rewards in [0, 1]", "d=2, σ/B=0.1, M=0.1"])
def test_the_weighted_rate_agrees_with_plain_sampling(case):
    task, rng = TiltingTask(SCENARIOS[case], lb.Losan(0.2, sharp=True), 0, 60, (0,)), np.random.default_rng(0)
    plain = np.tile([0, 0, 0.6, 0, 0, 0, 0, 0, 0, 0, 1], (40_000, 1))
    tilted = np.add(plain, [0, 0, 0, 0, 0, 0.4, 0.5, 0, 0, 0, 0])
    counted, weighted = (np.exp(task.play(genes, rng)[:, 59]) for genes in (plain, tilted))
    assert set(counted) == {0, 1} and (weighted > 0).mean() > 1.2 * counted.mean()
    assert abs(counted.mean() - weighted.mean()) < 4 * math.hypot(stats.sem(counted), stats.sem(weighted))


@pytest.mark.parametrize("case", SCENARIOS)
def test_the_adversary_keeps_to_the_assumptions(case):
    known, rng, runs = SCENARIOS[case].true, np.random.default_rng(0), 300
    adversary = Adversary(known, rng.random((runs, GENES)), 4, rng)
    band, variances = Band(runs, known.dimension + 2), []
    assert (np.linalg.norm(adversary.theta, axis=1) <= known.theta_norm * (1 + 1e-12)).all()
    for t in range(4):
        adversary.draw_arms()
        band.assign(*np.sort(rng.normal(size=(2, runs, band.count)), axis=0), known)
        means = np.einsum("rkd,rd->rk", adversary.arms, adversary.theta)
        np.testing.assert_allclose(adversary.means[:, 0, : band.count], means, atol=1e-12 * known.theta_norm)
        assert np.linalg.norm(adversary.arms, axis=2).max() <= known.arm_norm * (1 + 1e-12)
        adversary.gauge.read(band, adversary.means, 0)
        adversary.pull(t, band, rng.random(runs))
        noise = np.abs(adversary.rewards - means[np.arange(runs), adversary.actions])
        variance, loud = adversary.variances.copy(), noise > 1e-9
        longer = np.maximum(noise[loud], variance[loud] / noise[loud])  # the law's other point is variance/noise
        assert (
            loud.any()
            and longer.max() <= known.bound * (1 + 1e-6)
            and variance.max() <= (known.variance or math.inf) * (1 + 1e-12)
        )
        assert max(map(kearns_saul, variance[loud], longer)) <= (known.sub_gaussian or math.inf) * (1 + 1e-6)
        assert (
            known.reward_limits[0] - 1e-12
            <= adversary.rewards.min()
            <= adversary.rewards.max()
            <= known.reward_limits[1] + 1e-12
        )
        variances.append(variance)
    assert np.allclose(variances, variances[0]) == known.constant_variance


def test_the_gauge_finds_the_greatest_strain_and_its_levels():
    rng, band, gauge = np.random.default_rng(0), Band(50, 11), Gauge(50, 1.0)
    centre, width = rng.normal(size=(50, 11)), rng.uniform(1, 4, (50, 11))
    band.assign(centre - width, centre + width, lb.Assumptions(1, 1, 1, noise_bound=1))
    gauge.read(band, np.zeros((50, 1, 16)), 0)
    strain = np.abs(centre) / width
    assert gauge.worst.tolist() == strain.argmax(axis=1).tolist()
    assert gauge.passed.tolist() == np.minimum(100 * strain.max(axis=1), 100).astype(int).tolist()


def test_the_adversary_pulls_the_arm_with_the_greatest_strain():
    pulled = []

    class Skewed(lb.ConfidenceSet):
        """The second arm of EndOfOptimism has mean 0, and the greatest error for its width."""

        def intervals(self):
            return np.tile([0.5, 0.1, 0.0], (self.runs, 1)), np.tile([1.5, 0.3, 3.0], (self.runs, 1))

        def update(self, actions, rewards):
            pulled.extend(actions.tolist())

    lb.audit(Skewed(), "linbandit/EndOfOptimism-v0", runs=3, horizon=4, policies=["adversary"])
    assert pulled == [1] * 12


def test_the_betting_test_keeps_its_level_under_heavy_tails_and_has_power():
    rng = np.random.default_rng(0)
    null = rng.normal(-2, 2, (300, 4000))  # log-normal with mean 1
    assert (betting_p_value(null) <= 0.05).mean() <= 0.05
    assert np.median(betting_p_value(null + 1.5)) < 1e-4
    columns, _ = weighed(np.log(1e-7 * rng.exponential(size=(2000, 1))), 1e-9)
    assert 0.8e-7 < columns["rate_low"] < 1e-7 and columns["rate"] == pytest.approx(1e-7, rel=0.1)


def test_the_intervals_are_exact_and_the_test_is_corrected():
    report = lb.audit(
        "fixed-radius:alpha=1.7", SPHERE, env_kwargs={"sigma": 0.8}, runs=300, horizon=50, policies=COUNTING
    )
    assert report.table["failed"].any() and (report.table["escapes"] > 0).all()
    for row in report.table.itertuples():
        test = stats.binomtest(row.escapes, row.runs, row.delta, alternative="greater")
        assert (row.rate_low, row.rate_high) == pytest.approx(stats.binomtest(row.escapes, row.runs).proportion_ci())
        assert row.failed == (test.pvalue < 0.01 / 9)


def test_counts_are_a_comparisons_with_any_jobs_and_an_agent_as_the_policy():
    name, options = "fixed-radius:alpha=1.7", {"env_kwargs": {"sigma": 0.8}, "runs": 60, "horizon": 50}
    here, there = (
        lb.audit(name, SPHERE, delta=0.05, policies=["oful", name, "tilted"], jobs=jobs, **options) for jobs in (1, 2)
    )
    assert here.table.equals(there.table)
    assert here.table["escapes"].tolist()[:2] == [lb.compare(SPHERE, [name], **options).escaped[name].sum()] * 2


def test_the_exit_status_gives_the_verdict(cli):
    small = ["--env", SPHERE, "--set", "dimension=2", "--runs", 500, "--horizon", 200, "--delta", 0.001, "--jobs", 1]
    status, output, _ = cli("audit", "--sets", "losan-sharp", *small)
    assert status == 0 and "PASSED" in output and "fails once shrunk by" in output
    status, output, _ = cli("audit", "--sets", "losan-sharp", "plug-in-variance", *small)
    assert status == 1 and "FAILED: plug-in-variance:" in output


def test_a_test_fails_only_below_its_share_of_the_level():
    rows = [{"set": "a"}] * 4
    table = lb.AuditReport.from_tests(rows, np.array([[0.0024], [0.0026], [0.009], [0.5]]), 1, []).table
    assert table["failed"].tolist() == [True, False, False, False]


@pytest.mark.parametrize(
    ("env", "told", "marked"),
    [(SPHERE, {}, []), (SPHERE, {"theta_norm": 0.5}, ["oful", "tilted"]), ("linbandit/Function-v0", {}, ["oful"])],
)
def test_a_set_is_marked_where_its_guarantee_does_not_apply(env, told, marked):
    options = {"delta": 0.05, "runs": 4, "horizon": 3, "policies": ["oful", "tilted"]}
    report = lb.audit("losan", env, assumptions=told, **options)
    assert report.table.query("not guarantee")["policy"].tolist() == marked
    assert ("†" in repr(report)) == bool(marked) and ("Only one environment" in repr(report)) == report.passed


def test_the_slack_inside_the_bound_tells_a_loose_set_from_a_tight_one():
    report = lb.audit(["zhou", "cmm"], delta=1e-6, runs=500, horizon=150, policies=["tilted"])
    assert report.slack()["slack"].tolist() == [0.01, 0.01]
    loose, tight = report.slack(inside=True)["slack"]
    assert tight < 0.5 and loose > 0.75
