"""`inspector record`: traces a real program on the real runtime."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from inspector.cli.destination import check_result_destination
from inspector.cli.output import show_progress
from inspector.cli.report import show
from inspector.cli.stopping import on_ending_signals
from inspector.jobs.record import RECORDING, Recording
from inspector.model.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.usage = "inspector record [-o OUT.irtrace] [--json] -- COMMAND..."
    parser.add_argument(
        "-o",
        dest="output",
        type=Path,
        metavar="OUT.irtrace",
        help="save here (default: a new file, named for COMMAND)",
    )
    parser.epilog = "Ctrl-C ends the program, and keeps the trace so far."


def execute(arguments: Namespace) -> int:
    command = arguments.program_arguments
    if not command:
        raise InputError("name the program after `--`, as in: inspector record -o run.irtrace -- ./program")
    output = arguments.output or _unused_name(Path(command[0]).name)
    check_result_destination(output, command)
    recording = Recording(command, output, live=False)
    recording.echo = not arguments.json
    running = False

    def progress(activity: str, fraction: float | None = None) -> None:
        # While the program runs, the terminal is its own.
        nonlocal running
        if not (running and activity == RECORDING):
            running = activity == RECORDING
            show_progress("" if running else activity, fraction)

    with on_ending_signals(recording.stop):
        trace = recording.execute(progress)
    status = show(trace, arguments.json, sys.stderr)
    if not arguments.output:
        print(f"Saved as {output}", file=sys.stderr)
    return status


def _unused_name(stem: str) -> Path:
    path, number = Path(f"{stem}.irtrace"), 1
    while path.exists():
        path = Path(f"{stem}.{(number := number + 1)}.irtrace")
    return path
