"""Reading a sweep, from a TOML file or a dict, into comparisons. See docs/experiments.md."""

import dataclasses
import itertools
import math
import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from linbandit import defaults
from linbandit.agents.base import Agent
from linbandit.agents.names import agent as named_agent
from linbandit.agents.names import parameter_names
from linbandit.experiment.plugins import load_plugins
from linbandit.experiment.request import Comparison
from linbandit.parameters import split_name
from linbandit.runner.identity import identify
from linbandit.runner.setting import make_setting
from linbandit.runner.source import Source, resolve
from linbandit.storage.files import plain, user_path
from linbandit_envs.foundation.errors import InputError, flag, fraction, integer, unknown
from linbandit_envs.tables.text import read_text

MAX_CELLS, MAX_ROWS = 10_000, 10**7
# Keys of the file that an [[environments]] entry may override.
SHARED: dict[str, Any] = {
    "agents": None,
    "horizon": defaults.HORIZON,
    "runs": defaults.RUNS,
    "seed": 0,
    "delta": defaults.DELTA,
    "coverage": True,
    "assumptions": {},
    "skip_unfit": False,
}
SWEPT_SETTINGS = ("horizon", "delta")  # a grid may vary these beside the environment's keywords
PREFIXES = {"assumptions": "told_", "agents": "agent_"}  # of the columns for these tables of a grid
RESERVED = (
    "environment",
    "agent",
    "run",
    "regret",
    "reward",
    "simple_regret",
    "escaped",
    "guarantee",
    "assumes",
    "folder",
)
SweepLike = str | os.PathLike[str] | Mapping[str, Any]


@dataclasses.dataclass(frozen=True)
class Cell:
    columns: dict[str, Any]  # the environment's label, and whatever tells this cell from the others
    comparison: Comparison


def read_sweep(sweep: SweepLike, plugins: str = "", only: Mapping[str, Any] | None = None) -> list[Cell]:
    """Every cell, checked, so that a mistake in the last one stops the sweep before the first one runs.

    `only` overrides shared keys in every entry.
    """
    content, folder = (
        (sweep, Path()) if isinstance(sweep, Mapping) else (_parse(user_path(sweep)), user_path(sweep).parent)
    )
    _check_keys("sweep", content, [*SHARED, "plugins", "environments"])
    files = _typed("plugins", content.get("plugins", []), list)
    plugins += load_plugins(folder / user_path(file) for file in files)
    entries = [
        _typed("an environment", entry, dict) for entry in _typed("environments", content.get("environments", []), list)
    ]
    if not entries:
        raise InputError("the sweep has no [[environments]]")
    shared = {key: content.get(key, default) for key, default in SHARED.items()}
    entries = [shared | entry | dict(only or {}) for entry in entries]
    grids = list(map(_grid, entries))
    _check_size(entries, grids)
    differing = [key for key in ("seed", "coverage") if len({repr(entry[key]) for entry in entries}) > 1]
    reader = _Reader(folder, plugins, differing)
    return [cell for entry, grid in zip(entries, grids, strict=True) for cell in reader.cells(entry, grid)]


