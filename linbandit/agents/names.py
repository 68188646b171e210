"""Agents by name: a set's name means OFUL with that set."""

import tomllib
from collections.abc import Iterable
from typing import Any

from linbandit.agents.base import Agent
from linbandit.agents.baselines import Greedy, RarelySwitchingOFUL, Thompson, Uniform
from linbandit.agents.oful import OFUL
from linbandit.confidence.names import BASELINES, SETS, confidence_set
from linbandit_envs.foundation.errors import InputError, check_keywords, unknown


def agent(name: str, /, delta: float = 0.05, **parameters: Any) -> Agent:
    """The agent called `name`. "name:key=value,key=value" carries parameters too.

    `thompson` (with `scale`) and `rarely-switching` (with `growth`) take `set`, and pass the rest on to it.
    """
    name, inline = split_name(name)
    parameters = {"delta": delta} | inline | parameters
    if name in SETS:
        return OFUL(confidence_set(name, **parameters))
    if name in ("uniform", "greedy"):
        del parameters["delta"]
        plain = Uniform if name == "uniform" else Greedy
        check_keywords(name, plain, parameters)
        return plain(**parameters)
    if name in ("thompson", "rarely-switching"):
        kind, key = (Thompson, "scale") if name == "thompson" else (RarelySwitchingOFUL, "growth")
        own = {key: parameters.pop(key)} if key in parameters else {}
        return kind(confidence_set(parameters.pop("set", "abbasi-yadkori"), **parameters), **own)
    raise unknown("agent", name, [*SETS, *BASELINES])


def split_name(text: str) -> tuple[str, dict[str, Any]]:
    if not isinstance(text, str):
        raise InputError(f"expected a name, got {text!r}")
    name, _, rest = text.partition(":")
    return name, parse_pairs(rest.split(",") if rest else [])


def parse_pairs(pairs: Iterable[str]) -> dict[str, Any]:
    """KEY=VALUE texts as a dict. A value is read as in TOML, and is text if that fails."""
    parsed: dict[str, Any] = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not key or not equals:
            raise InputError(f"expected KEY=VALUE, got {pair!r}")
        if key in parsed:
            raise InputError(f"{key} is given twice")
        parsed[key] = _parse_value(text)
    return parsed


def _parse_value(text: str) -> Any:
    words = {"true": True, "false": False, "none": None}
    if text.lower() in words:
        return words[text.lower()]
    try:
        value = tomllib.loads(f"value = {text}")["value"]
        return value if isinstance(value, int | float | str | list) else text
    except tomllib.TOMLDecodeError:
        try:
            return float(text)  # such as .5, which TOML lacks
        except ValueError:
            return text
