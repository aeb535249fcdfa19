"""`inspector profile`: where the time goes, how the program would scale, and why."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from inspector.cli.destination import check_destination, check_result_destination
from inspector.cli.options import add_program, build_options, command_words, run_options
from inspector.cli.output import EXIT_STATUS, print_findings, print_json, print_line, show_progress
from inspector.cli.run import Echo
from inspector.cli.stopping import cancelled_by_signals
from inspector.jobs.open import named_trace
from inspector.jobs.profile import measure
from inspector.model.progress import Progress
from inspector.trace.files import atomic_write
from inspector.trace.times import format_time
from inspector.trace.trace import Trace

if TYPE_CHECKING:
    from inspector.analysis.profile.costs import Cost
    from inspector.analysis.profile.result import Profile

_ROWS_SHOWN = 10


def configure(parser: ArgumentParser) -> None:
    add_program(parser)
    parser.epilog = f"FILE may also be a trace, followed by its binary. {parser.epilog}"
    parser.add_argument(
        "--folded", type=Path, metavar="OUT.folded", help="save the stacks, for a flame graph"
    )
    parser.add_argument("-o", dest="output", type=Path, metavar="OUT.irtrace", help="keep and save the trace")


def execute(arguments: Namespace) -> int:
    inputs = [*arguments.files, arguments.stdin]
    if arguments.folded:
        check_destination(arguments.folded, [*inputs, *filter(None, [arguments.output])])
    if arguments.output:
        check_result_destination(arguments.output, inputs)
    with ExitStack() as signals:
        trace = named_trace(arguments.files, show_progress)
        file = sys.stdout if trace else sys.stderr  # a program has standard output to itself
        trace = trace or _run(arguments, signals)
        from inspector.analysis.profile.result import profile_of

        result = profile_of(trace)
        if arguments.folded:
            with atomic_write(arguments.folded) as stream:
                stream.write(result.folded.encode(errors="replace"))
        if arguments.output:
            from inspector.trace.irtrace import save

            save(trace, arguments.output, show_progress)
    show_progress("")
    if arguments.json:
        print_json(asdict(result) | _program(trace))
    else:
        for line in _describe(result):
            print_line(line, file)
        print_findings(result.findings, file)
        for gap in result.coverage:
            print_line(f"{'Incomplete' if gap.incomplete else 'Coverage'}: {gap.message}", file)
    return EXIT_STATUS[result.verdict]


def _run(arguments: Namespace, signals: ExitStack) -> Trace:
    with ExitStack() as echoes:

        def watch(trace: Trace | None) -> Progress:
            if trace is None:
                return show_progress
            if arguments.json:
                return signals.enter_context(cancelled_by_signals(show_progress))
            echo = Echo(trace, keeps_output=bool(arguments.output))
            echoes.callback(echo.finish)
            return signals.enter_context(cancelled_by_signals(echo))

        options = build_options(arguments), run_options(arguments)
        return measure(arguments.files, command_words(arguments), *options, watch, bool(arguments.output))


def _program(trace: Trace) -> dict[str, object]:
    if not (outcome := trace.outcome):
        return {}
    texts = {"stdout": trace.text_of(1), "stderr": trace.text_of(2)}
    return {"program": {"exit_code": outcome.exit_code, **texts, "ending": outcome.ending}}


def _describe(result: "Profile") -> Iterator[str]:
    yield from _costs("construct", result.constructs, result)
    yield from _costs("function", sorted(result.functions, key=lambda cost: -cost.own), result)
    if result.speedup:
        yield "Predicted speed-up: an upper bound, since memory bandwidth is not modelled"
        for field in result.speedup[0].__struct_fields__:
            style = {"threads": "7", "speedup": "7.1f"}.get(field, "7.0%")
            cells = "".join(format(getattr(each, field), style) for each in result.speedup)
            yield f"{field.replace('_', ' ').replace('speedup', 'speed-up'):<24}{cells}"
        yield ""
    if result.regions:
        yield f"{'share':>7}{'imbalance':>11}{'at 8':>7}{'at 128':>8}  region"
    for region in result.regions[:_ROWS_SHOWN]:
        speedups = {each.threads: each.speedup for each in region.speedup}
        notes = [f"{region.name} in {region.function}"]
        if region.span:
            work, span = (format_time(result.clock, time) for time in (region.work, region.span))
            notes.append(f"work {work}, span {span}")
        if region.may_hit_bandwidth:
            notes.append(f"may hit memory bandwidth: {region.bytes_per_instruction} bytes per instruction")
        figures = f"{region.share:7.1%}{region.imbalance:11.0%}{speedups[8]:7.1f}{speedups[128]:8.1f}"
        yield f"{figures}  {'; '.join(notes)}"
    if result.speedup and not result.findings:
        yield f"No single cause is worth 5% of the time on {result.threads} threads."
    elif result.regions:
        yield ""


def _costs(noun: str, costs: list["Cost"], result: "Profile") -> Iterator[str]:
    whole = sum(cost.own for cost in costs)
    if not whole:
        return
    titles = "".join(f"{title:>9}" for title in ("total", "own", "work", "barrier", "lock", "runtime"))
    yield f"{titles}  {noun}, of {format_time(result.clock, whole)} on all threads"
    for cost in costs[:_ROWS_SHOWN]:
        times = cost.total, cost.own, cost.work, cost.barrier_wait, cost.lock_wait, cost.overhead
        yield "".join(f"{time / whole:9.1%}" for time in times) + f"  {cost.name}"
    if len(costs) > _ROWS_SHOWN:
        yield f"  and {len(costs) - _ROWS_SHOWN:,} more; --json lists them all"
    yield ""
