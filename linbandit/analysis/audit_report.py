"""What an audit returns."""

import dataclasses
from typing import Any

import pandas as pd
from scipy import special

from linbandit.analysis.estimates import LEVEL, rate_floor, rate_limit
from linbandit.analysis.results import FOOTNOTES, NO_GUARANTEE
from linbandit.analysis.text import align

SIGNIFICANCE = 0.01  # the chance that an audit of valid sets fails any of them is at most this


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class AuditReport:
    """`table` has a row for each set, case, policy and δ. `skipped` lists (set, case, reason)."""

    table: pd.DataFrame
    horizon: int
    skipped: list[tuple[str, str, str]]

    @classmethod
    def from_counts(
        cls, rows: list[dict[str, Any]], horizon: int, skipped: list[tuple[str, str, str]]
    ) -> "AuditReport":
        table = pd.DataFrame(rows)
        escapes, runs = table["escapes"].to_numpy(), table["runs"].to_numpy()
        table["rate"] = escapes / runs
        table["rate_low"] = rate_floor(escapes, runs, (1 + LEVEL) / 2)
        table["rate_high"] = rate_limit(escapes, runs, (1 + LEVEL) / 2)
        table["p_value"] = special.bdtrc(escapes - 1, runs, table["delta"].to_numpy())
        table["failed"] = table["p_value"] * len(table) < SIGNIFICANCE  # Bonferroni
        return cls(table, horizon, skipped)

    @property
    def passed(self) -> bool:
        """Whether no escape rate is significantly above its δ."""
        return not self.table["failed"].any()

    def __bool__(self) -> bool:
        return self.passed

    def worst(self) -> pd.DataFrame:
        """For each set and δ, the row with the most escapes."""
        return self.table.loc[self.table.groupby(["set", "delta"], sort=False)["escapes"].idxmax()]

    def text(self, every_row: bool = False) -> str:
        shown = self.table if every_row else self.worst()
        cells = [["set", "δ", "case" if every_row else "worst case", "policy", "escapes", "rate [exact 95%]", ""]]
        for row in shown.itertuples():
            name = row.set if row.guarantee else f"{row.set} {NO_GUARANTEE}"
            rate = f"{row.rate:.4f} [{row.rate_low:.4f}, {row.rate_high:.4f}]"
            verdict = "FAIL" if row.failed else "ok"
            cells.append([name, f"{row.delta:g}", row.case, row.policy, f"{row.escapes}/{row.runs}", rate, verdict])
        notes = [f"skipped: {label} on {case}: {reason}" for label, case, reason in self.skipped]
        if not self.table["guarantee"].all():
            notes.append(f"{NO_GUARANTEE} claims {FOOTNOTES[NO_GUARANTEE]}")
        failed = ", ".join(self.table["set"][self.table["failed"]].unique())
        verdict = f"FAILED: {failed}: escape rate" if failed else "PASSED: no escape rate is"
        tests = f"{len(self.table)} tests over {self.horizon:,} rounds, Bonferroni level {SIGNIFICANCE}"
        return "\n".join([align(cells), "", *notes, f"{verdict} significantly above δ ({tests})."])

    def __repr__(self) -> str:
        return self.text()
