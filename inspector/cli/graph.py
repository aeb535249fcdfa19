"""`inspector graph`: a function's control-flow graph, for Graphviz or as a picture."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from inspector.analysis.pipeline.layout import as_dot
from inspector.cli.destination import check_destination
from inspector.cli.options import add_build_options, build_options
from inspector.cli.output import CLEAN, print_json, print_text, show_progress
from inspector.jobs.graph import graph, graph_writer, save_graph


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="source or IR; for counts, a trace of `run --counters`"
    )
    parser.add_argument("--function", default="main", metavar="NAME", help="mangled or not (default: main)")
    parser.add_argument("-o", dest="output", type=Path, metavar="OUT.svg|OUT.dot", help="save it here")
    add_build_options(parser)


def execute(arguments: Namespace) -> int:
    if output := arguments.output:
        graph_writer(output)
        check_destination(output, arguments.files)
    result = graph(arguments.files, build_options(arguments), arguments.function, show_progress)
    if output:
        show_progress("Laying out the graph")
        save_graph(result, output)
    show_progress("")
    if arguments.json:
        print_json(result)
    elif not output:
        print_text(as_dot(result).rstrip())
    return CLEAN
