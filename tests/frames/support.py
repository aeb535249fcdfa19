from pathlib import Path

from inspector.jobs.stack import stack
from inspector.model.options import BuildOptions
from tests.support import write

PROGRAMS = Path(__file__).parent / "programs"
TARGETS = ["x86_64", "s390x", "aarch64"]


def report_of(*paths, stack_size=None, **settings):
    return stack(paths, BuildOptions(**settings), stack_size)


def functions_of(report):
    return {function.name: function for function in report.functions}


def source(folder, text, name="program.c"):
    return write(folder, name, text)
