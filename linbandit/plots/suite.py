"""The plot of the suite."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, PercentFormatter

from linbandit.analysis.suite_report import APART, TRACK_NAMES, SuiteReport
from linbandit.analysis.sweep_table import marks_by
from linbandit.plots.panel import Options, Panel, compact, public_plot
from linbandit_envs.foundation.errors import unknown

WIDEST = 30.0  # ratios beyond this factor from 1 are off the panel


@public_plot
def plot_suite(
    report: SuiteReport,
    ax: Axes | None = None,
    *,
    track: str | None = None,
    agents: Sequence[str] | None = None,
    **options: Unpack[Options],
) -> Axes:
    """A performance profile: the share of problems on which each agent is within a given ratio of the yardstick.

    A curve that is higher and further left is better.

    report: of the suite.
    track: "variance" or "bound", by default the first that was run. Another raises `InputError`.
    agents: the labels to draw, by default all but set-membership.
    """
    tracks = list(report.ratios["track"].unique())
    track = track or tracks[0]
    if track not in tracks:
        raise unknown("track", track, tracks)
    ratios = {
        label: np.sort(rows["ratio"])
        for label, rows in report.ratios[report.ratios["track"] == track].groupby("agent", sort=False)
    }
    labels = list(agents or [label for label in ratios if label != APART or label in report.agents])
    for label in set(labels) - ratios.keys():
        raise unknown("agent", label, ratios)
    panel, marks = Panel(ax, report.table["agent"].unique(), options), marks_by(report.table, "agent")
    everything = np.concatenate([[1.0], *(ratios[label] for label in labels)]).clip(1 / WIDEST, WIDEST)
    ax, low, high = panel.ax, everything.min() / 1.15, everything.max() * 1.15
    ax.axvline(1, color="0.6", linewidth=0.8)
    for label in labels:
        steps = np.concatenate([[low / 10], ratios[label].clip(low / 10, high * 10), [high * 10]])
        count = len(ratios[label])
        look: dict[str, Any] = {"markevery": max(1, count // 5), "drawstyle": "steps-post"} | panel.looks[label]
        panel.enter(ax.plot(steps, np.minimum(np.arange(count + 2) / count, 1), **look)[0], label, marks[label])
    ax.set(xscale="log", xlim=(low, high), ylim=(0, 1.02))
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 3) if high > 20 * low else (1, 2, 5)))
    ax.xaxis.set(major_formatter=FuncFormatter(compact), minor_formatter=NullFormatter())
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return panel.finish(f"The suite, {TRACK_NAMES[track]}", "Regret / best published", "Share of problems")


def suite_figure(report: SuiteReport) -> Figure:
    """The figure of a suite's folder: a panel for each track."""
    tracks = report.ratios["track"].unique()
    figure = Figure(figsize=(8, 3.2 * len(tracks)), layout="constrained")
    for ax, track in zip(figure.subplots(len(tracks), squeeze=False)[:, 0], tracks, strict=True):
        plot_suite(report, ax, track=track)
    return figure
