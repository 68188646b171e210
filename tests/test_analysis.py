import dataclasses
import io

import matplotlib.pyplot as plt
import numpy as np
import pytest
from helpers import SPHERE
from scipy import stats

import linbandit as lb
from linbandit.agents.names import BUILT_IN
from linbandit.analysis.estimates import median_estimate, sign_test
from linbandit.plots.style import styles


@pytest.fixture(scope="module")
def results():
    return lb.compare(SPHERE, ["abbasi-yadkori", "losan", "fixed-radius", "uniform"], horizon=1000, runs=12)


def test_estimates_agree_with_scipy(results):
    first, second = (results.regret[name][:, -1] for name in ("losan", "abbasi-yadkori"))
    difference = lb.paired_difference(results, "losan", "abbasi-yadkori")
    assert difference[1:] == pytest.approx(stats.ttest_rel(first, second).confidence_interval())
    row = results.summary().loc["losan"]
    assert (row.regret_low, row.regret_high) == pytest.approx(stats.ttest_1samp(first, 0).confidence_interval())
    assert row.ratio == pytest.approx(first.mean() / second.mean())
    assert lb.regret_quantiles(results).loc["losan", 0.5] == np.median(first)
    assert len(results.to_frame()) == 4 * 12 * len(results.rounds)
    assert "<table" in results._repr_html_()


def test_the_exact_statistics_agree_with_scipy(results):
    first, second = (results.regret[name][:, -1] for name in ("losan", "abbasi-yadkori"))
    row, wins = results.summary().loc["losan"], int((first < second).sum())
    assert (row.regret_median_low, row.regret_median_high) == tuple(stats.quantile_test(first).confidence_interval())
    assert (row.regret_median, row.regret_worst, row.regret_se) == pytest.approx(
        (np.median(first), first.max(), stats.sem(first))
    )
    assert lb.paired_verdict(results, "losan", "abbasi-yadkori") == (
        wins,
        12 - wins,
        pytest.approx(stats.binomtest(wins, 12).pvalue),
        "lower",
    )
    assert (row.wins, row.verdict, results.summary().loc["uniform", "verdict"]) == (wins, "lower", "higher")
    assert sign_test(first, first * (1 + 1e-14)) == (0, 0, 1, "unclear") and np.isnan(median_estimate(first[:5]).low)


@pytest.mark.parametrize("runs", [6, 8, 32])
def test_whatever_is_called_95_percent_covers_for_skewed_and_tied_regrets(results, runs):
    rng = np.random.default_rng(runs)
    for regrets in (rng.lognormal(0, 3, (3000, runs)), np.where(rng.random((3000, runs)) < 0.1, 1000.0, 1.0)):
        assert np.mean([low <= 1 <= high for _, low, high in map(median_estimate, regrets)]) >= 0.95
        assert (
            np.mean([sign_test(*pair).verdict != "unclear" for pair in zip(regrets, regrets[::-1], strict=True)])
            <= 0.05
        )
    assert all("exact" in line for line in repr(results).splitlines() if "95%" in line)


def test_growth_and_overtaking_on_known_curves(results):
    t, scale = results.rounds.astype(float), np.linspace(0.9, 1.1, 12)[:, None]
    made = dataclasses.replace(results, regret={"root": 10.01 * scale * t**0.5, "line": scale * t})
    assert lb.growth_exponent(made, "root").value == pytest.approx(0.5)
    assert lb.ahead_from(made, "root", "line") == results.rounds[results.rounds > 100][0]
    assert lb.ahead_from(made, "line", "root") is None
    once, again, other = (lb.growth_exponent(results, "losan", seed=seed) for seed in (1, 1, 2))
    assert once == again != other


@pytest.mark.parametrize("plot", [lb.plot_regret, lb.plot_width, lb.plot_final_regret])
@pytest.mark.parametrize("log", [False, True])
def test_plots_draw_on_the_axes_given_and_mark_sets_without_a_guarantee(results, plot, log):
    figure, ax = plt.subplots()
    assert plot(results, ax=ax, log=log) is ax
    texts = ax.get_legend().get_texts() if ax.get_legend() else ax.get_yticklabels()
    assert {"losan", "fixed-radius †"} <= {text.get_text() for text in texts}
    for kind, start in (("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")):
        file = io.BytesIO()
        figure.savefig(file, format=kind)
        assert file.getvalue().startswith(start)


def test_an_agent_keeps_its_look_and_no_two_share_one_in_greyscale(results):
    everyone, alone = lb.plot_regret(results), lb.plot_regret(results, agents=["losan"])
    assert everyone.lines[1].get_color() == alone.lines[0].get_color()
    np.testing.assert_allclose(alone.lines[0].get_ydata(), results.regret["losan"].mean(axis=0))
    assert len({(look["linestyle"], look["marker"]) for look in styles(BUILT_IN).values()}) == len(BUILT_IN)


def test_sweep_plots_refuse_to_average_over_cells(tmp_path):
    (tmp_path / "s.toml").write_text(
        'horizon = 300\nruns = 4\nagents = ["losan", "uniform"]\n'
        '[[environments]]\nid = "linbandit/Sphere-v0"\ngrid = { sigma = [0.1, 0.3], dimension = [2, 3] }'
    )
    table = lb.sweep(tmp_path / "s.toml")
    with pytest.raises(lb.InputError, match="also vary in dimension"):
        lb.plot_sweep(table, "sigma")
    rows = table.query("dimension == 2")
    means = rows.query("agent == 'losan'").groupby("sigma")["regret"].mean()
    np.testing.assert_allclose(lb.plot_sweep(rows, "sigma").lines[0].get_ydata(), means)
    assert lb.plot_winner(table, "sigma", "dimension").get_legend().get_texts()[0].get_text() == "losan"


def test_the_escape_plot_shows_the_worst_case():
    report = lb.audit("fixed-radius:alpha=0.9", SPHERE, runs=40, horizon=20)
    assert lb.plot_escape_rate(report).lines[0].get_ydata().max() == report.table["rate"].max() > 0


def test_a_drawn_set_is_its_ellipse():
    features = np.random.default_rng(0).uniform(-0.7, 0.7, (30, 2)) * [1, 0.3]
    known, rewards = lb.Assumptions(2, 1, 1, noise_bound=1), features @ [0.5, 0.5]
    outline = lb.plot_sets(["fixed-radius"], features, rewards, known, theta=[0.5, 0.5]).lines[0].get_xydata()
    A = features.T @ features + np.eye(2)
    offsets = outline - np.linalg.solve(A, features.T @ rewards)
    np.testing.assert_allclose(np.einsum("ni,ij,nj->n", offsets, A, offsets), 1, rtol=1e-3)
