"""The one list of all that is wrong with a run, and the verdict on it."""

from inspector.analysis.coverage import coverage_of
from inspector.analysis.teams.codeptr import codeptr_findings
from inspector.analysis.teams.counters import counter_findings
from inspector.analysis.teams.deadlock import with_deadlock
from inspector.analysis.teams.imbalance import imbalance_findings
from inspector.analysis.teams.lock_order import lock_order_findings
from inspector.analysis.teams.mismatch import mismatch_findings
from inspector.known.sorting import accept
from inspector.model.finding import Finding, FindingKind, rank
from inspector.model.verdict import Assessment
from inspector.trace.trace import Trace

# Each finding of these is about one moment.
EVENT_ANALYSES = (mismatch_findings, counter_findings, codeptr_findings)


def trace_findings(trace: Trace) -> list[Finding]:
    """The build's findings, the producer's and every analysis's, the gravest first."""
    findings = [*(trace.build.findings if trace.build else ())]
    if trace.digest:
        findings += trace.digest.findings
    else:
        findings += with_deadlock(trace, trace.reported[:])
        for analysis in (*EVENT_ANALYSES, lock_order_findings, imbalance_findings):
            findings += analysis(trace)
    if trace.build and any(each.kind is FindingKind.STACK_OVERFLOW for each in findings):
        from inspector.analysis.stack.reduction_copies import with_reduction_copies

        findings = with_reduction_copies(findings, trace.build)
    return sorted(findings, key=lambda finding: rank(finding.severity))


def assess(trace: Trace) -> Assessment:
    findings = trace_findings(trace)
    coverage = coverage_of(trace, findings)
    if not (known := trace.run_options and trace.run_options.known):
        return Assessment.of(findings, coverage)
    findings, stale = accept(findings, known, trace.sources)
    return Assessment.of(findings, coverage, stale if trace.is_race_checked else ())
