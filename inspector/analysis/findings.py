"""The one list of all that is wrong with a run."""

from inspector.analysis.teams.codeptr import codeptr_findings
from inspector.analysis.teams.counters import counter_findings
from inspector.analysis.teams.deadlock import with_deadlock
from inspector.analysis.teams.imbalance import imbalance_findings
from inspector.analysis.teams.lock_order import lock_order_findings
from inspector.analysis.teams.mismatch import mismatch_findings
from inspector.model.finding import Finding, Severity
from inspector.trace.trace import Trace

_ANALYSES = (mismatch_findings, lock_order_findings, counter_findings, codeptr_findings, imbalance_findings)


def trace_findings(trace: Trace) -> list[Finding]:
    """The build's findings, the producer's and every analysis's, the gravest first."""
    findings = [*(trace.build.findings if trace.build else ()), *with_deadlock(trace, trace.findings[:])]
    for analysis in _ANALYSES:
        findings += analysis(trace)
    return sorted(findings, key=lambda finding: list(Severity).index(finding.severity))
