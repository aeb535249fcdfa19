"""Reads the reports of ThreadSanitizer, with or without Archer, as findings."""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.model.verdict import Gap
from inspector.trace.events import ThreadType
from inspector.trace.readers.limits import MOST_THREADS, enforce
from inspector.trace.readers.source import Source, truncation
from inspector.trace.readers.tsan_log import Log, Report, Stack
from inspector.trace.records import Clock, Intake, ThreadInfo
from inspector.trace.trace import Batch, Trace
from inspector.wording import counted, sentence

# It begins with fixed text, which is quick to search for. Source that expects a report must not match.
_SIGNATURE = re.compile(
    rb"(?m)ThreadSanitizer(?:: .{1,200}? (?:\(pid=\d|on (?:unknown )?address (?:0x[\da-f]+ )?\(pc 0x)"
    rb"|(?<=\d==ERROR: ThreadSanitizer)|(?<=^FATAL: ThreadSanitizer)|(?<=^SUMMARY: ThreadSanitizer)"
    rb"|(?<=^ThreadSanitizer): (?:reported \d|CHECK failed))"
)
_CUT_OPENING = re.compile(rb"={1,18}(?:\r?\n(?:W[A-Z]*(?:: ?(?:T[^\n]*)?)?)?)?")
# By a part of the title. The first that fits counts.
_KINDS = {
    r"\brace\b": FindingKind.DATA_RACE,
    "lock-order-inversion": FindingKind.LOCK_ORDER,
    "mutex": FindingKind.LOCK_MISUSE,
    "use-after-free": FindingKind.USE_AFTER_FREE,
    "thread leak": FindingKind.THREAD_LEAK,
    "^signal": FindingKind.SIGNAL_UNSAFE,
    "stack-overflow": FindingKind.STACK_OVERFLOW,
    "^(?:SEGV|BUS|FPE|ILL|ABRT|TRAP)$": FindingKind.CRASH,
}
_LIBGOMP = (
    " It may be false: ThreadSanitizer cannot see libgomp's synchronisation, such as its barriers and locks."
    " Use `inspector check`, or run on libomp with Archer."
)


def recognises(head: bytes) -> bool:
    return bool(_SIGNATURE.search(head)) or (len(head) > 1 and bool(_CUT_OPENING.fullmatch(head[:200])))


def read(source: Source) -> Trace:
    log, trace = Log(source), Trace(Clock.ORDER, "ThreadSanitizer report")
    trace.reported = [_finding(report) for report in log.reports if not _inside_runtime(report)]
    if inside := [_finding(report) for report in log.reports if _inside_runtime(report)]:
        trace.reported.append(_grouped(inside))
    _add_threads(trace)
    trace.reported += _losses(log)
    if log.failures:
        trace.gaps.append(Gap("ThreadSanitizer failed before the program's end.", incomplete=True))
    whole = Counter(report.title for report in log.reports if report.is_whole)
    trace.intake = Intake(whole.total(), dict(whole), dict(log.skipped))
    return trace


def _losses(log: Log) -> Iterator[Finding]:
    for failure in dict.fromkeys(log.failures):
        message = f"ThreadSanitizer itself failed, so the program was not checked to its end: {failure}"
        yield Finding(FindingKind.UNCHECKED_CODE, Severity.WARNING, message)
    if log.missing:
        yield truncation(
            f"ThreadSanitizer counted {counted(log.missing, 'report')} more than the file holds."
        )
    if cut := sum(not report.is_whole for report in log.reports):
        yield truncation(
            f"Reports that are cut short: {cut:,}. They are shown as far as they go, and others may be lost."
        )
    elif not log.is_closed:
        message = (
            "The file lacks the closing count of warnings: the program was ended early, or the file is cut."
        )
        yield truncation(f"{message} Any later reports are lost.", Severity.NOTE)


def _kind(report: Report) -> FindingKind:
    other = FindingKind.CRASH if report.is_fatal else FindingKind.SANITIZER_REPORT
    return next((kind for part, kind in _KINDS.items() if re.search(part, report.title)), other)


