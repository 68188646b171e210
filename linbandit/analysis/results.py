"""What a comparison returns."""

import dataclasses
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from linbandit.analysis import estimates
from linbandit.analysis.paper_table import PaperTable
from linbandit.analysis.text import align, describe_data, interval, number, plus_minus, printable, visible
from linbandit_envs.foundation.arrays import Bools, Floats, Ints
from linbandit_envs.foundation.errors import unknown

if TYPE_CHECKING:
    import pandas as pd

NO_GUARANTEE, CONSTANT_VARIANCE = "†", "‡"
FOOTNOTES = {
    NO_GUARANTEE: "no coverage guarantee",
    CONSTANT_VARIANCE: "also assumes that the noise variance is constant",
}
BOLD_NOTE = "Bold is the least mean regret."
_NOT_THEIR_ALGORITHMS = (
    "zhou and zhao are those papers' inequalities in unweighted OFUL, with the proofs' constants, "
    "and not their algorithms."
)


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Results:
    """What `compare` and `load` return. Each dict is keyed by the agent's label, and run i is paired across agents.

    settings: what was asked for, as in a results folder's settings.json.
    agents: each one's description, δ, R, ridge, guarantee and assumptions.
    rounds: the recorded rounds. Each curve below is (runs, len(rounds)).
    regret: cumulative pseudo-regret, which is the best mean on offer less the pulled arm's.
    reward: cumulative realised reward. It is None for results of format 1.
    simple_regret: the gap of the arm with the best estimate.
    width: half the pulled arm's interval, or None without intervals.
    first_escape: (runs,) the round in which a true mean first left its interval, or 0. None without the check.
    seconds: the time that each agent took.
    records: what `record=` asked for, by name and then by agent.
    """

    ABOUT: ClassVar = ("description", "delta", "R", "ridge", "guarantee", "assumes")

    settings: dict[str, Any]
    agents: dict[str, dict[str, Any]]
    rounds: Ints
    regret: dict[str, Floats]
    reward: dict[str, Floats | None]
    simple_regret: dict[str, Floats]
    width: dict[str, Floats | None]
    first_escape: dict[str, Ints | None]
    seconds: dict[str, float]
    records: dict[str, dict[str, Floats]]

    @property
    def escaped(self) -> dict[str, Bools | None]:
        """(runs,): whether some offered arm's true mean left its interval in some round."""
        return {label: None if first is None else first > 0 for label, first in self.first_escape.items()}

    def regret_of(self, label: str) -> Floats:
        """The regret curves of the agent with this `label`. An unknown one raises `InputError`."""
        if label not in self.regret:
            raise unknown("agent", label, self.regret)
        return self.regret[label]

    def claims(self, label: str) -> dict[str, Any]:
        """The columns that say whether the agent with this `label` has a guarantee, and on what it relies."""
        return {"guarantee": self.agents[label]["guarantee"], "assumes": " ".join(self.agents[label]["assumes"])}

    def marks(self, label: str) -> str:
        """The footnote marks, † and ‡, of the agent with this `label`."""
        return footnote_marks(**self.claims(label))

    def summary(self) -> "pd.DataFrame":
        """A row for each agent, with the columns of summary.csv. Ratios and verdicts are against the first agent."""
        import pandas as pd

        kinds = {"escapes": "Int64", "delta": float, "R": float, "ridge": float}
        return pd.DataFrame.from_dict(self._summaries(), orient="index").astype(kinds).rename_axis("agent")

    def curves(self) -> "pd.DataFrame":
        """Means over runs, with a row for each agent and recorded round."""
        import pandas as pd

        tables = []
        for label, regret in self.regret.items():
            mean, low, high = estimates.regret_estimate(regret)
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

    def to_latex(self, columns: Sequence[str] | None = None, *, labels: Mapping[str, str] | None = None) -> str:
        """A booktabs table with its notes.

        columns: the first words of those to keep, such as ["mean", "escapes"].
        labels: new names for agents, by label.
        """
        return self._paper_table().only(columns).renamed(labels).latex()

    def to_markdown(self, columns: Sequence[str] | None = None, *, labels: Mapping[str, str] | None = None) -> str:
        """The table of `to_latex`, with the same `columns` and `labels`, in Markdown."""
        return self._paper_table().only(columns).renamed(labels).markdown()

    def title(self) -> str:
        """One line that says what was run."""
        settings, told, declared = self.settings, self.settings["told"], self.settings["declared"]
        keywords = ", ".join(f"{key}={value}" for key, value in settings["keywords"].items())
        changed = {key.removeprefix("prefer_") for key in told if told[key] != declared[key]}
        counts = sorted({len(regret) for regret in self.regret.values()})
        deltas = sorted({about["delta"] for about in self.agents.values() if about["delta"]})
        parts = [
            settings["environment"] + (f" ({keywords})" if keywords else ""),
            "agents told " + ", ".join(f"{key}={told[key]}" for key in told if key in changed) if changed else "",
            f"{' or '.join(map(str, counts))} run{'s' * (counts != [1])} of {settings['horizon']:,} rounds",
            "δ = " + " or ".join(f"{delta:g}" for delta in deltas) if deltas else "",
            f"seed {settings['seed']}",
        ]
        return visible("; ".join(filter(None, parts)))

    def __repr__(self) -> str:
        data = [describe_data(self.settings["data"])] if self.settings["data"] else []
        tables = align(self._regret_cells()), align(self._set_cells())
        return printable("\n".join([self.title(), *data, "", tables[0], "", tables[1], "", *self._notes()]))

    def _repr_html_(self) -> str:
        header, *rows = (
            regret + sets[1:] for regret, sets in zip(self._regret_cells(), self._set_cells(), strict=True)
        )
        data = [describe_data(self.settings["data"])] if self.settings["data"] else []
        return PaperTable(header, rows, [self.title(), *data, *self._notes()]).html()

    def _summaries(self) -> dict[str, dict[str, Any]]:
        baseline, escaped = next(iter(self.regret.values()))[:, -1], self.escaped
        return {
            label: summary_row(regret[:, -1], baseline, escaped[label])
            | {key: self.agents[label][key] for key in ("delta", "R", "ridge")}
            | self.claims(label)
            for label, regret in self.regret.items()
        }

    def _regret_cells(self) -> list[list[str]]:
        cells = [["agent", "mean regret ± s.e.", "median [exact 95%]", "worst", "ratio", "against the first"]]
        for label, row in self._summaries().items():
            verdict = f"{row['verdict']} ({row['wins']} to {row['losses']}, p = {row['p_value']:.1g})"
            verdict = verdict if row["wins"] or row["losses"] else "the same in every run"
            cells.append(
                [
                    f"{label} {self.marks(label)}".strip(),
                    plus_minus(row["regret_mean"], row["regret_se"]),
                    interval(row["regret_median"], row["regret_median_low"], row["regret_median_high"]),
                    number(row["regret_worst"]),
                    *((number(row["ratio"]), verdict) if len(cells) > 1 else ("1", "")),
                ]
            )
        return cells

    def _set_cells(self) -> list[list[str]]:
        cells = [["agent", "δ", "R", "λ", "escapes", "escape rate"]]
        for label, row in self._summaries().items():
            bound = np.ceil(row["escape_rate_high"] * 1000) / 1000
            escapes = ("-", "-") if row["escapes"] is None else (f"{row['escapes']}/{row['runs']}", f"≤ {bound:.3f}")
            constants = ("-" if row[key] is None else f"{row[key]:.3g}" for key in ("delta", "R", "ridge"))
            cells.append([f"{label} {self.marks(label)}".strip(), *constants, *escapes])
        return cells

    def _paper_table(self) -> PaperTable:
        header, *rows = (
            regret[:5] + sets[4:5] for regret, sets in zip(self._regret_cells(), self._set_cells(), strict=True)
        )
        means = np.array([regret[:, -1].mean() for regret in self.regret.values()])
        notes = [
            f"{self.title()}.",
            BOLD_NOTE,
            *self._run_counts(),
            *footnotes(map(self.marks, self.agents), self.agents),
        ]
        return PaperTable(header, rows, notes, {(int(row), 1) for row in np.flatnonzero(means == means.min())})

    def _run_counts(self) -> list[str]:
        """A note, if they differ."""
        counts = {label: len(regret) for label, regret in self.regret.items()}
        listed = ", ".join(f"{count} of {visible(label)}" for label, count in counts.items())
        note = f"The runs are {listed}. A ratio or a verdict uses only the runs that both agents have."
        return [note] * (len(set(counts.values())) > 1)

    def _notes(self) -> list[str]:
        notes = ["The ratio is of means. Verdicts are exact sign tests on the runs won and lost."] * (
            len(self.regret) > 1
        )
        notes += self._run_counts()
        if self.settings["coverage"]:
            notes.append(
                "A run escapes if any arm's true mean ever leaves its interval. The rate's bound is exact, at 95%."
            )
        notes += footnotes(map(self.marks, self.agents), self.agents)
        if not self.settings["linear"]:
            notes.append("Every guarantee assumes a linear mean reward, and this environment's is not.")
        notes += [
            f"Skipped {label}: {reason}."
            for label, reason in self.settings["skipped"].items()
            if label not in self.agents
        ]
        return notes + [
            f"{label!r} escaped far more often than δ allows. Are the assumptions true? Try lb.check_env."
            for label, escaped in self.escaped.items()
            if escaped is not None
            and self.agents[label]["guarantee"]
            and estimates.rate_floor(escaped.sum(), len(escaped), 1 - 1e-4) > (self.agents[label]["delta"] or 1)
        ]

    def _other_curves(self, label: str) -> dict[str, Floats]:
        width, reward = self.width[label], self.reward[label]
        own = {
            "simple_regret": self.simple_regret[label],
            "width": np.full_like(self.regret[label], np.nan) if width is None else width,
        } | ({} if reward is None else {"reward": reward})
        taken = {"agent", "run", "round", "regret", *own}
        return own | {
            f"record_{name}" if name in taken else name: by[label] for name, by in self.records.items() if label in by
        }


