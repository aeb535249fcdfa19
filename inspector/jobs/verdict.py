"""What a script asks of a trace and of a campaign alike."""

from inspector.analysis.findings import assess
from inspector.jobs.campaign import Campaign
from inspector.model.finding import Finding
from inspector.model.verdict import Assessment, Gap, Verdict
from inspector.trace.trace import Trace


def findings(result: Trace | Campaign) -> list[Finding]:
    """The gravest first."""
    return _assessed(result).findings


def coverage(result: Trace | Campaign) -> list[Gap]:
    """What was not checked, or was checked less."""
    return _assessed(result).coverage


def verdict(result: Trace | Campaign) -> Verdict:
    return _assessed(result).verdict


def _assessed(result: Trace | Campaign) -> Assessment:
    return result.assessment() if isinstance(result, Campaign) else assess(result)
