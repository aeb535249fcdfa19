"""`inspector watch` lists values at each visit of a line, or each write to a variable."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import PurePath
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from inspector.cli.options import add_program, build_options, command_words, positive, run_options
from inspector.cli.output import EXIT_STATUS, print_findings, print_json, print_line, show_progress
from inspector.cli.stopping import cancelled_by_signals
from inspector.engine.process import EngineProcess
from inspector.model.errors import InputError
from inspector.model.options import BuildOptions, RunOptions
from inspector.model.verdict import Gap

if TYPE_CHECKING:
    from inspector.jobs.watch import Question
    from inspector.model.values import Sample
    from inspector.trace.trace import Trace


def configure(parser: ArgumentParser) -> None:
    add_program(parser)
    parser.epilog = (
        "Arguments for the program follow `--`. It is built with -O0 unless -O says otherwise. "
        "FILE may also be a program that `inspector build` made, or a saved trace, which is then replayed."
    )
    add = parser.add_argument_group("values").add_argument
    add(
        "--at",
        metavar="FILE:LINE",
        help="the line to visit; for --writes, one that has the variable in scope",
    )
    add("--print", dest="expressions", action="extend", nargs="+", default=[], metavar="EXPR",
        help="what to print at each visit, before the line runs")  # fmt: skip
    add("--writes", metavar="EXPR", help="list each write to this variable or element, with the new value")
    add("--limit", type=positive, metavar="N", help="stop after this many visits or writes")


def execute(arguments: Namespace) -> int:
    with (
        closing(EngineProcess(run_options(arguments))) as first,
        closing(EngineProcess(RunOptions())) as second,
    ):
        from inspector.jobs.open import is_trace, open_trace
        from inspector.jobs.report import report
        from inspector.jobs.watch import Question

        question = Question(arguments.at, arguments.expressions, arguments.writes, arguments.limit)
        if is_saved := len(arguments.files) == 1 and is_trace(arguments.files[0]):
            if (build_options(arguments), run_options(arguments)) != (BuildOptions(), RunOptions(stdin="-")):
                raise InputError("a trace is replayed as it ran, and takes no flags of a build or a run")
            trace = open_trace(arguments.files[0], show_progress)
        else:
            trace = _run(arguments, question, first)
        with cancelled_by_signals(show_progress) as progress:
            samples, obstacle = question.answer(trace, progress, None if is_saved else second)
    if obstacle:
        reason = obstacle.message if isinstance(obstacle, InputError) else "the replay was stopped"
        trace.gaps.append(Gap(f"Later values are missing: {reason}.", incomplete=True))
    result = report(trace)
    show_progress("")
    if arguments.json:
        print_json({"samples": samples, **asdict(result)})
    else:
        _print(samples, len(arguments.expressions) or 1)
        print_findings(result.findings, sys.stderr)
        if obstacle:
            print_line(trace.gaps[-1].message, sys.stderr)
        elif not samples:
            print_line(
                f"Nothing wrote {arguments.writes}."
                if arguments.writes
                else f"No thread came to {arguments.at}.",
                sys.stderr,
            )
    return EXIT_STATUS[result.verdict]


def _run(arguments: Namespace, question: "Question", engine: EngineProcess) -> "Trace":
    from inspector.cli.run import Echo
    from inspector.jobs.command import CommandRun
    from inspector.jobs.run import Run

    job: Run | CommandRun
    if words := command_words(arguments):
        job = CommandRun(words, build_options(arguments), run_options(arguments))
    else:
        job = question.first_run(
            arguments.files, build_options(arguments), run_options(arguments), show_progress
        )
    echo = Echo(job.trace, keeps_output=True)
    with cancelled_by_signals(show_progress if arguments.json else echo) as progress:
        job.execute(progress, engine) if isinstance(job, Run) else job.execute(progress)
    if not arguments.json:
        echo.finish()
    return job.trace


def _print(samples: "list[Sample]", in_a_line: int) -> None:
    for start in range(0, len(samples), in_a_line):
        first, values = samples[start], samples[start : start + in_a_line]
        place = f"{PurePath(first.location.file).name}:{first.location.line}"
        shown = ", ".join(f"{each.expression} = {each.text}" for each in values)
        print_line(f"{place}: thread {first.thread}, tick {first.time:,}: {shown}")
