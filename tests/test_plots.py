"""Figures and tables that are fit for a paper."""

import io
import itertools

import matplotlib.pyplot as plt
import numpy as np
import pytest
from helpers import SPHERE

import linbandit as lb
from linbandit.agents.names import BUILT_IN

CURVES = [lb.plot_regret, lb.plot_simple_regret, lb.plot_reward, lb.plot_width, lb.plot_final_regret]


@pytest.fixture(scope="module")
def plots():
    """Every plot, as a function of the axes and the options."""
    results = lb.compare(horizon=20_000, runs=4)
    table = lb.sweep(
        {
            "horizon": 200,
            "runs": 6,
            "environments": [{"id": SPHERE, "grid": {"sigma": [0.003, 0.01, 0.05, 0.3, 0.9], "arms": [5, 50]}}],
        }
    )
    features, known = lb.unit_vectors(np.random.default_rng(0), (50, 2)), lb.Assumptions(2, 1, 1, noise_bound=0.5)
    arguments = dict.fromkeys(CURVES, (results,)) | {
        lb.plot_sweep: (table.query("arms == 5"), "sigma"),
        lb.plot_winner: (table, "sigma", "arms"),
        lb.plot_escape_rate: (lb.audit(["losan", "plug-in-variance"], SPHERE, runs=50, horizon=30),),
        lb.plot_suite: (lb.suite(problems=1, runs=2, seed=1, tracks=["variance"]),),
        lb.plot_sets: (["losan", "cmm"], features, features[:, 0] / 2, known, [0.5, 0]),
    }
    return {
        plot.__name__: lambda ax, plot=plot, **options: plot(*arguments[plot], ax=ax, **options) for plot in arguments
    }


@pytest.mark.parametrize(("size", "panels"), [((3.25, 2.8), 1), ((6.75, 3), 1), ((6.75, 2.5), 3)])
@pytest.mark.parametrize("name", [name for name in lb.__all__ if name.startswith("plot_")])
def test_every_plot_is_readable_in_a_column_and_as_a_panel(plots, name, size, panels):
    figure, axes = plt.subplots(1, panels, figsize=size, layout="constrained", squeeze=False)
    for ax in axes[0]:
        assert plots[name](ax) is ax and ax.get_title()
    figure.draw_without_rendering()
    legends = [*figure.legends, *filter(None, (ax.get_legend() for ax in axes[0]))]
    assert len(legends) == (name != "plot_final_regret")
    for ax in axes[0]:
        assert ax.bbox.width / figure.dpi > 0.45 * size[0] / panels and ax.bbox.height / figure.dpi > 1.05
        for axis in (ax.xaxis, ax.yaxis):
            boxes = [tick.label1.get_window_extent() for tick in axis._update_ticks() if tick.label1.get_text()]
            assert len(boxes) >= 2 and not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
        for box in (legend.get_window_extent() for legend in legends):
            assert not box.overlaps(ax.bbox) and not box.overlaps(ax.xaxis.label.get_window_extent())
            assert figure.bbox.padded(1).contains(box.x0, box.y0) and figure.bbox.padded(1).contains(box.x1, box.y1)


def test_users_place_the_legend_rename_labels_and_pass_styles(plots):
    ax = plots["plot_regret"](
        None,
        labels={"bernstein": r"$\beta$ (ours)"},
        styles={"bernstein": {"c": "red", "ls": ":"}},
        legend="upper left",
        title="Mine",
    )
    line = ax.lines[2]
    assert (ax.get_title(), ax.get_legend().get_texts()[2].get_text(), line.get_color(), line.get_linestyle()) == (
        "Mine",
        r"$\beta$ (ours)",
        "red",
        ":",
    )
    assert plots["plot_regret"](None, legend=False).get_legend() is None
    for options in ({"legend": "yonder"}, {"label": {}}):
        with pytest.raises(lb.InputError):
            plots["plot_regret"](None, **options)


def test_pdfs_have_no_type_3_fonts(plots):
    file = io.BytesIO()
    with plt.rc_context({"pdf.fonttype": 3}):
        plots["plot_width"](None).figure.savefig(file, format="pdf")
    assert b"/Type3" not in file.getvalue() and b"/FontFile2" in file.getvalue()


