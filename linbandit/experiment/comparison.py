"""Paired comparisons: every agent meets the same θ*, arms and noise in run i."""

import dataclasses
import importlib.metadata
import math
import os
import platform
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from linbandit.agents.base import Agent
from linbandit.agents.names import agent as named_agent
from linbandit.analysis.results import Results
from linbandit.defaults import AGENTS, DELTA, ENV, HORIZON, RUNS
from linbandit.runner import batching
from linbandit.runner.loop import Job, Piece, Player, Recorders, Setting, recorded_rounds, run_seeds
from linbandit.runner.parallel import Workers
from linbandit.runner.source import EnvLike, resolve
from linbandit.storage import store
from linbandit.storage.files import plain, slug
from linbandit.storage.fingerprint import code_digest, fingerprint
from linbandit_envs.foundation.errors import InputError, flag, fraction, integer

MAX_HORIZON = 10**12


def compare(
    env: EnvLike = ENV,
    agents: Mapping[str, Agent | str] | Sequence[str] = AGENTS,
    *,
    horizon: int = HORIZON,
    runs: int = RUNS,
    seed: int = 0,
    delta: float | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    assumptions: Mapping[str, Any] | None = None,
    coverage: bool = True,
    record: Recorders | None = None,
    out: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: bool = False,
) -> Results:
    """Run each agent `runs` times for `horizon` rounds.

    env: an id, an EnvSpec, or a function that returns a new Env; `env_kwargs` are its keywords.
    agents: names, which get `delta` (0.05 by default), or a mapping from labels to agents or names.
    assumptions: changes to the declared assumptions, as told to the agents.
    coverage: whether to check every interval against the truth in every round.
    record: functions of the agent that give (runs,) values to keep at the recorded rounds.
    out: a folder to store into and resume from. Without it, nothing is stored.
    """
    setting = make_setting(env, env_kwargs, assumptions, seed, horizon, coverage, record)
    comparison = Comparison(setting, agents, runs, delta)
    if out is not None:
        comparison.store_in(Path(out))
    run_all([comparison], Workers(jobs, scheduler, progress))
    return comparison.results()


def make_setting(
    env: EnvLike,
    env_kwargs: Mapping[str, Any] | None,
    assumptions: Mapping[str, Any] | None,
    seed: int,
    horizon: int,
    coverage: bool = True,
    record: Recorders | None = None,
) -> Setting:
    if integer("horizon", horizon) > MAX_HORIZON:
        raise InputError(f"horizon {horizon} is above the limit of {MAX_HORIZON:,}")
    for name, value in (("env_kwargs", env_kwargs), ("assumptions", assumptions), ("record", record)):
        if not isinstance(value, Mapping | None):
            raise InputError(f"{name} must be a dict, got {value!r}")
    if not all(isinstance(name, str) and callable(function) for name, function in (record or {}).items()):
        raise InputError("record must map names to functions of the agent")
    source = resolve(env, env_kwargs)
    told = source.assumptions.replace(assumptions or {})
    rounds = recorded_rounds(int(horizon))
    return Setting(source, told, integer("seed", seed, 0), rounds, flag("coverage", coverage), dict(record or {}))