def footnote_marks(guarantee: bool, assumes: Container[str]) -> str:
    return NO_GUARANTEE * (not guarantee) + CONSTANT_VARIANCE * ("constant_variance" in assumes)


def footnotes(marks: Iterable[str], labels: Iterable[str] = ()) -> list[str]:
    """A sentence for each mark in use, and one for labels that name a paper's inequality but not its algorithm."""
    used = "".join(marks)
    earlier = any(label.partition(":")[0] in ("zhou", "zhao") for label in labels)
    return [f"{mark} {note}." for mark, note in FOOTNOTES.items() if mark in used] + [_NOT_THEIR_ALGORITHMS] * earlier


def summary_row(regret: Floats, baseline: Floats, escaped: Bools | None) -> dict[str, Any]:
    """The columns that summarise one agent's (runs,) final regrets."""
    escapes = None if escaped is None else int(escaped.sum())
    medians = ("regret_median", "regret_median_low", "regret_median_high")
    return (
        {"runs": len(regret)}
        | dict(zip(("regret_mean", "regret_low", "regret_high"), estimates.regret_estimate(regret), strict=True))
        | dict(zip(("ratio", "ratio_low", "ratio_high"), estimates.ratio_estimate(regret, baseline), strict=True))
        | {"escapes": escapes}
        | {
            "escape_rate_high": np.nan
            if escapes is None
            else float(estimates.rate_limit(escapes, len(regret), estimates.LEVEL))
        }
        | {"regret_se": estimates.standard_error(regret)}
        | dict(zip(medians, estimates.median_estimate(regret), strict=True))
        | {"regret_worst": regret.max()}
        | estimates.sign_test(regret, baseline)._asdict()
    )
