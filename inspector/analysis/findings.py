"""The one list of all that is wrong with a run."""

from inspector.model.finding import Finding, Severity
from inspector.trace.trace import Trace


def trace_findings(trace: Trace) -> list[Finding]:
    """The build's findings, the producer's and every analysis's, the gravest first."""
    findings = [*(trace.build.findings if trace.build else ()), *trace.findings]
    return sorted(findings, key=lambda finding: list(Severity).index(finding.severity))
