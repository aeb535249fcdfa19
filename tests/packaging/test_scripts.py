"""`packaging/run` in a copy of the checkout, with a pip that installs nothing."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.oracles import run_tool

ROOT = Path(__file__).parents[2]
# Notes what pip is asked to install, and leaves all else to the real Python.
PYTHON = """#!/bin/sh
case "$*" in
"-m pip install"*) echo "$*" >>"$0.installs"; echo "noise from pip"; exit "${{PIP_STATUS:-0}}" ;;
"-m pip"*) exit 0 ;;
esac
exec "{python}" "$@"
"""


@pytest.fixture
def checkout(tmp_path):
    root = tmp_path / "a checkout"
    shutil.copytree(ROOT / "packaging", root / "packaging")
    shutil.copy(ROOT / "pyproject.toml", root)
    python = root / ".venv" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text(PYTHON.format(python=sys.executable))
    python.chmod(0o755)
    return root


def start(root, *arguments, **environment):
    environment = os.environ | {"PYTHON": sys.executable} | environment
    command = [root / "packaging" / "run", *arguments]
    return subprocess.run(command, cwd=root.parent, env=environment, capture_output=True, text=True)


def installs(root):
    return len((root / ".venv" / "bin" / "python.installs").read_text().splitlines())


def test_it_installs_once_and_keeps_standard_output_for_the_command(checkout):
    first, second = start(checkout, "--version"), start(checkout, "--version")
    assert first.stdout == second.stdout and first.stdout.startswith("IR Inspector")
    assert installs(checkout) == 1 and second.stderr == ""


def test_it_installs_again_when_the_project_changes_or_moves(checkout):
    start(checkout, "--version")
    with (checkout / "pyproject.toml").open("a") as project:
        project.write("# changed\n")
    start(checkout, "--version")
    moved = checkout.rename(checkout.with_name("moved"))
    start(moved, "--version")
    assert installs(moved) == 3


def test_a_failed_install_is_tried_again(checkout):
    assert start(checkout, "--version", PIP_STATUS="1").returncode == 2
    assert start(checkout, "--version").returncode == 0 and installs(checkout) == 2


def test_paths_are_the_callers_and_the_status_is_the_commands(checkout):
    (checkout.parent / "bad.ll").write_text("define nonsense\n")
    result = start(checkout, "instrument", "bad.ll")
    assert result.returncode == 2 and "bad.ll:1:" in result.stderr


def test_without_a_new_enough_python_it_says_so(checkout):
    result = start(checkout, "--version", PYTHON="false")
    assert result.returncode == 2 and "Python 3.11 or later" in result.stderr


def test_each_library_of_qt_is_named_as_debian_names_it():
    """Debian 13 adds t64 to some names, and still installs them under the old ones."""
    prepare = runpy.run_path(str(ROOT / "packaging" / "prepare.py"))
    wanted = ["libEGL.so.1", "libX11-xcb.so.1", "libdbus-1.so.3", "libglib-2.0.so.0", "libxcb-cursor.so.0"]
    wanted += ["libxcb-icccm.so.4", "libxcb-render-util.so.0", "libxkbcommon-x11.so.0"]
    for library in wanted:
        owner = run_tool("dpkg-query", "--search", f"*-linux-gnu/{library}").stdout.partition(":")[0]
        assert prepare["debian_package"](library) == owner.removesuffix("t64")


def test_without_the_right_to_install_it_prints_the_one_command(monkeypatch, tmp_path, capsys):
    prepare = runpy.run_path(str(ROOT / "packaging" / "prepare.py"))
    (tmp_path / "apt-get").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert not prepare["install"]("Qt lacks one", prepare["library_command"](["libxcb-cursor.so.0"]))
    (command,) = [line for line in capsys.readouterr().out.splitlines() if "sudo" in line]
    assert "apt-get install" in command and command.endswith("libxcb-cursor0'")
