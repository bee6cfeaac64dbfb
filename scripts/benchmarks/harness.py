"""Timing contenders side by side. Each runs in a forked process, so that it can be cut short."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

_REPEAT_FOR_SECONDS = 1.0
_LEAST_SECONDS_TO_PREPARE = 120.0

# A process starts with its parent's peak memory, so commands are started by a bare interpreter.
_LAUNCHER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
output = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True, check=True).stdout
seconds = time.perf_counter() - start
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([output, seconds, used.ru_utime + used.ru_stime, used.ru_maxrss]))
"""
_BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the command line asked for."""

    workspaces: Sequence[Path]
    scratch: Path
    """A folder that lasts for the run."""
    cap: float = 60.0
    """Seconds after which one call is given up."""
    root_python: Path | None = None
    cpu_time: bool = False
    skipped_peers: Sequence[str] = ()


class Timing(NamedTuple):
    """The best time of a contender. A call that times itself returns one of these."""

    answer: Any
    seconds: float
    megabytes: float | None = None


class Failure(NamedTuple):
    """Why there is no time. ``seconds`` is a lower bound on it, if one is known."""

    reason: str
    seconds: float | None = None


@dataclass(frozen=True)
class Contender:
    """``prepare()`` returns the call to time, which returns numbers to compare, or None."""

    name: str
    prepare: Callable[[], Callable[[], Any]]
    needs: Sequence[str] = ()
    """Modules without which a peer is skipped."""
    warm_up: bool = True
    """Whether an untimed call comes first. A slow peer that compiles nothing can do without."""
    one_core: bool = True


@dataclass(frozen=True)
class Comparison:
    """One job on one input. Answers agree if ``|ours - theirs| <= atol + rtol * |theirs|``."""

    case: str
    ours: Contender
    peers: Sequence[Contender] = ()
    rtol: float = 1e-3
    atol: float = 0.0


Job = Callable[[Options], Iterable[Comparison]]


@dataclass(frozen=True)
class Outcome:
    """The times of one comparison."""

    comparison: Comparison
    ours: Timing | Failure
    peers: dict[str, Timing | Failure]

    def agrees(self, peer: str) -> bool | None:
        """Whether a peer's answer is ours; None if either has none."""
        ours, theirs = (getattr(one, "answer", None) for one in (self.ours, self.peers[peer]))
        if ours is None or theirs is None:
            return None
        ours, theirs = np.ravel(ours), np.ravel(theirs)
        rtol, atol = self.comparison.rtol, self.comparison.atol
        return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=rtol, atol=atol)

    @property
    def passed(self) -> bool:
        return isinstance(self.ours, Timing) and False not in map(self.agrees, self.peers)


def compare(comparison: Comparison, options: Options) -> Outcome:
    """Time us and each peer that is installed."""
    skipped = tuple(name.lower() for name in options.skipped_peers)
    peers = [
        peer
        for peer in comparison.peers
        if all(map(find_spec, peer.needs)) and not peer.name.lower().startswith(skipped)
    ]
    ours = measure(comparison.ours, options)
    return Outcome(comparison, ours, {peer.name: measure(peer, options) for peer in peers})


def measure(contender: Contender, options: Options) -> Timing | Failure:
    """The best time of as many calls as fit in a second, and of one at least."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_serve, args=(contender, options, sender))
    child.start()
    sender.close()
    try:
        patience = max(2 * options.cap, _LEAST_SECONDS_TO_PREPARE)
        if not receiver.poll(patience):
            return Failure(f"not ready in {patience:g} s")
        if failure := receiver.recv():
            return failure
        if not receiver.poll(options.cap + _REPEAT_FOR_SECONDS):
            # The cap is on the wall clock, so it is no bound on CPU time.
            bound = None if options.cpu_time else options.cap
            return Failure(f"stopped after {options.cap:g} s", bound)
        return receiver.recv()
    except EOFError:
        return Failure("crashed")
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        child.kill()
        child.join()
        receiver.close()


def _serve(contender: Contender, options: Options, sender: Connection) -> None:
    """Send None when ready, then a timing; or a failure in place of either."""
    os.setpgid(0, 0)  # Whatever the contender starts ends with it.
    os.dup2(2, 1)  # Standard output is for the table.
    if contender.one_core and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    try:
        call = contender.prepare()
        if contender.warm_up:
            call()
        sender.send(None)
        sender.send(_best_of(call, time.process_time if options.cpu_time else time.perf_counter))
    except Exception as error:  # noqa: BLE001 (any failure is a row of the table)
        sender.send(Failure(f"{type(error).__name__}: {error}"))


def _best_of(call: Callable[[], Any], clock: Callable[[], float]) -> Timing:
    best = Timing(None, np.inf)
    deadline = time.perf_counter() + _REPEAT_FOR_SECONDS
    while time.perf_counter() < deadline:
        start = clock()
        answer = call()
        seconds = clock() - start
        timing = answer if isinstance(answer, Timing) else Timing(answer, seconds)
        if timing.seconds < best.seconds:
            best = timing
    return best


def whole_process(
    name: str,
    command: Sequence[str | Path],
    answer: Callable[[str], Any],
    options: Options,
    *,
    needs: Sequence[str] = (),
) -> Contender:
    """A command, with its peak memory. ``answer`` takes the numbers from its standard output."""

    def call() -> Timing:
        report = run([sys.executable, "-S", "-c", _LAUNCHER, *command])
        output, wall, cpu, peak = json.loads(report)
        seconds = cpu if options.cpu_time else wall
        return Timing(answer(output), seconds, peak * _BYTES_PER_RSS_UNIT / 1e6)

    return Contender(name, lambda: call, needs)


def run(command: Sequence[str | Path], *, folder: Path | None = None) -> str:
    """The standard output of a command, whose standard error is shown only if it fails."""
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder, check=False)
    if done.returncode:
        print(done.stderr[-2000:], file=sys.stderr)
        raise RuntimeError(f"exit status {done.returncode}")
    return done.stdout


def installed_command(name: str) -> Path:
    """A command of the environment that is running the benchmark."""
    return Path(sys.executable).with_name(name)
