"""What a script asks of every kind of result alike."""

from pathlib import Path
from typing import Protocol

from inspector.analysis.campaign import Campaign
from inspector.analysis.findings import assess
from inspector.exports.sarif import write_sarif
from inspector.model.errors import InputError
from inspector.model.finding import Acceptance, Finding
from inspector.model.verdict import Assessment, Gap, Verdict
from inspector.trace.trace import Trace


class HasFindings(Protocol):
    @property
    def findings(self) -> list[Finding]: ...


def findings(result: Trace | Campaign | HasFindings) -> list[Finding]:
    """The gravest first. Accepted ones are left out."""
    return _assessed(result).findings if isinstance(result, Trace | Campaign) else result.findings


def accepted(result: Trace | Campaign) -> list[Finding]:
    """The findings that a baseline, a suppression or an annotation accepts."""
    return _assessed(result).accepted


def stale(result: Trace | Campaign) -> list[Acceptance]:
    """The suppressions, and the entries of the baseline, that match nothing."""
    return _assessed(result).stale


def coverage(result: Trace | Campaign) -> list[Gap]:
    """What was not checked, or was checked less."""
    return _assessed(result).coverage


def verdict(result: Trace | Campaign) -> Verdict:
    return _assessed(result).verdict


def save_sarif(result: Trace | Campaign, path: Path | str) -> None:
    write_sarif(_assessed(result), result.sources, Path(path))


def _assessed(result: Trace | Campaign) -> Assessment:
    if not isinstance(result, Trace | Campaign):
        raise InputError(f"only a trace or a campaign has a verdict, and this is {result!r}")
    return result.assessment() if isinstance(result, Campaign) else assess(result)
