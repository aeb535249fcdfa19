"""`inspector instrument`: instrumented IR, and a remark for every decision."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TextIO

from inspector.cli.collector import without_collecting
from inspector.cli.destination import check_destination
from inspector.cli.options import add_build_options, build_options
from inspector.cli.output import exit_status, print_findings, print_json, print_text, show_progress
from inspector.ir.names import demangle
from inspector.jobs.build import build
from inspector.model.build import Language
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.remark import Remark, count_by_rule
from inspector.trace.files import atomic_write, refuse_overwriting


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="C, C++, IR or bitcode")
    parser.add_argument(
        "-o", dest="output", metavar="OUT.ll", help="write the IR here, not to standard output"
    )
    parser.add_argument(
        "--remarks", action="store_true", help="list every remark, not just the count by reason"
    )
    add_build_options(parser)


def execute(arguments: Namespace) -> int:
    output = arguments.output not in (None, "-") and Path(arguments.output)
    if output:
        check_destination(output, [arguments.file], Language.ASSEMBLY)
    with without_collecting():
        result = build([arguments.file], build_options(arguments), show_progress)
    show_progress("")
    unit = result.units[0]  # --counters may add its runtime after it
    if not unit.stages or Path(unit.path).resolve() != Path(arguments.file).resolve():
        message = "there is no IR to instrument: give one .ll or .bc file, or C or C++ for Clang to compile"
        raise InputError(message, Location(arguments.file))
    ir = unit.stages[-1].ir
    if output:
        refuse_overwriting(output, result.sources)  # a header can have any name
        with atomic_write(output) as file:
            file.write(ir.encode())
    if arguments.json:
        print_json({"findings": result.findings, "remarks": result.remarks} | ({} if output else {"ir": ir}))
    else:
        if not output:
            sys.stdout.buffer.write(ir.encode())
            sys.stdout.flush()
        messages = sys.stdout if output else sys.stderr
        _print_remarks(result.remarks, arguments.remarks, messages)
        print_findings(result.findings, messages)
    return exit_status(result.findings)


def _print_remarks(remarks: list[Remark], each: bool, file: TextIO) -> None:
    if not remarks:
        print_text("None of our passes ran. Try --tsan, --mcount, --hooks or --counters, without --cc.", file)
    for remark in remarks if each else ():
        place = f"{Location(remark.file, remark.line)}: " if remark.line else ""
        subject = demangle(remark.function) or "module"
        print_text(f"{place}{subject}: {remark.action}: {remark.reason} [{remark.pass_name}]", file)
    for (pass_name, action, rule), count in count_by_rule(remarks):
        print_text(f"{count:>8,}  {action}: {rule} [{pass_name}]", file)
