"""A checked request for one comparison, and the pieces of it that are done."""

import dataclasses
import functools
import hashlib
import importlib.metadata
import platform
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from linbandit.agents.base import Agent
from linbandit.agents.baselines import Uniform
from linbandit.agents.names import agent as named_agent
from linbandit.analysis.results import Results
from linbandit.defaults import AGENTS, DELTA
from linbandit.runner import batching
from linbandit.runner.identity import Identity, code_digest, digest, identify
from linbandit.runner.job import Entrant, Job, opened
from linbandit.runner.noise_check import U_POOLED, check_noise
from linbandit.runner.player import Piece
from linbandit.runner.setting import Setting, guarantees_apply
from linbandit.storage.files import plain
from linbandit.storage.loading import assemble
from linbandit.storage.pieces import Joined
from linbandit.storage.store import Store, identity
from linbandit_envs.foundation.errors import InputError, fraction, integer, unknown

Agents = Mapping[str, Agent | str] | Sequence[str]
GLIMPSED_ROUNDS = 4


class Comparison:
    """`plugins` is a digest of the plug-in files that were run. Without `curves`, only final values stay in memory.

    Agents that cannot run are an error, unless they are the default ones or `may_skip` is set.
    """

    def __init__(
        self,
        setting: Setting,
        agents: Agents | None,
        runs: int,
        delta: float | None,
        record: Mapping[str, Any] | None = None,
        *,
        plugins: str = "",
        curves: bool = True,
        may_skip: bool = False,
    ) -> None:
        self.setting, self.runs, self.plugins, self._curves = setting, integer("runs", runs), plugins, curves
        built, self.delta = build_agents(AGENTS if agents is None else agents, delta)
        self.skipped = self._unfit(built, may_skip or agents is None)
        records = _records_by_agent(record, built)
        self.entrants = {label: Entrant(built[label], records[label]) for label in built if label not in self.skipped}
        batching.check_memory(setting, list(self.entrants.values()), self.runs, curves)
        self._glimpse, self._linear = self._look()
        if self.environment.is_users and self._look()[0] != self._glimpse:
            self._glimpse = ""
            warnings.warn(
                f"{setting.source.name} ignores its seed, so its runs are neither paired nor repeatable: "
                "draw only from self.np_random, or the rng passed in",
                stacklevel=3,
            )
        self.about = {label: self._describe(entrant.agent) for label, entrant in self.entrants.items()}
        self.settings = self._describe_setting()
        self.store: Store | None = None
        self.joined = {label: Joined(self.runs, curves) for label in self.entrants}
        self._replays: dict[tuple[str, int, int | None], Piece] = {}

    @functools.cached_property
    def environment(self) -> Identity:
        source = self.setting.source
        found = identify([source.name, source.origin], self.plugins)
        return found._replace(is_users=found.is_users or source.native is None)

    @functools.cached_property
    def identities(self) -> dict[str, Identity]:
        return {label: identify(tuple(entrant), self.plugins) for label, entrant in self.entrants.items()}

    def identify(self) -> str:
        """Add the digests that stored results are matched by, and return one for the whole request."""
        if "code_digest" not in self.settings:
            self.settings |= {
                "environment_digest": digest([self.environment.digest, self.settings["declared"], self._glimpse]),
                "code_digest": code_digest(),
                "versions": _versions(),
            }
            for label, about in self.about.items():
                about["digest"] = self.identities[label].digest
        return digest([identity(self.settings), list(self.about.items()), self.runs, self.delta])

    def replay(self, label: str, run: int, marks: int | None) -> Piece:
        """One run, computed here and now, up to that many recorded rounds."""
        if (label, run, marks) not in self._replays:
            job = Job(self.setting, [self.entrants[label]], range(run, run + 1), marks)
            self._replays[label, run, marks] = job.run()[0]
        return self._replays[label, run, marks]

    @functools.cached_property
    def witness(self) -> list[float]:
        """The regret and reward of one whole run of random pulls, which stand for the environment alone."""
        piece = Job(self.setting, [Entrant(Uniform(), {})], range(1)).run()[0]
        return [float(piece[name][0, -1]) for name in ("regret", "reward")]

    def keep(self, label: str, runs: range, piece: Piece) -> None:
        self.joined[label].add(runs, piece)
        if self.store is not None:
            self.store.add(label, runs, piece)

    def check_pooled_noise(self) -> None:
        """All runs together show a false declaration sooner than any one of them."""
        pooled = np.array([joined.arrays["noise"].sum(axis=0) for joined in self.joined.values()])
        source, rounds, labels = self.setting.source, self.runs * self.setting.horizon, list(self.joined)
        check_noise(source.assumptions, rounds, pooled, U_POOLED, lambda index: f"over all runs of {labels[index]}")

    def results(self) -> Results:
        arrays = {label: joined.arrays for label, joined in self.joined.items()}
        return assemble(self.settings, self.about, arrays, self._curves)

    def _unfit(self, agents: dict[str, Agent], may_skip: bool) -> dict[str, str]:
        """Those that cannot run here, and why."""
        setting, unfit = self.setting, {}
        for label, agent in agents.items():
            try:
                if agent.confidence_set is not None:
                    setting.check(agent.confidence_set)
            except InputError as error:
                unfit[label] = str(error)
                if not may_skip or len(unfit) == len(agents):
                    raise InputError(f"{label} cannot run on {setting.source.name}: {error}") from None
        return unfit

    def _look(self) -> tuple[str, bool]:
        """A digest of θ*, the arms and the first arm's rewards early in one run, and whether the means are linear."""
        with opened(self.setting, range(1)) as (world, _):
            seen = hashlib.sha256(world.theta.tobytes() + world.arms.columns.tobytes() + world.means.tobytes())
            for t in range(min(self.setting.horizon - 1, GLIMPSED_ROUNDS) if self.environment.is_users else 0):
                world.turn(t, 0, 1)
                world.pull(t, np.zeros(1, np.int64))
                seen.update(world.rewards.tobytes())
                world.advance(1)
            return seen.hexdigest() if self.environment.is_users else "", world.linear

    def _describe(self, agent: Agent) -> dict[str, Any]:
        used, told = agent.confidence_set, self.setting.told
        constants = {} if used is None else used.constants(told, self.setting.horizon)
        return {
            "description": repr(agent),
            "delta": used.delta if used is not None and agent.has_intervals else None,
            "R": constants.get("R"),
            "ridge": constants.get("ridge"),
            "guarantee": bool(
                agent.guarantee and guarantees_apply(self.setting.source.assumptions, told, self._linear)
            ),
            "assumes": [] if used is None else used.relies_on(told),
        }

    def _describe_setting(self) -> dict[str, Any]:
        setting = self.setting
        described: dict[str, Any] = plain(
            {
                "environment": setting.source.name,
                "keywords": setting.source.keywords,
                "arms": setting.source.arms,
                "linear": self._linear,
                "data": setting.source.data,
                "declared": dataclasses.asdict(setting.source.assumptions),
                "told": dataclasses.asdict(setting.told),
                "horizon": setting.horizon,
                "seed": setting.seed,
                "delta": self.delta,
                "coverage": setting.coverage,
                "skipped": self.skipped,
                "rounds": setting.rounds,
            }
        )
        return described


