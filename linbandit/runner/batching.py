"""Cutting work into jobs that fit in cache and in memory. No number depends on how it is cut."""

import math
from collections.abc import Sequence

from linbandit.agents.base import Agent
from linbandit.runner.books import CURVES
from linbandit.runner.job import Entrant, Job
from linbandit.runner.setting import Setting
from linbandit_envs.batch import ARM_BLOCK_ENTRIES, NOISE_BLOCK
from linbandit_envs.foundation.errors import InputError
from linbandit_envs.foundation.simd import WIDTH, padded

JOB_BYTES = 512 * 2**20
RUN_BYTES_LIMIT = 2 * 2**30
RESULT_BYTES_LIMIT = 4 * 2**30
CACHE_BYTES = 14 * 2**20
LEAST_RUNS, MOST_RUNS = 32, 384  # below the first, Python's overhead dominates; above the second, it is negligible


def copies(setting: Setting, agent: Agent) -> int:
    return 1 if agent.confidence_set is None else agent.confidence_set.copies(setting.told, setting.horizon)


def _bytes_per_run(setting: Setting, agent: Agent) -> tuple[int, int]:
    """What a round touches, and what a run holds in all."""
    source, count = setting.source, copies(setting, agent)
    arms, d = source.arms, source.assumptions.dimension
    touched = arms * d + count * (d * d // 2 + 4 * arms)
    if source.native is not None and source.native.fresh_arms:
        touched += ARM_BLOCK_ENTRIES
    held = touched + 3 * arms * d + 3 * d * d + 3 * NOISE_BLOCK + 8 * len(setting.rounds)
    return 8 * touched, 8 * held


def check_memory(setting: Setting, entrants: Sequence[Entrant], runs: int, curves: bool = True) -> None:
    d = setting.told.dimension
    for agent, _ in entrants:
        fits = padded(copies(setting, agent))  # a single fit fills a whole block of lanes
        held = _bytes_per_run(setting, agent)[1] + 8 * fits * d * d // 2
        if held > RUN_BYTES_LIMIT:
            raise InputError(f"one run of {agent!r} needs {held / 2**30:.1f} GiB, above the limit of 2 GiB")
    size = 8 * runs * (len(setting.rounds) if curves else 1) * sum(len(CURVES) + len(record) for _, record in entrants)
    if size > RESULT_BYTES_LIMIT:
        raise InputError(f"the curves of {runs:,} runs need {size / 2**30:.1f} GiB, above the limit of 4 GiB")


def groups(setting: Setting, agents: Sequence[Agent], always: bool = False) -> list[list[int]]:
    """Indices of agents that play in one job, and so pay once for the draws.

    Only native environments can share, and unless told `always` they only do so for fresh arms.
    """
    share = setting.source.native is not None and (always or setting.source.native.fresh_arms)
    grouped: list[list[int]] = []
    room = 0
    for index, agent in enumerate(agents):
        held = LEAST_RUNS * _bytes_per_run(setting, agent)[1]
        if not share or held > room:
            grouped.append([])
            room = JOB_BYTES
        grouped[-1].append(index)
        room -= held
    return grouped


def batches(setting: Setting, agents: Sequence[Agent], runs: range, parts: int = 1) -> list[range]:
    """`runs` in near-equal batches, at least `parts` of them if there are runs enough."""
    touched, held = zip(*(_bytes_per_run(setting, agent) for agent in agents), strict=True)
    in_cache = min(max(CACHE_BYTES // max(touched), LEAST_RUNS), MOST_RUNS)
    most = max(1, min(in_cache, JOB_BYTES // sum(held)))
    size = math.ceil(len(runs) / max(parts, math.ceil(len(runs) / most)))
    if size > WIDTH:  # whole vectors
        size = min(most, WIDTH * math.ceil(size / WIDTH))
    return [runs[start : start + size] for start in range(0, len(runs), size)]


def effort(job: Job) -> int:
    """Roughly proportional to the job's time."""
    touched = sum(copies(job.setting, agent) for agent, _ in job.entrants)
    return touched * len(job.runs) * job.setting.horizon * job.setting.source.arms * job.setting.told.dimension


def stays_in_blocks(job: Job) -> bool:
    """Whether it spends nearly all its time in compiled code, and so may share a process with other jobs."""
    return job.setting.source.has_fixed_arms and all(agent.is_compiled() for agent, _ in job.entrants)
