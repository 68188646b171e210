"""Contrasts as users type them, such as "group=drug - group=placebo" or "2*dose + age"."""

import re

import numpy as np

from linbandit_envs.foundation.arrays import Floats
from linbandit_envs.foundation.errors import InputError, suggestion

_FACTOR = r"\s*([-+−])?\s*(?:(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)\s*\*\s*)?"


def parse_contrast(text: str, names: list[str], baselines: dict[str, str]) -> Floats:
    """The weight of each coefficient. A category's baseline may be named too: its coefficient is 0."""
    zeros = [f"{column}={value}" for column, value in baselines.items()]
    longest_first = sorted([*names, *zeros], key=len, reverse=True)  # a name may itself hold a sign
    term = re.compile(rf"{_FACTOR}({'|'.join(map(re.escape, longest_first))})\s*(?=[-+−]|$)")
    weights, place = np.zeros(len(names)), 0
    while place < len(text):
        found = term.match(text, place)
        if found is None:
            rest = re.sub(rf"^{_FACTOR}", "", text[place:]).partition(" - ")[0].partition(" + ")[0].strip()
            raise InputError(
                f"cannot read {rest!r} in the contrast {text!r}{suggestion(rest, longest_first)} "
                f"(write a sum of [number*]name, from {', '.join([*names, *zeros][:40])})"
            )
        sign, factor, name = found.groups()
        if name in names:
            weights[names.index(name)] += float(factor or 1) * (-1 if sign in ("-", "−") else 1)
        place = found.end()
    if not weights.any():
        named = "".join(f"; {name} is a baseline, whose coefficient is 0" for name in zeros if name in text)
        raise InputError(f"the contrast {text!r} is always zero{named}")
    return weights
