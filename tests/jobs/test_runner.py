"""Threads, progress and interruption."""

import os
import signal
import subprocess
import sys
import threading

import pytest
from support.small_workspaces import two_bin

import heplimits as hl
from heplimits.jobs import pools
from heplimits.jobs.runner import Job
from heplimits.jobs.settings import Resources, task_rng

# The background job of a shell, as a test run may be, ignores Ctrl-C unless it asks for it.
COMMAND = """
import signal
from heplimits.cli.main import main
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""


def job(**resources):
    return Job("Test", Resources(**resources), lambda: "test")


def test_results_keep_their_order_when_tasks_finish_out_of_it():
    second_is_done = threading.Event()

    def work(shared, task):
        if task == 0:
            assert second_is_done.wait(30)
        second_is_done.set()
        return shared + task

    with job(workers=2) as running:
        assert list(running.map(work, 10, range(500), slow=True)) == list(range(10, 510))


def test_only_a_few_tasks_are_started_ahead():
    started = []
    with job(workers=2) as running:
        results = running.map(lambda _, task: started.append(task), None, range(10**12), slow=True)
        next(results)
        results.close()
    assert len(started) < 20


def test_an_error_in_a_task_reaches_the_caller():
    with job(workers=2) as running, pytest.raises(ZeroDivisionError):
        list(running.map(lambda _, task: 1 / (task - 7), None, range(50), slow=True))


def test_a_job_within_a_task_starts_no_threads():
    def outer(_, __):
        with job(workers=4) as inner:
            threads = set(inner.map(lambda *_: threading.get_ident(), None, range(9), slow=True))
        return threads == {threading.get_ident()}

    with job(workers=2) as running:
        assert all(running.map(outer, None, range(4), slow=True))


def test_leaving_a_job_stops_its_running_tasks():
    running, stopped = threading.Event(), threading.Event()

    def work(_, task):
        if task == 0:
            return running.wait(30)
        running.set()
        try:
            while not stopped.wait(0.001):
                pools.stop_if_abandoned()
        finally:
            stopped.set()

    with job(workers=2) as abandoned:
        next(abandoned.map(work, None, range(2), slow=True))
    assert stopped.wait(30)


@pytest.mark.parametrize("progress", [True, False, None])
def test_progress_goes_to_standard_error_on_request(capsys, progress):
    hl.cls(hl.load(two_bin()), calculator="toys", toys=50, progress=progress)
    shown = capsys.readouterr()
    assert not shown.out
    assert ("left" in shown.err) == bool(progress)


def test_streams_of_random_numbers_differ():
    keys = [(0, 1, 2), (0, 2, 1), (1, 1, 2), (0, 1), (0, 1, 2)]
    assert len({task_rng(*key).random() for key in keys}) == 4


@pytest.mark.parametrize("calculator", ["toys", "hybrid"])
def test_any_number_of_workers_gives_the_same_numbers(calculator):
    model = hl.load(two_bin())
    one, two, five = (
        hl.upper_limit(model, calculator=calculator, workers=n).to_dict() for n in (1, 2, 5)
    )
    assert one == two == five


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_a_stopped_command_keeps_its_work_and_goes_on(tmp_path, how):
    model, checkpoint = hl.load(two_bin()), tmp_path / "run.checkpoint"
    model.save(tmp_path / "model.json")
    options = {"calculator": "toys", "toys": 10**9, "workers": 2, "checkpoint": checkpoint}
    command = [sys.executable, "-c", COMMAND, "cls", tmp_path / "model.json"]
    command += [f"--{name}={value}" for name, value in options.items()]

    def saved_tasks():
        lines = checkpoint.read_bytes().splitlines() if checkpoint.exists() else []
        return int(lines[1].split(b",")[1]) if len(lines) > 1 else 0

    saved = 0
    for _ in range(2):
        with subprocess.Popen(command, stderr=subprocess.PIPE) as run:
            try:
                while run.poll() is None and saved_tasks() <= saved:
                    threading.Event().wait(0.02)
                run.send_signal(signal.Signals[how])
                errors = run.communicate(timeout=30)[1]
            finally:
                run.kill()
        assert run.returncode != 0
        assert b"Traceback" not in errors
        assert saved_tasks() > saved
        saved = saved_tasks()
