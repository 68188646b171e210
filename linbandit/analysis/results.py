"""What a comparison returns."""

import dataclasses
from collections.abc import Container
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from linbandit.analysis.estimates import LEVEL, rate_floor, rate_limit, ratio_estimate, regret_estimate
from linbandit.analysis.text import align, interval
from linbandit_envs.foundation.arrays import Bools, Floats, Ints
from linbandit_envs.foundation.errors import unknown

if TYPE_CHECKING:
    import pandas as pd

NO_GUARANTEE, CONSTANT_VARIANCE = "†", "‡"
FOOTNOTES = {
    NO_GUARANTEE: "no coverage guarantee",
    CONSTANT_VARIANCE: "also assumes that the noise variance is constant",
}


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Results:
    """Each dict is keyed by agent. Curves are (runs, len(rounds)), and run i is paired across agents."""

    ABOUT: ClassVar = ("description", "delta", "guarantee", "assumes")

    settings: dict[str, Any]
    agents: dict[str, dict[str, Any]]  # the entries named in ABOUT
    rounds: Ints
    regret: dict[str, Floats]  # cumulative pseudo-regret
    simple_regret: dict[str, Floats]  # the gap of the arm with the best estimate
    width: dict[str, Floats | None]  # half the pulled arm's interval
    first_escape: dict[str, Ints | None]  # (runs,) the round of the first escape, or 0
    seconds: dict[str, float]
    records: dict[str, dict[str, Floats]]  # by name, then by agent

    @property
    def escaped(self) -> dict[str, Bools | None]:
        """(runs,): whether some offered arm's true mean left its interval in some round."""
        return {label: None if first is None else first > 0 for label, first in self.first_escape.items()}

    def regret_of(self, label: str) -> Floats:
        if label not in self.regret:
            raise unknown("agent", label, self.regret)
        return self.regret[label]

    def claims(self, label: str) -> dict[str, Any]:
        """The columns that say whether an agent has a guarantee, and on what it relies."""
        return {"guarantee": self.agents[label]["guarantee"], "assumes": " ".join(self.agents[label]["assumes"])}

    def marks(self, label: str) -> str:
        return footnote_marks(**self.claims(label))

    def summary(self) -> "pd.DataFrame":
        """Final regret and its paired ratio to the first agent's, with 95% intervals, and the escapes."""
        import pandas as pd

        baseline = next(iter(self.regret.values()))[:, -1]
        rows = [
            {"agent": label}
            | summary_row(regret[:, -1], baseline, self.escaped[label])
            | {"delta": self.agents[label]["delta"]}
            | self.claims(label)
            for label, regret in self.regret.items()
        ]
        return pd.DataFrame(rows).astype({"escapes": "Int64", "delta": float}).set_index("agent")

    def curves(self) -> "pd.DataFrame":
        """Means over runs, with a row for each agent and recorded round."""
        import pandas as pd

        tables = []
        for label, regret in self.regret.items():
            mean, low, high = regret_estimate(regret)
            means = {f"{name}_mean": curve.mean(axis=0) for name, curve in self._other_curves(label).items()}
            columns = {"regret_mean": mean, "regret_low": low, "regret_high": high} | means
            tables.append(pd.DataFrame({"agent": label, "round": self.rounds} | columns))
        return pd.concat(tables, ignore_index=True)

    def to_frame(self) -> "pd.DataFrame":
        """A tidy table, with a row for each agent, run and recorded round."""
        import pandas as pd

        tables = []
        for label, regret in self.regret.items():
            keys = {"run": np.arange(len(regret)).repeat(len(self.rounds)), "round": np.tile(self.rounds, len(regret))}
            curves = {name: curve.ravel() for name, curve in ({"regret": regret} | self._other_curves(label)).items()}
            tables.append(pd.DataFrame({"agent": label} | keys | curves))
        return pd.concat(tables, ignore_index=True)

    def title(self) -> str:
        settings = self.settings
        keywords = ", ".join(f"{key}={value}" for key, value in settings["keywords"].items())
        told = [f"{key}={value}" for key, value in settings["told"].items() if value != settings["declared"][key]]
        counts = sorted({len(regret) for regret in self.regret.values()})
        parts = [
            settings["environment"] + (f" ({keywords})" if keywords else ""),
            f"agents told {', '.join(told)}" if told else "",
            f"{' or '.join(map(str, counts))} run{'s' * (counts != [1])} of {settings['horizon']:,} rounds",
            f"δ = {settings['delta']:g}" if settings["delta"] else "",
            f"seed {settings['seed']}",
        ]
        return "; ".join(filter(None, parts))

    def __repr__(self) -> str:
        return "\n".join([self.title(), "", align(self._cells()), "", *self._notes()])

    def _repr_html_(self) -> str:
        import html

        import pandas as pd

        header, *rows = self._cells()
        title, notes = html.escape(self.title()), "<br>".join(map(html.escape, self._notes()))
        return f"<p>{title}</p>{pd.DataFrame(rows, columns=header).to_html(index=False)}<p>{notes}</p>"

    def _cells(self) -> list[list[str]]:
        cells = [["agent", "mean regret [95% interval]", "ratio to first [95% interval]", "escapes", "escape rate"]]
        for label, row in self.summary().to_dict("index").items():
            checked = self.first_escape[label] is not None
            cells.append(
                [
                    f"{label} {self.marks(label)}".strip(),
                    interval(row["regret_mean"], row["regret_low"], row["regret_high"]),
                    interval(row["ratio"], row["ratio_low"], row["ratio_high"]) if len(cells) > 1 else "1",
                    f"{row['escapes']}/{row['runs']}" if checked else "-",
                    f"≤ {np.ceil(row['escape_rate_high'] * 1000) / 1000:.3f}" if checked else "-",
                ]
            )
        return cells

    def _notes(self) -> list[str]:
        marks = "".join(map(self.marks, self.agents))
        escape = "A run escapes if any arm's true mean ever leaves its interval. The rate's bound is exact, at 95%."
        alarms = [
            f"{label!r} escaped far more often than δ allows. Are the assumptions true? Try lb.check_env."
            for label, escaped in self.escaped.items()
            if escaped is not None
            and self.agents[label]["guarantee"]
            and rate_floor(escaped.sum(), len(escaped), 1 - 1e-4) > (self.agents[label]["delta"] or 1)
        ]
        footnotes = [f"{key} {note}" for key, note in FOOTNOTES.items() if key in marks]
        return [escape] * self.settings["coverage"] + footnotes + alarms

    def _other_curves(self, label: str) -> dict[str, Floats]:
        width = self.width[label]
        own = {
            "simple_regret": self.simple_regret[label],
            "width": np.full_like(self.regret[label], np.nan) if width is None else width,
        }
        taken = {"agent", "run", "round", "regret", *own}
        return own | {f"record_{name}" if name in taken else name: by[label] for name, by in self.records.items()}


def footnote_marks(guarantee: bool, assumes: Container[str]) -> str:
    return NO_GUARANTEE * (not guarantee) + CONSTANT_VARIANCE * ("constant_variance" in assumes)


def summary_row(regret: Floats, baseline: Floats, escaped: Bools | None) -> dict[str, Any]:
    """The columns that summarise one agent's (runs,) final regrets."""
    escapes = None if escaped is None else int(escaped.sum())
    return (
        {"runs": len(regret)}
        | dict(zip(("regret_mean", "regret_low", "regret_high"), regret_estimate(regret), strict=True))
        | dict(zip(("ratio", "ratio_low", "ratio_high"), ratio_estimate(regret, baseline), strict=True))
        | {
            "escapes": escapes,
            "escape_rate_high": np.nan if escapes is None else float(rate_limit(escapes, len(regret), LEVEL)),
        }
    )
