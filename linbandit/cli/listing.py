"""The text of `linbandit list`."""

import inspect
from collections.abc import Callable
from typing import Any

import gymnasium as gym

from linbandit.agents.names import AGENTS
from linbandit.analysis.results import footnotes
from linbandit.analysis.text import align
from linbandit.confidence.names import SETS, confidence_set
from linbandit.runner.source import bandit_ids
from linbandit_envs.foundation.errors import InputError
from linbandit_envs.noise import LAWS
from linbandit_envs.registration import load


def listing() -> str:
    sets = [["set", "origin", "guarantee", "assumes", "parameters"], *map(_set_row, SETS)]
    baselines = [["agent", "parameters"], *([name, _parameters(factory)] for name, factory in AGENTS.items())]
    environments = [["environment", "keywords"], *([name, _keywords(name)] for name in bandit_ids())]
    parts = align(sets), *footnotes([], SETS), align(baselines), align(environments), f"noise laws: {', '.join(LAWS)}"
    return "\n\n".join(parts)


def _parameters(factory: Callable[..., Any]) -> str:
    keys = (key for key in inspect.signature(factory).parameters if key not in ("delta", "sharp"))
    return ", ".join("set" if key == "confidence_set" else key for key in keys)


def _set_row(name: str) -> list[str]:
    parameters = _parameters(SETS[name])
    try:
        built = confidence_set(name)
    except InputError:  # a plug-in with parameters that have no default
        return [name, "plug-in", "", "", parameters]
    needs = "; ".join([*built.requires, *["the horizon"] * built.needs_horizon]) or "anything about the noise"
    return [name, built.origin, "yes" if built.guarantee else "NO", needs, parameters]


def _keywords(name: str) -> str:
    spec = gym.registry[name]
    parameters = inspect.signature(load(spec.entry_point)).parameters.values() if spec.entry_point else ()
    values = {p.name: spec.kwargs.get(p.name, p.default) for p in parameters}
    return " ".join(key if value is inspect.Parameter.empty else f"{key}={value}" for key, value in values.items())
