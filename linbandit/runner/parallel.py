"""Running jobs here, on joblib's processes or on a Dask cluster. Workers compute, and store nothing."""

import contextlib
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import cloudpickle
from tqdm import tqdm

from linbandit.runner.loop import Job, Piece
from linbandit.storage.fingerprint import code_digest, user_modules
from linbandit_envs.foundation.errors import InputError, integer

Finished = Iterator[tuple[int, list[Piece]]]


class Workers:
    """`jobs` processes (−1 for one on each core), or the cluster of the Dask scheduler at `scheduler`."""

    def __init__(self, jobs: int = 1, scheduler: str | None = None, progress: bool = False) -> None:
        if jobs == -1:
            import joblib

            jobs = joblib.cpu_count()
        self.count = integer("jobs", jobs)
        if scheduler is not None and self.count > 1:
            raise InputError("give jobs or a scheduler, not both")
        self._scheduler, self._progress = scheduler, progress
        self._client: Any = None

    def __enter__(self) -> "Workers":
        if self._scheduler is not None:
            try:
                import distributed
            except ImportError:
                raise InputError("a scheduler needs the dask extra: pip install '.[dask]'") from None
            try:
                self._client = distributed.Client(self._scheduler, timeout=15, set_as_default=False)
            except (OSError, ValueError) as error:
                raise InputError(f"cannot reach a Dask scheduler at {self._scheduler}: {error}") from None
            self.count = max(1, len(self._client.nthreads()))
            if not self._client.nthreads():
                print(f"Waiting for a worker to join {self._scheduler}", file=sys.stderr)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._client is not None:
            self._client.close()

    def run(self, jobs: Sequence[Job], keep: Callable[[int, list[Piece]], None]) -> None:
        """Call `keep` with each job's index and pieces, as it finishes."""
        total = sum(job.size for job in jobs)
        with tqdm(total=total, unit=" rounds", unit_scale=True, disable=not (self._progress and jobs)) as bar:
            if self._client is None and (self.count == 1 or len(jobs) <= 1):
                for index, job in enumerate(jobs):
                    keep(index, job.run(bar.update))
                return
            payloads = _pack(jobs)
            for index, pieces in self._on_joblib(payloads) if self._client is None else self._on_dask(payloads):
                keep(index, pieces)
                bar.update(jobs[index].size)

    def _on_joblib(self, payloads: list[tuple[Any, ...]]) -> Finished:
        import joblib

        pool = joblib.Parallel(min(self.count, len(payloads)), return_as="generator_unordered", batch_size=1)
        yield from pool(joblib.delayed(_work)(*payload) for payload in payloads)

    def _on_dask(self, payloads: list[tuple[Any, ...]]) -> Finished:
        import distributed

        futures = (self._client.submit(_work, *payload, pure=False) for payload in payloads)
        for future in distributed.as_completed(futures, loop=self._client.loop):
            yield future.result()


def _pack(jobs: Sequence[Job]) -> list[tuple[Any, ...]]:
    """Users' code travels by value, so workers need neither their files nor their registrations."""
    settings = {id(job.setting): job.setting for job in jobs}
    with contextlib.ExitStack() as stack:
        for module in user_modules(list(jobs)):
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        packed = {key: cloudpickle.dumps(setting) for key, setting in settings.items()}
        return [
            (index, code_digest(), packed[id(job.setting)], cloudpickle.dumps((job.entrants, job.runs)))
            for index, job in enumerate(jobs)
        ]


def _work(index: int, digest: str, setting: bytes, rest: bytes) -> tuple[int, list[Piece]]:
    if digest != code_digest():
        raise InputError("a worker has another version of linbandit or NumPy; install the same ones everywhere")
    return index, Job(pickle.loads(setting), *pickle.loads(rest)).run()
