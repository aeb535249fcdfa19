"""How a run, a check or a campaign ends, and what that leaves out."""

from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct

from inspector.model.finding import Acceptance, Finding, Severity
from inspector.model.location import Location
from inspector.wording import first_few


class Verdict(StrEnum):
    CLEAN = "clean"
    ERRORS = "errors"
    INCOMPLETE = "incomplete"  # no error was found, but one may lie in what was not looked at


class Gap(Struct, frozen=True):
    """Something that was not checked, or was checked less."""

    message: str
    locations: tuple[Location, ...] = ()
    incomplete: bool = False  # so much that the verdict cannot be clean

    def __repr__(self) -> str:
        places = first_few([*map(str, self.locations)], 3, str)
        return f"<Gap: {self.message}{f' ({places})' if places else ''}>"


class Assessment(Struct, frozen=True):
    findings: list[Finding]  # but for the accepted ones
    coverage: list[Gap] = []
    accepted: list[Finding] = []
    stale: list[Acceptance] = []  # suppressions, and entries of the baseline, that match nothing

    @classmethod
    def of(
        cls, findings: Sequence[Finding], coverage: Sequence[Gap], stale: Sequence[Acceptance] = ()
    ) -> "Assessment":
        new = [finding for finding in findings if not finding.accepted_by]
        return cls(new, [*coverage], [finding for finding in findings if finding.accepted_by], [*stale])

    @property
    def verdict(self) -> Verdict:
        if any(finding.severity is Severity.ERROR for finding in self.findings):
            return Verdict.ERRORS
        return Verdict.INCOMPLETE if any(gap.incomplete for gap in self.coverage) else Verdict.CLEAN
