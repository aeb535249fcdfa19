"""The s390x machine beside qemu, on our kernels or on the C files that are given, each with its arguments."""

import resource
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.figures import INSPECTOR, Figure
from tests.oracles import run_tool

KERNELS = Path(__file__).parent / "kernels" / "serial.c"
SIZES = {
    "stencil": 100,
    "matrices": 100,
    "sines": 6,
    "sieve": 100,
    "floats": 50,
    "hashes": 100,
    "bytecode": 100,
    "quads": 20_000,
    "fibonacci": 39,
}
FLAGS = ("-march=z15", "-w", "-std=gnu99")


def timed(*command):
    """The least processor time of two runs, which counts the children's, and the output."""
    times = []
    for _ in range(2):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        output = subprocess.run([*map(str, command)], capture_output=True, check=True).stdout
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(times), output


def measure(*programs):
    """A program is a file, or a kernel's name."""
    with TemporaryDirectory() as folder:
        for program in programs or SIZES:
            source, *arguments = (KERNELS, program, SIZES[program]) if program in SIZES else program.split()
            real = Path(folder, "real")
            run_tool(
                "clang-22", "--target=s390x-linux-gnu", "-O2", *FLAGS, "-static", source, "-lm", "-o", real
            )
            theirs, expected = timed("qemu-s390x", real, *arguments)
            flags = ("--target", "s390x", f"--cflags={' '.join(FLAGS)}")
            ours, output = timed(*INSPECTOR, "run", source, *flags, "--", *arguments)
            name = " ".join([Path(source).name, *map(str, arguments)])
            remark = "" if output.startswith(expected) else ", with other output"
            yield Figure(f"`{name}`{remark}", ours, "s", "", "qemu-s390x", theirs)
