"""How a project's folder is probably built and tested. Files are only read; nothing runs."""

import os
import re
import shlex
from itertools import islice
from pathlib import Path

from inspector.processes.parallel import usable_cores
from inspector.projects.nearby import files_below
from inspector.projects.section import is_our_program
from inspector.projects.tests import CTEST_FILE, MESON_FILE, declared_tests
from inspector.toolchain.database import DATABASE_NAME

BUILD_FOLDER = "build-inspector"  # a folder that a plain build has filled would be up to date

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_PYTHON_FILES = ("pyproject.toml", "setup.py")
_MOST_ENTRIES, _MOST_PROGRAMS, _DEPTH = 20_000, 200, 3


def is_project(path: Path) -> bool:
    """A build folder with a compilation database is one program."""
    marks = ("CMakeLists.txt", "meson.build", "configure", *_PYTHON_FILES)
    return path.is_dir() and (not _has(path, DATABASE_NAME) or _has(path, *marks))


def build_command(folder: Path) -> str:
    """A line for the shell. Empty if no build system is known there."""
    jobs = f"-j{usable_cores()}"
    if _has(folder, "setup.py"):
        return "pip install ."
    if _has(folder, "CMakeLists.txt"):
        return f"cmake -B {BUILD_FOLDER} && cmake --build {BUILD_FOLDER} {jobs}"
    if _has(folder, "meson.build"):
        return f"meson setup {BUILD_FOLDER} && meson compile -C {BUILD_FOLDER}"
    if _has(folder, *_MAKEFILES):
        return "make"  # many leave out the dependencies that a parallel build needs
    if _has(folder, "configure", "configure.ac"):
        return "autoreconf -i && " * (not _has(folder, "configure")) + f"./configure && make {jobs}"
    return "pip install ." if _has(folder, *_PYTHON_FILES) else ""


def commands(folder: Path) -> dict[str, str]:
    """Lines for the shell, by what to call each: all tests, each test, and each program that we built."""
    found = _test_commands(folder)
    if _has(folder, *_PYTHON_FILES):
        found["pytest"] = "pytest"
    if _has(folder, "Makefile.am"):
        found["make check"] = "make check"
    files = islice(files_below(folder, _DEPTH), _MOST_ENTRIES)
    programs = (
        each for each in files if os.access(each, os.X_OK) and Path(each).is_file() and is_our_program(each)
    )
    lines = (shlex.quote(f"./{os.path.relpath(each, folder)}") for each in islice(programs, _MOST_PROGRAMS))
    return found | {line: line for line in lines}


def _test_commands(folder: Path) -> dict[str, str]:
    nearby = map(Path, islice(files_below(folder, 1), _MOST_ENTRIES))
    holders = [each for each in nearby if _has(each, CTEST_FILE, MESON_FILE)]
    holder = min(holders, key=lambda each: each.name != BUILD_FOLDER, default=None)
    if holder is None or not (tests := declared_tests(holder)):
        return {}
    place = shlex.quote(os.path.relpath(holder, folder))
    if _has(holder, MESON_FILE):
        whole = f"meson test -C {place} --timeout-multiplier 0 --print-errorlogs"
        own = {test.name: f"{whole} -- {shlex.quote(test.name)}" for test in tests}
    else:
        whole = f"ctest --test-dir {place} --output-on-failure -j{usable_cores()}"
        own = {test.name: f"{whole} -R {shlex.quote(f'^{re.escape(test.name)}$')}" for test in tests}
    return {"All tests": whole} | {f"Test {name}": line for name, line in own.items()}


def _has(folder: Path, *names: str) -> bool:
    return any(os.access(folder / name, os.F_OK) for name in names)
