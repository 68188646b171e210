"""One look for each agent."""

import itertools
import zlib
from collections.abc import Iterable
from typing import Any

from linbandit.agents.names import BUILT_IN

# Okabe and Ito's colours, then mostly Tol's. No palette keeps thirty apart, so dashes and markers differ too.
COLOURS = (
    *("#0072B2", "#56B4E9", "#D55E00", "#E69F00", "#000000", "#009E73", "#CC79A7", "#777777", "#332288", "#44AA99"),
    *("#882255", "#999933", "#117733", "#AA4499", "#DDCC77", "#CC6677", "#BBBBBB", "#663333", "#6699CC", "#225555"),
    *("#EE3377", "#8C6D1F", "#66BB33", "#7755EE", "#99AABB", "#CC3311", "#EE8866", "#33BBBB", "#B8A000", "#004488"),
)
DASHES = ("-", (0, (5, 2)), (0, (6, 2, 1, 2)), (0, (1, 1.5)), (0, (3, 1, 1, 1, 1, 1)))
MARKERS = "os^vDP*X<>hp"
_slots = {name: slot for slot, name in enumerate(BUILT_IN)}


def styles(labels: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Line properties by label. A new label keeps the look that it gets, which no other label has."""
    labels = list(labels)
    for label in labels:
        if label not in _slots:
            neighbours = {_slots[other] % len(COLOURS) for other in labels if other in _slots}
            start = zlib.crc32(label.encode()) % 8
            colour = next((each for each in (*range(start, 8), *range(len(COLOURS))) if each not in neighbours), start)
            taken = set(_slots.values())
            _slots[label] = next(slot for slot in itertools.count(colour, len(COLOURS)) if slot not in taken)
    return {label: _look(_slots[label]) for label in labels}


def _look(slot: int) -> dict[str, Any]:
    """Each time that a colour comes round again, it has other dashes and another marker."""
    turn, colour = divmod(slot, len(COLOURS))
    return {
        "color": COLOURS[colour],
        "linestyle": DASHES[(colour + turn) % len(DASHES)],
        "marker": MARKERS[(colour + turn) % len(MARKERS)],
        "markersize": 5,
        "linewidth": 1.6,
    }


def line_style(label: str) -> dict[str, Any]:
    """An agent's colour, dashes and marker, as keywords for `ax.plot` in a figure of your own.

    label: the agent's. A built-in name always has the same look, and any other keeps its look within one process.
    """
    return styles([label])[label]
