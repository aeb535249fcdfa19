"""What every command prints in the same way: findings, JSON and progress."""

import os
import re
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

import msgspec

from inspector.ir.names import spoken_name
from inspector.model.finding import Finding
from inspector.model.verdict import Assessment, Verdict
from inspector.wording import first_few

CLEAN, UNUSABLE = 0, 2
EXIT_STATUS = {Verdict.CLEAN: CLEAN, Verdict.ERRORS: 1, Verdict.INCOMPLETE: 3}
_PLACES_SHOWN = 8
_FRAMES_SHOWN = 12
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")


def add_json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def exit_status(findings: Iterable[Finding]) -> int:
    """Of a command that runs nothing."""
    return EXIT_STATUS[Assessment([*findings]).verdict]


def abandon(stream: TextIO) -> None:
    """Its reader, such as `head`, has gone. Without this, Python would complain again on leaving."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def print_json(result: object) -> None:
    """Takes dicts, lists and msgspec structs."""
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.encode(result) + b"\n")


def print_text(text: str, file: TextIO | None = None) -> None:
    """For text with names from the user's files, which must not reach the terminal as escape codes."""
    for line in text.split("\n"):
        print_line(line, file)


def print_line(text: str, file: TextIO | None = None) -> None:
    """Nor can a name begin a line of its own."""
    print(_CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text), file=file)


def print_findings(findings: Iterable[Finding], file: TextIO | None = None) -> None:
    for finding in findings:
        place = f"{finding.locations[0]}: " if finding.locations else ""
        print_line(f"{place}{finding.severity}: {finding.message} [{finding.kind}]", file)
        for number, evidence in enumerate(finding.evidence):
            print_line(f"  {evidence}", file)
            if finding.memory and number >= 2:  # the further lines of a race
                continue
            for frame in evidence.stack[:_FRAMES_SHOWN]:
                name = spoken_name(frame.function) or "?"
                place = f", line {frame.line}" if f" at {Path(frame.file).name}:" in name else f" at {frame}"
                print_line(f"    {name}{place if frame.line else ''}", file)
            if len(evidence.stack) > _FRAMES_SHOWN:
                print_line(f"    and {len(evidence.stack) - _FRAMES_SHOWN} more frames", file)


def print_verdict(result: Assessment, file: TextIO | None = None) -> None:
    """With what was accepted, and the coverage that the findings have not told already."""
    told = {finding.message for finding in result.findings}
    print_line("", file)
    for finding in result.accepted:
        print_line(f"Accepted by {finding.accepted_by[0]}: {finding.message} [{finding.kind}]", file)
    for entry in result.stale:
        print_line(f"Stale: {entry.location}: nothing matches {entry.text}", file)
    for gap in (gap for gap in result.coverage if gap.message not in told):
        places = [*dict.fromkeys(map(str, gap.locations))]
        print_line(f"Coverage: {gap.message}", file)
        if places:
            print_line(f"  {first_few(places, _PLACES_SHOWN, str)}", file)
    print_line(f"Verdict: {result.verdict}", file)


@contextmanager
def also_as_sarif(result: Assessment, sources: Mapping[str, str], path: Path | None) -> Iterator[None]:
    """Around printing a result. If one of the two cannot be written, the other still is."""
    try:
        yield
    finally:
        if path:
            from inspector.exports.sarif import write_sarif

            write_sarif(result, sources, path)


def show_progress(activity: str, fraction: float | None = None) -> None:
    """A `Progress` that keeps one line on a terminal. An empty activity clears it."""
    if os.isatty(2):
        share = "" if fraction is None else f" {fraction:.0%}"
        with suppress(OSError):  # the terminal may have hung up
            os.write(2, f"\r\x1b[K{_CONTROL_CHARACTERS.sub('', activity)}{share}\r".encode(errors="replace"))
