"""Running a sweep, and loading it as one tidy table."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from linbandit.analysis.results import Results
from linbandit.analysis.sweep_summary import summarise_sweep
from linbandit.experiment.comparison import run_all
from linbandit.experiment.sweep_file import Cell, read_sweep
from linbandit.runner.parallel import Workers
from linbandit.storage import store
from linbandit.storage.files import plain, read_json, slug, write_json
from linbandit.storage.fingerprint import fingerprint
from linbandit.storage.report import write_csv
from linbandit_envs.foundation.errors import InputError


def sweep(
    file: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Run the sweep that a TOML file describes. The table has a row for each cell, agent and run."""
    return run_sweep(read_sweep(Path(file)), None if out is None else Path(out), Workers(jobs, scheduler, progress))


def own_folder(file: Path, cells: list[Cell], root: Path) -> Path:
    digest = fingerprint([(plain(cell.columns), cell.comparison.identify()) for cell in cells])
    return root / f"{slug(file.stem)}-{digest[:10]}"


def run_sweep(cells: list[Cell], out: Path | None, workers: Workers, lender: Path | None = None) -> pd.DataFrame:
    """`lender` is a folder whose other results may spare some work."""
    names = [_cell_folder(cell) for cell in cells]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"the sweep lists the same cell twice: {cells[names.index(name)].columns}")
    comparisons = [cell.comparison for cell in cells]
    if out is not None:
        _check_folder(out, names)
        for name, comparison in zip(names, comparisons, strict=True):
            comparison.store_in(out / name)
    run_all(comparisons, workers, report=False, lender=lender)
    if out is not None:
        index = [{"folder": name, "columns": cell.columns} for name, cell in zip(names, cells, strict=True)]
        write_json(out / "sweep.json", {"cells": index})
        write_csv(summarise_sweep(load_sweep(out)), out / "summary.csv")
    return _tidy((cell.columns, name, cell.comparison.results()) for name, cell in zip(names, cells, strict=True))


def load_sweep(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """A stored sweep as `sweep` returns it. For a cell's curves, `load` the subfolder in its `folder` column."""
    folder = Path(folder)
    if not (folder / "sweep.json").exists():
        raise InputError(f"{folder} holds no finished sweep; if one was interrupted, run the same command again")
    cells = read_json(folder / "sweep.json")["cells"]
    return _tidy((cell["columns"], cell["folder"], store.load(folder / cell["folder"])) for cell in cells)


def _cell_folder(cell: Cell) -> str:
    cell.comparison.identify()
    digest = fingerprint([store.identity(cell.comparison.settings), sorted(plain(cell.columns).items())])
    return f"{slug(cell.columns['environment'].rpartition('/')[2])}-{digest[:10]}"


def _check_folder(out: Path, names: list[str]) -> None:
    if (out / "sweep.json").exists():
        dropped = [cell for cell in read_json(out / "sweep.json")["cells"] if cell["folder"] not in names]
        if dropped:
            raise InputError(
                f"{out} holds a sweep with other settings or source, for {dropped[0]['columns']}. Use another folder"
            )
    elif (out / "summary.csv").exists() or (out / "settings.json").exists():
        raise InputError(f"{out} already holds results that are not from a sweep. Use another folder")


def _tidy(cells: Iterable[tuple[dict[str, Any], str, Results]]) -> pd.DataFrame:
    heads, counts, parts = [], [], []
    for columns, name, results in cells:
        hashable = {key: str(value) if isinstance(value, list | dict) else value for key, value in columns.items()}
        for label, regret in results.regret.items():
            heads.append(hashable | {"folder": name, "agent": label} | results.claims(label))
            counts.append(len(regret))
            first = results.first_escape[label]
            escaped = np.full(len(regret), np.nan) if first is None else first > 0
            parts.append(
                np.array([np.arange(len(regret)), regret[:, -1], results.simple_regret[label][:, -1], escaped])
            )
    table = pd.DataFrame(heads)
    last = ["folder", "agent", "guarantee", "assumes"]
    table = table[[*table.columns.drop(last), *last]].iloc[np.repeat(np.arange(len(heads)), counts)]
    run, regret, simple_regret, escaped = np.concatenate(parts, axis=1)
    return table.reset_index(drop=True).assign(
        run=run.astype(int), regret=regret, simple_regret=simple_regret, escaped=pd.array(escaped, dtype="boolean")
    )
