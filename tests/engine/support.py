from pathlib import Path

from inspector.jobs.run import run
from inspector.model.options import BuildOptions, RunOptions

PROGRAMS = Path(__file__).parent / "programs"
TARGETS = ("host", "s390x")


def simulate(name, *arguments, seed=0, stack_size=None, **build_options):
    options = RunOptions(arguments=tuple(map(str, arguments)), seed=seed, stack_size=stack_size)
    return run([PROGRAMS / name], BuildOptions(**build_options), options)
