"""Plots of sweeps and audits. Each takes `ax` and returns it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from linbandit.analysis.audit_report import AuditReport
from linbandit.analysis.estimates import ratio_estimate, regret_estimate
from linbandit.analysis.results import footnote_marks
from linbandit.plots import style
from linbandit_envs.foundation.errors import InputError, unknown


def plot_sweep(table: pd.DataFrame, x: str, ax: Axes | None = None, *, log: bool = True) -> Axes:
    """Mean final regret against the swept keyword `x`, with 95% intervals. Select rows first if others vary."""
    table = _one_cell_each(table, [x])
    ax, looks, values = style.axes(ax), style.styles(table["agent"].unique()), _levels(table[x])
    numeric = pd.api.types.is_numeric_dtype(table[x]) and not pd.api.types.is_bool_dtype(table[x])
    handles: dict[str, Artist] = {}
    for label, rows in table.groupby("agent", sort=False):
        found = {value: regret_estimate(cell.to_numpy()) for value, cell in rows.groupby(x, sort=False)["regret"]}
        present = [value for value in values if value in found]
        mean, low, high = np.array([found[value] for value in present]).T
        places = present if numeric else [values.index(value) for value in present]
        look = looks[label] if numeric else looks[label] | {"linestyle": "none"}
        handles[label] = ax.plot(places, mean, **look)[0]
        ax.vlines(places, low, high, color=look["color"], linewidth=1)
    if numeric and log and values[0] > 0:
        ax.set_xscale("log")
    if not numeric or len(values) <= 10:
        ax.set_xticks(values if numeric else range(len(values)), map(_tick, values))
        ax.set_xticks([], minor=True)
    ax.set(xlabel=style.literal(x), ylabel="Final regret", yscale="log" if log and table["regret"].any() else "linear")
    style.add_legend(ax, *style.legend_entries(handles, _marks(table, "agent")))
    return ax


def plot_winner(table: pd.DataFrame, x: str, y: str, ax: Axes | None = None) -> Axes:
    """The agent with the least mean regret in each cell, and its paired ratio to the runner-up.

    A cell is pale, with its ratio in brackets, where the ratio's 95% interval includes 1.
    """
    table = _one_cell_each(table, [x, y])
    ax, looks = style.axes(ax), style.styles(table["agent"].unique())
    columns, rows = _levels(table[x]), _levels(table[y])
    handles: dict[str, Artist] = {}
    size = min(9, 80 / max(len(columns), len(rows)))
    for (x_value, y_value), cell in table.groupby([x, y], sort=False):
        finals = {label: runs.to_numpy() for label, runs in cell.groupby("agent", sort=False)["regret"]}
        winner, *others = sorted(finals, key=lambda label: finals[label].mean())
        ratio, _, high = ratio_estimate(finals[winner], finals[others[0] if others else winner])
        clear = high < 1
        look: dict[str, Any] = looks[winner] | {"linestyle": "none", "markersize": size}
        i, j = columns.index(x_value), rows.index(y_value)
        fill = to_rgba(look["color"], 0.45 if clear else 0.12)
        ax.add_patch(Rectangle((i - 0.5, j - 0.5), 1, 1, facecolor=fill, edgecolor="white"))
        handles[winner] = ax.plot(i, j + 0.15, **look)[0]
        ax.text(i, j - 0.18, f"{ratio:.2f}" if clear else f"({ratio:.2f})", ha="center", va="center", fontsize=size)
    ax.grid(False)
    ax.set_xticks(range(len(columns)), map(_tick, columns), fontsize=size + 1)
    ax.set_yticks(range(len(rows)), map(_tick, rows), fontsize=size + 1)
    ax.set(xlim=(-0.5, len(columns) - 0.5), ylim=(-0.5, len(rows) - 0.5))
    ax.set(xlabel=style.literal(x), ylabel=style.literal(y))
    artists, texts = style.legend_entries(handles, _marks(table, "agent"))
    note = "number: ratio to the runner-up,\nin brackets if not significant"
    style.add_legend(ax, [*artists, Line2D([], [], linestyle="none")], [*texts, note])
    return ax


def plot_escape_rate(report: AuditReport, ax: Axes | None = None) -> Axes:
    """Each set's worst escape rate against δ, with exact 95% intervals. A valid set stays under the diagonal."""
    worst = report.worst()
    ax, looks = style.axes(ax), style.styles(worst["set"].unique())
    handles: dict[str, Artist] = {}
    for label, rows in worst.groupby("set", sort=False):
        rows = rows.sort_values("delta")
        handles[label] = ax.plot(rows["delta"], rows["rate"], clip_on=False, **looks[label])[0]
        ax.vlines(rows["delta"], rows["rate_low"], rows["rate_high"], color=looks[label]["color"], linewidth=1)
    span = np.geomspace(worst["delta"].min() / 2, min(1, worst["delta"].max() * 2), 100)
    region = ax.fill_between(span, span, 1, color="0.9", linewidth=0, zorder=0)
    ax.set_xscale("log")
    ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(1 / worst["runs"].max())), linscale=0.4)
    ax.set(xlim=(span[0], span[-1]), ylim=(0, 1), xlabel="δ", ylabel="Share of runs that escaped, worst case")
    artists, texts = style.legend_entries(handles, _marks(worst, "set"))
    style.add_legend(ax, [region, *artists], ["rate above δ", *texts])
    return ax


def _one_cell_each(table: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Averaging over cells that differ in something else would be a silent mistake."""
    for key in keys:
        if key not in table:
            raise unknown("column", key, table.columns)
    table = table.dropna(subset=keys)
    if table.empty:
        raise InputError(f"no rows have {' and '.join(keys)}")
    cells = table.drop_duplicates("folder").loc[:, :"folder"]
    if cells.duplicated(keys).any():
        varying = [name for name in cells.columns[:-1] if name not in keys and cells[name].nunique(dropna=False) > 1]
        raise InputError(f"these rows also vary in {', '.join(varying) or 'other settings'}: select one value first")
    return table


def _levels(column: pd.Series) -> list[Any]:
    values = column.unique().tolist()
    return sorted(values) if pd.api.types.is_numeric_dtype(column) else list(values)


def _tick(value: Any) -> str:
    return (
        f"{value:,.10g}" if isinstance(value, int | float) and not isinstance(value, bool) else style.literal(value, 12)
    )


def _marks(table: pd.DataFrame, key: str) -> dict[str, str]:
    return {
        label: footnote_marks(rows["guarantee"].all(), " ".join(set(rows.get("assumes", ()))))
        for label, rows in table.groupby(key)
    }
