"""`inspector run`: runs a program on the simulated runtime."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from msgspec.structs import replace

from inspector.cli.options import add_build_options, add_run_options, build_options, run_options
from inspector.cli.output import add_json_option, show_progress
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.trace.files import draft_of, refuse_overwriting


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="source, IR, assembly or objects")
    add_build_options(parser)
    add_run_options(parser)
    parser.add_argument("-o", dest="output", type=Path, metavar="OUT.irtrace", help="save the trace")
    parser.add_argument("--sarif", type=Path, metavar="OUT.sarif", help="save the findings, for CI")
    add_json_option(parser)
    parser.epilog = "Arguments for the program follow `--`."


def execute(arguments: Namespace, race_probes: bool = False) -> int:
    from inspector.cli.report import show
    from inspector.jobs.run import prepare
    from inspector.trace.irtrace import save

    for output in filter(None, (arguments.output, arguments.sarif)):
        check_destination(output, [*arguments.files, arguments.stdin])
    if arguments.output and arguments.sarif and arguments.output.resolve() == arguments.sarif.resolve():
        raise InputError("-o and --sarif name the same file")
    options = replace(build_options(arguments), race_probes=race_probes)
    job, engine = prepare(arguments.files, options, run_options(arguments), show_progress)
    printed = 0

    def follow(activity: str, fraction: float | None = None) -> None:
        nonlocal printed
        if arguments.json or not job.trace.threads:
            show_progress(activity, fraction)
            return
        if not printed:
            show_progress("")
        for part in job.trace.output[printed:]:
            stream = (sys.stdout if part.stream == 1 else sys.stderr).buffer
            stream.write(part.data)
            stream.flush()
            printed += 1

    try:
        trace = job.execute(follow, engine)
    finally:
        follow("")
    if not arguments.json and job.trace.output and not job.trace.output[-1].data.endswith(b"\n"):
        print(file=sys.stderr)  # so that a finding's place begins its line
    if arguments.output:
        save(trace, arguments.output, show_progress)
    # Standard output is the program's own, so that it can be piped or compared.
    return show(trace, arguments.json, sys.stderr, arguments.sarif)


def check_destination(output: Path, inputs: list[str]) -> None:
    """Before the run, which may be long."""
    if output.is_dir() or not output.parent.is_dir():
        raise InputError("cannot save here: give a file name in a folder that exists", Location(str(output)))
    refuse_overwriting(output, inputs)
    if output.is_file() or not output.exists():
        with draft_of(output):
            pass  # the folder takes a new file
