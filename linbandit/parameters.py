"""Parameters as users type them: KEY=VALUE, and name:key=value,key=value."""

import tomllib
from collections.abc import Iterable
from typing import Any

from linbandit_envs.foundation.errors import InputError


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
