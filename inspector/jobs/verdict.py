"""What a script asks of every kind of result alike."""

from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from inspector.analysis.campaign import Campaign
from inspector.analysis.findings import assess
from inspector.exports.sarif import set_accepted, write_sarif
from inspector.fixes.repair import Repair
from inspector.known.baseline import parse_baseline
from inspector.known.files import read_known
from inspector.model.errors import InputError
from inspector.model.finding import Acceptance, Finding, Severity
from inspector.model.known import KnownFindings
from inspector.model.options import RunOptions
from inspector.model.verdict import Assessment, Gap, Verdict
from inspector.trace.trace import Trace


class HasFindings(Protocol):
    @property
    def findings(self) -> list[Finding]: ...


def findings(result: Trace | Campaign | HasFindings) -> list[Finding]:
    """The gravest first. Accepted ones are left out."""
    return _assessed(result).findings if isinstance(result, Trace | Campaign | Repair) else result.findings


def accepted(result: Trace | Campaign | Repair) -> list[Finding]:
    """The findings that a baseline, a suppression or an annotation accepts."""
    return _assessed(result).accepted


def stale(result: Trace | Campaign | Repair) -> list[Acceptance]:
    """The suppressions, and the entries of the baseline, that match nothing."""
    return _assessed(result).stale


def coverage(result: Trace | Campaign | Repair) -> list[Gap]:
    """What was not checked, or was checked less."""
    return _assessed(result).coverage


def verdict(result: Trace | Campaign | Repair) -> Verdict:
    return _assessed(result).verdict


def save_sarif(result: Trace | Campaign | Repair, path: Path | str) -> None:
    write_sarif(_assessed(result), result.sources, Path(path))


def accept(trace: Trace, finding: Finding, baseline: Path | str, is_accepted: bool = True) -> None:
    """Adds one of the trace's findings to a baseline, or takes it out. The trace then goes by that file."""
    if finding.severity is Severity.NOTE:
        raise InputError("a note fails no check, so it needs no accepting")
    path, options = Path(baseline), trace.run_options or RunOptions()
    set_accepted(finding, trace.sources, path, is_accepted)
    entries = tuple(parse_baseline(read_known(path), path))
    known = replace(options.known or KnownFindings(), baseline=entries)
    trace.run_options = replace(options, baseline=str(path), known=known)


def _assessed(result: Trace | Campaign | Repair) -> Assessment:
    if not isinstance(result, Trace | Campaign | Repair):
        raise InputError(f"only a trace or a campaign has a verdict, and this is {result!r}")
    if isinstance(result, Repair):
        return result.assessment
    return result.assessment() if isinstance(result, Campaign) else assess(result)
