"""Plots of sweeps."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle

from linbandit.analysis.estimates import ratio_estimate, sign_test, standard_error
from linbandit.analysis.sweep_table import marks_by, shared_setting
from linbandit.plots.panel import Options, Panel, compact, literal, public_plot
from linbandit_envs.foundation.errors import InputError, unknown


@public_plot
def plot_sweep(
    table: pd.DataFrame, x: str, ax: Axes | None = None, *, log: bool = True, **options: Unpack[Options]
) -> Axes:
    """Mean final regret against one swept column, with a bar of one standard error on each side.

    table: a sweep's table. If its rows vary in anything else, it raises `InputError`: select rows first.
    x: the column to draw across.
    log: whether the axes are logarithmic.
    """
    table = _one_cell_each(table, [x])
    panel, values, marks = Panel(ax, table["agent"].unique(), options), _levels(table[x]), marks_by(table, "agent")
    ax, numeric = panel.ax, pd.api.types.is_numeric_dtype(table[x]) and not pd.api.types.is_bool_dtype(table[x])
    for label, rows in table.groupby("agent", sort=False):
        found = {value: cell.to_numpy() for value, cell in rows.groupby(x, sort=False)["regret"]}
        present = [value for value in values if value in found]
        mean, error = np.array([(found[value].mean(), standard_error(found[value])) for value in present]).T
        places = present if numeric else [values.index(value) for value in present]
        look = panel.looks[label] if numeric else panel.looks[label] | {"linestyle": "none"}
        panel.enter(ax.plot(places, mean, **look)[0], label, marks[label])
        ax.vlines(places, mean - error, mean + error, color=look["color"], linewidth=1)
    if numeric and log and values[0] > 0:
        ax.set_xscale("log")
    if not numeric or len(values) <= 10:
        _set_ticks(panel, values if numeric else range(len(values)), values)
    else:
        panel.tidy_ticks(ax.xaxis)
    ax.set_yscale("log" if log and table["regret"].any() else "linear")
    panel.tidy_ticks(ax.yaxis)
    return panel.finish(_title(table, [x]), literal(x), "Final regret (mean ± s.e.)")


@public_plot
def plot_winner(table: pd.DataFrame, x: str, y: str, ax: Axes | None = None, **options: Unpack[Options]) -> Axes:
    """A map of the agent with the least mean regret in each cell, and of its ratio to the runner-up.

    A cell is pale, with its ratio in brackets, unless an exact sign test at 5% also finds the winner lower.

    table: a sweep's table. If its rows vary in anything else, it raises `InputError`: select rows first.
    x: the column to draw across.
    y: the column to draw upwards.
    """
    table = _one_cell_each(table, [x, y])
    panel, marks = Panel(ax, table["agent"].unique(), options), marks_by(table, "agent")
    ax, columns, rows = panel.ax, _levels(table[x]), _levels(table[y])
    size = min(panel.size, 15 * min(panel.inches, 5.5) / len(columns), 80 / len(rows))
    for (x_value, y_value), cell in table.groupby([x, y], sort=False):
        finals = {label: runs.to_numpy() for label, runs in cell.groupby("agent", sort=False)["regret"]}
        winner, *others = sorted(finals, key=lambda label: finals[label].mean())
        pair = finals[winner], finals[others[0] if others else winner]
        ratio, clear = ratio_estimate(*pair).value, sign_test(*pair).verdict == "lower"
        look: dict[str, Any] = panel.looks[winner] | {"linestyle": "none", "markersize": 0.7 * size}
        i, j = columns.index(x_value), rows.index(y_value)
        fill = to_rgba(look["color"], 0.35 if clear else 0.1)
        ax.add_patch(Rectangle((i - 0.5, j - 0.5), 1, 1, facecolor=fill, edgecolor="white"))
        panel.enter(ax.plot(i, j + 0.2, **look)[0], winner, marks[winner])
        ax.text(i, j - 0.2, f"{ratio:.2f}" if clear else f"({ratio:.2f})", ha="center", va="center", fontsize=size)
    ax.grid(False)
    ax.set(xlim=(-0.5, len(columns) - 0.5), ylim=(-0.5, len(rows) - 0.5))
    _set_ticks(panel, range(len(columns)), columns)
    ax.set_yticks(range(len(rows)), map(_tick, rows))
    note = "ratio to the runner-up, in brackets if unclear"
    return panel.finish(f"Least regret: {_title(table, [x, y])}", literal(x), literal(y), [note])


def _one_cell_each(table: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Averaging over cells that differ in something else would be a silent mistake."""
    for key in keys:
        if key not in table:
            raise unknown("column", key, table.columns)
    table = table.dropna(subset=keys)
    if table.empty:
        raise InputError(f"no rows have {' and '.join(keys)}")
    own = table.drop_duplicates(["folder", "agent"])
    cells = own.drop_duplicates("folder").loc[:, :"folder"]
    if own.duplicated([*keys, "agent"]).any() or cells.duplicated(keys).any():
        varying = [name for name in cells.columns[:-1] if name not in keys and cells[name].nunique(dropna=False) > 1]
        raise InputError(f"these rows also vary in {', '.join(varying) or 'other settings'}: select one value first")
    return table


def _title(table: pd.DataFrame, keys: Sequence[str]) -> str:
    return shared_setting(table, [*keys, "delta", "horizon"]).removeprefix("linbandit/") or f"By {' and '.join(keys)}"


def _levels(column: pd.Series) -> list[Any]:
    values = column.unique().tolist()
    return sorted(values) if pd.api.types.is_numeric_dtype(column) else list(values)


def _tick(value: Any) -> str:
    return compact(value) if isinstance(value, int | float) and not isinstance(value, bool) else literal(value, 12)


def _set_ticks(panel: Panel, places: Any, values: list[Any]) -> None:
    """They stand upright where they would otherwise touch."""
    ax, texts = panel.ax, list(map(_tick, values))
    ax.set_xticks(places, texts)
    ax.set_xticks([], minor=True)
    spots = ax.xaxis.get_transform().transform(np.array([*places, *ax.get_xlim()], float))
    gap = np.diff(spots[:-2]).min(initial=np.inf) / abs(spots[-1] - spots[-2]) * max(panel.inches * 0.65, 1)
    if gap < max(map(len, texts)) * 0.62 * panel.size / 72:
        ax.tick_params("x", labelrotation=90)
