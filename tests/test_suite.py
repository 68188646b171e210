import shlex
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import linbandit as lb
from linbandit.experiment.suite_problems import draw_problem

OPTIONS = {"problems": 3, "runs": 2, "seed": 2}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    return lb.suite(["weighted-bernstein", "bernstein"], out=folder, **OPTIONS), folder


def test_the_problems_span_their_ranges_evenly():
    problems = [draw_problem(5, index) for index in range(600)]
    table = pd.DataFrame(
        [
            each["set"]
            | {"told": each["assumptions"]["theta_norm"] / each["set"]["theta_norm"], "horizon": each["horizon"]}
            for each in problems
        ]
    )
    ranges = {
        "dimension": (2, 30),
        "arms": (5, 200),
        "sigma": (0.01, 0.5),
        "theta_norm": (0.3, 10),
        "told": (1, 5.03),
        "horizon": (300, 20_000),
    }
    for key, (low, high) in ranges.items():
        assert low <= table[key].min() < 1.1 * low and 0.9 * high < table[key].max() <= high
        assert table[key].median() == pytest.approx(np.sqrt(low * high), rel=0.2)
    assert set(Counter(table["noise"]).values()) == {100} and table["fresh_arms"].mean() == 0.3
    assert draw_problem(5, 0) != draw_problem(6, 0)


def test_ratios_are_to_the_best_published_set_and_each_command_repeats_its_problem(stored, cli):
    report, _ = stored
    means = report.table.query("track == 'bound'").groupby(["environment", "agent"])["regret"].mean().unstack()
    published = ["abbasi-yadkori", "martingale-mixture", "losan", "cmm", "likelihood-ratio", "lofav"]
    ratios = means["weighted-bernstein"] / means[published].min(axis=1)
    row = report.summary().loc["bound", "weighted-bernstein"]
    assert row[["geometric_mean", "worst", "lost"]].tolist() == pytest.approx(
        [ratios.prod() ** (1 / 3), ratios.max(), (ratios > 1).mean()]
    )
    assert "bernstein" not in means and ("variance", "bernstein") in report.summary().index
    for worst in report.worst(1).itertuples():
        assert cli(*shlex.split(worst.command)[1:], "--out", worst.track + worst.agent)[0] == 0
        assert lb.paired_ratio(
            lb.load(worst.track + worst.agent), worst.agent, worst.best_published
        ).value == pytest.approx(worst.ratio)


def test_the_yardstick_is_computed_once(stored, computed):
    report = lb.suite({"mine": lb.OFUL(lb.Losan(stake=0.5))}, out=stored[1], **OPTIONS)
    assert (
        len(computed) == 2 * 3
        and report.ratios["yardstick"].unique().tolist() == stored[0].ratios["yardstick"].unique().tolist()
    )
    assert (stored[1] / "profile.png").exists() and "mine" in report.to_latex()


def test_users_add_their_own_problems(cli, tmp_path):
    (tmp_path / "own.toml").write_text('horizon = 50\n[[environments]]\nid = "linbandit/Clicks-v0"\ngrid.arms = [3, 4]')
    status, output, _ = cli("suite", "--problems", 0, "--extra", "own.toml", "--runs", 2, "--jobs", 1)
    assert status == 0 and "2 problems" in output and "--env linbandit/Clicks-v0 --set arms=3" in output
    with pytest.raises(lb.InputError, match="can run on no problem"):
        lb.suite(["bernstein"], tracks=["bound"], **OPTIONS)


def test_the_profile_counts_problems(stored):
    line = lb.plot_suite(stored[0], track="bound", agents=["losan"]).lines[-1]
    ratios = stored[0].ratios.query("track == 'bound' and agent == 'losan'")["ratio"]
    np.testing.assert_allclose(line.get_xydata()[1:-1], np.column_stack([np.sort(ratios), [1 / 3, 2 / 3, 1]]))


def test_weighted_bernstein_beats_the_yardstick_on_a_sample_of_problems():
    summary = lb.suite(problems=8, runs=4, seed=11).summary().xs("weighted-bernstein", level="agent")
    assert (summary["geometric_mean"] < 0.95).all()


def test_the_bound_track_tells_agents_nothing_else_about_the_noise(tmp_path):
    own = {"id": "linbandit/Sphere-v0", "horizon": 5, "set": {"noise": "uniform"}}
    report = lb.suite(["bernstein"], problems=0, runs=1, extra=[own], out=tmp_path)
    folder = report.table.query("track == 'bound'")["folder"].iloc[0]
    settings = lb.load(tmp_path / folder).settings
    for field in ("variance", "sub_gaussian", "constant_variance"):
        assert settings["declared"][field] and not settings["told"][field]
    assert "bernstein cannot run when told B alone" in repr(report)
