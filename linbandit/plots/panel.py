"""The furniture that all plots share. It adapts to the size of the axes, from a whole page down to one panel."""

import functools
import inspect
import textwrap
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypedDict, TypeVar, cast

import matplotlib
from matplotlib import cbook
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from linbandit.agents.names import BUILT_IN
from linbandit.analysis.results import footnotes
from linbandit.plots.style import styles
from linbandit_envs.foundation.errors import InputError, suggestion, unknown

NARROW, ROOM_BESIDE = 4.0, 6.0  # inches
PLACES = ("auto", "right", "below", "shared")
Plot = TypeVar("Plot", bound=Callable[..., Axes])


class Options(TypedDict, total=False):
    legend: str | bool | None
    labels: Mapping[str, str] | None
    styles: Mapping[str, Mapping[str, Any]] | None
    title: str | None


_OPTIONS_HELP = """    ax: the Axes to draw on, which it returns. By default it makes a new figure.
    options: any of these four.
        legend: "auto", False for none, "right", "below", "shared" for one under the whole figure, or a `loc`.
        labels: new names by label, which may hold mathematics between dollar signs.
        styles: keywords of `ax.plot` by label, such as {"losan": {"color": "red"}}.
        title: the panel's title, or "" for none.
    """


def public_plot(plot: Plot) -> Plot:
    """Check the kind of a plot's first argument, and add the parameters that all plots share to its docstring."""
    first = next(iter(inspect.signature(plot).parameters.values()))

    @functools.wraps(plot)
    def checked(*arguments: Any, **options: Any) -> Axes:
        given, kind = arguments[0] if arguments else options.get(first.name), first.annotation
        if isinstance(kind, type) and not isinstance(given, kind):
            raise InputError(f"{plot.__name__} draws a {kind.__name__} object, but got {type(given).__name__}")
        return plot(*arguments, **options)

    checked.__doc__ = (plot.__doc__ or "").rstrip() + "\n" + _OPTIONS_HELP
    return cast(Plot, checked)


