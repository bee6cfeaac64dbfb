import os
import stat

import pytest

import heplimits as hl
from heplimits.files import replacing


def test_a_failure_leaves_the_old_file_and_no_other(tmp_path):
    def fail_midway():
        with replacing(path) as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    path = tmp_path / "result.json"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        fail_midway()
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "blinded.json"
    path.touch(0o600)
    with replacing(path) as scratch:
        scratch.write_text("new")
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o600)


def test_a_pipe_is_written_to(tmp_path):
    path = tmp_path / "pipe"
    os.mkfifo(path)
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    with replacing(path) as scratch:
        scratch.write_text("through")
    assert os.read(reader, 100) == b"through"
    assert path.is_fifo()
    os.close(reader)


@pytest.mark.parametrize("name", ["missing/result.json", "."])
def test_an_unwritable_path_is_named(tmp_path, name):
    with pytest.raises(hl.InputError, match="cannot write"), replacing(tmp_path / name) as scratch:
        scratch.write_text("lost")
