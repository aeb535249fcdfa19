"""Static stack analysis of large programs, and the time from source to assembly."""

import os
import random
import tempfile
from pathlib import Path

from inspector.building.program import with_assembly
from inspector.jobs.build import build
from inspector.jobs.stack import stack
from inspector.model.options import BuildOptions
from inspector.toolchain.backend import assemble
from tests.benchmarks.figures import INSPECTOR, Figure, best_seconds, command_seconds
from tests.oracles import SAMPLES, run_tool, tool

FUNCTIONS_PER_FILE = 2_000
COPIES = 10


def program(count):
    """Functions with a buffer, a loop and up to three calls each."""
    chance, lines = random.Random(1), ["static volatile int sink;"]
    for number in range(count):
        callees = [f"f{chance.randrange(number)}(buffer + {at})" for at in range(min(number, number % 4))]
        lines.append(
            f"__attribute__((noinline)) int f{number}(char *text) {{"
            f" char buffer[{chance.randrange(16, 600)}];"
            f" for (int i = 0; text[i]; i++) sink = buffer[i] = text[i];"
            f" return {' + '.join([*callees, 'buffer[sink]'])}; }}"
        )
    return "\n".join(lines)


def archive(folder, target):
    """One object, and an archive of renamed copies of it: compiling them all would take minutes."""
    source = folder / "many.c"
    source.write_text(program(FUNCTIONS_PER_FILE))
    unit = with_assembly(build([source], BuildOptions(target=target, optimisation=1))).units[0]
    copies = [folder / f"{target}{number}.o" for number in range(COPIES)]
    for number, copy in enumerate(copies):
        run_tool("llvm-objcopy-22", f"--prefix-symbols=c{number}", assemble(unit.assembly, unit.triple), copy)
    run_tool("llvm-ar-22", "rc", folder / f"{target}.a", *copies)
    return copies[0], folder / f"{target}.a"


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from building(folder)
        for target in ("x86_64", "s390x", "aarch64"):
            small, large = archive(folder, target)
            for path, count in ((small, FUNCTIONS_PER_FILE), (large, FUNCTIONS_PER_FILE * COPIES)):
                seconds = command_seconds(*INSPECTOR, "stack", "--json", path, repeats=2)
                goal = "5 s, growing linearly" if path is large else ""
                yield Figure(
                    f"`stack --json`, {count:,} {target} functions with debug information", seconds, "s", goal
                )
        assert len(stack([large]).functions) == FUNCTIONS_PER_FILE * COPIES


def building(folder):
    source, edits = folder / "recursion.c", iter(range(1_000))
    text = (SAMPLES / "programs" / "recursion.c").read_text()

    def to_assembly():
        return with_assembly(build([source], BuildOptions(mcount=True, tsan=True)))

    def after_an_edit():
        source.write_text(f"{text}\nint edit_{os.getpid()}_{next(edits)};\n")
        to_assembly()

    edited = best_seconds(after_an_edit)
    flags = ["-O2", "-g", "-fopenmp", "-pg", "-fsanitize=thread", "-S", "-o", folder / "out.s"]
    peer = command_seconds(tool("clang-22"), *flags, source)
    yield Figure(
        "A small C file to IR, remarks and assembly, after an edit", edited, "s", "0.5 s", "clang-22 -S", peer
    )
    yield Figure("The same, unchanged", best_seconds(to_assembly), "s", "", "clang-22 -S", peer)