class Panel:
    """One Axes, the looks of the `known` labels, and the entries for its legend."""

    def __init__(self, ax: Axes | None, known: Iterable[str], options: Options) -> None:
        for key in options.keys() - Options.__annotations__.keys():
            raise unknown("plot option", key, Options.__annotations__)
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(figsize=(8, 4.5), layout="constrained")[1]
        if not isinstance(ax, Axes):
            raise InputError(f"ax must be one matplotlib Axes, got {type(ax).__name__}")
        for kind in ("pdf.fonttype", "ps.fonttype"):  # read when a figure is saved; publishers refuse Type 3
            matplotlib.rcParams[kind] = 42
        self.ax, self.options, self.figure = ax, options, ax.figure.figure
        spec, whole = ax.get_subplotspec(), ax.figure.bbox.width / self.figure.dpi
        self.inches = whole * (len(spec.colspan) / spec.get_gridspec().ncols if spec else ax.get_position().width)
        self.narrow = self.inches < NARROW
        self.size = min(7.0 if self.narrow else 9.0, matplotlib.rcParams["font.size"])
        self.looks = styles(known)
        # One dict may serve several plots, so only what looks like a slip is questioned.
        for label in {*(options.get("labels") or ()), *(options.get("styles") or ())} - {*self.looks, *BUILT_IN}:
            if hint := suggestion(label, self.looks):
                warnings.warn(f"nothing in this plot is labelled {label!r}{hint}", stacklevel=2)
        for look in self.looks.values() if self.narrow else ():
            look |= {"markersize": 3.2, "linewidth": 1.1}
        for label, style in (options.get("styles") or {}).items():
            self.looks.get(label, {}).update(cbook.normalize_kwargs(dict(style), Line2D))
        self._entries: dict[str, Artist] = {}
        self._marks: list[str] = []
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(True, color="0.92", linewidth=0.6)
        ax.set_axisbelow(True)
        ax.tick_params(which="both", labelsize=self.size)

    def name(self, label: str, marks: str = "", width: int = 30) -> str:
        renamed = (self.options.get("labels") or {}).get(label)
        return f"{literal(label, width) if renamed is None else renamed} {marks}".strip()

    def enter(self, handle: Artist, label: str, marks: str = "") -> None:
        """Give the legend an entry."""
        self._entries[self.name(label, marks)] = handle
        self._marks.append(marks)
        handle.set_label(self.name(label, marks))

    def wrapped(self, text: str, lines: int = 2) -> str:
        """Text that fits the panel's width."""
        return literal(text, int(self.inches * 105 / (self.size + 1)), lines)

    def tidy_ticks(self, axis: Axis, integer: bool = False) -> None:
        """A few plain numbers, for the scale and limits that the axis now has."""
        scale = axis.get_scale()
        if scale == "log":
            low, high = sorted(axis.get_view_interval())
            subs = (1,) if high > 100 * low else (1, 3) if high > 20 * low else (1, 2, 5)
            axis.set_major_locator(LogLocator(subs=subs, numticks=5 if self.narrow else 9))
        elif scale == "linear":
            axis.set_major_locator(MaxNLocator(4 if self.narrow else 6, integer=integer, steps=[1, 2, 2.5, 5, 10]))
        axis.set(major_formatter=FuncFormatter(compact), minor_formatter=NullFormatter())

    def finish(self, title: str, xlabel: str, ylabel: str, notes: Sequence[str] = ()) -> Axes:
        """`notes` join the legend, after the footnotes."""
        chosen = self.options.get("title")
        self.ax.set_title(self.wrapped(title, 3) if chosen is None else chosen, fontsize=self.size + 1)
        self.ax.set_xlabel(xlabel, fontsize=self.size + 1)
        self.ax.set_ylabel(ylabel, fontsize=self.size + 1)
        if self._entries:
            blank = Line2D([], [], linestyle="none")
            texts = (literal(note.rstrip("."), 26) for note in (*footnotes(self._marks), *notes))
            self._place_legend(self._entries | dict.fromkeys(texts, blank), self.options.get("legend", "auto"))
        return self.ax

    def _place_legend(self, entries: dict[str, Artist], place: str | bool | None) -> None:
        if place is False or place is None:
            return
        if place is not True and place not in (*PLACES, *Legend.codes):
            raise InputError(
                f"legend must be False, one of {', '.join(PLACES)}, or a loc such as 'upper left', got {place!r}"
            )
        makes_room = isinstance(self.figure.get_layout_engine(), ConstrainedLayoutEngine)
        if place in (True, "auto"):
            alone = len(self.figure.axes) == 1
            place = "right" if self.inches >= ROOM_BESIDE else "below" if alone else "shared"
            place = place if makes_room else "best"
        lines = sum(text.count("\n") + 1 for text in entries)
        options: dict[str, Any] = {"fontsize": self.size, "frameon": False, "handlelength": 2.2 if self.narrow else 3.2}
        if place == "right":
            options |= {
                "loc": "upper left",
                "bbox_to_anchor": (1.01, 1),
                "fontsize": min(self.size, max(5, 190 / lines)),
            }
            _legend(self.ax, entries, options)
        elif place == "below":
            self._legend_below(entries, options)
        elif place == "shared":
            self._shared_legend(entries, options | {"loc": "outside lower center" if makes_room else "lower center"})
        else:
            _legend(self.ax, entries, options | {"loc": place, "frameon": True, "framealpha": 0.7})

    def _legend_below(self, entries: dict[str, Artist], options: dict[str, Any]) -> None:
        """It hangs under the x axis, wherever the layout puts that, and is centred on the figure if alone."""
        label, alone = self.ax.xaxis.label, len(self.figure.axes) == 1
        legend = _widest_legend(
            self.ax,
            entries,
            options | {"loc": "upper center", "borderaxespad": 0.2},
            self.inches - 0.1 - 0.5 * (not alone),
        )
        drop = (3.6 + 1.2 * label.get_text().count("\n")) * (self.size + 1) / 72
        across = self.figure.transFigure if alone else self.ax.transAxes
        anchor = matplotlib.transforms.blended_transform_factory(across, self.ax.transAxes)
        legend.set_bbox_to_anchor(
            (0.5, 0), anchor + matplotlib.transforms.ScaledTranslation(0, -drop, self.figure.dpi_scale_trans)
        )

    def _shared_legend(self, entries: dict[str, Artist], options: dict[str, Any]) -> None:
        """Each panel adds its entries to the figure's one legend."""
        earlier: dict[str, Artist] = {}
        for legend in [legend for legend in self.figure.legends if legend.get_gid() == __name__]:
            earlier |= {
                text.get_text(): handle
                for text, handle in zip(legend.get_texts(), legend.legend_handles, strict=True)
                if handle
            }
            legend.remove()
        merged = sorted((earlier | entries).items(), key=lambda entry: _is_blank(entry[1]))
        _widest_legend(self.figure, dict(merged), options, self.figure.get_figwidth() - 0.1).set_gid(__name__)


def _is_blank(handle: Artist) -> bool:
    return isinstance(handle, Line2D) and handle.get_linestyle() == handle.get_marker() == "None"


def _legend(owner: Any, entries: dict[str, Artist], options: dict[str, Any]) -> Legend:
    legend: Legend = owner.legend(list(entries.values()), ["-"] * len(entries), **options)
    for entry, text in zip(legend.get_texts(), entries, strict=True):
        entry.set_text(text)  # set afterwards, since matplotlib drops labels that start with an underscore
    return legend


def _widest_legend(owner: Any, entries: dict[str, Artist], options: dict[str, Any], inches: float) -> Legend:
    """In as many columns as fit."""
    options = options | {"columnspacing": 1.0, "labelspacing": 0.3, "handletextpad": 0.5, "borderpad": 0.1}
    for columns in range(min(len(entries), max(1, int(inches / 0.9))), 0, -1):
        legend = _legend(owner, entries, options | {"ncols": columns})
        if columns == 1 or legend.get_window_extent().width <= inches * owner.figure.dpi:
            break
        legend.remove()
    return legend


def literal(text: object, width: int = 30, lines: int = 3) -> str:
    """Users' text, wrapped, with dollar signs that do not start mathematics."""
    return textwrap.fill(str(text), max(width, 4), max_lines=lines, placeholder="…").replace("$", r"\$")


def compact(value: float, position: Any = None) -> str:
    """20k for 20,000, so that ticks stay apart in a narrow panel."""
    for unit, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= unit:
            return f"{value / unit:g}{suffix}"
    return f"{value:.10g}".replace("-", "−")
