"""How a run, a check or a campaign ends, and what that leaves out."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from inspector.model.finding import Finding, Severity
from inspector.model.location import Location


class Verdict(StrEnum):
    CLEAN = "clean"
    ERRORS = "errors"
    INCOMPLETE = "incomplete"  # no error was found, but one may lie in what was not looked at


class Gap(Struct, frozen=True):
    """Something that was not checked, or was checked less."""

    message: str
    locations: tuple[Location, ...] = ()
    incomplete: bool = False  # so much that the verdict cannot be clean


def verdict_of(findings: Iterable[Finding], coverage: Iterable[Gap] = ()) -> Verdict:
    if any(finding.severity is Severity.ERROR for finding in findings):
        return Verdict.ERRORS
    return Verdict.INCOMPLETE if any(gap.incomplete for gap in coverage) else Verdict.CLEAN
