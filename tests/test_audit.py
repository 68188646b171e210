import pytest
from helpers import SPHERE
from scipy import stats

import linbandit as lb
from linbandit.auditing.hard_cases import HARD_CASES
from linbandit.confidence.names import BUILT_IN, SETS
from linbandit.confidence.printed_theorem import PrintedTheorem

GUARANTEED = [name for name in BUILT_IN if name in SETS and lb.confidence_set(name).guarantee]


@pytest.mark.parametrize("name", GUARANTEED)
def test_every_guarantee_holds_on_the_hard_cases(name):
    report = lb.audit(name, delta=[0.2, 0.001], runs=128, horizon=100)
    assert report.passed, report
    assert report.table["case"].nunique() >= 14


@pytest.mark.parametrize("invalid", [lb.PlugInVariance, PrintedTheorem])
def test_invalid_sets_fail(invalid):
    case = HARD_CASES["d=1, spike, σ/B=0.01"]
    assert not lb.audit(invalid, case, delta=0.001, policies=["oful"]).passed


def test_the_intervals_are_exact_and_the_test_is_corrected():
    report = lb.audit("fixed-radius:alpha=1.7", SPHERE, env_kwargs={"sigma": 0.8}, runs=300, horizon=50)
    assert report.table["failed"].any() and (report.table["escapes"] > 0).all()
    for row in report.table.itertuples():
        test = stats.binomtest(row.escapes, row.runs, row.delta, alternative="greater")
        assert (row.rate_low, row.rate_high) == pytest.approx(stats.binomtest(row.escapes, row.runs).proportion_ci())
        assert row.failed == (test.pvalue < 0.01 / 9)


def test_the_exit_status_gives_the_verdict(cli):
    small = ["--env", SPHERE, "--set", "dimension=2", "--runs", 500, "--horizon", 200, "--delta", 0.001]
    status, output, _ = cli("audit", "--sets", "losan-sharp", *small)
    assert status == 0 and "PASSED" in output
    status, output, _ = cli("audit", "--sets", "losan-sharp", "plug-in-variance", *small)
    assert status == 1 and "FAILED: plug-in-variance:" in output
