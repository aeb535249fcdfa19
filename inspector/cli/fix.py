"""`inspector fix`: prints a patch that was seen to cure the program's findings."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.cli.destination import check_result_destination
from inspector.cli.options import add_program, build_options, run_options
from inspector.cli.output import EXIT_STATUS, also_as_sarif, print_json, print_line, show_progress
from inspector.cli.stopping import cancelled_by_signals
from inspector.model.errors import InputError

if TYPE_CHECKING:
    from inspector.fixes.repair import Repair


def configure(parser: ArgumentParser) -> None:
    add_program(parser)
    parser.epilog = "Arguments for the program follow `--`. The patch is for `patch -p1`; no file is changed."
    parser.add_argument("--sarif", type=Path, metavar="OUT.sarif", help="save the findings with their fixes")


def execute(arguments: Namespace) -> int:
    from inspector.jobs.fix import fix

    if not arguments.files:
        raise InputError("name the program's source files, or its compile_commands.json")
    if arguments.sarif:
        check_result_destination(arguments.sarif, [*arguments.files, arguments.stdin])
    with cancelled_by_signals(show_progress) as progress:
        repair = fix(arguments.files, build_options(arguments), run_options(arguments), progress)
    show_progress("")
    result = repair.assessment
    with also_as_sarif(result, repair.sources, arguments.sarif):
        if arguments.json:
            known = {"coverage": result.coverage, "accepted": result.accepted, "stale": result.stale}
            tried = {"patch": str(repair.patch), "team_sizes": repair.team_sizes, "rejected": repair.rejected}
            print_json({"verdict": result.verdict, "findings": result.findings, **known, **tried})
        else:
            for line in _account(repair):
                print_line(line, sys.stderr)
            sys.stdout.buffer.write(bytes(repair.patch))
    return EXIT_STATUS[result.verdict]


def _account(repair: "Repair") -> list[str]:
    lines = []
    for finding in repair.findings:
        place = f"{finding.locations[0]}: " if finding.locations else ""
        lines.append(f"{place}{'cured' if finding.fixes else 'no fix'}: {finding.message} [{finding.kind}]")
    lines += (f"Rejected: {each.description}: {each.reason}." for each in repair.rejected)
    lines += (f"Fix: {step}." for step in repair.steps)
    if repair.patch and repair.patch.root != Path.cwd():
        lines.append("A file lies outside this folder, so apply the patch with `patch -p1 -d /`.")
    return [*lines, repair.summary]