def _parties(report: Report) -> list[Stack]:
    """The stacks at fault, without those that only say where a thread or an object came from."""
    parties = [each for each in report.stacks if each.access or each.mutex]
    return sorted(parties, key=lambda each: "previously" in each.heading) or report.stacks[:1]


def _finding(report: Report) -> Finding:
    kind, parties = _kind(report), _parties(report)
    if kind is FindingKind.LOCK_ORDER and report.cycle:
        deeds = ", ".join(_deed(stack) for stack in parties if "previously" not in stack.heading)
        message = f"Lock-order inversion, {report.cycle}: {deeds}."
    else:
        if kind is FindingKind.USE_AFTER_FREE and len(parties) == 2:
            parties[1].access = "free"  # which the report calls a write
        deeds = " against ".join(_deed(stack) for stack in parties)
        subject = f" on {report.subject}" if report.subject else ""
        message = sentence(f"{report.title}{subject}{f': {deeds}' if deeds else ''}")
    doubtful = kind is FindingKind.DATA_RACE and _has_libgomp_worker(report)
    return Finding(
        kind,
        Severity.WARNING if doubtful or kind is FindingKind.THREAD_LEAK else Severity.ERROR,
        message + _LIBGOMP * doubtful,
        tuple(stack.own for stack in parties if stack.own),
        tuple(dict.fromkeys(stack.thread for stack in parties if stack.thread is not None)),
        evidence=tuple(Evidence(each.heading, tuple(each.frames), each.thread) for each in report.stacks),
    )


def _has_libgomp_worker(report: Report) -> bool:
    """Whether libgomp started one of the racing threads. The stack that started it shows that.

    Where that stack is missing, libgomp's frames below the access do.
    """
    starts = [each for each in report.stacks if each.created and each.frames]
    started = {each.created: each.in_runtime and each.has_libgomp for each in starts}
    return any(started.get(each.thread, each.has_libgomp) for each in _parties(report) if each.thread)


def _inside_runtime(report: Report) -> bool:
    """Archer takes OpenMP's locks on the user's behalf, so an inversion in it is still the user's."""
    parties = _parties(report)
    return report.title.startswith("data race") and len(parties) > 1 and all(s.in_runtime for s in parties)


def _deed(stack: Stack) -> str:
    what = stack.access or (
        f"{stack.mutex} taken" if stack.mutex else "started" if stack.created else "found"
    )
    where = f" at {stack.own}" if stack.own else " inside the OpenMP runtime" if stack.in_runtime else ""
    who = {None: "", 0: " by the main thread"}.get(stack.thread, f" by thread T{stack.thread}")
    return f"{what}{where}{who}"


def _grouped(findings: list[Finding]) -> Finding:
    functions = dict.fromkeys(
        each.evidence[0].stack[0].function for each in findings if each.evidence[0].stack
    )
    message = (
        f"Reports from inside the OpenMP runtime: {len(findings)}, in {', '.join([*functions][:5])}. "
        "ThreadSanitizer cannot see how the runtime synchronises; run with Archer and "
        "TSAN_OPTIONS=ignore_noninstrumented_modules=1."
    )
    evidence = tuple(fact for each in findings for fact in each.evidence[:2])
    return replace(findings[0], severity=Severity.NOTE, message=message, evidence=evidence)


def _add_threads(trace: Trace) -> None:
    """Threads keep ThreadSanitizer's numbers."""
    numbers = [
        fact.thread for finding in trace.reported for fact in finding.evidence if fact.thread is not None
    ]
    count = max(numbers, default=-1) + 1
    enforce(count, MOST_THREADS, "threads and lanes")
    main = ThreadInfo(0, "main thread", ThreadType.INITIAL)
    trace.extend(
        Batch(threads=[ThreadInfo(number, f"T{number}") if number else main for number in range(count)])
    )
