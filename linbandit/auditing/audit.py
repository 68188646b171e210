"""The coverage audit: how often does some arm's true mean leave its interval? See docs/audit.md."""

import contextlib
import dataclasses
import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from linbandit.agents.base import Agent
from linbandit.agents.names import AGENTS
from linbandit.agents.names import agent as named_agent
from linbandit.agents.oful import OFUL
from linbandit.analysis.audit_report import TILTED, AuditReport
from linbandit.analysis.escape_tests import counted, weighed
from linbandit.auditing.adversary import can_play
from linbandit.auditing.counting import CountingTask, Policy
from linbandit.auditing.gauge import LEVELS
from linbandit.auditing.hard_cases import HARD_CASES, SCENARIOS
from linbandit.auditing.tilting import Scenario, TiltingTask
from linbandit.confidence.base import ConfidenceSet
from linbandit.confidence.names import SETS, confidence_set, takes_delta
from linbandit.defaults import AUDIT_DELTAS, AUDIT_HORIZON, AUDIT_POLICIES, AUDIT_RUNS, TILTED_DELTAS
from linbandit.parameters import split_name
from linbandit.runner import batching
from linbandit.runner.identity import identify
from linbandit.runner.job import Entrant, opened
from linbandit.runner.parallel import Workers
from linbandit.runner.setting import Setting, guarantees_apply, make_setting
from linbandit.runner.source import EnvLike
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.errors import InputError, fraction, integer, unknown

SetLike = str | ConfidenceSet | Callable[..., ConfidenceSet]
# The shares of `runs` that each of the many hard cases gets: for counting, and for tilting. A large one gets less.
COUNTED_SHARE, TILTED_SHARE, SMALL_ENTRIES = 0.2, 0.4, 200


def audit(
    sets: SetLike | Sequence[SetLike] | Mapping[str, SetLike],
    env: EnvLike | None = None,
    *,
    delta: float | Sequence[float] | None = None,
    runs: int = AUDIT_RUNS,
    horizon: int = AUDIT_HORIZON,
    policies: Sequence[str | Agent] = AUDIT_POLICIES,
    seed: int = 0,
    env_kwargs: Mapping[str, Any] | None = None,
    assumptions: Mapping[str, Any] | None = None,
    jobs: int = 1,
    scheduler: Any = None,
    progress: bool = False,
) -> AuditReport:
    """Test whether sets escape more often than their δ, and return an `AuditReport`. A pass is no proof.

    Bad input, or a set that can run on none of the cases, raises `InputError`.

    sets: names, classes or instances, or a dict of them by label.
    env: one environment to test on. By default, every hard case that declares what a set needs.
    delta: one or several. By default an instance keeps its own, and the others get several from 0.2 down to 1e-9.
    runs: the runs of each test on `env`. Each hard case gets a share of this.
    horizon: the rounds in a run.
    policies: who chooses the arms: "oful", "random", "adversary", "tilted", or any agent or its name.
    seed: decides every draw.
    env_kwargs: the keywords of `env`.
    assumptions: what to tell the sets in place of what `env` declares.
    jobs: the number of processes, or −1 for one on each core.
    scheduler: a Dask `Client`, or a scheduler's address, to run on instead.
    progress: whether to show a progress bar.

    >>> audit("plug-in-variance", "linbandit/Sphere-v0", delta=1e-6, runs=200, horizon=100).passed
    False
    """
    workers, chosen, labelled = Workers(jobs, scheduler, progress), _policies(policies), _labelled(sets)
    if env is None and (env_kwargs or assumptions):
        raise InputError("keywords and assumptions need an environment; the hard cases take none")
    plan = _Plan(integer("runs", runs), integer("horizon", horizon), integer("seed", seed, 0), env is None)
    with contextlib.ExitStack() as stack:
        cases: Mapping[str, EnvLike] = HARD_CASES if env is None else {"": env}
        settings = {name: make_setting(case, env_kwargs, assumptions, seed, horizon) for name, case in cases.items()}
        settings = {
            name or each.source.name: dataclasses.replace(each, rounds=each.rounds[-1:])
            for name, each in settings.items()
        }
        for setting in settings.values():
            stack.callback(setting.source.close)
        scenarios = SCENARIOS if env is None else {name: _scenario(each) for name, each in settings.items()}
        stack.enter_context(workers)
        for label, given in labelled.items():
            for case, setting in settings.items():
                plan.count(label, _at_deltas(given, delta, AUDIT_DELTAS), case, setting, chosen, workers.count)
            for case, scenario in scenarios.items() if TILTED in chosen else ():
                plan.tilt(label, _at_deltas(given, delta, TILTED_DELTAS), case, scenario)
        for label, case, reason in plan.skipped:
            if not any(row["set"] == label for row in plan.rows):
                raise InputError(f"{label} cannot run on {case}: {reason}")
        has_users_code = env is not None or identify([task for _, task in plan.tasks], "").is_users
        return plan.carry_out(workers, has_users_code)


