"""`inspector run` runs a program on the simulated runtime. `inspector check` adds the race detector."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from inspector.cli.destination import check_result_destination
from inspector.cli.options import add_program, build_options, command_words, run_options
from inspector.cli.output import abandon, show_progress
from inspector.cli.stopping import cancelled_by_signals
from inspector.engine.process import EngineProcess
from inspector.model.errors import Cancelled, InputError
from inspector.model.progress import RUNNING_AGAIN, Progress

if TYPE_CHECKING:
    from inspector.trace.trace import Trace


def configure(parser: ArgumentParser) -> None:
    add_program(parser)
    parser.add_argument("-o", dest="output", type=Path, metavar="OUT.irtrace", help="save the trace")
    parser.add_argument("--sarif", type=Path, metavar="OUT.sarif", help="save the findings, for CI")


def execute(arguments: Namespace) -> int:
    for output in filter(None, (arguments.output, arguments.sarif)):
        check_result_destination(output, [*arguments.files, arguments.stdin])
    if arguments.output and arguments.sarif and arguments.output.resolve() == arguments.sarif.resolve():
        raise InputError("-o and --sarif name the same file")
    options = replace(build_options(arguments), race_probes=arguments.command == "check")
    if words := command_words(arguments):
        from inspector.jobs.command import CommandRun

        whole = CommandRun(words, options, run_options(arguments), keeps_events=bool(arguments.output))
        return _report(arguments, whole.trace, whole.execute)
    with closing(EngineProcess(run_options(arguments))) as engine:
        # The engine starts meanwhile: its imports take as long as these.
        from inspector.jobs.build import build
        from inspector.jobs.run import Run

        built = build(arguments.files, options, show_progress)
        job = Run(built, run_options(arguments), interactive=False, keeps_events=bool(arguments.output))
        return _report(arguments, job.trace, lambda progress: job.execute(progress, engine))


def _report(arguments: Namespace, trace: "Trace", execute: Callable[[Progress], object]) -> int:
    from inspector.cli.report import show
    from inspector.trace.irtrace import save

    is_saved = bool(arguments.output)
    echo = Echo(trace, keeps_output=is_saved)
    with cancelled_by_signals(show_progress if arguments.json else echo) as progress, ExitStack() as last:
        try:
            execute(progress)
        finally:
            if not arguments.json:
                echo.finish()
        if is_saved:  # whether or not the report can be printed, and the other way round
            last.callback(show_progress, "")
            last.callback(save, trace, arguments.output, show_progress)
        # Standard output is the program's own, so that it can be piped or compared.
        return show(trace, arguments.json, sys.stderr, arguments.sarif)


class Echo:
    """A `Progress` that passes the program's output on. If nothing reads that any more, it stops the run."""

    def __init__(self, trace: "Trace", keeps_output: bool) -> None:
        self._trace, self._keeps_output = trace, keeps_output
        self._printed = 0
        self._last_byte = b""

    def __call__(self, activity: str, fraction: float | None = None) -> None:
        output = self._trace.output
        if not self._last_byte:
            show_progress("" if self._trace.threads else activity, fraction)
        for part in output[self._printed :]:
            self._printed, self._last_byte = self._printed + 1, part.data[-1:]
            stream = sys.stdout if part.stream == 1 else sys.stderr
            try:
                stream.buffer.write(part.data)
                stream.buffer.flush()
            except OSError:
                abandon(stream)
                raise Cancelled from None
        if not self._keeps_output:
            self._printed = 0
            output.clear()
        if activity in RUNNING_AGAIN and self._last_byte in b"\n":  # the program prints no more
            show_progress(activity)

    def finish(self) -> None:
        with suppress(Cancelled):
            self("")
        if self._last_byte == b"\n":
            show_progress("")
        elif self._last_byte:
            print(file=sys.stderr)  # so that a finding's place begins its line
