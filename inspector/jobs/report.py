"""The findings and figures of a trace, as `run`, `check`, `record` and `report` print them."""

from msgspec import Struct

from inspector.analysis.calls import FunctionReport, called_functions
from inspector.analysis.findings import assess
from inspector.analysis.stack.advice import StackAdvice, stack_advice
from inspector.model.finding import Acceptance, Finding, tally
from inspector.model.options import TOOL_FACT
from inspector.model.verdict import Assessment, Gap, Verdict
from inspector.trace.events import count_regions
from inspector.trace.records import Clock, DepthUnit, Ending, ProcessInfo
from inspector.trace.trace import Trace
from inspector.wording import counted


class ThreadReport(Struct, frozen=True):
    id: int
    name: str
    stack_peak: int | None  # bytes
    deepest_call: int | None  # frames


class ProgramReport(Struct, frozen=True):
    exit_code: int | None
    stdout: str
    stderr: str
    ending: Ending


class Summary(Struct, frozen=True, kw_only=True):
    producer: str
    events: int
    threads: int
    parallel_regions: int
    safe_stack_size: int | None
    stack_advice: StackAdvice | None
    engine_seconds: float | None
    clock: Clock
    duration: int | None  # in the clock's unit
    read: dict[str, int]  # another tool's records by type
    skipped: dict[str, int]  # its records that no view shows, by reason
    ompt_tool: str | None = None  # the user's, if one ran: its library's path, or "the program's own"


class Report(Struct, frozen=True, omit_defaults=True):
    verdict: Verdict
    findings: list[Finding]
    coverage: list[Gap]
    threads: list[ThreadReport]
    summary: Summary
    program: ProgramReport | None = None
    functions: list[FunctionReport] = []  # the most called first
    accepted: list[Finding] = []
    stale: list[Acceptance] = []
    processes: list[ProcessInfo] = []  # of a command

    @property
    def assessment(self) -> Assessment:
        return Assessment(self.findings, self.coverage, self.accepted, self.stale)

    def __repr__(self) -> str:
        return f"<Report on {counted(self.summary.events, 'event')}: {self.verdict}, {tally(self.findings)}>"


def report(trace: Trace) -> Report:
    threads, advice = thread_reports(trace), stack_advice(trace)
    outcome, intake, digest = trace.outcome, trace.intake, trace.digest
    whole = intake or digest
    summary = Summary(
        producer=trace.producer,
        events=whole.events if whole else len(trace.events),
        threads=len(threads),
        parallel_regions=digest.parallel_regions if digest else count_regions(trace.events),
        safe_stack_size=advice.size if advice else None,
        stack_advice=advice,
        engine_seconds=outcome.engine_seconds if outcome else None,
        clock=trace.clock,
        duration=None if trace.clock == Clock.ORDER else trace.end_time,
        read=intake.read if intake else {},
        skipped=intake.skipped if intake else {},
        ompt_tool=trace.facts.get(TOOL_FACT),
    )
    program = None
    if outcome:
        program = ProgramReport(outcome.exit_code, trace.text_of(1), trace.text_of(2), outcome.ending)
    result = assess(trace)
    return Report(
        result.verdict,
        result.findings,
        result.coverage,
        threads,
        summary,
        program,
        called_functions(trace),
        result.accepted,
        result.stale,
        trace.processes,
    )


def thread_reports(trace: Trace) -> list[ThreadReport]:
    reports = []
    for thread, track in zip(trace.threads, trace.tracks, strict=False):
        if not thread.lane:
            measured = int(track.stack["depth"].max(initial=0)) if trace.depth_unit == DepthUnit.BYTES else 0
            peak, frames = max(thread.stack_peak, measured), int(track.stack["level"].max(initial=0))
            frames = trace.digest.deepest_calls.get(thread.id, 0) if trace.digest else frames
            reports.append(ThreadReport(thread.id, thread.name, peak or None, frames or None))
    return reports
