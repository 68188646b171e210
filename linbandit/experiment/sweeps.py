"""Running a sweep, and loading it as one tidy table."""

import contextlib
import os
from collections import Counter
from pathlib import Path
from typing import Any

from linbandit.analysis.sweep_table import SweepTable, tidy
from linbandit.experiment.execution import claimed, execute, store_in
from linbandit.experiment.sweep_file import Cell, SweepLike, read_sweep
from linbandit.runner.identity import digest
from linbandit.runner.parallel import Workers
from linbandit.storage.files import check_writable, read_json, slug, user_path, write_json
from linbandit.storage.loading import read_results
from linbandit.storage.report import write_csv
from linbandit.storage.store import OtherSettings, identity
from linbandit_envs.foundation.errors import InputError


def sweep(
    file: SweepLike,
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    scheduler: Any = None,
    progress: bool = False,
) -> SweepTable:
    """Run a comparison for each cell of some grids, and return a `SweepTable` with a row for each cell, agent and run.

    Every cell is checked before the first one runs, and a mistake raises `InputError`.

    file: the path of a TOML file, or a dict with the same keys. docs/experiments.md lists them.
    out: a folder to store into and resume from. Without it, nothing is stored.
    jobs: the number of processes, or −1 for one on each core.
    scheduler: a Dask `Client`, or a scheduler's address, to run on instead.
    progress: whether to show a progress bar.

    >>> cells = [{"id": "linbandit/Sphere-v0", "grid": {"sigma": [0.1, 0.3]}}]
    >>> len(sweep({"horizon": 100, "runs": 4, "agents": ["losan"], "environments": cells}))
    8
    """
    workers = Workers(jobs, scheduler, progress)
    return run_sweep(read_sweep(file), workers, None if out is None else user_path(out))[0]


def run_sweep(
    cells: list[Cell], workers: Workers, out: Path | None, stem: Path | None = None
) -> tuple[SweepTable, Path | None]:
    """Store it in `out`, or else in a folder named after `stem`, whose neighbours may lend it runs, or else nowhere."""
    names, comparisons = [_cell_folder(cell) for cell in cells], [cell.comparison for cell in cells]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"the sweep lists the same cell twice: {cells[names.index(name)].columns}")

    def claim(folder: Path) -> None:
        _check_folder(folder, names)
        store_in(folder, [(comparison, folder / name) for name, comparison in zip(names, comparisons, strict=True)])

    with contextlib.ExitStack() as stack:
        for source in {id(each.setting.source): each.setting.source for each in comparisons}.values():
            stack.callback(source.close)
        lender = None if out or stem is None else stem.parent
        if stem is not None and out is None:
            out = stem.with_name(
                f"{slug(stem.name)}-{digest([(cell.columns, cell.comparison.identify()) for cell in cells])[:10]}"
            )
        folder = out and stack.enter_context(claimed(out, claim, numbered=lender is not None))
        execute(comparisons, workers, lender)
        table = tidy((cell.columns, name, cell.comparison.results()) for name, cell in zip(names, cells, strict=True))
        if folder is not None:
            write_json(folder / "sweep.json", {"cells": list(map(_finish, names, cells))})
            write_csv(table.summary(), folder / "summary.csv")
    return table, folder


def load_sweep(folder: str | os.PathLike[str]) -> SweepTable:
    """A stored sweep, as `sweep` last returned it. For a cell's curves, `load` the subfolder in its `folder` column.

    folder: where it was stored. One that is missing, unfinished or damaged raises `InputError`.
    """
    folder = user_path(folder)
    if not (folder / "sweep.json").exists():
        raise InputError(f"{folder} holds no finished sweep; if one was interrupted, run the same command again")
    return tidy(
        (cell["columns"], cell["folder"], read_results(folder / cell["folder"], cell.get("runs"), curves=False))
        for cell in read_json(folder / "sweep.json")["cells"]
    )


def _finish(name: str, cell: Cell) -> dict[str, Any]:
    comparison = cell.comparison
    assert comparison.store is not None
    comparison.store.finish(comparison.runs)
    return {"folder": name, "columns": cell.columns, "runs": dict.fromkeys(comparison.entrants, comparison.runs)}


def _cell_folder(cell: Cell) -> str:
    cell.comparison.identify()
    columns = {key: value for key, value in cell.columns.items() if key not in ("seed", "coverage")}
    name = slug(columns["environment"].rpartition("/")[2])
    return f"{name}-{digest([identity(cell.comparison.settings), columns])[:10]}"


def _check_folder(out: Path, names: list[str]) -> None:
    check_writable(out)
    if (out / "sweep.json").exists():
        kept = set(names)
        dropped = [cell for cell in read_json(out / "sweep.json")["cells"] if cell["folder"] not in kept]
        if dropped:
            raise OtherSettings(
                f"{out} holds a sweep with other settings or source, for {dropped[0]['columns']}. Use another folder"
            )
    elif (out / "summary.csv").exists() or (out / "settings.json").exists():
        raise OtherSettings(f"{out} already holds results that are not from a sweep. Use another folder")
