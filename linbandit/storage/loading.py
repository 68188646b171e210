"""Reading a results folder of any format. See docs/format.md."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from linbandit.analysis.results import Results
from linbandit.runner.player import RECORD_PREFIX, Piece
from linbandit.storage.files import read_json, user_path
from linbandit.storage.pieces import Joined
from linbandit.storage.store import stored_agents
from linbandit_envs.foundation.errors import InputError

# What format 1 did not store. Its pieces lack `reward` too.
_SETTINGS_OF_FORMAT_1: dict[str, Any] = {"linear": True, "data": None, "skipped": {}}
_AGENT_OF_FORMAT_1: dict[str, Any] = {"R": None, "ridge": None}


def load(folder: str | os.PathLike[str]) -> Results:
    """The `Results` that `out=` or `--out` stored: every finished agent, with those of the last request first.

    folder: the results folder. One that is missing, unfinished or damaged raises `InputError`.
    """
    folder = user_path(folder)
    if not (folder / "settings.json").exists():
        if (folder / "sweep.json").exists():
            raise InputError(f"{folder} holds a sweep: open it with load_sweep")
        inside = sorted(path.parent for path in folder.glob("*/settings.json"))
        if len(inside) == 1:
            return load(inside[0])
        choices = f"; choose one of {', '.join(map(str, inside))}" if inside else ""
        raise InputError(f"{folder} is not a results folder{choices}")
    return read_results(folder)


def read_results(folder: Path, wanted: Mapping[str, int] | None = None, curves: bool = True) -> Results:
    """`wanted` gives the agents and their numbers of runs, which by default are all that are finished."""
    settings = _SETTINGS_OF_FORMAT_1 | read_json(folder / "settings.json")
    stored = {about["label"]: (path, about) for path, about in stored_agents(folder) if about["runs"]}
    if not stored or not stored.keys() >= (wanted or {}).keys():
        raise InputError(f"the comparison in {folder} is unfinished: run the same command again to resume it")
    arrays = {}
    for label, runs in (wanted or {label: about["runs"] for label, (_, about) in stored.items()}).items():
        joined = Joined(runs, curves).read(stored[label][0])
        if joined.gaps():
            raise InputError(f"{stored[label][0]} lacks some runs: run the same command again to restore them")
        arrays[label] = joined.arrays
    agents = {label: _AGENT_OF_FORMAT_1 | about for label, (_, about) in stored.items()}
    return assemble(settings, agents, arrays, curves)


def assemble(
    settings: dict[str, Any], agents: dict[str, dict[str, Any]], arrays: dict[str, Piece], curves: bool
) -> Results:
    def by_agent(name: str) -> dict[str, Any]:
        return {label: piece.get(name) for label, piece in arrays.items()}

    records: dict[str, dict[str, Any]] = {}
    for label, piece in arrays.items():
        for name in (name for name in piece if name.startswith(RECORD_PREFIX)):
            records.setdefault(name.removeprefix(RECORD_PREFIX), {})[label] = piece[name]
    return Results(
        settings=settings,
        agents={label: {key: agents[label][key] for key in Results.ABOUT} for label in arrays},
        rounds=np.array(settings["rounds"][0 if curves else -1 :], np.int64),
        regret=by_agent("regret"),
        reward=by_agent("reward"),
        simple_regret=by_agent("simple_regret"),
        width=by_agent("width"),
        first_escape=by_agent("first_escape"),
        seconds={label: float(seconds.sum()) for label, seconds in by_agent("seconds").items()},
        records=records,
    )
