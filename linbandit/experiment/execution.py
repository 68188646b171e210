"""Carrying out comparisons: what is stored already, what may be borrowed, and the jobs for the rest."""

import contextlib
import itertools
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from linbandit.experiment.request import Comparison
from linbandit.runner import batching
from linbandit.runner.job import Job
from linbandit.runner.parallel import Workers
from linbandit.storage.evidence import Evidence, users_code
from linbandit.storage.files import locked, read_json
from linbandit.storage.pieces import piece_files, read_piece
from linbandit.storage.store import OtherSettings, Store

Candidate = tuple[Comparison, str, Path]  # an agent, and a folder that may hold its runs


@contextlib.contextmanager
def claimed(folder: Path, claim: Callable[[Path], None], numbered: bool) -> Iterator[Path]:
    """Lock a folder that `claim` accepts. If it is `numbered`, one with stale runs gives way to name-2, name-3, …."""
    for number in itertools.count(1):
        choice = folder if number == 1 else folder.with_name(f"{folder.name}-{number}")
        with contextlib.ExitStack() as stack:
            try:
                claim(choice)  # before the lock too, so that a folder which is refused is left as it was
                stack.enter_context(locked(choice))
                claim(choice)
            except OtherSettings:
                if numbered:
                    continue
                raise
            yield choice
            return


def store_in(folder: Path, places: Sequence[tuple[Comparison, Path]]) -> None:
    """Give each comparison its store, if `folder` holds no other settings and its runs are what they would be now."""
    for comparison, place in places:
        comparison.identify()
        comparison.store = Store(place, comparison.settings, comparison.about)
        comparison.store.check()
    own = [(owner, label, path) for owner, _ in places if owner.store for label, path in owner.store.folders.items()]
    stale = _stale([candidate for candidate in own if piece_files(candidate[2])])
    if stale:
        raise OtherSettings.of(
            folder,
            f"a stored run of {stale[0][1]!r} comes out differently now, so your code or something that it reads has "
            "changed, or it does not follow its seed",
        )


def check_witness(comparison: Comparison, folder: Path) -> None:
    """With none of its own runs to replay, a request must still meet the environment that the stored agents met."""
    assert comparison.store is not None
    if not comparison.environment.is_users or any(map(piece_files, comparison.store.folders.values())):
        return
    comparison.settings["witness"] = comparison.witness
    stored = read_json(folder / "settings.json").get("witness") if (folder / "settings.json").exists() else None
    if stored is not None and not np.allclose(stored, comparison.witness, rtol=1e-9, atol=0):
        raise OtherSettings.of(folder, "the environment's runs come out differently now")


def execute(comparisons: Sequence[Comparison], workers: Workers, lender: Path | None = None) -> None:
    """Compute whatever is missing. `lender` is a folder whose other results may spare some work."""
    for comparison in comparisons:
        for label, path in comparison.store.folders.items() if comparison.store else ():
            comparison.joined[label].read(path)
    if lender is not None:
        _borrow(lender, comparisons)
    with workers:
        if not _compute(comparisons, workers):
            warnings.warn(
                "a worker got other numbers from your code than this process does, so the runs are computed here. "
                "It may read something that workers lack, or ignore its seed",
                stacklevel=3,
            )
            _compute(comparisons, workers.here())
    for comparison in comparisons:
        comparison.check_pooled_noise()


def _stale(candidates: list[Candidate]) -> list[Candidate]:
    """Those, all from one place, whose runs the evidence does not support."""
    evidence = Evidence()
    for owner, label, folder in sorted(candidates, key=lambda candidate: -candidate[0].setting.horizon):
        if users_code(owner, label):
            span, path = piece_files(folder)[0]
            evidence.supports(owner, label, span, read_piece(path, span))
    return [candidate for candidate in candidates if users_code(*candidate[:2]) & evidence.refuted]


def _borrow(root: Path, comparisons: Sequence[Comparison]) -> None:
    """Copy in those runs that other folders under `root` have already computed."""
    wanted: dict[str, list[tuple[Comparison, str]]] = {}
    for owner in comparisons:
        for label, own in owner.store.folders.items() if owner.store else ():
            wanted.setdefault(own.name, []).append((owner, label))
    for lender in sorted(root.iterdir()) if root.is_dir() else ():
        candidates = [
            (owner, label, folder)
            for folder in [*lender.glob("agents/*"), *lender.glob("*/agents/*")]
            for owner, label in wanted.get(folder.name, ())
            if any(_fills(span, owner, label) for span, _ in piece_files(folder))
        ]
        stale = {id(candidate) for candidate in _stale(candidates)}
        for owner, label, folder in (candidate for candidate in candidates if id(candidate) not in stale):
            for span, path in piece_files(folder):
                if _fills(span, owner, label):
                    owner.keep(label, span, read_piece(path, span))


def _fills(span: range, comparison: Comparison, label: str) -> bool:
    return any(span.start < gap.stop and gap.start < span.stop for gap in comparison.joined[label].gaps())


def _compute(comparisons: Sequence[Comparison], workers: Workers) -> bool:
    """Returns False, having kept nothing doubtful, if the workers do not give what this process would."""
    parts = math.ceil(workers.count / len(comparisons))
    plan = [(owner, labels, job) for owner in comparisons for labels, job in _jobs(owner, parts)]
    elsewhere = workers.would_send(len(plan))
    if elsewhere or workers.threads > 1:  # longest first, so that no worker is left with a long tail
        plan.sort(key=lambda entry: -batching.effort(entry[2]))
    is_users = any(users_code(owner, label) for owner, labels, _ in plan for label in labels)
    in_blocks = not is_users and workers.threads > 1 and all(batching.stays_in_blocks(job) for _, _, job in plan)
    has_users_code, evidence = elsewhere and is_users, Evidence()
    with contextlib.closing(workers.run([job for _, _, job in plan], has_users_code, in_blocks)) as finished:
        for index, pieces in finished:
            owner, labels, job = plan[index]
            for label, piece in zip(labels, pieces, strict=True):
                if has_users_code and not evidence.supports(owner, label, job.runs, piece):
                    return False
                owner.keep(label, job.runs, piece)
    return True


def _jobs(comparison: Comparison, parts: int) -> Iterator[tuple[list[str], Job]]:
    """What is left to do, split by agent first. Agents share a job only to share fresh arms."""
    setting, entrants = comparison.setting, comparison.entrants
    by_gap: dict[range, list[str]] = {}
    for label, joined in comparison.joined.items():
        for gap in joined.gaps():
            by_gap.setdefault(gap, []).append(label)
    tasks = [
        (gap, [labels[index] for index in group])
        for gap, labels in by_gap.items()
        for group in batching.groups(setting, [entrants[label].agent for label in labels])
    ]
    for gap, labels in tasks:
        chosen = [entrants[label] for label in labels]
        for runs in batching.batches(setting, [agent for agent, _ in chosen], gap, math.ceil(parts / len(tasks))):
            yield labels, Job(setting, chosen, runs)
