"""Reading a sweep's TOML file into comparisons. See docs/experiments.md."""

import dataclasses
import itertools
import math
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from linbandit import defaults
from linbandit.agents.base import Agent
from linbandit.agents.names import agent as named_agent
from linbandit.experiment.comparison import Comparison, make_setting
from linbandit.experiment.plugins import load_plugin
from linbandit_envs.foundation.errors import InputError, fraction, unknown
from linbandit_envs.tables.regression import read_text

MAX_CELLS = 10_000
# Keys of the file that an [[environments]] entry may override.
SHARED: dict[str, Any] = {
    "agents": list(defaults.AGENTS),
    "horizon": defaults.HORIZON,
    "runs": defaults.RUNS,
    "seed": 0,
    "delta": defaults.DELTA,
    "coverage": True,
    "assumptions": {},
}
SWEPT_SETTINGS = ("horizon", "delta")  # a grid may vary these beside the environment's keywords
RESERVED = ("environment", "agent", "run", "regret", "simple_regret", "escaped", "guarantee", "assumes", "folder")


@dataclasses.dataclass(frozen=True)
class Cell:
    columns: dict[str, Any]  # the environment's label, and its keywords
    comparison: Comparison


def read_sweep(path: Path) -> list[Cell]:
    """Every cell, checked, so that a mistake in the last one stops the sweep before the first one runs."""
    try:
        content = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    _check_keys("sweep", content, [*SHARED, "plugins", "environments"])
    for plugin in _typed("plugins", content.get("plugins", []), list):
        load_plugin(path.parent / _typed("a plug-in", plugin, str))
    entries = _typed("environments", content.get("environments", []), list)
    if not entries:
        raise InputError(f"{path} has no [[environments]]")
    shared = {key: content.get(key, default) for key, default in SHARED.items()}
    return [cell for entry in entries for cell in _cells(_typed("an environment", entry, dict), shared, path.parent)]


def _cells(entry: dict[str, Any], shared: dict[str, Any], folder: Path) -> Iterator[Cell]:
    _check_keys("[[environments]]", entry, ["id", "label", "set", "grid", *SHARED])
    env = _typed("an environment's id", entry.get("id"), str)
    label = _typed("a label", entry.get("label", env), str)
    fixed, grid = _typed("set", entry.get("set", {}), dict), _typed("grid", entry.get("grid", {}), dict)
    for key, values in grid.items():
        if not _typed(f"the grid of {key}", values, list) or key in fixed:
            raise InputError(f"the grid of {key} is empty" if not values else f"{key} is both set and in the grid")
    clashes = [key for key in (*fixed, *grid) if key in RESERVED]
    if clashes:
        raise InputError(f"the keyword {clashes[0]!r} would clash with a column of the sweep's table")
    size = math.prod(map(len, grid.values()))
    if size > MAX_CELLS:
        raise InputError(f"the grid of {label} has {size:,} cells, above the limit of {MAX_CELLS:,}")
    for values in itertools.product(*grid.values()):
        point = dict(zip(grid, values, strict=True))
        own = shared | {key: entry[key] for key in SHARED if key in entry}
        own |= {key: point.pop(key) for key in SWEPT_SETTINGS if key in point}
        keywords = fixed | point
        columns = {"environment": label} | keywords | {key: own[key] for key in SWEPT_SETTINGS}
        if isinstance(keywords.get("path"), str):
            keywords["path"] = str(folder / keywords["path"])
        told = _typed("assumptions", own["assumptions"], dict)
        told = {key: None if value == "none" else value for key, value in told.items()}  # TOML has no null
        setting = make_setting(env, keywords, told, own["seed"], own["horizon"], own["coverage"])
        comparison = Comparison(setting, _agents(own["agents"], fraction("delta", own["delta"])), own["runs"], None)
        comparison.settings["delta"] = own["delta"]
        yield Cell(columns, comparison)


def _agents(entries: Any, delta: float) -> dict[str, Agent]:
    agents = {}
    for entry in _typed("agents", entries, list):
        parameters = {"name": entry} if isinstance(entry, str) else dict(_typed("an agent", entry, dict))
        name = _typed("an agent's name", parameters.pop("name", None), str)
        label = parameters.pop("label", None)
        if label is None:
            label = name + ":" * bool(parameters) + ",".join(f"{key}={value}" for key, value in parameters.items())
        if _typed("a label", label, str) in agents:
            raise InputError(f"the agent {label!r} is listed twice")
        agents[label] = named_agent(name, **{"delta": delta} | parameters)
    return agents


def _check_keys(where: str, table: Mapping[str, Any], valid: list[str]) -> None:
    for key in table:
        if key not in valid:
            raise unknown(f"{where} key", key, valid)


def _typed(name: str, value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        wanted = {"str": "text", "list": "a list", "dict": "a table"}[kind.__name__]
        raise InputError(f"{name} must be {wanted}, got {value!r}")
    return value
