"""What the tests of several folders share."""

import sys
from os import getpid
from pathlib import Path

from tests.oracles import libomp_flags, run_tool

INSPECTOR = [sys.executable, "-m", "inspector"]


def run_inspector(*arguments, **options):
    return run_tool(*INSPECTOR, *arguments, check=False, **options)


def write(folder, name, text):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text)
    return folder / name


def marked_line(path, mark):
    """The one line whose comment is `mark`."""
    lines = enumerate(path.read_text().splitlines(), 1)
    (number,) = (number for number, line in lines if line.endswith(f"// {mark}") or f"/* {mark} */" in line)
    return number


def build_on_libomp(source, program, *flags):
    """As a user would, with Debian's Clang and its runtime."""
    run_tool("clang-22", "-fopenmp", *flags, source, *libomp_flags(), "-o", program)
    return program


def child_processes(process=None):
    children = set()
    for status in Path("/proc").glob("[0-9]*/stat"):
        try:
            parent = int(status.read_text().rpartition(")")[2].split()[1])
        except OSError:  # it ended meanwhile
            continue
        if parent == (process or getpid()):
            children.add(int(status.parent.name))
    return children
