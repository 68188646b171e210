"""What an audit returns."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from linbandit.analysis.results import NO_GUARANTEE, footnotes
from linbandit.analysis.text import align, printable
from linbandit_envs.foundation.arrays import Floats

SIGNIFICANCE = 0.01  # the chance that an audit of valid sets fails any of them is at most this
TILTED = "tilted"
NEGLIGIBLE = 1e-30  # a weighted rate below this is not worth its digits
_TILTED_NOTE = (
    "The tilted policy plays linear problems of its own under a case's assumptions, and makes escapes common.\n"
    "Its rate weighs each by its true probability. A tiny one only means that this search found nothing."
)
_LOST_NOTE = "A set also has none if it is told what the environment does not imply, or if the mean is not linear."
_ONE_CASE_NOTE = "Only one environment was tried. Leave it out to try all the hard cases before you trust a set."


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class AuditReport:
    """What `audit` returns. It is true if it `passed`.

    table: a DataFrame with a row for each set, case, policy and δ. docs/audit.md describes its columns.
    horizon: the rounds in a run.
    skipped: (set, case, reason) for each case that lacks something that a set needs.
    """

    table: pd.DataFrame
    horizon: int
    skipped: list[tuple[str, str, str]]

    @classmethod
    def from_tests(
        cls, rows: list[dict[str, Any]], p_values: Floats, horizon: int, skipped: list[tuple[str, str, str]]
    ) -> "AuditReport":
        """From the `rows`, their (rows, levels) `p_values` with the whole set last, the `horizon` and the `skipped`."""
        table, failing = pd.DataFrame(rows), p_values[:, ::-1] * len(rows) < SIGNIFICANCE  # Bonferroni
        table["p_value"], table["failed"] = p_values[:, -1], failing[:, 0]
        table["slack"] = np.where(failing.any(axis=1), failing.argmax(axis=1) / p_values.shape[1], 1.0)
        return cls(table, horizon, skipped)

    @property
    def passed(self) -> bool:
        """Whether no escape rate is significantly above its δ."""
        return not self.table["failed"].any()

    def __bool__(self) -> bool:
        return self.passed

    def worst(self) -> pd.DataFrame:
        """For each set and δ, the row with the highest escape rate, among those that failed if any did."""
        ranked = self.table.sort_values(["failed", "rate"], ascending=False, kind="stable")
        worst = ranked.drop_duplicates(["set", "delta"]).sort_values("delta", ascending=False)
        return worst.iloc[np.argsort(pd.Categorical(worst["set"], self.table["set"].unique()).codes, kind="stable")]

    def slack(self, inside: bool = False) -> pd.DataFrame:
        """For each set, the row in which the least shrinking of its intervals would have failed the audit.

        inside: whether to take only the cases in which θ* is well inside its bound, so that the noise decides.
        """
        table = self.table[self.table["inside"]] if inside else self.table
        return table.loc[table.groupby("set", sort=False)["slack"].idxmin()]

    def text(self, every_row: bool = False) -> str:
        """What is printed: each set's worst cases or, with `every_row`, all."""
        cells = [["set", "δ", "case" if every_row else "worst case", "policy", "escapes", "rate [exact 95%]", ""]]
        for row in (self.table if every_row else self.worst()).itertuples():
            name = row.set if row.guarantee else f"{row.set} {NO_GUARANTEE}"
            rate = f"{row.rate:.3g} [{row.rate_low:.3g}, {'-' if row.policy == TILTED else f'{row.rate_high:.3g}'}]"
            rate = f"< {NEGLIGIBLE:g}" if row.escapes and row.rate < NEGLIGIBLE else rate
            verdict = "FAIL" if row.failed else "ok"
            cells.append([name, f"{row.delta:g}", row.case, row.policy, f"{row.escapes}/{row.runs}", rate, verdict])
        slack = [["set", "θ*", "fails once shrunk by", "case", "policy", "δ"]]
        for inside, place in ((False, "anywhere"), (True, "well inside M")):
            for row in self.slack(inside).itertuples():
                where = [row.case, row.policy, f"{row.delta:g}"] if row.slack < 1 else ["", "", ""]
                slack.append([row.set, place, shrinking(row.slack), *where])
        cases: dict[tuple[str, str], list[str]] = {}
        for label, case, reason in self.skipped:
            cases.setdefault((label, reason), []).append(case)
        notes = [f"skipped: {label} on {'; '.join(names)}: {reason}" for (label, reason), names in cases.items()]
        unproved, one_case = not self.table["guarantee"].all(), self.table["case"].nunique() == 1
        notes += [_TILTED_NOTE] * (TILTED in set(self.table["policy"]))
        notes += footnotes([NO_GUARANTEE] * unproved, self.table["set"].unique())
        notes += [_LOST_NOTE] * (unproved and one_case) + [_ONE_CASE_NOTE] * (one_case and self.passed)
        failed = ", ".join(self.table["set"][self.table["failed"]].unique())
        verdict = f"FAILED: {failed}: escape rate" if failed else "PASSED: no escape rate is"
        tests = f"{len(self.table)} tests over up to {self.horizon:,} rounds, Bonferroni level {SIGNIFICANCE}"
        return printable(
            "\n".join([align(cells), "", align(slack), "", *notes, f"{verdict} significantly above δ ({tests})."])
        )

    def __repr__(self) -> str:
        return self.text()


def shrinking(slack: float) -> str:
    return f"{slack:.0%}" if slack < 1 else "over 99%"
