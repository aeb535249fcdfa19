"""`inspector export`: writes a trace in another tool's format."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from inspector.cli.destination import check_destination
from inspector.cli.output import CLEAN, print_json, print_text, show_progress
from inspector.cli.report import add_trace_options
from inspector.exports.tables import TABLES
from inspector.jobs.export import ExportFormat, export
from inspector.jobs.open import open_trace
from inspector.model.build import Language
from inspector.model.errors import InputError
from inspector.trace.files import refuse_overwriting
from inspector.wording import as_text


def configure(parser: ArgumentParser) -> None:
    add_trace_options(parser)
    parser.add_argument("--format", required=True, choices=[each.value for each in ExportFormat])
    parser.add_argument("-o", dest="output", type=Path, required=True, metavar="OUT")
    parser.add_argument("--table", choices=TABLES, help="for Parquet (default: the first that has rows)")


def execute(arguments: Namespace) -> int:
    if arguments.table and arguments.format != ExportFormat.PARQUET:
        raise InputError("--table goes with --format parquet")
    output = arguments.output
    check_destination(output, [arguments.trace, *arguments.symbols], Language.IR, Language.ASSEMBLY)
    trace = open_trace(arguments.trace, show_progress, arguments.symbols)
    if trace.build:  # a header can have any name
        refuse_overwriting(output, [*trace.build.sources, *(unit.path for unit in trace.build.units)])
    notes = export(trace, arguments.format, output, show_progress, arguments.symbols, arguments.table)
    show_progress("")
    if arguments.json:
        print_json({"notes": [*map(as_text, notes)]})
    for note in [] if arguments.json else notes:
        print_text(note, sys.stderr)
    return CLEAN
