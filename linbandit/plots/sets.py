"""The sets themselves, in two dimensions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from linbandit.analysis.results import footnote_marks
from linbandit.confidence.base import ConfidenceSet
from linbandit.confidence.names import confidence_set
from linbandit.offline.intervals import intervals
from linbandit.plots import style
from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import InputError, float_array

DIRECTIONS = 720


def plot_sets(
    sets: Mapping[str, ConfidenceSet] | Sequence[str],
    features: Any,
    rewards: Any,
    assumptions: Assumptions,
    theta: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The outline of all θ that lie within a set's interval in every direction, after these rows, and θ* if given."""
    if assumptions.dimension != 2:
        raise InputError(f"sets can be drawn in dimension 2, not {assumptions.dimension}")
    chosen = sets if isinstance(sets, Mapping) else {name: confidence_set(name) for name in sets}
    ax, looks = style.axes(ax), style.styles(chosen)
    angles = np.linspace(0, 2 * np.pi, DIRECTIONS, endpoint=False)
    directions = assumptions.arm_norm * np.column_stack([np.cos(angles), np.sin(angles)])
    handles: dict[str, Artist] = {}
    marks = {}
    for label, member in chosen.items():
        upper = intervals(member, features, rewards, assumptions, at=directions)[1]
        handles[label] = ax.plot(*_outline(directions, upper).T, markevery=0.2, **looks[label])[0]
        marks[label] = footnote_marks(member.guarantee, member.relies_on(assumptions))
    artists, texts = style.legend_entries(handles, marks)
    if theta is not None:
        artists.insert(0, ax.plot(*float_array("theta", theta, (2,)), "k+", markersize=11, markeredgewidth=1.6)[0])
        texts.insert(0, "θ*")
    ax.set(xlabel="θ₁", ylabel="θ₂")
    ax.set_aspect("equal", adjustable="datalim")
    style.add_legend(ax, artists, texts)
    return ax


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
