"""The stack that each function really took, from stepping through a run."""

import os
from collections import defaultdict
from pathlib import Path

from inspector.analysis.frames.program import Program
from inspector.elf.archives import elf_files
from inspector.jobs.stack import stack
from tests.frames.support import PROGRAMS
from tests.oracles import run_tool


def measured_depths(folder, *command):
    """By file, then by address. The files must be position-independent."""
    stepper, written = folder / "stepper.so", folder / "depths"
    if not stepper.exists():
        run_tool("gcc", "-O1", "-shared", "-fPIC", "-Wl,-z,now", PROGRAMS / "stepper.c", "-o", stepper)
    run_tool(*command, env=os.environ | {"LD_PRELOAD": str(stepper), "DEPTHS": str(written)}, cwd=folder)
    depths = defaultdict(dict)
    for address, depth, path in (line.split(" ", 2) for line in written.read_text().splitlines()):
        depths[Path(path).resolve()][int(address)] = int(depth)
    return depths


def held_against(path, depths):
    """Each function that ran and has a bound, with the depth that it reached."""
    addresses = defaultdict(list)
    for function in Program(elf_files(path)).functions:
        addresses[function.name].append(function.symbol.address)
    pairs = []
    for function in stack([path]).functions:
        is_unnamed = function.name.startswith("function_")
        address = int(function.name[9:], 16) if is_unnamed else next(iter(addresses[function.name]), None)
        if address in depths and function.stack_bound is not None and len(addresses[function.name]) < 2:
            pairs.append((function, depths[address]))
    return pairs
