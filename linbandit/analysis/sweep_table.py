"""What a sweep returns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from linbandit.analysis.paper_table import PaperTable
from linbandit.analysis.results import BOLD_NOTE, Results, footnote_marks, footnotes, summary_row
from linbandit.analysis.text import plus_minus
from linbandit_envs.foundation.errors import InputError

BY_AGENT = ["folder", "agent", "guarantee", "assumes"]
BY_RUN = ["run", "regret", "simple_regret", "escaped", "reward"]


class SweepTable(pd.DataFrame):  # type: ignore[misc]
    """A pandas DataFrame with a row for each cell, agent and run, as `sweep` returns it. Selected rows are one too.

    The columns up to `folder` describe the cell, except that `delta` is the agent's own. The others are `agent`,
    `guarantee`, `assumes`, `run`, and the run's final `regret`, `simple_regret`, `escaped` and `reward`. Its
    constructor is a DataFrame's, with `data`, `index`, `columns`, `dtype` and `copy`.
    """

    @property
    def _constructor(self) -> type["SweepTable"]:
        return SweepTable

    def summary(self) -> pd.DataFrame:
        """A row for each cell and agent, with the columns of `Results.summary`, against each cell's first agent."""
        regret, escaped = self["regret"].to_numpy(), self["escaped"].to_numpy(float, na_value=-1)
        baselines: dict[str, Any] = {}
        groups = sorted(self.groupby(["folder", "agent"]).indices.items(), key=lambda group: group[1][0])
        rows = []
        for (folder, _), runs in groups:
            baseline = baselines.setdefault(folder, runs)
            rows.append(
                summary_row(regret[runs], regret[baseline], None if escaped[runs[0]] < 0 else escaped[runs] > 0)
            )
        heads = pd.DataFrame(self.iloc[[runs[0] for _, runs in groups]]).drop(columns=BY_RUN).reset_index(drop=True)
        return pd.concat([heads, pd.DataFrame(rows).astype({"escapes": "Int64"})], axis=1)

    def to_latex(self, *arguments: Any, labels: Mapping[str, str] | None = None, **options: Any) -> Any:
        """A booktabs table of mean regret, with a row for each cell. With `arguments` or `options`, it is pandas's.

        labels: new names for agents, by label.
        """
        if self._is_whole(arguments, options):
            return self._paper_table().renamed(labels).latex()
        return super().to_latex(*arguments, **options)

    def to_markdown(self, *arguments: Any, labels: Mapping[str, str] | None = None, **options: Any) -> Any:
        """The table of `to_latex`, with its `labels`, in Markdown. With `arguments` or `options`, it is pandas's."""
        if self._is_whole(arguments, options):
            return self._paper_table().renamed(labels).markdown()
        return super().to_markdown(*arguments, **options)

    def _is_whole(self, *given: Any) -> bool:
        return not any(given) and {*BY_AGENT, *BY_RUN} <= {*self.columns}

    def _paper_table(self) -> PaperTable:
        if self.empty:
            raise InputError("no rows are selected")
        summary, marks = self.summary(), marks_by(self, "agent")
        cells = summary.drop_duplicates("folder").set_index("folder", drop=False).loc[:, :"folder"].iloc[:, :-1]
        keys = [key for key in cells if cells[key].nunique(dropna=False) > 1] or ["environment"]
        agents, rows, bold = list(summary["agent"].unique()), [], set()
        for row, (folder, cell) in enumerate(summary.groupby("folder", sort=False)):
            found = {each.agent: plus_minus(each.regret_mean, each.regret_se) for each in cell.itertuples()}
            rows.append([*(shown(cells.at[folder, key]) for key in keys), *(found.get(agent, "-") for agent in agents)])
            best = cell["agent"][cell["regret_mean"] == cell["regret_mean"].min()]
            bold |= {(row, len(keys) + agents.index(agent)) for agent in best if len(agents) > 1}
        header = [*keys, *(f"{agent} {marks[agent]}".strip() for agent in agents)]
        runs, deltas = (" or ".join(map(shown, sorted(summary[key].unique()))) for key in ("runs", "delta"))
        parts = f"Mean final regret ± its standard error, over {runs} runs", shared_setting(self, [*keys, "delta"])
        notes = ["; ".join([*filter(None, parts), f"δ = {deltas}."]), *[BOLD_NOTE] * bool(bold)]
        return PaperTable(header, rows, [*notes, *footnotes(marks.values(), agents)], bold, len(keys))


def shared_setting(table: pd.DataFrame, without: Sequence[str]) -> str:
    """The environment and the values that all these rows share."""
    cells = table.loc[:, :"folder"].drop(columns=[*without, "folder"], errors="ignore")
    shared = {key: cells[key].iloc[0] for key in cells if cells[key].notna().all() and cells[key].nunique() == 1}
    return ", ".join(str(value) if key == "environment" else f"{key}={shown(value)}" for key, value in shared.items())


def shown(value: Any) -> str:
    """A swept value, as a tick or a cell."""
    if isinstance(value, int | float | np.number) and not isinstance(value, bool):
        return "-" if np.isnan(value) else f"{value:,.10g}"
    return str(value)


def marks_by(table: pd.DataFrame, key: str) -> dict[str, str]:
    return {
        label: footnote_marks(rows["guarantee"].all(), " ".join(set(rows.get("assumes", ()))))
        for label, rows in table.groupby(key)
    }


def tidy(cells: Iterable[tuple[dict[str, Any], str, Results]]) -> SweepTable:
    """From each cell's columns, folder and results."""
    heads, counts, parts = [], [], []
    for columns, name, results in cells:
        hashable = {key: str(value) if isinstance(value, list | dict) else value for key, value in columns.items()}
        for label, regret in results.regret.items():
            own_delta = {"delta": results.agents[label]["delta"] or columns["delta"]}
            heads.append(hashable | own_delta | {"folder": name, "agent": label} | results.claims(label))
            counts.append(len(regret))
            first, reward, unknown = results.first_escape[label], results.reward[label], np.full(len(regret), np.nan)
            finals = regret[:, -1], results.simple_regret[label][:, -1], unknown if reward is None else reward[:, -1]
            parts.append(np.array([np.arange(len(regret)), *finals, unknown if first is None else first > 0]))
    table = SweepTable(heads)
    table = table[[*table.columns.drop(BY_AGENT), *BY_AGENT]].iloc[np.repeat(np.arange(len(heads)), counts)]
    run, regret, simple_regret, rewards, escaped = np.concatenate(parts, axis=1)
    by_run = run.astype(int), regret, simple_regret, pd.array(escaped, dtype="boolean"), rewards
    whole: SweepTable = table.reset_index(drop=True).assign(**dict(zip(BY_RUN, by_run, strict=True)))
    return whole
