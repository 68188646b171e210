"""The table of names for agents. A set's name means OFUL with that set."""

import inspect
import re
from collections.abc import Callable
from typing import Any

from linbandit.agents.base import Agent
from linbandit.agents.baselines import GaussianThompson, Greedy, RarelySwitchingOFUL, Thompson, Uniform
from linbandit.agents.oful import OFUL
from linbandit.confidence.base import ConfidenceSet
from linbandit.confidence.names import SETS, confidence_set, takes_delta
from linbandit.parameters import split_name
from linbandit_envs.foundation.errors import InputError, check_keywords, unknown

AGENTS: dict[str, Callable[..., Agent]] = {
    "uniform": Uniform,
    "greedy": Greedy,
    "thompson": Thompson,
    "rarely-switching": RarelySwitchingOFUL,
    "gaussian-thompson": GaussianThompson,
}
BUILT_IN = (*SETS, *AGENTS)
DEFAULT_SET = "abbasi-yadkori"


def register_set(name: str, factory: Callable[..., ConfidenceSet]) -> None:
    """Name a set for `compare`, the command line, sweeps, the suite and the audit.

    name: text with no spaces or colons. A built-in name raises `InputError`.
    factory: the set's class, or a function that makes one.
    """
    _register(SETS, name, factory)


def register_agent(name: str, factory: Callable[..., Agent]) -> None:
    """Name an agent for `compare`, the command line, sweeps, the suite and the audit.

    name: text with no spaces or colons. A built-in name raises `InputError`.
    factory: the agent's class, or a function that makes one. If it takes `confidence_set`, then `name:set=…` picks it.
    """
    _register(AGENTS, name, factory)


def agent(name: str, /, delta: float = 0.05, **parameters: Any) -> Agent:
    """The agent called `name`. An unknown name or parameter raises `InputError`.

    name: a set's name, which means OFUL with that set, or an agent's. "name:key=value,key=value" carries parameters.
    delta: the δ of its confidence set.
    parameters: its own. An agent that takes a set also takes `set`, and passes on to the set what it does not know.

    >>> agent("thompson:set=losan,scale=0.5")
    Thompson(confidence_set=Losan(delta=0.05, sharp=False, stake=1.0), scale=0.5)
    """
    name, inline = split_name(name)
    parameters = {"delta": delta} | inline | parameters
    if name in SETS:
        return OFUL(confidence_set(name, **parameters))
    if name not in AGENTS:
        raise unknown("agent", name, [*SETS, *AGENTS])
    factory, delta = AGENTS[name], parameters.pop("delta")
    own = inspect.signature(factory).parameters
    slot = own.get("confidence_set")
    if slot is not None and ("set" in parameters or slot.default is slot.empty):
        for_set = {key: parameters.pop(key) for key in list(parameters) if key not in own}
        parameters["confidence_set"] = confidence_set(for_set.pop("set", DEFAULT_SET), delta=delta, **for_set)
    if takes_delta(factory):
        parameters["delta"] = delta
    check_keywords(name, factory, parameters)
    built = factory(**parameters)
    if not isinstance(built, Agent):
        raise InputError(f"{name} must make an Agent, got {built!r}")
    if built.confidence_set is not None and not {"delta", "confidence_set"} & parameters.keys():
        built.confidence_set = built.confidence_set.with_delta(delta)  # a comparison gives every name the same δ
    return built


def _register(table: dict[str, Any], name: str, factory: Callable[..., Any]) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[^:\s]+", name):
        raise InputError(f"a name must be text with no spaces or colons, got {name!r}")
    if name in BUILT_IN:
        raise InputError(f"{name!r} is built in; choose another name")
    if not callable(factory):
        raise InputError(f"register a class or a function, not the instance {factory!r}")
    SETS.pop(name, None)  # sets and agents share one space of names
    table[name] = factory


def parameter_names(name: str, parameters: dict[str, Any]) -> set[str]:
    """What the agent called `name` takes, with what it passes on to the set that `parameters` name."""
    if name not in SETS and name not in AGENTS:
        raise unknown("agent", name, [*SETS, *AGENTS])
    own = set(inspect.signature(SETS.get(name) or AGENTS[name]).parameters)
    if name in AGENTS and "confidence_set" in own:
        own |= {"set", *parameter_names(split_name(parameters.get("set", DEFAULT_SET))[0], {})}
    return own
