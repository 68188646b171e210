"""Paired comparisons: every agent meets the same θ*, arms and noise in run i."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from linbandit.analysis.results import Results
from linbandit.defaults import ENV, HORIZON, RUNS
from linbandit.experiment.execution import check_witness, claimed, execute, store_in
from linbandit.experiment.request import Agents, Comparison
from linbandit.runner.parallel import Workers
from linbandit.runner.setting import make_setting
from linbandit.runner.source import EnvLike
from linbandit.storage.files import slug, user_path
from linbandit.storage.loading import load


def compare(
    env: EnvLike = ENV,
    agents: Agents | None = None,
    *,
    horizon: int = HORIZON,
    runs: int = RUNS,
    seed: int = 0,
    delta: float | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    assumptions: Mapping[str, Any] | None = None,
    coverage: bool = True,
    record: Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    scheduler: Any = None,
    progress: bool = False,
) -> Results:
    """Run several agents on one environment, and return their `Results`. In run i, all meet the same draws.

    Bad input raises `InputError`, and an environment that breaks what it declares raises `AssumptionError`.

    env: an id, an EnvSpec, or a function that returns a new Env.
    agents: a list of names, or a dict from labels to agents or names. By default, those of six that can run on `env`.
    horizon: the rounds in a run.
    runs: the number of independent runs.
    seed: decides every draw.
    delta: the δ of the agents that are given by name, 0.05 by default.
    env_kwargs: the environment's keywords.
    assumptions: what to tell the agents in place of what is declared. None withholds a field.
    coverage: whether to check every interval against the truth in every round.
    record: names for functions of the agent that give (runs,) values to keep. {name: {label: function}} asks only some.
    out: a folder to store into and resume from. Without it, nothing is stored.
    jobs: the number of processes, or −1 for one on each core.
    scheduler: a Dask `Client`, or a scheduler's address, to run on instead.
    progress: whether to show a progress bar.

    >>> results = compare("linbandit/Sphere-v0", ["abbasi-yadkori", "bernstein"], horizon=100, runs=4)
    >>> results.regret["bernstein"][:, -1].shape
    (4,)
    """
    workers = Workers(jobs, scheduler, progress)
    setting = make_setting(env, env_kwargs, assumptions, seed, horizon, coverage)
    with contextlib.closing(setting.source):
        comparison = Comparison(setting, agents, runs, delta, record)
        if out is None:
            execute([comparison], workers)
        else:
            run_stored(comparison, workers, user_path(out))
        return comparison.results()


def run_stored(comparison: Comparison, workers: Workers, out: Path | None, root: Path | None = None) -> Path:
    """Run it in `out`, or else in a folder of its own under `root`, whose other folders may lend it runs."""
    if out is None:
        assert root is not None
        wanted = root / f"{slug(comparison.setting.source.name.rpartition('/')[2])}-{comparison.identify()[:10]}"

    def claim(folder: Path) -> None:
        store_in(folder, [(comparison, folder)])
        if out is not None:  # a folder of its own never holds other agents
            check_witness(comparison, folder)

    with claimed(out or wanted, claim, numbered=out is None) as folder:
        execute([comparison], workers, lender=None if out else root)
        from linbandit.storage.report import write_report

        assert comparison.store is not None
        write_report(comparison.results() if comparison.store.finish(comparison.runs) else load(folder), folder)
    return folder
