"""One look for each agent."""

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
    """Line properties by label. A new label gets a look that its hash suggests and no neighbour has, and keeps it."""
    labels = list(labels)
    for label in labels:
        if label not in _slots:
            taken = {_slots[other] % len(COLOURS) for other in labels if other in _slots}
            start = zlib.crc32(label.encode()) % 8
            free = (slot for slot in (*range(start, 8), *range(len(COLOURS))) if slot not in taken)
            _slots[label] = next(free, len(_slots))
    return {
        label: {
            "color": COLOURS[_slots[label] % len(COLOURS)],
            "linestyle": DASHES[_slots[label] % len(DASHES)],
            "marker": MARKERS[_slots[label] % len(MARKERS)],
            "markersize": 5,
            "linewidth": 1.6,
        }
        for label in labels
    }


def line_style(label: str) -> dict[str, Any]:
    """An agent's colour, dashes and marker, as keywords for `ax.plot` in a figure of your own.

    label: the agent's. A built-in name always has the same look, and any other keeps its look within one process.
    """
    return styles([label])[label]
