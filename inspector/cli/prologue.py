"""`inspector prologue`: annotated SystemZ prologues."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from inspector.cli.options import add_build_options, build_options
from inspector.cli.output import exit_status, print_findings, print_json, print_text, show_progress
from inspector.ir.names import demangle
from inspector.jobs.prologue import prologues
from inspector.systemz.prologue import Prologue, cost, frame_summary


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="source, IR, s390x assembly or an ELF file")
    parser.add_argument("--function", metavar="NAME", help="only this one; mangled or not, or an alias")
    parser.add_argument(
        "--compare", action="store_true", help="also the plain code, and what instrumentation costs"
    )
    add_build_options(parser)


def execute(arguments: Namespace) -> int:
    result = prologues(
        arguments.files, build_options(arguments), arguments.function, arguments.compare, show_progress
    )
    show_progress("")
    if arguments.json:
        print_json(result)
    else:
        for function in result.functions:
            print_text("\n".join(_lines(function)) + "\n")
        for refusal in result.not_retargeted:
            print_text(f"{demangle(refusal.name)} is not shown: {refusal.reason}")
        if not result.functions and not result.not_retargeted:
            print_text("There are no functions.")
        print_findings(result.findings)
    return exit_status(result.findings)


def _lines(function: Prologue) -> Iterator[str]:
    origin = f" (retargeted from {function.retargeted_from})" if function.retargeted_from else ""
    names = dict.fromkeys(demangle(name) for name in (function.name, function.alias) if name)
    yield f"{', also named '.join(names)}{origin}: {frame_summary(function)}"
    yield from _listing(function, "")
    if function.plain:
        yield from _listing(function.plain, "plain ")
        yield f"  instrumentation costs {cost(function.plain, function)}"


def _listing(function: Prologue, prefix: str) -> Iterator[str]:
    width = max((len(line.text) for line in function.prologue + function.epilogue), default=0)
    for title, lines in (("prologue", function.prologue), ("epilogue", function.epilogue)):
        yield f"  {prefix}{title}{'' if lines else ': none'}"
        for line in lines:
            yield f"  {line.offset:>+6}  {line.text:<{width}}  {line.role:<28}  {line.explanation}"