def test_each_curve_is_its_mean_with_one_standard_error():
    results = lb.compare(SPHERE, ["losan"], horizon=50, runs=5)
    curves = results.regret["losan"], results.simple_regret["losan"], results.reward["losan"] / results.rounds
    for plot, curve in zip(CURVES, curves, strict=False):
        ax = plot(results)
        np.testing.assert_allclose(ax.lines[0].get_ydata(), curve.mean(axis=0))
        assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(
            (curve.mean(axis=0) + curve.std(axis=0, ddof=1) / 5**0.5).max()
        )


def test_tables_escape_labels_embolden_the_best_and_explain_marks():
    agents = {r"[a_b & 5% \x|ε]": "uniform", "*best*": "weighted-bernstein", "zhou": "zhou"}
    results = lb.compare(SPHERE, agents, horizon=500, runs=6)
    table = lb.sweep(
        {"horizon": 500, "runs": 6, "agents": agents, "environments": [{"id": SPHERE, "grid": {"arms": [30, 31]}}]}
    )
    best = f"{results.regret['*best*'][:, -1].mean():.3g}"
    for each in (results, table.query("arms == 30")):
        latex, markdown = each.to_latex(), each.to_markdown()
        assert (
            latex.isascii()
            and r"{[}a\_b \& 5\% \textbackslash{}x\textbar{}$\epsilon${]} $\dagger$" in latex
            and r"\toprule" in latex
        )
        assert (
            latex.count(r"\textbf") == 1
            and rf"\textbf{{{best}" in latex
            and r"$\dagger$ no coverage guarantee" in latex
        )
        assert (
            r"[a\_b \& 5% \\x\|ε] †" in markdown and rf"| **{best}" in markdown and "not their algorithms" in markdown
        )
    assert results.to_markdown(["mean"]).startswith("| agent | mean regret ± s.e. |\n")
    for each in (results, table):
        assert r"Ours \& co $\dagger$" in each.to_latex(labels={next(iter(agents)): "Ours & co"})
    assert "arms=30, horizon=500" in table.query("arms == 30").to_markdown()
    assert "**" not in table.query("agent == 'zhou'").to_markdown()
    with pytest.raises(lb.InputError, match="no rows"):
        table.query("arms == 7").to_latex()


def test_no_two_labels_look_alike_in_whatever_order_they_were_first_drawn():
    looks = [lb.line_style(label) for label in (*(f"drawn alone {index}" for index in range(24)), *BUILT_IN)]
    assert len({(look["color"], look["linestyle"], look["marker"]) for look in looks}) == len(looks)


def test_a_simple_regret_of_zero_stays_in_view():
    results = lb.compare(SPHERE, ["losan-sharp"], horizon=2000, runs=2, env_kwargs={"arms": 8})
    ax = lb.plot_simple_regret(results)
    assert ax.lines[0].get_ydata()[-1] == ax.get_ylim()[0] == 0 and ax.get_yscale() == "symlog"


def test_mistaken_arguments_are_named(plots):
    for plot in (lb.plot_regret, lb.plot_suite, lb.plot_escape_rate, lb.plot_sweep):
        with pytest.raises(lb.InputError, match="but got str"):
            plot("results")
    with pytest.raises(lb.InputError, match="one matplotlib Axes"):
        plots["plot_regret"](plt.subplots(2)[1])
    with pytest.warns(match="did you mean 'bernstein'"):
        plots["plot_regret"](None, labels={"bernstien": "Theirs"})


def test_a_table_says_when_a_ratio_uses_fewer_runs_than_a_mean(tmp_path):
    assert "both agents" not in repr(lb.compare(SPHERE, ["losan"], horizon=20, runs=5, out=tmp_path))
    lb.compare(SPHERE, ["greedy"], horizon=20, runs=3, out=tmp_path)
    results = lb.load(tmp_path)
    assert all("3 of greedy, 5 of losan" in text for text in (repr(results), results.to_latex()))
