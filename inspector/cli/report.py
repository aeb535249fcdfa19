"""`inspector report`: the findings and summary of any trace. Commands that make a trace print it so too."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from inspector.cli.output import (
    CLEAN,
    EXIT_STATUS,
    also_as_sarif,
    print_findings,
    print_json,
    print_line,
    print_text,
    print_verdict,
    show_progress,
)
from inspector.ir.names import demangle
from inspector.jobs.report import Report, report
from inspector.trace.records import Ending, Outcome
from inspector.trace.times import format_time
from inspector.trace.trace import Trace
from inspector.wording import counted, format_size

_ROWS_SHOWN = 16


def configure(parser: ArgumentParser) -> None:
    add_trace_options(parser)
    parser.add_argument(
        "--at",
        type=int,
        metavar="TIME",
        help="show teams, barriers, locks and stacks at this tick, nanosecond or step",
    )


def add_trace_options(parser: ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE", help="an .irtrace, or another tool's trace or profile")
    parser.add_argument(
        "symbols",
        nargs="*",
        metavar="BINARY",
        help="the traced program, or its .su files: for names, source lines and frame sizes",
    )


def execute(arguments: Namespace) -> int:
    # Here, so that the commands that only print a report need not load the readers.
    from inspector.analysis.teams.debugger import debugger_view, describe
    from inspector.jobs.open import open_trace

    trace = open_trace(arguments.trace, show_progress, arguments.symbols)
    if arguments.at is None:
        return show(trace, arguments.json)
    view = debugger_view(trace, min(max(arguments.at, 0), trace.end_time))
    show_progress("")
    if arguments.json:
        print_json(view)
    else:
        print_text(describe(trace, view))
    return CLEAN


def show(trace: Trace, as_json: bool, file: TextIO | None = None, sarif: Path | None = None) -> int:
    """Prints the report and gives the exit status. As text, it leaves out the program's own output."""
    result = report(trace)
    assessment = result.assessment
    with also_as_sarif(assessment, trace.sources, sarif):
        show_progress("")
        if as_json:
            print_json(result)
        else:
            print_findings(result.findings, file)
            parts = _processes(result) if len(result.processes) > 1 else _threads(result)
            for line in (*_summary(result), *parts, *_functions(result)):
                print_line(line, file)
            if trace.intake and any(site.address and not site.location.function for site in trace.sites[1:2]):
                print_text(
                    "\nName the traced binary after the trace to get functions and source lines.", file
                )
            print_verdict(assessment, file)
    return EXIT_STATUS[result.verdict]


def _summary(result: Report) -> Iterator[str]:
    summary, program = result.summary, result.program
    parts = [counted(summary.events, "event"), counted(summary.threads, "thread")]
    parts.append(counted(summary.parallel_regions, "parallel region"))
    if summary.duration:
        parts.append(format_time(summary.clock, summary.duration))
    yield f"{summary.producer}: {', '.join(parts)}; {counted(len(result.findings), 'finding')}"
    if program and program.ending is Ending.EXITED and not program.exit_code:  # or the coverage tells
        yield f"The {'command' if result.processes else 'program'} exited with status {program.exit_code}."
    if summary.ompt_tool:
        yield f"OMPT tool: {summary.ompt_tool}"
    if advice := summary.stack_advice:
        yield str(advice)
        yield from (f"{format_size(size):>12}  {cause}" for cause, size in advice.parts.items() if size)
    for reason, count in summary.skipped.items():
        yield f"Passed over: {count:,} ({reason})"


def _threads(result: Report) -> Iterator[str]:
    threads = [thread for thread in result.threads if thread.stack_peak or thread.deepest_call]
    threads.sort(key=lambda thread: (thread.stack_peak or 0, thread.deepest_call or 0), reverse=True)
    rows = [
        f"{thread.id:>8}{format_size(thread.stack_peak) if thread.stack_peak else '-':>12}"
        f"{thread.deepest_call or '-':>8}  {thread.name}"
        for thread in threads
    ]
    return _table(f"{'thread':>8}{'stack peak':>12}{'frames':>8}  name", rows)


def _processes(result: Report) -> Iterator[str]:
    """Those that failed come first."""

    def ending(outcome: Outcome | None) -> object:
        return outcome and (outcome.exit_code if outcome.ending is Ending.EXITED else outcome.ending)

    ordered = sorted(result.processes, key=lambda each: ending(each.outcome) == 0)
    return _table(
        f"{'status':>8}  process", [f"{ending(each.outcome)!s:>8}  {each.name}" for each in ordered]
    )


def _functions(result: Report) -> Iterator[str]:
    rows = [
        f"{function.calls:>12,}{f'{function.self_seconds:.2f}' if function.self_seconds else '-':>10}"
        f"  {demangle(function.name)}"
        for function in result.functions
    ]
    return _table(f"{'calls':>12}{'seconds':>10}  function", rows)


def _table(heading: str, rows: list[str]) -> Iterator[str]:
    if rows:
        yield from ("", heading, *rows[:_ROWS_SHOWN])
    if len(rows) > _ROWS_SHOWN:
        yield f"  and {len(rows) - _ROWS_SHOWN:,} more; --json lists them all"
