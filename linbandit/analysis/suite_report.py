"""What the suite returns."""

import dataclasses
import functools
import shlex
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from linbandit.analysis.paper_table import PaperTable
from linbandit.analysis.results import footnotes
from linbandit.analysis.sweep_table import SweepTable, marks_by
from linbandit.analysis.text import align, number, printable, visible

_PUBLISHED = ("abbasi-yadkori", "martingale-mixture", "losan", "cmm", "likelihood-ratio")
YARDSTICKS = {"variance": (*(f"{name}-sharp" for name in _PUBLISHED), "mixed-bennett"), "bound": (*_PUBLISHED, "lofav")}
APART = "set-membership"  # it wins only where the noise attains its bound, so it is no part of the yardstick
TRACK_NAMES = {"variance": "told σ", "bound": "told B alone"}
_RATIO_NOTE = "A ratio is an agent's mean regret over the least of the published sets'. Above 1, the problem is lost."


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class SuiteReport:
    """What `suite` returns. It prints as a table, with the worst problems and a command for each.

    table: a `SweepTable` of every run. Its `track` and `environment` columns name the problem.
    agents: the labels that were asked for. The table also holds the published sets.
    commands: by (track, problem), the options of `linbandit compare` that run it.
    seed: the seed that drew the problems.
    """

    table: SweepTable
    agents: list[str]
    commands: dict[tuple[str, str], str]
    seed: int

    @functools.cached_property
    def ratios(self) -> pd.DataFrame:
        """A row for each track, problem and agent: its mean `regret`, the `yardstick`, its holder, and the `ratio`."""
        by_agent = (
            pd.DataFrame(self.table)
            .rename(columns={"environment": "problem"})
            .groupby(["track", "problem", "agent"], sort=False)
        )
        means = by_agent.agg(
            regret=("regret", "mean"), escapes=("escaped", "sum"), checked=("escaped", "count")
        ).reset_index()
        published = means[
            [agent in YARDSTICKS[track] for track, agent in zip(means["track"], means["agent"], strict=True)]
        ]
        best = published.loc[
            published.groupby(["track", "problem"])["regret"].idxmin(), ["track", "problem", "agent", "regret"]
        ]
        table = means.merge(
            best.rename(columns={"agent": "best_published", "regret": "yardstick"}), on=["track", "problem"]
        )
        return table.assign(
            ratio=(table["regret"] / table["yardstick"]).where(table["regret"] != table["yardstick"], 1.0)
        )

    def summary(self) -> pd.DataFrame:
        """By track and agent: `problems`, `geometric_mean`, `worst`, the share `lost`, `escapes` and `runs`."""
        with np.errstate(divide="ignore"):
            ratios = self.ratios.assign(log=np.log(self.ratios["ratio"]), lost=self.ratios["ratio"] > 1)
        columns = {
            "problems": ("ratio", "size"),
            "geometric_mean": ("log", "mean"),
            "worst": ("ratio", "max"),
            "lost": ("lost", "mean"),
        }
        table = ratios.groupby(["track", "agent"], sort=False).agg(
            **columns, escapes=("escapes", "sum"), runs=("checked", "sum")
        )
        tracks = list(ratios["track"].unique())
        everyone = list(dict.fromkeys([*self.agents, *YARDSTICKS["variance"], *YARDSTICKS["bound"], APART]))
        order = sorted(table.index, key=lambda key: (tracks.index(key[0]), everyone.index(key[1])))
        return table.assign(geometric_mean=np.exp(table["geometric_mean"])).loc[order]

    def worst(self, count: int = 3) -> pd.DataFrame:
        """The rows of `ratios` for each asked-for agent's `count` worst problems on each track, with a `command`."""
        own = self.ratios[self.ratios["agent"].isin(self.agents)].sort_values("ratio", ascending=False, kind="stable")
        rows = (
            own.groupby(["track", "agent"], sort=False)
            .head(count)
            .sort_values(["track", "agent"], ascending=[False, True], kind="stable")
        )
        pairs = (shlex.join(dict.fromkeys([row.agent, row.best_published])) for row in rows.itertuples())
        options = (self.commands[row.track, row.problem] for row in rows.itertuples())
        return rows.assign(
            command=[f"linbandit compare {own} --agents {pair}" for own, pair in zip(options, pairs, strict=True)]
        )

    def to_latex(self, columns: Sequence[str] | None = None, *, labels: Mapping[str, str] | None = None) -> str:
        """A booktabs table with its notes.

        columns: the first words of those to keep, such as ["worst", "lost"].
        labels: new names for agents, by label.
        """
        return self._paper_table().only(columns).renamed(labels).latex()

    def to_markdown(self, columns: Sequence[str] | None = None, *, labels: Mapping[str, str] | None = None) -> str:
        """The table of `to_latex`, with the same `columns` and `labels`, in Markdown."""
        return self._paper_table().only(columns).renamed(labels).markdown()

    def text(self, options: Sequence[str] = ()) -> str:
        """What is printed. Each command ends with these `options`."""
        table = self._paper_table()
        lines = [
            table.notes[0],
            "",
            align([table.header, *table.rows]),
            "",
            *table.notes[1:-1],
            "",
            "The worst problems:",
        ]
        for row in self.worst().itertuples():
            ratio = f"{number(row.ratio)} of {row.best_published}"
            lines.append(visible(f"{row.agent}, {TRACK_NAMES[row.track]}: {ratio} on {row.problem}"))
            lines.append(visible(f"    {row.command} {shlex.join(options)}".rstrip()))
        return printable("\n".join(lines))

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return self._paper_table().html()

    def _paper_table(self) -> PaperTable:
        summary, marks, bold = self.summary(), marks_by(self.table, "agent"), set()
        rows: list[list[str]] = []
        for (track, agent), row in summary.iterrows():
            rivals = summary.loc[track].drop(APART, errors="ignore")
            if row["geometric_mean"] == rivals["geometric_mean"].min():
                bold.add((len(rows), 3))
            name = f"{agent} {marks[agent]}".strip() + " (apart)" * (agent == APART)
            escapes = f"{row['escapes']:.0f}/{row['runs']:.0f}" if row["runs"] else "-"
            rows.append(
                [
                    TRACK_NAMES[track],
                    name,
                    f"{row['problems']:.0f}",
                    number(row["geometric_mean"]),
                    number(row["worst"]),
                    f"{row['lost']:.0%}",
                    escapes,
                ]
            )
        deltas = " or ".join(f"{delta:g}" for delta in sorted(self.table["delta"].unique()))
        problems, runs = self.table["environment"].nunique(), self.table["run"].max() + 1
        title = f"{problems} problems of {runs} runs; δ = {deltas}; seed {self.seed}."
        apart = f"{APART} is no part of that yardstick, and only meets fixed arms."
        notes = [
            title,
            _RATIO_NOTE,
            apart,
            *(
                f"{visible(agent)} cannot run when {TRACK_NAMES[track]}."
                for track in summary.index.unique("track")
                for agent in self.agents
                if (track, agent) not in summary.index
            ),
            *footnotes(marks.values(), marks),
            "Bold is the least geometric mean on each track.",
        ]
        return PaperTable(
            ["track", "agent", "problems", "geometric mean", "worst", "lost", "escapes"], rows, notes, bold, 2
        )
