"""Plots of one comparison. Each takes `ax` and returns it."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from linbandit.analysis.estimates import Estimate, regret_estimate
from linbandit.analysis.results import Results
from linbandit.plots import style
from linbandit_envs.foundation.errors import InputError


def plot_regret(
    results: Results, ax: Axes | None = None, *, log: bool = False, agents: Sequence[str] | None = None
) -> Axes:
    """Mean cumulative regret, with pointwise 95% bands for the mean. `log` makes both axes logarithmic."""
    curves = {label: regret_estimate(results.regret_of(label)) for label in agents or results.regret}
    return _plot_curves(results, curves, "Cumulative regret", ax, log)


def plot_width(
    results: Results, ax: Axes | None = None, *, log: bool = True, agents: Sequence[str] | None = None
) -> Axes:
    """Half the length of the pulled arm's interval, as the median over runs, with a band for the quartiles."""
    for label in agents or ():
        results.regret_of(label)
    widths = {label: width for label in agents or results.width if (width := results.width[label]) is not None}
    curves = {label: Estimate(*np.quantile(width, [0.5, 0.25, 0.75], axis=0)) for label, width in widths.items()}
    if not curves:
        raise InputError("none of these agents has intervals")
    return _plot_curves(results, curves, "Half-width of the pulled arm (median, quartiles)", ax, log)


def plot_final_regret(
    results: Results, ax: Axes | None = None, *, log: bool = False, agents: Sequence[str] | None = None
) -> Axes:
    """Each run's final regret as a point, with a box for the quartiles and the median."""
    ax, labels, looks = style.axes(ax), list(agents or results.regret), style.styles(results.regret)
    ax.use_sticky_edges = False
    finals = [results.regret_of(label)[:, -1] for label in labels]
    for row, (label, final) in enumerate(zip(labels, finals, strict=True)):
        jitter = (np.arange(len(final)) * 0.618 + 0.5) % 1 - 0.5
        ax.plot(final, row + 0.5 * jitter, **looks[label], alpha=0.6)[0].set(linestyle="none", markersize=4)
        low, median, high = np.quantile(final, [0.25, 0.5, 0.75])
        ax.barh(row, high - low, 0.7, low, fill=False, edgecolor="0.2", linewidth=0.8, zorder=3)
        ax.vlines(median, row - 0.35, row + 0.35, color="0.2", zorder=3)
    names = [style.marked(label, results.marks(label)) for label in labels]
    ax.set_yticks(range(len(labels)), names, fontsize=min(9, 200 / sum(name.count("\n") + 1.5 for name in names)))
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.set_xscale("log" if log else "linear")
    notes = ";  ".join(style.footnotes(map(results.marks, labels)))
    ax.set_xlabel(f"Regret after {results.rounds[-1]:,} rounds\n{notes}".strip())
    return ax


def regret_figure(results: Results) -> Figure:
    """The figure of a results folder: regret on linear and on log axes."""
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    linear, logarithmic = figure.subplots(1, 2)
    legend = plot_regret(results, linear).get_legend()
    assert legend is not None
    legend.remove()
    plot_regret(results, logarithmic, log=True).set_ylabel("")
    bands = "; means with 95% bands" * any(len(regret) > 1 for regret in results.regret.values())
    figure.suptitle(style.literal(results.title() + bands, 130), fontsize=10)
    return figure


def _plot_curves(results: Results, curves: Mapping[str, Estimate], name: str, ax: Axes | None, log: bool) -> Axes:
    ax, looks, rounds = style.axes(ax), style.styles(results.regret), results.rounds
    handles: dict[str, Artist] = {}
    positive = np.concatenate([mean[mean > 0] for mean, _, _ in curves.values()])
    position = np.log(rounds) if log else rounds
    for index, (label, (mean, low, high)) in enumerate(curves.items()):
        # Markers are staggered, so that curves that coincide stay visible.
        targets = (np.arange(6) + (index + 0.5) / len(curves)) / 6 * position[-1]
        every = np.unique(np.searchsorted(position, targets)).tolist()
        handles[label] = ax.plot(rounds, mean, markevery=every, label=style.literal(label), **looks[label])[0]
        ax.fill_between(rounds, low, high, color=looks[label]["color"], alpha=0.15, linewidth=0)
    if log:
        ax.set_xscale("log")
        if len(positive):
            ax.set(yscale="log", ylim=(positive.min() / 1.5, positive.max() * 1.5))
    else:
        ax.set(xlim=(0, rounds[-1]), ylim=(0, None))
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 2.5, 5, 10]))
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.set(xlabel="Round", ylabel=name)
    style.add_legend(ax, *style.legend_entries(handles, {label: results.marks(label) for label in curves}))
    return ax