class _Plan:
    """The rows of the report, and the tasks that fill them."""

    def __init__(self, runs: int, horizon: int, seed: int, hard_cases: bool) -> None:
        self.runs, self.horizon, self.seed, self.hard_cases = runs, horizon, seed, hard_cases
        self.rows: list[dict[str, Any]] = []
        self.tasks: list[tuple[list[int], Any]] = []
        self.skipped: list[tuple[str, str, str]] = []

    def count(
        self,
        label: str,
        built: list[ConfidenceSet],
        case: str,
        setting: Setting,
        policies: dict[str, Policy],
        workers: int,
    ) -> None:
        counting = {name: policy for name, policy in policies.items() if name != TILTED}
        agents = [policy.confidence_set for policy in counting.values() if isinstance(policy, Agent)]
        if not counting or not self._fits(label, case, [built[0], *filter(None, agents)], setting.check):
            return
        with opened(setting, range(1)) as (world, _):
            about = _about(case, setting.source.assumptions, setting.told, world.linear)
        trials = [
            (self._row(label, each, name, about), (each, policy)) for each in built for name, policy in counting.items()
        ]
        runs = self._share(COUNTED_SHARE, setting.source.arms * setting.told.dimension * built[0].effort)
        stand_ins = [OFUL(built[0])] * len(trials)
        batching.check_memory(setting, [Entrant(stand_ins[0], {})], runs)
        for group in batching.groups(setting, stand_ins, always=True):
            rows, own = zip(*(trials[index] for index in group), strict=True)
            for span in batching.batches(
                setting, stand_ins[: len(group)], range(runs), 1 if self.hard_cases else workers
            ):
                self.tasks.append((list(rows), CountingTask(setting, list(own), span)))

    def tilt(self, label: str, built: list[ConfidenceSet], case: str, scenario: Scenario) -> None:
        if not can_play(scenario.true):
            self.skipped.append(
                (label, case, "the tilted policy needs 0 within the reward range, and then a free variance")
            )
        elif built[0].needs_fixed_arms:
            self.skipped.append((label, case, "the tilted policy offers fresh arms"))
        elif self._fits(label, case, built[:1], lambda each: each.check(scenario.told, self.horizon)):
            runs = self._share(TILTED_SHARE, 8 * scenario.told.dimension**2)
            seed, about = (self.seed, zlib.crc32(case.encode())), _about(case, scenario.true, scenario.told)
            for each in built:
                task = TiltingTask(scenario, each, runs, min(self.horizon, scenario.rounds), seed)
                self.tasks.append(([self._row(label, each, TILTED, about)], task))

    def carry_out(self, workers: Workers, has_users_code: bool) -> AuditReport:
        passed: dict[int, list[Any]] = {}
        p_values = np.ones((len(self.rows), LEVELS))
        for index, outcome in workers.run([task for _, task in self.tasks], has_users_code):
            rows, task = self.tasks[index]
            if isinstance(task, TiltingTask):
                columns, p_values[rows[0]] = weighed(outcome, task.audited.delta)
                self.rows[rows[0]] |= columns
            else:
                for row, levels in zip(rows, outcome, strict=True):
                    passed.setdefault(row, []).append(levels)
        for row, parts in passed.items():
            columns, p_values[row] = counted(np.concatenate(parts), LEVELS, self.rows[row]["delta"])
            self.rows[row] |= columns
        return AuditReport.from_tests(self.rows, p_values, self.horizon, list(dict.fromkeys(self.skipped)))

    def _share(self, share: float, entries: int) -> int:
        return (
            math.ceil(self.runs * share * min(1.0, (SMALL_ENTRIES / entries) ** 0.6)) if self.hard_cases else self.runs
        )

    def _fits(self, label: str, case: str, needed: list[ConfidenceSet], check: Callable[[ConfidenceSet], None]) -> bool:
        try:
            for each in needed:
                check(each)
        except InputError as error:
            self.skipped.append((label, case, str(error)))
            return False
        return True

    def _row(self, label: str, audited: ConfidenceSet, policy: str, about: dict[str, Any]) -> int:
        guarantee = bool(audited.guarantee and about["guarantee"])
        self.rows.append({"set": label} | about | {"guarantee": guarantee, "policy": policy, "delta": audited.delta})
        return len(self.rows) - 1


