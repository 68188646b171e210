"""The plot of an audit."""

from typing import Unpack

import numpy as np
from matplotlib.axes import Axes

from linbandit.analysis.audit_report import AuditReport
from linbandit.analysis.sweep_table import marks_by
from linbandit.plots.panel import Options, Panel, public_plot


@public_plot
def plot_escape_rate(report: AuditReport, ax: Axes | None = None, **options: Unpack[Options]) -> Axes:
    """Each set's worst escape rate against δ, with its exact 95% limits. A valid set stays under the diagonal.

    A tilted rate has only a lower limit. A rate of 0, or one far below any δ, lies on the bottom edge.

    report: of an audit.
    """
    worst = report.worst()
    panel, marks = Panel(ax, worst["set"].unique(), options), marks_by(worst, "set")
    ax, span = panel.ax, np.geomspace(worst["delta"].min() / 3, min(1, worst["delta"].max() * 3), 100)
    floor = max(span[0] / 1e6, min([span[0] / 100, *worst["rate"][worst["rate"] > 0] / 10]))
    panel.enter(ax.fill_between(span, span, 1, color="0.9", linewidth=0, zorder=0), "rate above δ")
    for label, rows in worst.groupby("set", sort=False):
        rows = rows.sort_values("delta")
        rate, low, high = (
            rows[key].fillna(rows["rate"]).clip(lower=floor) for key in ("rate", "rate_low", "rate_high")
        )
        panel.enter(ax.plot(rows["delta"], rate, clip_on=False, **panel.looks[label])[0], label, marks[label])
        ax.vlines(rows["delta"], low, high, color=panel.looks[label]["color"], linewidth=1)
    ax.set(xscale="log", yscale="log", xlim=(span[0], span[-1]), ylim=(floor, 1))
    return panel.finish("The audit's worst cases", "δ", "Escape rate")
