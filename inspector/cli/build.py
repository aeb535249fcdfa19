"""`inspector build`: a project's own build, with the compiler wrappers in front."""

import sys
from argparse import ArgumentParser, Namespace

from inspector.cli.output import print_json, print_text
from inspector.cli.stopping import cancelled_by_signals
from inspector.jobs.build_project import build_project
from inspector.model.errors import InputError
from inspector.model.progress import no_progress


def configure(parser: ArgumentParser) -> None:
    parser.usage = "inspector build [--json] -- COMMAND..."
    parser.epilog = "COMMAND is make, cmake, ninja, meson, ./configure, pip, a compiler or any script."


def execute(arguments: Namespace) -> int:
    """The status is the command's own."""
    if not arguments.program_arguments:
        raise InputError("give the build's command after `--`, as in `inspector build -- make`")
    listener = (lambda _, data: sys.stderr.buffer.write(data)) if arguments.json else None
    with cancelled_by_signals(no_progress) as progress:
        result = build_project(arguments.program_arguments, progress=progress, listener=listener)
    if arguments.json:
        print_json(result)
    elif not (result.exit_code or result.compiled or result.linked):
        print_text(
            "inspector: nothing was compiled. What a plain build has made must be cleaned first.", sys.stderr
        )
    return result.exit_code