def build_agents(agents: Agents, delta: float | None) -> tuple[dict[str, Agent], float | None]:
    """The agents by label, and the δ that they were given if all came by name."""
    if isinstance(agents, str):
        agents = [agents]
    if not isinstance(agents, Mapping):
        if not isinstance(agents, Sequence) or not all(isinstance(name, str) for name in agents):
            raise InputError("agents must be a list of names, or a dict from labels to agents")
        repeated = [name for index, name in enumerate(agents) if name in agents[:index]]
        if repeated:
            raise InputError(f"the agent {repeated[0]!r} is listed twice")
        agents = {name: name for name in agents}
    if not agents:
        raise InputError("there must be at least one agent")
    for label, agent in agents.items():
        if not isinstance(label, str) or not label:
            raise InputError(f"an agent's label must be text, got {label!r}")
        if not isinstance(agent, Agent | str):
            raise InputError(f"{label!r} is {agent!r}, not an agent; wrap a confidence set as OFUL(...)")
    only_names = all(isinstance(agent, str) for agent in agents.values())
    if delta is not None and not only_names:
        raise InputError("delta= is for agents given by name; an agent object's set has its own delta")
    delta = DELTA if delta is None else fraction("delta", delta)
    built = {label: named_agent(agent, delta) if isinstance(agent, str) else agent for label, agent in agents.items()}
    return built, delta if only_names else None


def _records_by_agent(record: Mapping[str, Any] | None, agents: Mapping[str, Agent]) -> dict[str, dict[str, Any]]:
    if not isinstance(record, Mapping | None):
        raise InputError(f"record must be a dict, got {record!r}")
    records: dict[str, dict[str, Any]] = {label: {} for label in agents}
    for name, given in (record or {}).items():
        for label, function in (given if isinstance(given, Mapping) else dict.fromkeys(agents, given)).items():
            if not isinstance(name, str) or not callable(function):
                raise InputError("record must map each name to a function of the agent, or to a dict of them by label")
            if label not in agents:
                raise unknown(f"agent, in the record {name!r},", label, agents)
            records[label][name] = function
    return records


@functools.cache
def _versions() -> dict[str, str]:
    packages = ("linbandit", "numpy", "scipy", "numba", "gymnasium")
    return {"python": platform.python_version()} | {name: importlib.metadata.version(name) for name in packages}
