"""One look for each agent, and the furniture that all plots share."""

import textwrap
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from linbandit.analysis.results import FOOTNOTES
from linbandit.confidence.names import BUILT_IN

# Okabe and Ito's colours, then Tol's. No palette keeps twenty apart for every reader, so dashes and markers differ too.
COLOURS = (
    *("#0072B2", "#56B4E9", "#D55E00", "#E69F00", "#000000", "#009E73", "#CC79A7", "#777777", "#332288", "#44AA99"),
    *("#882255", "#999933", "#117733", "#AA4499", "#DDCC77", "#CC6677", "#BBBBBB", "#663333", "#6699CC", "#225555"),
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
    """An agent's colour, dashes and marker, as keywords for `ax.plot` in a figure of your own."""
    return styles([label])[label]


def axes(ax: Axes | None) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=(8, 4.5), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(True, color="0.92", linewidth=0.6)
    ax.set_axisbelow(True)
    return ax


def literal(text: object, width: int = 30, lines: int = 3) -> str:
    """Users' text, wrapped, with dollar signs that do not start mathematics."""
    return textwrap.fill(str(text), width, max_lines=lines, placeholder="…").replace("$", r"\$")


def marked(label: str, marks: str) -> str:
    return f"{literal(label)} {marks}".strip()


def legend_entries(handles: Mapping[str, Artist], marks: Mapping[str, str]) -> tuple[list[Artist], list[str]]:
    """Handles and texts, with a footnote for each mark in use."""
    notes = footnotes(marks[label] for label in handles)
    blanks = [Line2D([], [], linestyle="none") for _ in notes]
    return [*handles.values(), *blanks], [marked(label, marks[label]) for label in handles] + list(map(literal, notes))


def footnotes(marks: Iterable[str]) -> list[str]:
    used = "".join(marks)
    return [f"{mark} {note}" for mark, note in FOOTNOTES.items() if mark in used]


def add_legend(ax: Axes, handles: Sequence[Artist], texts: Sequence[str]) -> Legend:
    """Beside the axes, where it hides no data, if the figure has a layout that makes room there."""
    lines = sum(text.count("\n") + 1 for text in texts)
    options: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False, "handlelength": 3.2}
    if ax.figure.figure.get_layout_engine() is None:
        options |= {"loc": "best", "bbox_to_anchor": None, "frameon": True}
    legend = ax.legend(handles, ["-"] * len(texts), fontsize=min(9, max(5, 190 / lines)), **options)
    for entry, text in zip(legend.get_texts(), texts, strict=True):
        entry.set_text(text)  # set afterwards, since matplotlib drops labels that start with an underscore
    return legend
