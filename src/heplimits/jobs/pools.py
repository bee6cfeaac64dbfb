"""The workers of a job: threads on this machine, or a Dask cluster."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any, Protocol

from heplimits.errors import ComputationError, InputError

Function = Callable[[Any, Any], Any]
Bundle = tuple[list[Any], float]
"""The results of some tasks, and the seconds that they took."""

_SECONDS_TO_CONNECT = 10

stop_request: ContextVar[threading.Event | None] = ContextVar("stop_request", default=None)
"""Set while a task runs. The event tells it that its job was abandoned."""


class Abandoned(BaseException):
    """Ends a task whose result is no longer wanted."""


class Pending(Protocol):
    """A future, of either kind of pool."""

    def result(self) -> Bundle: ...

    def cancel(self) -> object: ...


def stop_if_abandoned() -> None:
    """Call this now and then in a task that takes seconds, so that Ctrl-C can end it."""
    request = stop_request.get()
    if request is not None and request.is_set():
        raise Abandoned


def run_bundle(
    function: Function, tasks: Sequence[Any], shared: Any, request: threading.Event | None = None
) -> Bundle:
    """Do some tasks as a worker, whose own jobs start no further workers."""
    token, start = stop_request.set(request or threading.Event()), time.perf_counter()
    try:
        results = []
        for task in tasks:
            stop_if_abandoned()
            results.append(function(shared, task))
        return results, time.perf_counter() - start
    finally:
        stop_request.reset(token)


def local_cores() -> int:
    """The cores that this process may use, which in a batch slot are not all of the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class ThreadPool:
    """Threads suffice, since fits and random draws release the interpreter's lock."""

    bundle_seconds = 0.01

    def __init__(self, size: int) -> None:
        from concurrent.futures import ThreadPoolExecutor

        self.size = size
        self._executor = ThreadPoolExecutor(size, thread_name_prefix="heplimits")
        self._request = threading.Event()

    def submit(self, function: Function, tasks: Sequence[Any], shared: Any) -> Pending:
        """Start some tasks."""
        return self._executor.submit(run_bundle, function, tasks, shared, self._request)

    def wait(self, pending: Pending) -> Bundle:
        """The results of a `submit`."""
        return pending.result()

    def close(self) -> None:
        """Abandon unfinished tasks, without waiting for them."""
        self._request.set()
        self._executor.shutdown(wait=False, cancel_futures=True)


class DaskPool:
    """The workers of a client, or of the scheduler at an address."""

    bundle_seconds = 0.25

    def __init__(self, client: Any, scheduler: str | None) -> None:
        self._owns_client = client is None
        self._client = _connect(str(scheduler)) if client is None else client
        if not hasattr(self._client, "nthreads"):
            raise InputError(f"client must be a Dask client, not {client!r}")
        self._shared: tuple[Any, Any] | None = None
        self._size, self._counted_at = 1, -float("inf")

    @property
    def size(self) -> int:
        """The cluster's threads, which come and go with its batch jobs."""
        if time.monotonic() > self._counted_at + 2:
            self._size = max(sum(self._client.nthreads().values()), 1)
            self._counted_at = time.monotonic()
        return self._size

    def submit(self, function: Function, tasks: Sequence[Any], shared: Any) -> Pending:
        """Start some tasks. ``shared`` travels to each worker once."""
        import cloudpickle

        if self._shared is None or self._shared[0] is not shared:
            # Unlike scattered data, a task's result is made again if its worker dies.
            unpack = partial(cloudpickle.loads, cloudpickle.dumps(shared))
            self._shared = shared, self._client.submit(unpack, key=_key("shared"))
        work = partial(run_bundle, function, tasks)
        pending: Pending = self._client.submit(work, self._shared[1], key=_key("tasks"))
        return pending

    def wait(self, pending: Pending) -> Bundle:
        """The results of a `submit`. The scheduler itself redoes the work of a lost worker."""
        from concurrent.futures import CancelledError

        from distributed import KilledWorker

        try:
            return pending.result()
        except (CancelledError, KilledWorker) as error:
            raise ComputationError(
                f"the Dask cluster gave up on the job ({error}); with a checkpoint, a new run "
                "goes on from where this one stopped"
            ) from None

    def close(self) -> None:
        """Release the cluster."""
        self._shared = None
        if self._owns_client:
            self._client.close()


def _key(kind: str) -> str:
    return f"heplimits-{kind}-{os.urandom(16).hex()}"


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: pip install distributed") from None
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address!r}: {error}") from None
