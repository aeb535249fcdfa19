"""`inspector stack`: frames and static bounds."""

from argparse import ArgumentParser, Namespace
from itertools import islice

from inspector.analysis.frames.findings import (
    describe_assumption,
    describe_bound,
    describe_cause,
    describe_frame,
    describe_notes,
    describe_part,
    describe_path,
)
from inspector.analysis.frames.layout import describe_total, total_bytes
from inspector.analysis.frames.report import Change, FunctionStack, StackReport
from inspector.cli.collector import without_collecting
from inspector.cli.options import add_build_options, add_stack_size, build_options, positive
from inspector.cli.output import exit_status, print_findings, print_json, print_text, show_progress
from inspector.ir.names import demangle, short_name
from inspector.jobs.stack import stack, try_noinline

_DEFAULT_ROWS = 40
_EXPLAINED = 8
_JSON_LINKS = 32


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="source, IR, assembly, ELF files or .su files"
    )
    parser.add_argument(
        "--function", action="append", default=[], metavar="NAME", help="explain this function alone"
    )
    parser.add_argument(
        "--top",
        type=positive,
        default=_DEFAULT_ROWS,
        metavar="N",
        help="rows to print (default: %(default)s)",
    )
    parser.add_argument(
        "--try-noinline",
        action="store_true",
        help="rebuild with the callees that inflate frames out of line, and compare",
    )
    parser.add_argument(
        "--before",
        action="append",
        metavar="FILE",
        help="compare with this earlier build, such as the input of llvm-bolt",
    )
    add_build_options(parser)
    add_stack_size(parser)


@without_collecting()
def execute(arguments: Namespace) -> int:
    options = build_options(arguments)
    report = stack(
        arguments.files, options, arguments.stack_size, show_progress, arguments.function, arguments.before
    )
    callees = report.inflating_callees if arguments.try_noinline else []
    changes = try_noinline(arguments.files, options, callees, show_progress) if callees else []
    if arguments.function:
        shown = {*callees, *(function.name for function in report.functions)}
        changes = [change for change in changes if change.name in shown]
    show_progress("")
    if arguments.json:
        functions = [_as_json(report, function) for function in report.functions]
        tried = {"noinline": list(map(_change_as_json, changes))} if arguments.try_noinline else {}
        data: dict[str, object] = {
            "thread_local_bytes": report.thread_local_bytes,
            "assumptions": report.assumptions,
        }
        if arguments.before:
            data["changes"] = list(map(_change_as_json, report.changes))
        print_json({"findings": report.findings, "functions": functions, **data, **tried})
    else:
        explained = report.functions
        if not arguments.function:
            deepest = sorted(report.functions, key=lambda function: -function.at_least)
            _print_table(deepest, arguments.top)
            explained = _worth_explaining(deepest)
        for function in explained:
            _explain(report, function)
        if report.assumptions and not arguments.function:
            print_text("The figures assume that:")
            for assumption in report.assumptions:
                print_text(f"  {describe_assumption(assumption)}")
            print_text("")
        print_findings(report.findings)
        if arguments.before:
            _print_comparison(arguments.before, report.changes, arguments.top)
        if arguments.try_noinline:
            _print_trial(callees, changes)
    return exit_status(report.findings)


def _worth_explaining(deepest: list[FunctionStack]) -> list[FunctionStack]:
    """The deepest entry points. A callee's path is the tail of its caller's."""
    return [each for each in deepest if (each.role or not each.is_called) and each.parts][:_EXPLAINED]


def _print_table(functions: list[FunctionStack], rows: int) -> None:
    print_text(
        f"{'frame':>10}  {'worst case':>20}  function" if functions else "These files define no function."
    )
    for function in functions[:rows]:
        frame = describe_frame(function)
        notes = describe_notes(function)
        print_text(
            f"{frame:>10}  {describe_bound(function):>20}  {short_name(function.name)}"
            + f"  [{notes}]" * bool(notes)
        )
    if len(functions) > rows:
        print_text(f"and {len(functions) - rows:,} more functions; --top and --json show them")
    print_text("")


def _explain(report: StackReport, function: FunctionStack) -> None:
    print_text(f"{demangle(function.name)}: {describe_bound(function)} bytes in the worst case")
    if function.aliases:
        print_text(f"  also named: {', '.join(function.aliases)}")
    print_text(f"  path: {describe_path(report, function)}")
    for cause in function.causes:
        print_text(f"  no bound: {describe_cause(cause)}")
    for assumption in function.assumptions:
        print_text(f"  assumes: {describe_assumption(assumption)}")
    if total_bytes(function.parts) > function.frame_bytes:
        print_text(f"  frame: {describe_total(function)}")
    for part in function.parts:
        print_text(f"  {part.size:>10,}  {describe_part(part)}")
    print_text("")


def _print_comparison(before: list[str], changes: list[Change], rows: int) -> None:
    print_text(f"\nSince {', '.join(before)}{':' if changes else ', no frame or worst case has changed.'}")
    _print_changes(changes[:rows], "none")
    if len(changes) > rows:
        print_text(f"  and {len(changes) - rows:,} more functions; --top and --json show them")


def _print_trial(callees: list[str], changes: list[Change]) -> None:
    if not changes:
        reason = "these files come with them inlined" if callees else "no callee inflates a frame"
        print_text(f"\nnoinline changes nothing: {reason}.")
    else:
        print_text(f"\nWith noinline on {', '.join(map(short_name, callees))}:")
    _print_changes(changes, "inlined")


def _print_changes(changes: list[Change], missing: str) -> None:
    for change in changes:
        frames, bounds = (
            " -> ".join(describe(each) if each else missing for each in (change.before, change.after))
            for describe in (describe_frame, describe_bound)
        )
        print_text(f"  {short_name(change.name)}: frame {frames}; worst case {bounds}")


def _as_json(report: StackReport, function: FunctionStack) -> dict[str, object]:
    return {
        "name": function.name,
        "demangled": demangle(function.name),
        "aliases": function.aliases,
        "location": function.location,
        "role": function.role,
        "frame_bytes": function.frame_bytes,
        "dynamic": function.is_dynamic,
        "stack_bound": function.stack_bound,
        "at_least": function.at_least,
        "causes": function.causes,
        "assumptions": function.assumptions,
        "calls": function.calls,
        "path": list(islice(report.path_of(function), _JSON_LINKS)),
        "contents": function.parts,
        "contents_bytes": total_bytes(function.parts),
    }


def _change_as_json(change: Change) -> dict[str, object]:
    row: dict[str, object] = {"name": change.name}
    for moment, function in (("before", change.before), ("after", change.after)):
        row[f"frame_bytes_{moment}"] = function and function.frame_bytes
        row[f"at_least_{moment}"] = function and function.at_least
        row[f"stack_bound_{moment}"] = function and function.stack_bound
    return row
