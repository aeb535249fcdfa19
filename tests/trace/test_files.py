"""An output is whole or absent, and its writer's death leaves nothing beside it."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from inspector.trace.files import atomic_write

WRITER = """
import os, sys
from pathlib import Path
from inspector.trace.files import atomic_write
os.O_TMPFILE = int(sys.argv[2])
with atomic_write(Path(sys.argv[1])) as file:
    file.write(b"theirs")
    file.flush()
    print(flush=True)
    sys.stdin.read()
"""
UNSUPPORTED = os.O_DIRECTORY  # what is left of O_TMPFILE on a kernel that does not know it


@contextmanager
def half_written(path, flag=os.O_TMPFILE):
    command = [sys.executable, "-c", WRITER, path, str(flag)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline()
        yield writer


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_writer_leaves_the_old_file_and_no_other(tmp_path, number):
    (tmp_path / "out").write_bytes(b"old")
    with half_written(tmp_path / "out") as writer:
        writer.send_signal(number)
    assert contents(tmp_path) == {"out": b"old"}


def test_where_drafts_need_names_the_next_writer_removes_only_a_dead_ones(tmp_path):
    path = tmp_path / "out"
    with half_written(path, UNSUPPORTED) as living:
        with half_written(path, UNSUPPORTED) as writer:
            writer.kill()
        assert len(contents(tmp_path)) == 2
        with atomic_write(path) as file:
            file.write(b"ours")
        assert sorted(contents(tmp_path).values()) == [b"ours", b"theirs"]
    assert living.returncode == 0 and contents(tmp_path) == {"out": b"theirs"}


@pytest.mark.parametrize("flag", [os.O_TMPFILE, UNSUPPORTED])
def test_a_replaced_file_keeps_its_permissions_and_the_link_to_it(tmp_path, monkeypatch, flag):
    monkeypatch.setattr(os, "O_TMPFILE", flag)
    target, link = tmp_path / ("n" * 255), tmp_path / "link"
    target.touch(0o640)
    link.symlink_to(target)
    with atomic_write(link) as file:
        file.write(b"new")
    with pytest.raises(ZeroDivisionError), atomic_write(link) as file:
        file.write(bytes(1 // 0))
    assert contents(tmp_path) == {target.name: b"new", "link": b"new"}
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o640
