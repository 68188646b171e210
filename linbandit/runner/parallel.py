"""Running jobs here, on joblib's processes or on a Dask cluster. Workers compute, and store nothing."""

import contextlib
import itertools
import sys
import threading
import uuid
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent import futures
from typing import Any, Protocol

from tqdm import tqdm

from linbandit.runner.shipping import Payload, pack, work
from linbandit_envs.foundation.errors import InputError, integer

Finished = Generator[tuple[int, Any], None, None]


class Task(Protocol):
    @property
    def size(self) -> int:
        """Its rounds, for the progress bar."""

    def run(self, progress: Callable[[int], object] = ...) -> Any: ...


class Workers:
    """`jobs` processes (−1 for one on each core), or the Dask cluster of `scheduler`, a `Client` or an address.

    Tasks that spend their time in compiled code take threads instead, which start at once. With `jobs=None` they get
    one on each core, and all other tasks run here.
    """

    def __init__(self, jobs: int | None = 1, scheduler: Any = None, progress: bool = False) -> None:
        cores = _cores() if jobs in (-1, None) and scheduler is None else 1
        self.threads = cores if jobs in (-1, None) else integer("jobs", jobs)
        self.count = 1 if jobs is None else self.threads
        if scheduler is not None and self.count > 1:
            raise InputError("give jobs or a scheduler, not both")
        self._scheduler, self._progress = scheduler, progress
        self._client: Any = None

    def __enter__(self) -> "Workers":
        if self._scheduler is not None:
            self._client = _connect(self._scheduler)
            self.count = max(1, len(self._client.nthreads()))
            if not self._client.nthreads():
                print(f"Waiting for a worker to join {self._client.scheduler.address}", file=sys.stderr)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._client is not None and self._client is not self._scheduler:
            self._client.close()

    def here(self) -> "Workers":
        return Workers(1, None, self._progress)

    def would_send(self, tasks: int) -> bool:
        """Whether that many tasks would leave this process."""
        return self._client is not None or (self.count > 1 and tasks > 1)

    def run(self, tasks: Sequence[Task], has_users_code: bool, in_blocks: bool = False) -> Finished:
        """Each task's index and result, as it finishes. `in_blocks` says that they all run in compiled code."""
        total = sum(task.size for task in tasks)
        with tqdm(total=total, unit=" rounds", unit_scale=True, disable=not (self._progress and tasks)) as bar:
            if in_blocks and min(self.threads, len(tasks)) > 1:
                yield from self._on_threads(tasks, bar.update)
                return
            if not self.would_send(len(tasks)):
                yield from ((index, task.run(bar.update)) for index, task in enumerate(tasks))
                return
            payloads = pack(tasks, has_users_code, shares_disk=self._client is None)
            sent = (
                self._on_joblib(payloads, len(tasks), has_users_code)
                if self._client is None
                else self._on_dask(payloads)
            )
            with contextlib.closing(sent):
                for index, result in sent:
                    yield index, result
                    bar.update(tasks[index].size)

    def _on_threads(self, tasks: Sequence[Task], progress: Callable[[int], object]) -> Finished:
        stopped = threading.Event()

        def report(rounds: int) -> None:
            if stopped.is_set():
                raise futures.CancelledError
            progress(rounds)

        pool, waiting = futures.ThreadPoolExecutor(self.threads), enumerate(tasks)
        running: dict[futures.Future[Any], int] = {}
        try:
            while True:
                for index, task in itertools.islice(waiting, self.threads - len(running)):
                    running[pool.submit(task.run, report)] = index
                if not running:
                    return
                for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        finally:
            stopped.set()
            pool.shutdown()

    def _on_joblib(self, payloads: Iterator[Payload], count: int, fresh: bool) -> Finished:
        """joblib reuses its workers, with their old folder, modules and variables, unless their initializer changes."""
        import joblib

        start = {"initializer": str, "initargs": (uuid.uuid4().hex if fresh else "linbandit",)}
        pool = joblib.Parallel(min(self.count, count), "loky", "generator_unordered", batch_size=1, **start)
        results = pool(joblib.delayed(work)(*payload) for payload in payloads)
        try:
            for result in results:  # noqa: UP028  (`yield from` would close it outside the filter below)
                yield result
        finally:
            with warnings.catch_warnings(action="ignore"):  # that unfinished tasks are cancelled
                results.close()

    def _on_dask(self, payloads: Iterator[Payload]) -> Finished:
        import distributed

        submitted = (self._client.submit(work, *payload, pure=False) for payload in payloads)
        pending = distributed.as_completed(itertools.islice(submitted, 64 * self.count), loop=self._client.loop)
        for future in pending:
            yield future.result()
            pending.update(list(itertools.islice(submitted, 1)))


def _cores() -> int:
    import joblib

    return int(joblib.cpu_count())


def _connect(scheduler: Any) -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError("a scheduler needs the dask extra: pip install '.[dask]'") from None
    if isinstance(scheduler, distributed.Client):
        return scheduler
    try:
        return distributed.Client(scheduler, timeout=15, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
