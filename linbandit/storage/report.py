"""The tables and the figure in a results folder."""

import csv
from pathlib import Path

import pandas as pd

from linbandit.analysis.results import Results
from linbandit.storage.files import atomic


def write_report(results: Results, folder: Path) -> None:
    from linbandit.plots.curves import regret_figure

    write_csv(results.summary().reset_index(), folder / "summary.csv")
    write_csv(results.curves(), folder / "curves.csv")
    with atomic(folder / "regret.png") as file:
        regret_figure(results).savefig(file, format="png", dpi=200)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text is quoted, and gets a leading ' if a spreadsheet would otherwise run it as a formula."""
    texts = [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
    table = table.assign(**{name: table[name].map(_inert) for name in texts}).rename(columns=_inert)
    with atomic(path) as file:
        table.to_csv(file, index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