class Comparison:
    """A checked request, and the pieces of it that are done."""

    def __init__(
        self, setting: Setting, agents: Mapping[str, Agent | str] | Sequence[str], runs: int, delta: float | None
    ) -> None:
        self.setting, self.runs = setting, integer("runs", runs)
        self.agents, self.delta = _build_agents(agents, delta)
        for label, agent in self.agents.items():
            if agent.confidence_set is not None:
                try:
                    agent.confidence_set.check(setting.told, setting.horizon)
                except InputError as error:
                    raise InputError(f"{label} cannot run on {setting.source.name}: {error}") from None
        batching.check_memory(setting, list(self.agents.values()), self.runs)
        first, again = (setting.source.glimpse(run_seeds(setting.seed, 0)[0], setting.horizon) for _ in range(2))
        self._glimpse = first if first == again else None
        if self._glimpse is None:
            warnings.warn(
                f"{setting.source.name} ignores its seed, so its runs are neither paired nor repeatable: "
                "draw only from self.np_random, or the rng passed in",
                stacklevel=3,
            )
        self.about = {label: self._describe(agent) for label, agent in self.agents.items()}
        self.settings = self._describe_setting()
        self.store: store.Store | None = None
        self._pieces: dict[str, store.Pieces] = {label: {} for label in self.agents}

    def identify(self) -> str:
        """Add the digests that stored results are matched by, and return one for the whole request."""
        if "code_digest" not in self.settings:
            source = self.setting.source
            # A maker may read files or settings that only show in what it makes.
            made = source.origin if source.native is not None else [source.origin, source.origin()]  # type: ignore[operator]
            packages = ("linbandit", "numpy", "scipy", "numba", "gymnasium")
            self.settings |= {
                "environment_digest": fingerprint([source.name, made, self._glimpse]),
                "record_digest": fingerprint(self.setting.record),
                "code_digest": code_digest(),
                "versions": {"python": platform.python_version()}
                | {name: importlib.metadata.version(name) for name in packages},
            }
            for label, agent in self.agents.items():
                self.about[label]["digest"] = fingerprint(agent)
        return fingerprint([store.identity(self.settings), self.about, self.runs, self.delta])

    def own_folder(self, root: Path) -> Path:
        return root / f"{slug(self.setting.source.name.rpartition('/')[2])}-{self.identify()[:10]}"

    def store_in(self, folder: Path) -> None:
        """Check that `folder` holds no other settings. Nothing is written yet."""
        self.identify()
        self.store = store.Store(folder, self.settings, self.about)

    def jobs(self, workers: int) -> list[tuple[list[str], Job]]:
        """What is left to do, split by agent first. Agents share a job only to share fresh arms."""
        by_gap: dict[range, list[str]] = {}
        for label in self.agents:
            if self.store is not None:
                self._pieces[label] = self.store.pieces(label, self.runs)
            for gap in store.missing(self._pieces[label], self.runs):
                by_gap.setdefault(gap, []).append(label)
        native = self.setting.source.native
        share = native is not None and native.fresh_arms
        tasks = [
            (gap, [labels[index] for index in group])
            for gap, labels in by_gap.items()
            for group in batching.groups(self.setting, [self.agents[label] for label in labels], share)
        ]
        jobs = []
        for gap, labels in tasks:
            agents = [self.agents[label] for label in labels]
            for runs in batching.batches(self.setting, agents, gap, math.ceil(workers / len(tasks))):
                jobs.append((labels, Job(self.setting, [(agent, Player) for agent in agents], runs)))
        return jobs

    def keep(self, label: str, runs: range, piece: Piece) -> None:
        self._pieces[label][runs] = piece
        if self.store is not None:
            self.store.add(label, runs, piece)

    def results(self) -> Results:
        arrays = {label: store.join(pieces, self.runs) for label, pieces in self._pieces.items()}
        return store.assemble(self.settings, self.about, arrays)

    def _describe(self, agent: Agent) -> dict[str, Any]:
        used, told = agent.confidence_set, self.setting.told
        return {
            "description": repr(agent),
            "delta": None if used is None else used.delta,
            "guarantee": bool(agent.guarantee and self.setting.source.assumptions.implies(told)),
            "assumes": [] if used is None else used.relies_on(told),
        }

    def _describe_setting(self) -> dict[str, Any]:
        setting = self.setting
        described: dict[str, Any] = plain(
            {
                "environment": setting.source.name,
                "keywords": setting.source.keywords,
                "arms": setting.source.arms,
                "declared": dataclasses.asdict(setting.source.assumptions),
                "told": dataclasses.asdict(setting.told),
                "horizon": setting.horizon,
                "seed": setting.seed,
                "delta": self.delta,
                "coverage": setting.coverage,
                "records": list(setting.record),
                "rounds": setting.rounds,
            }
        )
        return described


def run_all(
    comparisons: Sequence[Comparison], workers: Workers, report: bool = True, lender: Path | None = None
) -> None:
    """`lender` is a folder whose other results may spare some work."""
    with workers:
        if lender is not None:
            store.borrow(lender, [(owner.store, owner.runs) for owner in comparisons if owner.store is not None])
        share = math.ceil(workers.count / len(comparisons))
        plan = [(owner, labels, job) for owner in comparisons for labels, job in owner.jobs(share)]
        if workers.count > 1:  # longest first, so that no worker is left with a long tail
            plan.sort(key=lambda entry: -batching.effort(entry[2]))

        def keep(index: int, pieces: list[Piece]) -> None:
            owner, labels, job = plan[index]
            for label, piece in zip(labels, pieces, strict=True):
                owner.keep(label, job.runs, piece)

        workers.run([job for _, _, job in plan], keep)
    for comparison in comparisons:
        if comparison.store is not None:
            comparison.store.finish(comparison.runs)
            if report:
                from linbandit.storage.report import write_report

                write_report(store.load(comparison.store.folder), comparison.store.folder)


def _build_agents(
    agents: Mapping[str, Agent | str] | Sequence[str], delta: float | None
) -> tuple[dict[str, Agent], float | None]:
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
