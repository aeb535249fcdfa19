"""What every command prints in the same way: findings, JSON and progress."""

import os
import re
import sys
from argparse import ArgumentParser
from collections.abc import Iterable
from typing import TextIO

import msgspec

from inspector.ir.names import demangle
from inspector.model.finding import Finding, Severity

CLEAN, ERRORS_FOUND, UNUSABLE = 0, 1, 2
_FRAMES_SHOWN = 12
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def add_json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def exit_status(findings: Iterable[Finding]) -> int:
    return ERRORS_FOUND if any(finding.severity is Severity.ERROR for finding in findings) else CLEAN


def print_json(result: object) -> None:
    """Takes dicts, lists and msgspec structs."""
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.encode(result) + b"\n")


def print_text(text: str, file: TextIO | None = None) -> None:
    """For text with names from the user's files, which must not reach the terminal as escape codes."""
    print(_CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text), file=file)


def print_findings(findings: Iterable[Finding], file: TextIO | None = None) -> None:
    for finding in findings:
        place = f"{finding.locations[0]}: " if finding.locations else ""
        print_text(f"{place}{finding.severity}: {finding.message} [{finding.kind}]", file)
        for evidence in finding.evidence:
            print_text(f"  {evidence.text}", file)
            for frame in evidence.stack[:_FRAMES_SHOWN]:
                name = demangle(frame.function) or "?"
                print_text(f"    {name} at {frame}" if frame.line else f"    {name}", file)
            if len(evidence.stack) > _FRAMES_SHOWN:
                print_text(f"    and {len(evidence.stack) - _FRAMES_SHOWN} more frames", file)


def show_progress(activity: str, fraction: float | None = None) -> None:
    """A `Progress` that keeps one line on a terminal. An empty activity clears it."""
    if os.isatty(2):
        share = "" if fraction is None else f" {fraction:.0%}"
        print(
            f"\r\x1b[K{_CONTROL_CHARACTERS.sub('', activity)}{share}\r", end="", file=sys.stderr, flush=True
        )