def _about(case: str, true: Assumptions, told: Assumptions, linear: bool = True) -> dict[str, Any]:
    inside = 2 * true.theta_norm <= told.theta_norm
    return {"guarantee": guarantees_apply(true, told, linear), "case": case, "inside": inside}


def _scenario(setting: Setting) -> Scenario:
    native = setting.source.native
    reveals = native is not None and native.noise.reveals_variance
    return Scenario(setting.source.assumptions, setting.told, reveals, setting.horizon)


def _policies(policies: Any) -> dict[str, Policy]:
    chosen: dict[str, Policy] = {}
    for policy in [policies] if isinstance(policies, str | Agent) else policies or [""]:
        if isinstance(policy, Agent):
            chosen[repr(policy)] = policy
        elif policy in AUDIT_POLICIES or split_name(policy)[0] in (*SETS, *AGENTS):
            chosen[policy] = policy if policy in AUDIT_POLICIES else named_agent(policy)
        else:
            raise unknown("policy", policy, [*AUDIT_POLICIES, *AGENTS])
    return chosen


def _labelled(sets: SetLike | Sequence[SetLike] | Mapping[str, SetLike]) -> Mapping[str, SetLike]:
    if not isinstance(sets, Mapping):
        listed = [sets] if isinstance(sets, str) or not isinstance(sets, Sequence) else sets
        sets = {given if isinstance(given, str) else getattr(given, "__name__", repr(given)): given for given in listed}
        if len(sets) < len(listed):
            raise InputError("two sets have the same name: pass a dict with a label for each")
    if not sets:
        raise InputError("there must be at least one set to audit")
    return sets


def _at_deltas(given: SetLike, delta: Any, usual: Sequence[float]) -> list[ConfidenceSet]:
    deltas = usual if delta is None else [fraction("delta", value) for value in np.ravel(delta).tolist()]
    if not deltas:
        raise InputError("there must be at least one delta")
    if isinstance(given, ConfidenceSet):
        return [given] if delta is None else [given.with_delta(value) for value in deltas]
    if isinstance(given, str):
        own_delta = "delta" in split_name(given)[1]
        return [confidence_set(given)] if own_delta else [confidence_set(given, delta=value) for value in deltas]
    if callable(given):
        built = [given(delta=value) if takes_delta(given) else given() for value in deltas]
        if all(isinstance(each, ConfidenceSet) for each in built):
            return (
                built
                if takes_delta(given)
                else [each.with_delta(value) for each, value in zip(built, deltas, strict=True)]
            )
    raise InputError(f"expected a confidence set, its name, or a class or function that makes one, got {given!r}")