def _parse(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def _grid(entry: dict[str, Any]) -> dict[tuple[str, str], list[Any]]:
    """Lists of values by (table, key), where the table is "set", "assumptions" or "agents"."""
    _check_keys("[[environments]]", entry, ["id", "label", "set", "grid", *SHARED])
    fixed = _typed("set", entry.get("set", {}), dict)
    grid: dict[tuple[str, str], list[Any]] = {}
    for key, values in _typed("grid", entry.get("grid", {}), dict).items():
        table, dot, name = key.partition(".")
        if key in PREFIXES:
            grid |= {(key, name): own for name, own in _typed(f"the grid of {key}", values, dict).items()}
        else:
            grid[(table, name) if dot and table in PREFIXES else ("set", key)] = values
    for (table, key), values in grid.items():
        grid[table, key] = _typed(f"the grid of {key}", values, list)
        if not grid[table, key] or (table == "set" and key in fixed):
            raise InputError(
                f"{key} is both set and in the grid" if grid[table, key] else f"the grid of {key} is empty"
            )
    clashes = [key for key in (*fixed, *(key for table, key in grid if table == "set")) if key in RESERVED]
    if clashes:
        raise InputError(f"the keyword {clashes[0]!r} would clash with a column of the sweep's table")
    return grid


def _check_size(entries: list[dict[str, Any]], grids: list[dict[Any, list[Any]]]) -> None:
    sizes = [math.prod(map(len, grid.values())) for grid in grids]
    agents = [
        len(entry["agents"] if isinstance(entry["agents"], list | dict) else defaults.AGENTS) for entry in entries
    ]
    rows = sum(
        size * count * integer("runs", entry["runs"]) for size, count, entry in zip(sizes, agents, entries, strict=True)
    )
    if sum(sizes) > MAX_CELLS:
        raise InputError(f"the sweep has {sum(sizes):,} cells, above the limit of {MAX_CELLS:,}")
    if rows > MAX_ROWS:
        raise InputError(f"the sweep has {rows:,} runs in all, above the limit of {MAX_ROWS:,}")


class _Reader:
    def __init__(self, folder: Path, plugins: str, differing: list[str]) -> None:
        self.folder, self.plugins, self.differing = folder, plugins, differing
        self._sources: dict[Any, Source] = {}  # so that cells share an environment and its data

    def cells(self, entry: dict[str, Any], grid: dict[tuple[str, str], list[Any]]) -> Iterator[Cell]:
        env = entry.get("id")
        if not callable(env):
            _typed("an environment's id", env, str)
        label = _typed("a label", entry.get("label", getattr(env, "__name__", env)), str)
        for values in itertools.product(*grid.values()):
            point = {
                "set": dict(entry.get("set", {})),
                "assumptions": dict(_typed("assumptions", entry["assumptions"], dict)),
                "agents": {},
            }
            own = dict(entry)
            for (table, key), value in zip(grid, values, strict=True):
                (own if table == "set" and key in SWEPT_SETTINGS else point[table])[key] = value
            columns = {"environment": label} | point["set"]
            columns |= {
                prefix + key: value for table, prefix in PREFIXES.items() for key, value in point[table].items()
            }
            columns |= {key: own[key] for key in (*self.differing, *SWEPT_SETTINGS)}
            told = {
                key: None if isinstance(value, str) and value == "none" else value
                for key, value in point["assumptions"].items()
            }
            setting = make_setting(
                self._source(env, point["set"]), None, told, own["seed"], own["horizon"], own["coverage"]
            )
            delta = fraction("delta", own["delta"])
            agents = _agents(list(defaults.AGENTS) if own["agents"] is None else own["agents"], delta, point["agents"])
            may_skip = flag("skip_unfit", own["skip_unfit"]) or own["agents"] is None
            comparison = Comparison(
                setting, agents, own["runs"], None, plugins=self.plugins, curves=False, may_skip=may_skip
            )
            comparison.settings["delta"] = delta
            yield Cell(plain(columns), comparison)

    def _source(self, env: Any, keywords: dict[str, Any]) -> Source:
        if isinstance(keywords.get("path"), str):
            keywords = keywords | {"path": str(self.folder / user_path(keywords["path"]))}
        found = identify(keywords, "")
        key = env, found.digest, *[id(value) for value in keywords.values() if found.is_users]
        if key not in self._sources:
            self._sources[key] = resolve(env, keywords)
        return self._sources[key]


def _agents(entries: Any, delta: float, swept: dict[str, Any]) -> dict[str, Agent]:
    """A `swept` parameter goes to every agent that takes it and does not set it itself."""
    agents, unused = {}, set(swept)
    if isinstance(entries, Mapping):
        entries = [{"label": label, "name": agent} for label, agent in entries.items()]
    for entry in _typed("agents", entries, list):
        parameters = {"name": entry} if isinstance(entry, str) else dict(_typed("an agent", entry, dict))
        name, label = parameters.pop("name", None), parameters.pop("label", None)
        if label is None:
            inline = ",".join(f"{key}={value}" for key, value in parameters.items())
            label = _typed("an agent's name", name, str) + ":" * bool(parameters) + inline
        if _typed("a label", label, str) in agents:
            raise InputError(f"the agent {label!r} is listed twice")
        if isinstance(name, Agent):
            agents[label] = name
            continue
        name, inline_parameters = split_name(name)
        parameters = inline_parameters | parameters
        taken = {
            key: value for key, value in swept.items() if key in parameter_names(name, parameters) - parameters.keys()
        }
        unused -= taken.keys()
        agents[label] = named_agent(name, **{"delta": delta} | taken | parameters)
    if unused:
        raise InputError(
            f"the grid varies the agents' {min(unused)}, but each agent lacks that parameter or sets it itself"
        )
    return agents


def _check_keys(where: str, table: Mapping[str, Any], valid: list[str]) -> None:
    for key in table:
        if key not in valid:
            raise unknown(f"{where} key", key, valid)


def _typed(name: str, value: Any, kind: type) -> Any:
    if kind is list and isinstance(value, tuple | range | np.ndarray):
        value = value.tolist() if isinstance(value, np.ndarray) else list(value)
    if not isinstance(value, kind):
        wanted = {"str": "text", "list": "a list", "dict": "a table"}[kind.__name__]
        raise InputError(f"{name} must be {wanted}, got {value!r}")
    return value
