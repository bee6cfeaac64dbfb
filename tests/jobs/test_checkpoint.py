"""Resuming from a checkpoint, and refusing one that is damaged or of another job."""

import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.small_workspaces import two_bin

import heplimits as hl
from heplimits.inference.calculators import toys
from heplimits.jobs import checkpoint
from heplimits.jobs.runner import Job
from heplimits.jobs.settings import Resources

TRUTH = [(n, [n / 3, -np.inf], {"name": f"\N{MICRO SIGN}{n}"}) for n in range(4)], 45


def small_job(path, calls=None):
    """A map, then a running sum."""
    calls = [] if calls is None else calls

    def record(_, n):
        calls.append(n)
        return n, np.array([n / 3, -np.inf]), {"name": f"\N{MICRO SIGN}{n}"}

    with Job("Test", Resources(workers=1, checkpoint=path), lambda: "small") as job:
        records = [(n, array.tolist(), names) for n, array, names in job.map(record, 0, range(4))]
        return records, job.fold(record, 0, range(10), lambda total, one: total + one[0], 0)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    path = tmp_path_factory.mktemp("checkpoint") / "finished"
    small_job(path)
    return path


def test_a_finished_job_is_replayed_without_work(finished):
    calls = []
    assert small_job(finished, calls) == TRUTH
    assert calls == []
    assert len(finished.read_bytes().splitlines()) == 1 + 4 + 1


@pytest.mark.parametrize("interval", [0.0, 1e9])
def test_an_interrupted_limit_resumes_to_the_same_result(tmp_path, monkeypatch, interval):
    model, run_batch, batches = hl.load(two_bin()), toys._run_batch, []
    options = {"calculator": "toys", "toys": 1200, "workers": 1}
    truth = hl.upper_limit(model, **options)

    def stumbling(work, task):
        batches.append(task)
        if len(batches) % 5 == 0:
            raise KeyboardInterrupt
        return run_batch(work, task)

    monkeypatch.setattr(toys, "_run_batch", stumbling)
    monkeypatch.setattr(checkpoint, "_LEAST_INTERVAL", interval)
    found = None
    while found is None and len(batches) < 100:
        with suppress(KeyboardInterrupt):
            found = hl.upper_limit(model, checkpoint=tmp_path / "run", **options)
    assert len(batches) > 10
    assert found.to_dict() == truth.to_dict()
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_another_model_or_setting_is_refused_and_the_file_kept(tmp_path):
    model, path = hl.load(two_bin()), tmp_path / "run"
    options = {"calculator": "toys", "toys": 50, "checkpoint": path}
    first = hl.cls(model, **options)
    saved = path.read_bytes()
    changes = {"seed": 1, "toys": 51, "test_poi": 2.0, "statistic": "q", "calculator": "hybrid"}
    attempts = [(hl.cls, model, {name: value}) for name, value in changes.items()]
    attempts += [(hl.cls, model.with_data([51, 49]), {}), (hl.significance, model, {})]
    attempts += [(hl.cls, model.with_parameters(bounds={"mu": (0, 5)}), {})]
    for call, other, change in attempts:
        with pytest.raises(hl.InputError, match="another model, other settings"):
            call(other, **options | change)
    assert path.read_bytes() == saved
    assert hl.cls(model, workers=2, **options).observed == first.observed


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(two_bin()) + "\n", "not a checkpoint"),
        ('{"format": "heplimits checkpoint", "version": 2}\n', "format version 2"),
        ("[" * 10**5, "not a checkpoint"),
        ("[" * 998 + "\n", "not a checkpoint"),
    ],
    ids=["workspace", "newer", "endless", "nested"],
)
def test_other_files_are_left_alone(tmp_path, content, cause):
    path = tmp_path / "precious"
    path.write_text(content)
    with pytest.raises(hl.InputError, match=cause):
        small_job(path)
    assert path.read_text() == content


def test_unusable_paths(tmp_path):
    causes = {tmp_path: "not a plain file", tmp_path / "no" / "run": "cannot write", 3: "name of"}
    for path, cause in causes.items():
        with pytest.raises(hl.InputError, match=cause):
            small_job(path)


def assert_right_or_refused(finished, content):
    path = finished.with_name("damaged")
    path.write_bytes(content)
    try:
        assert small_job(path) == TRUTH
    except hl.InputError:
        assert path.read_bytes() == content
    else:
        assert small_job(path) == TRUTH


@settings(max_examples=300)
@given(
    start=st.floats(0, 1),
    length=st.sampled_from([0, 1, 1, 5, 10**6]),
    new=st.binary(max_size=2) | st.sampled_from([b"7", b"-", b"\n", b"null"]),
)
def test_damaged_bytes_never_change_the_result(finished, start, length, new):
    content = finished.read_bytes()
    place = int(start * len(content))
    assert_right_or_refused(finished, content[:place] + new + content[place + length :])


@given(order=st.lists(st.integers(1, 5), max_size=6))
def test_lost_or_repeated_lines_never_change_the_result(finished, order):
    lines = finished.read_bytes().splitlines(keepends=True)
    assert_right_or_refused(finished, b"".join(lines[line] for line in [0, *order]))
