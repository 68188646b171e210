"""The sets themselves, in two dimensions."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from matplotlib.axes import Axes

from linbandit.analysis.results import footnote_marks
from linbandit.confidence.base import ConfidenceSet
from linbandit.confidence.names import confidence_set
from linbandit.offline.intervals import intervals
from linbandit.plots.panel import Options, Panel, public_plot
from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import InputError, float_array

DIRECTIONS = 720


@public_plot
def plot_sets(
    sets: Mapping[str, ConfidenceSet | str] | Sequence[str],
    features: Any,
    rewards: Any,
    assumptions: Assumptions,
    theta: Any = None,
    ax: Axes | None = None,
    **options: Unpack[Options],
) -> Axes:
    """The outline of all θ that lie within a set's interval in every direction, after some rows, in dimension 2.

    sets: a list of names, or a dict from labels to sets.
    features: (rows, 2), in the order in which they arose.
    rewards: (rows,).
    assumptions: what is known. Another dimension raises `InputError`.
    theta: the true θ*, to mark it.
    """
    if assumptions.dimension != 2:
        raise InputError(f"sets can be drawn in dimension 2, not {assumptions.dimension}")
    given = sets if isinstance(sets, Mapping) else {name: name for name in sets}
    chosen = {label: confidence_set(each) if isinstance(each, str) else each for label, each in given.items()}
    panel, angles = Panel(ax, chosen, options), np.linspace(0, 2 * np.pi, DIRECTIONS, endpoint=False)
    ax, directions = panel.ax, assumptions.arm_norm * np.column_stack([np.cos(angles), np.sin(angles)])
    for label, member in chosen.items():
        upper = intervals(member, features, rewards, assumptions, at=directions)[1]
        look: dict[str, Any] = {"markevery": 0.2} | panel.looks[label]
        line = ax.plot(*_outline(directions, upper).T, **look)[0]
        panel.enter(line, label, footnote_marks(member.guarantee, member.relies_on(assumptions)))
    if theta is not None:
        panel.enter(ax.plot(*float_array("theta", theta, (2,)), "k+", markersize=11, markeredgewidth=1.6)[0], "θ*")
    ax.set_aspect("equal", adjustable="datalim")
    ax.locator_params(nbins=4 if panel.narrow else 8)
    return panel.finish(f"The sets after {len(rewards):,} rows", "θ₁", "θ₂")


def _outline(directions: Floats, upper: Floats) -> Floats:
    """The closed polygon {θ : ⟨direction, θ⟩ ≤ upper}: the part of each bounding line that the others leave."""
    tangents = directions @ [[0, 1], [-1, 0]]
    feet = directions * (upper / (directions**2).sum(axis=1))[:, None]
    slopes, room = tangents @ directions.T, upper - feet @ directions.T
    crossing = np.abs(slopes) > 1e-9 * np.abs(slopes).max()
    reach = room / np.where(crossing, slopes, 1)
    start = np.where(crossing & (slopes < 0), reach, -np.inf).max(axis=1)
    stop = np.where(crossing & (slopes > 0), reach, np.inf).min(axis=1)
    corners: Floats = (feet + start[:, None] * tangents)[start <= stop]
    return np.concatenate([corners, corners[:1]])
