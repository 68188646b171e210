"""Many problems, each with the best published set as its yardstick. See docs/suite.md."""

import dataclasses
import json
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from linbandit.agents.base import Agent
from linbandit.analysis.suite_report import APART, YARDSTICKS, SuiteReport
from linbandit.defaults import DELTA, SUITE_AGENTS, SUITE_PROBLEMS, SUITE_RUNS, SUITE_TRACKS
from linbandit.experiment.request import Agents, Comparison, build_agents
from linbandit.experiment.suite_problems import draw_problem
from linbandit.experiment.sweep_file import Cell, SweepLike, read_sweep
from linbandit.experiment.sweeps import run_sweep
from linbandit.runner.parallel import Workers
from linbandit.storage.files import atomic, user_path
from linbandit.storage.report import write_csv
from linbandit_envs.foundation.errors import InputError, fraction, integer, unknown

MAX_PROBLEMS = 5000
WITHHELD = {"variance": None, "sub_gaussian": None, "constant_variance": False}  # on the "bound" track


def suite(
    agents: Agents = SUITE_AGENTS,
    problems: int = SUITE_PROBLEMS,
    *,
    runs: int = SUITE_RUNS,
    seed: int = 0,
    delta: float = DELTA,
    tracks: Sequence[str] = SUITE_TRACKS,
    extra: SweepLike | Sequence[Mapping[str, Any]] | None = None,
    out: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    scheduler: Any = None,
    progress: bool = False,
) -> SuiteReport:
    """Compare agents with the best published set on each of many random problems, and return a `SuiteReport`.

    An agent is left out of a problem that lacks what it needs. One that can run on none raises `InputError`.

    agents: a list of names, or a dict from labels to agents or names.
    problems: how many to draw.
    runs: the independent runs of each.
    seed: draws the problems. Seed 0 is for reporting only, so tune on others.
    delta: the δ of the published sets, and of the agents that are given by name.
    tracks: what agents are told: "variance" for all that is declared, and "bound" for the noise bound alone.
    extra: your own problems, as a sweep or as a list of its [[environments]] entries.
    out: a folder to store into and resume from, so that the published sets are only run once.
    jobs: the number of processes, or −1 for one on each core.
    scheduler: a Dask `Client`, or a scheduler's address, to run on instead.
    progress: whether to show a progress bar.

    >>> report = suite(["losan"], problems=1, runs=2, seed=1, tracks=["bound"])
    >>> bool(report.summary().loc[("bound", "losan"), "geometric_mean"] >= 1)
    True
    """
    workers, folder = Workers(jobs, scheduler, progress), None if out is None else user_path(out)
    return run_suite(agents, workers, folder, None, problems, runs, seed, delta, tracks, extra)[0]


def run_suite(
    agents: Agents,
    workers: Workers,
    out: Path | None,
    root: Path | None,
    problems: int,
    runs: int,
    seed: int,
    delta: float,
    tracks: Sequence[str],
    extra: Any,
    plugins: str = "",
) -> tuple[SuiteReport, Path | None]:
    """Store it in `out`, or else in a folder of its own under `root`, or else nowhere."""
    tracks = list(dict.fromkeys([tracks] if isinstance(tracks, str) else tracks))
    for track in tracks or [""]:
        if track not in YARDSTICKS:
            raise unknown("track", track, YARDSTICKS)
    if integer("problems", problems, int(extra is None)) > MAX_PROBLEMS:
        raise InputError(f"{problems:,} problems is above the limit of {MAX_PROBLEMS:,}")
    own = _built(agents, fraction("delta", delta))
    drawn = [draw_problem(integer("seed", seed, 0), index) for index in range(int(problems))]
    sweeps = [{"environments": drawn}] * bool(drawn) + [
        {"environments": list(extra)} if isinstance(extra, list | tuple) else extra
    ] * (extra is not None)
    found = [cell for each in sweeps for cell in read_sweep(each, plugins, only={"agents": ["uniform"], "runs": runs})]
    names = _problem_names(found)
    cells = [
        _on_track(cell, name, track, own, delta)
        for track in tracks
        for name, cell in zip(names, found, strict=True)
        if track != "bound" or cell.comparison.setting.told.declares("noise_bound")
    ]
    for label in own:
        if not any(label in cell.comparison.entrants for cell in cells):
            reason = cells[0].comparison.skipped[label] if cells else "none declares a noise bound"
            raise InputError(f"{label} can run on no problem of these tracks: {reason}")
    table, folder = run_sweep(cells, workers, out, root and root / "suite")
    commands = {(cell.columns["track"], cell.columns["environment"]): _command(cell.comparison) for cell in cells}
    report = SuiteReport(table, list(own), commands, seed)
    if folder is not None:
        from linbandit.plots.suite import suite_figure

        write_csv(report.summary().reset_index(), folder / "suite.csv")
        with atomic(folder / "profile.png") as file:
            suite_figure(report).savefig(file, format="png", dpi=200)
    return report, folder


def _built(agents: Agents, delta: float) -> dict[str, Agent]:
    by_label = agents if isinstance(agents, Mapping) else dict.fromkeys(build_agents(agents, delta)[0])
    published = {APART, *(name for names in YARDSTICKS.values() for name in names)}
    built: dict[str, Agent] = {}
    for label, given in by_label.items():
        if label in published and given not in (None, label):
            raise InputError(f"the label {label!r} is a published set's; choose another")
        built |= build_agents({label: given or label}, delta if isinstance(given, str | None) else None)[0]
    if not built:
        raise InputError("there must be at least one agent")
    return built


def _problem_names(cells: list[Cell]) -> list[str]:
    """A label that several cells share gets a number."""
    labels = [cell.columns["environment"] for cell in cells]
    return [
        f"{label} {labels[:index].count(label)}" if labels.count(label) > 1 else label
        for index, label in enumerate(labels)
    ]


def _on_track(cell: Cell, name: str, track: str, own: dict[str, Agent], delta: float) -> Cell:
    problem = cell.comparison
    setting = problem.setting
    if track == "bound":
        setting = dataclasses.replace(setting, told=setting.told.replace(WITHHELD))
    agents = own | {
        label: agent for label, agent in build_agents([*YARDSTICKS[track], APART], delta)[0].items() if label not in own
    }
    comparison = Comparison(setting, agents, problem.runs, None, plugins=problem.plugins, curves=False, may_skip=True)
    if not any(label in comparison.entrants for label in YARDSTICKS[track]):
        raise InputError(f"{name} has no yardstick: the published sets need a noise bound or a sub-Gaussian constant")
    comparison.settings["delta"] = delta
    return Cell(
        {"track": track} | cell.columns | {"environment": name, "seed": setting.seed, "delta": delta}, comparison
    )


def _command(comparison: Comparison) -> str:
    """The options of `linbandit compare` that run this problem."""
    settings, words = comparison.settings, []
    told = {key: value for key, value in settings["told"].items() if value != settings["declared"][key]}
    told.pop("prefer_sub_gaussian", None)
    for option, pairs in (("--set", settings["keywords"]), ("--assume", told)):
        for key, value in pairs.items():
            words += [
                option,
                f"{key}={'none' if value is None else value if isinstance(value, str) else json.dumps(value)}",
            ]
    sizes = {
        "horizon": settings["horizon"],
        "runs": comparison.runs,
        "seed": settings["seed"],
        "delta": settings["delta"],
    }
    return shlex.join(
        ["--env", settings["environment"], *words, *(text for key in sizes for text in (f"--{key}", str(sizes[key])))]
    )
