"""The coverage audit: how often does some arm's true mean leave its interval?"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from linbandit.agents.argmax import Argmax
from linbandit.agents.base import Agent
from linbandit.agents.baselines import Draws
from linbandit.agents.names import split_name
from linbandit.agents.oful import OFUL
from linbandit.analysis.audit_report import AuditReport
from linbandit.auditing.hard_cases import HARD_CASES
from linbandit.confidence.base import Band, ConfidenceSet
from linbandit.confidence.names import confidence_set, takes_delta
from linbandit.defaults import AUDIT_DELTAS, AUDIT_HORIZON, AUDIT_POLICIES, AUDIT_RUNS
from linbandit.experiment.comparison import make_setting
from linbandit.runner import batching
from linbandit.runner.loop import Job, Piece, Player, Setting
from linbandit.runner.parallel import Workers
from linbandit.runner.source import EnvLike
from linbandit_envs.batch import Offer
from linbandit_envs.foundation.arrays import Ints
from linbandit_envs.foundation.errors import InputError, fraction, integer, unknown

SetLike = str | ConfidenceSet | Callable[..., ConfidenceSet]


class RandomPlayer(Player):
    """Keeps the agent's intervals, but pulls at random."""

    def __init__(self, agent: Agent, setting: Setting, runs: range, seeds: list[int]) -> None:
        super().__init__(agent, setting, runs, seeds)
        self._draws = Draws(self.agent.rngs, "random", 1)

    def choose(self, offer: Offer) -> Ints:
        self.agent.choose()
        return self._draws.indices(self.setting.source.arms)


class Adversary(Player):
    """Knows the truth, and pulls the arm whose error is the largest share of its width."""

    def __init__(self, agent: Agent, setting: Setting, runs: range, seeds: list[int]) -> None:
        super().__init__(agent, setting, runs, seeds)
        self._argmax = Argmax(self.agent.rngs, 1.0)

    def choose(self, offer: Offer) -> Ints:
        self.agent.choose()
        band = self.agent.band
        assert band is not None
        errors = np.abs(band.centre - self.truth) / np.maximum(band.spread, 1e-150)
        return self._argmax(Band(errors, errors, np.zeros(len(self.runs))))


POLICIES: dict[str, type[Player]] = dict(zip(AUDIT_POLICIES, (Player, RandomPlayer, Adversary), strict=True))


def audit(
    sets: SetLike | Sequence[SetLike] | Mapping[str, SetLike],
    env: EnvLike | None = None,
    *,
    delta: float | Sequence[float] | None = None,
    runs: int = AUDIT_RUNS,
    horizon: int = AUDIT_HORIZON,
    policies: Sequence[str] = AUDIT_POLICIES,
    seed: int = 0,
    env_kwargs: Mapping[str, Any] | None = None,
    assumptions: Mapping[str, Any] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: bool = False,
) -> AuditReport:
    """Count escapes for each set on `env`, or on every hard case that declares what the set needs.

    sets: names, classes or instances. Unless `delta` is given, an instance is audited at its own δ, and the others
    at 0.2, 0.05 and 0.001.
    """
    runs = integer("runs", runs)
    policies = [policies] if isinstance(policies, str) else list(dict.fromkeys(policies))
    for policy in policies or [""]:
        if policy not in POLICIES:
            raise unknown("policy", policy, POLICIES)
    if env is None and (env_kwargs or assumptions):
        raise InputError("keywords and assumptions need an environment; the hard cases take none")
    candidates = [(label, built) for label, given in _labelled(sets).items() for built in _at_deltas(given, delta)]
    cases: Mapping[str, EnvLike] = HARD_CASES if env is None else {"": env}
    settings = {name: make_setting(case, env_kwargs, assumptions, seed, horizon) for name, case in cases.items()}

    rows: list[dict[str, Any]] = []
    skipped: list[tuple[str, str, str]] = []
    entries: list[tuple[Setting, list[tuple[dict[str, Any], Agent]]]] = []
    for name, setting in settings.items():
        setting = Setting(setting.source, setting.told, setting.seed, setting.rounds[-1:])
        case = name or setting.source.name
        entries.append((setting, []))
        for label, candidate in candidates:
            try:
                candidate.check(setting.told, setting.horizon)
            except InputError as error:
                skipped.append((label, case, str(error)))
                continue
            for policy in policies:
                about = {"set": label, "guarantee": candidate.guarantee, "case": case, "policy": policy}
                rows.append(about | {"delta": candidate.delta, "runs": runs, "escapes": 0})
                entries[-1][1].append((rows[-1], OFUL(candidate)))
        batching.check_memory(setting, [agent for _, agent in entries[-1][1]], runs)
    for label, case, reason in skipped:
        if not any(row["set"] == label for row in rows):
            raise InputError(f"{label} cannot run on {case}: {reason}")

    with Workers(jobs, scheduler, progress) as workers:
        plan = [task for entry in entries for task in _plan(*entry, runs, math.ceil(workers.count / len(entries)))]

        def keep(index: int, pieces: list[Piece]) -> None:
            for row, piece in zip(plan[index][0], pieces, strict=True):
                row["escapes"] += int(np.count_nonzero(piece["first_escape"]))

        workers.run([job for _, job in plan], keep)
    return AuditReport.from_counts(rows, int(horizon), list(dict.fromkeys(skipped)))


def _plan(
    setting: Setting, entries: list[tuple[dict[str, Any], Agent]], runs: int, parts: int
) -> list[tuple[list[dict[str, Any]], Job]]:
    plan = []
    for group in batching.groups(setting, [agent for _, agent in entries], True, batching.MOST_RUNS):
        rows, agents = zip(*(entries[index] for index in group), strict=True)
        entrants = [(agent, POLICIES[row["policy"]]) for row, agent in zip(rows, agents, strict=True)]
        for span in batching.batches(setting, agents, range(runs), parts):
            plan.append((list(rows), Job(setting, entrants, span)))
    return plan


def _labelled(sets: SetLike | Sequence[SetLike] | Mapping[str, SetLike]) -> Mapping[str, SetLike]:
    if not isinstance(sets, Mapping):
        listed = [sets] if isinstance(sets, str) or not isinstance(sets, Sequence) else sets
        sets = {given if isinstance(given, str) else getattr(given, "__name__", repr(given)): given for given in listed}
        if len(sets) < len(listed):
            raise InputError("two sets have the same name: pass a dict with a label for each")
    if not sets:
        raise InputError("there must be at least one set to audit")
    return sets


def _at_deltas(given: SetLike, delta: Any) -> list[ConfidenceSet]:
    deltas = AUDIT_DELTAS if delta is None else [fraction("delta", value) for value in np.ravel(delta).tolist()]
    if not deltas:
        raise InputError("there must be at least one delta")
    if isinstance(given, ConfidenceSet):
        return [given] if delta is None else [given.with_delta(value) for value in deltas]
    if isinstance(given, str):
        name, parameters = split_name(given)
        if "delta" in parameters:
            return [confidence_set(name, **parameters)]
        return [confidence_set(name, delta=value, **parameters) for value in deltas]
    if not callable(given) or not takes_delta(given):
        raise InputError(f"expected a confidence set, its name, or a class or function that takes delta, got {given!r}")
    return [given(delta=value) for value in deltas]
