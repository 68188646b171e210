"""Plots of one comparison."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linbandit.analysis.estimates import Estimate, standard_error
from linbandit.analysis.results import Results, footnotes
from linbandit.plots.panel import Options, Panel, compact, literal, public_plot
from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.errors import InputError

Labels = Sequence[str] | None


@public_plot
def plot_regret(
    results: Results, ax: Axes | None = None, *, log: bool = False, agents: Labels = None, **options: Unpack[Options]
) -> Axes:
    """Mean cumulative regret over time, with a band of one standard error on each side.

    results: of a comparison.
    log: whether both axes are logarithmic.
    agents: the labels to draw, by default all. An unknown one raises `InputError`.
    """
    curves = {label: _mean(curve) for label, curve in _chosen(results, results.regret, agents, "regret").items()}
    return _plot_curves(results, curves, "Regret (mean ± s.e.)", ax, log, options)


@public_plot
def plot_simple_regret(
    results: Results, ax: Axes | None = None, *, log: bool = True, agents: Labels = None, **options: Unpack[Options]
) -> Axes:
    """The mean gap of the arm that each agent estimates to be best, with a band of one standard error on each side.

    results: of a comparison.
    log: whether both axes are logarithmic. If a curve ends at 0, the lowest decade is linear, so that it shows.
    agents: the labels to draw, by default all. An unknown one raises `InputError`.
    """
    curves = {label: _mean(curve) for label, curve in _chosen(results, results.simple_regret, agents, "regret").items()}
    return _plot_curves(results, curves, "Simple regret (mean ± s.e.)", ax, log, options)


@public_plot
def plot_reward(
    results: Results,
    ax: Axes | None = None,
    *,
    cumulative: bool = False,
    agents: Labels = None,
    **options: Unpack[Options],
) -> Axes:
    """The mean realised reward per round so far, with a band of one standard error on each side.

    results: of a comparison. Those of format 1 have no rewards, and raise `InputError`.
    cumulative: whether to draw the total so far instead.
    agents: the labels to draw, by default all.
    """
    per = 1 if cumulative else results.rounds
    curves = {label: _mean(curve / per) for label, curve in _chosen(results, results.reward, agents, "rewards").items()}
    name = "Total reward" if cumulative else "Reward per round"
    return _plot_curves(results, curves, f"{name} (mean ± s.e.)", ax, False, options, from_zero=False)


@public_plot
def plot_width(
    results: Results, ax: Axes | None = None, *, log: bool = True, agents: Labels = None, **options: Unpack[Options]
) -> Axes:
    """Half the length of the pulled arm's interval, as the median over runs, with a band for the quartiles.

    results: of a comparison. If none of its agents has intervals, it raises `InputError`.
    log: whether both axes are logarithmic.
    agents: the labels to draw, by default all that have intervals.
    """
    widths = _chosen(results, results.width, agents, "intervals")
    curves = {label: Estimate(*np.quantile(width, [0.5, 0.25, 0.75], axis=0)) for label, width in widths.items()}
    return _plot_curves(results, curves, "Width (median, quartiles)", ax, log, options)


@public_plot
def plot_final_regret(
    results: Results, ax: Axes | None = None, *, log: bool = False, agents: Labels = None, **options: Unpack[Options]
) -> Axes:
    """Each run's final regret as a point, with a box for the quartiles and the median. It needs no legend.

    results: of a comparison.
    log: whether the axis of regret is logarithmic.
    agents: the labels to draw, by default all. An unknown one raises `InputError`.
    """
    finals = {label: curve[:, -1] for label, curve in _chosen(results, results.regret, agents, "regret").items()}
    panel = Panel(ax, results.regret, options)
    ax = panel.ax
    ax.use_sticky_edges = False
    for row, (label, final) in enumerate(finals.items()):
        jitter = (np.arange(len(final)) * 0.618 + 0.5) % 1 - 0.5
        look: dict[str, Any] = {"alpha": 0.6} | panel.looks[label]
        look |= {"linestyle": "none", "markersize": 2.5 if panel.narrow else 4}
        ax.plot(final, row + 0.5 * jitter, **look)
        low, median, high = np.quantile(final, [0.25, 0.5, 0.75])
        ax.barh(row, high - low, 0.7, low, fill=False, edgecolor="0.2", linewidth=0.8, zorder=3)
        ax.vlines(median, row - 0.35, row + 0.35, color="0.2", zorder=3)
    names = [panel.name(label, results.marks(label), 14 if panel.inches < 3 else 30) for label in finals]
    ax.set_yticks(
        range(len(names)), names, fontsize=min(panel.size, 200 / sum(name.count("\n") + 1.5 for name in names))
    )
    ax.set(ylim=(len(names) - 0.5, -0.5), xscale="log" if log else "linear")
    panel.tidy_ticks(ax.xaxis)
    notes = [literal(note, int(panel.inches * 8)) for note in footnotes(map(results.marks, finals))]
    return panel.finish(
        _short_title(results), "\n".join([f"Regret at round {compact(results.rounds[-1])}", *notes]), ""
    )


def regret_figure(results: Results) -> Figure:
    """The figure of a results folder: regret on linear and on log axes."""
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    linear, logarithmic = figure.subplots(1, 2)
    plot_regret(results, linear, legend=False, title="Linear axes")
    plot_regret(results, logarithmic, log=True, legend="right", title="Logarithmic axes").set_ylabel("")
    figure.suptitle(literal(results.title(), 130), fontsize=10)
    return figure


def _chosen(results: Results, curves: Mapping[str, Floats | None], agents: Labels, what: str) -> dict[str, Floats]:
    labels = [agents] if isinstance(agents, str) else list(agents or results.regret)
    for label in labels:
        results.regret_of(label)
    chosen = {label: curve for label in labels if (curve := curves[label]) is not None}
    if not chosen:
        raise InputError(f"none of these agents has {what}")
    return chosen


def _mean(curves: Floats) -> Estimate:
    mean, error = curves.mean(axis=0), standard_error(curves)
    return Estimate(mean, mean - error, mean + error)


def _short_title(results: Results) -> str:
    return results.title().rpartition(" rounds")[0].rpartition(";")[0].removeprefix("linbandit/")


def _plot_curves(
    results: Results,
    curves: Mapping[str, Estimate],
    name: str,
    ax: Axes | None,
    log: bool,
    options: Options,
    from_zero: bool = True,
) -> Axes:
    panel, rounds = Panel(ax, results.regret, options), results.rounds
    ax, position = panel.ax, np.log(rounds) if log else rounds
    positive = np.concatenate([mean[mean > 0] for mean, _, _ in curves.values()])
    for index, (label, (mean, low, high)) in enumerate(curves.items()):
        # Markers are staggered, so that curves that coincide stay visible.
        targets = (np.arange(6) + (index + 0.5) / len(curves)) / 6 * position[-1]
        look = {"markevery": np.unique(np.searchsorted(position, targets)).tolist()} | panel.looks[label]
        panel.enter(ax.plot(rounds, mean, **look)[0], label, results.marks(label))
        ax.fill_between(rounds, low, high, color=look["color"], alpha=0.2, linewidth=0)
    if log:
        ax.set_xscale("log")
        if len(positive) and any(mean[-1] == 0 for mean, _, _ in curves.values()):
            ax.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(positive.min())), linscale=0.8)
            ax.set_ylim(0, positive.max() * 1.5)
            for line in ax.lines[-len(curves) :]:
                line.set_clip_on(False)
        elif len(positive):
            ax.set(yscale="log", ylim=(positive.min() / 1.5, positive.max() * 1.5))
    else:
        ax.set(xlim=(0, rounds[-1]), ylim=(0 if from_zero else None, None))
    panel.tidy_ticks(ax.xaxis, integer=True)
    panel.tidy_ticks(ax.yaxis)
    return panel.finish(
        _short_title(results), "Round", name.replace(" (", "\n(") if panel.narrow and len(name) > 22 else name
    )
