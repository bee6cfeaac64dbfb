"""Mapping tasks over workers, in order, with a progress bar and a checkpoint."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, Self, TypeVar

from heplimits.errors import InputError
from heplimits.jobs import pools
from heplimits.jobs.checkpoint import Checkpoint
from heplimits.jobs.progress import ProgressBar
from heplimits.jobs.settings import MOST_WORKERS, Resources, check_count

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Outcome = TypeVar("Outcome")
Total = TypeVar("Total")

_TINY_JOB = 0.003
"""A job does its tasks itself for this many seconds, before it pays for threads."""
_BUNDLES_PER_WORKER = 4


class Job:
    """One computation, as a context in which to call `map` any number of times.

    ``identity`` gives what the results depend on, such as a model's digest, the seed and the
    settings, in plain types. It is called only if there is a checkpoint.

    A job that is started inside a task of another runs quietly in that task's thread.
    """

    def __init__(self, title: str, resources: Resources, identity: Callable[[], object]) -> None:
        workers = resources.workers
        self._threads = None if workers is None else check_count(workers, "workers", MOST_WORKERS)
        if resources.client is not None and resources.scheduler is not None:
            raise InputError("give either a Dask client or a scheduler's address, not both")
        self._is_nested = pools.stop_request.get() is not None
        self._is_remote = resources.client is not None or resources.scheduler is not None
        self._resources, self._identity = resources, identity
        self._bar = ProgressBar(title, shown=False if self._is_nested else resources.progress)
        self._pool: pools.ThreadPool | pools.DaskPool | None = None
        self._checkpoint: Checkpoint | None = None
        self._steps, self._seconds = 0, 0.0
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        if self._resources.checkpoint is not None:
            self._checkpoint = Checkpoint(self._resources.checkpoint, self._identity())
            self._cleanup.callback(self._checkpoint.close)
        self._cleanup.callback(self._bar.close)
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def expect(self, tasks: int) -> None:
        """Tell the progress bar that about this many tasks are to come, in all further maps."""
        self._bar.total = self._bar.done + tasks

    def announce(self, message: str) -> None:
        """Warn of long work that nobody asked for by name, unless progress is turned off."""
        if not self._is_nested and self._resources.progress is not False:
            print(f"heplimits: {message}", file=sys.stderr)

    def map(
        self,
        function: Callable[[Shared, Task], Outcome],
        shared: Shared,
        tasks: Sequence[Task],
        *,
        slow: bool = False,
    ) -> Iterator[Outcome]:
        """Yield ``function(shared, task)`` for each task, in order. Read it to its end.

        Only a few results wait at a time, so a long ``range`` of tasks takes no memory. Quick
        tasks are sent in bundles. ``slow`` says that even the first task is worth a thread.

        Results must be made of arrays, numbers, strings, None, tuples and dicts. A checkpoint
        gives every list or named tuple back as a plain tuple.
        """
        step, done = self._begin(len(tasks)), 0
        while self._checkpoint and done < len(tasks) and (saved := self._checkpoint.replay(step)):
            done, self._bar.done = done + 1, self._bar.done + 1
            yield saved[1]
        for result in self._run(function, shared, tasks[done:], slow):
            done += 1
            if self._checkpoint:
                self._checkpoint.add(step, done, result)
            self._bar.advance()
            yield result

    def fold(
        self,
        function: Callable[[Shared, Task], Outcome],
        shared: Shared,
        tasks: Sequence[Task],
        add: Callable[[Total, Outcome], Total],
        total: Total,
        *,
        slow: bool = False,
    ) -> Total:
        """As `map`, but ``add`` each result to a total, which is all that a checkpoint keeps.

        ``add`` returns a new total, and leaves the old one as it was.
        """
        step, done = self._begin(len(tasks)), 0
        if self._checkpoint and tasks and (saved := self._checkpoint.replay(step)):
            done, total = saved
            self._bar.done += done
        for result in self._run(function, shared, tasks[done:], slow):
            done, total = done + 1, add(total, result)
            if self._checkpoint:
                self._checkpoint.add(step, done, total, replaces=done > 1)
            self._bar.advance()
        return total

    def _begin(self, tasks: int) -> int:
        self._steps += 1
        self._bar.total = max(self._bar.total, self._bar.done + tasks)
        return self._steps

    def _run(
        self, function: pools.Function, shared: Any, tasks: Sequence[Any], slow: bool
    ) -> Iterator[Any]:
        for index, task in enumerate(tasks):
            if self._is_remote or (len(tasks) - index > 1 and self._wants_threads(slow)):
                yield from self._run_in_pool(function, shared, tasks[index:])
                return
            results, seconds = pools.run_bundle(function, [task], shared, pools.stop_request.get())
            self._seconds += seconds
            yield results[0]

    def _wants_threads(self, slow: bool) -> bool:
        if self._is_nested or not (slow or self._seconds > _TINY_JOB):
            return False
        self._threads = self._threads or pools.local_cores()
        return self._threads > 1

    def _run_in_pool(
        self, function: pools.Function, shared: Any, tasks: Sequence[Any]
    ) -> Iterator[Any]:
        pool = self._pool or self._start_pool()
        pending: deque[pools.Pending] = deque()
        sent, bundle = 0, 1
        try:
            while pending or sent < len(tasks):
                window = _BUNDLES_PER_WORKER * pool.size
                while sent < len(tasks) and len(pending) < window:
                    # Bundles shrink towards the end, so that the workers finish together.
                    size = max(min(bundle, (len(tasks) - sent) // window), 1)
                    pending.append(pool.submit(function, tasks[sent : sent + size], shared))
                    sent += size
                results, seconds = pool.wait(pending[0])
                pending.popleft()
                bundle = min(int(len(results) * pool.bundle_seconds / (seconds + 1e-9)), 1000)
                yield from results
        finally:
            for future in pending:
                future.cancel()

    def _start_pool(self) -> pools.ThreadPool | pools.DaskPool:
        if self._is_remote:
            self._pool = pools.DaskPool(self._resources.client, self._resources.scheduler)
        else:
            self._pool = pools.ThreadPool(self._threads or 1)
        self._cleanup.callback(self._pool.close)
        return self._pool
