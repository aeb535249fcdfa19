"""Reads the reports of ThreadSanitizer, with or without Archer, as findings."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.model.outlined import is_outlined
from inspector.model.words import sentence
from inspector.trace.events import ThreadType
from inspector.trace.readers.limits import MOST_THREADS, enforce
from inspector.trace.readers.source import Source, truncation
from inspector.trace.records import Clock, Intake, ThreadInfo
from inspector.trace.trace import Batch, Trace

_TITLE_TEXT = r": ThreadSanitizer: (.{1,200}?) (?:\(pid=\d|on (?:unknown )?address 0x[\da-f]+ \(pc 0x)"
_TITLE = re.compile(f"(?:WARNING|ERROR){_TITLE_TEXT}")
_SIGNATURE = re.compile(_TITLE_TEXT.encode())  # it begins with fixed text, which is quick to search for
_RULE = "=" * 18
_CUT_OPENING = re.compile(rb"={1,18}(?:\n(?:W[A-Z]*(?:: ?(?:T[^\n]*)?)?)?)?")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_FRAME = re.compile(r"#\d+ (?:0x\w+ in )?(.*?)(?: \(([^()\s]+)\+0x\w+\))?(?: \(BuildId: \w+\))?")
_BEFORE_PLACE = re.compile(r" (?=/|\S*$)")  # a signature and a path may both hold blanks
_PLACE = re.compile(r"(.*?):(\d{1,9})(?::(\d{1,9}))?")
_ACCESS = re.compile(r"(?:Previous )?((?:atomic )?(?:read|write)) of size", re.IGNORECASE)
_ACQUISITION = re.compile(r"Mutex \S+ (?:previously )?acquired")
_THREAD = re.compile(r"(?:by|in) (?:thread T(\d{1,9})|(main) thread)")
_OBJECT = re.compile(r"Location is (?:global '(.*)' of size|(heap block|stack of .*|TLS of .*)\b)")
_RUNTIME_MODULE = re.compile(r"lib(?:i?omp|gomp|archer)")
_RUNTIME_SOURCE = re.compile(
    r"openmp/(?:runtime|tools)/|libgomp/|(?:^|/)(?:kmp_\w+|z_Linux_util|ompt-tsan)\."
)
_LIBRARY_SOURCE = re.compile(
    r"compiler-rt/|libsanitizer/|(?:^|/)(?:tsan|sanitizer)_\w+\.(?:cc|cpp|inc)$|^/usr/include/|/include/c\+\+/"
)
_LONGEST_LINE = 1 << 13
_KINDS = {
    "data race": FindingKind.DATA_RACE,
    "lock-order-inversion": FindingKind.LOCK_ORDER,
    "stack-overflow": FindingKind.STACK_OVERFLOW,
    "heap-use-after-free": FindingKind.DATA_RACE,
    "double lock": FindingKind.DEADLOCK,
}


@dataclass
class _Stack:
    heading: str
    thread: int | None
    frames: list[Location] = field(default_factory=list)
    own: Location | None = None  # the innermost frame of the user's that has a line
    in_runtime: bool = False  # the runtime, and not the user's code, made the access

    def add(self, function_and_place: str, module: str) -> None:
        *before, place = _BEFORE_PLACE.split(function_and_place, 1)
        function = "".join(before)
        match = _PLACE.fullmatch(place)
        function = module if function in ("<null>", "") else function
        frame = (
            Location(match[1], int(match[2]), function, int(match[3] or 0))
            if match
            else Location(function=function)
        )
        self.frames.append(frame)
        if self.own is None and not self.in_runtime:
            if _RUNTIME_MODULE.match(module) or _RUNTIME_SOURCE.search(frame.file):
                self.in_runtime = True
            elif frame.line and not _LIBRARY_SOURCE.search(frame.file):
                self.own = frame
            elif is_outlined(function):  # the user's, built without -g
                self.own = next(each for each in self.frames if each.function)


@dataclass
class _Report:
    title: str
    stacks: list[_Stack] = field(default_factory=list)
    subject: str = ""
    cycle: str = ""

    def take(self, line: str) -> None:
        if frame := line.startswith("#") and _FRAME.fullmatch(line):
            if not self.stacks:
                self.stacks.append(_Stack(self.title, None))
            self.stacks[-1].add(frame[1], frame[2] or "")
        elif line.startswith("Cycle in lock order graph:"):
            self.cycle = re.sub(r" \(0x\w+\)", "", line.partition(": ")[2])
        elif line.endswith(":") or _OBJECT.match(line):
            if found := _OBJECT.match(line):
                self.subject = f"`{found[1]}`" if found[1] else f"the {found[2]}"
            named = _THREAD.search(line)
            same = self.stacks[-1].thread if self.stacks and "same thread" in line else None
            self.stacks.append(_Stack(line.removesuffix(":"), int(named[1] or 0) if named else same))

    @property
    def parties(self) -> list[_Stack]:
        """The stacks at fault, without those that only say where a thread or an object came from."""
        parties = [
            each for each in self.stacks if _ACCESS.match(each.heading) or _ACQUISITION.match(each.heading)
        ]
        return sorted(parties, key=lambda each: "previously" in each.heading) or self.stacks[:1]

    def finding(self) -> Finding:
        kind = next(
            (kind for start, kind in _KINDS.items() if self.title.startswith(start)), FindingKind.CRASH
        )
        parties = self.parties
        deeds = " against ".join(_deed(stack) for stack in parties)
        if kind is FindingKind.LOCK_ORDER:
            deeds = ", ".join(_deed(stack) for stack in parties if "previously" not in stack.heading)
            message = f"Lock-order inversion, {self.cycle}: {deeds}."
        else:
            subject = f" on {self.subject}" if self.subject else ""
            message = sentence(f"{self.title}{subject}{f': {deeds}' if deeds else ''}")
        return Finding(
            kind,
            Severity.WARNING if self.title.startswith("thread leak") else Severity.ERROR,
            message,
            tuple(stack.own for stack in parties if stack.own),
            tuple(dict.fromkeys(stack.thread for stack in parties if stack.thread is not None)),
            evidence=tuple(Evidence(each.heading, tuple(each.frames), each.thread) for each in self.stacks),
        )

    @property
    def inside_runtime(self) -> bool:
        """Archer takes OpenMP's locks on the user's behalf, so an inversion in it is still the user's."""
        return (
            self.title.startswith("data race")
            and bool(self.parties)
            and all(s.in_runtime for s in self.parties)
        )


def recognises(head: bytes) -> bool:
    return bool(_SIGNATURE.search(head)) or (len(head) > 1 and bool(_CUT_OPENING.fullmatch(head[:200])))


def read(source: Source) -> Trace:
    reports: list[_Report] = []
    current, skipped, counted = None, Counter[str](), False
    margin = 0  # of a time or a rank that a build log or a launcher puts before each line
    for line in _lines(source):
        if title := _TITLE.search(line):
            skipped["reports that are cut short"] += current is not None
            current, counted, margin = _Report(title[1]), False, len(line[: title.start()].partition("==")[0])
        elif current and "SUMMARY: ThreadSanitizer" in line:
            reports.append(current)
            current = None
        elif current:
            current.take(" ".join(line[margin:].split()))
        elif "ThreadSanitizer: reported" in line or line.endswith("ABORTING"):
            counted = True
        elif line and not line.endswith(_RULE):
            skipped["lines of other output"] += 1
    trace = Trace(Clock.ORDER, "ThreadSanitizer report")
    trace.findings = [report.finding() for report in reports if not report.inside_runtime]
    if inside := [report.finding() for report in reports if report.inside_runtime]:
        trace.findings.append(_grouped(inside))
    _add_threads(trace)
    skipped["reports that are cut short"] += current is not None
    if cut := skipped["reports that are cut short"]:
        trace.findings.append(
            truncation(f"{cut} of the reports are cut short, and are lost with any later ones.")
        )
    elif not counted:
        message = (
            "The file lacks the closing count of warnings: the program was ended early, or the file is cut."
        )
        trace.findings.append(truncation(f"{message} Any later reports are lost.", Severity.NOTE))
    trace.intake = Intake(len(reports), dict(Counter(report.title for report in reports)), dict(+skipped))
    return trace


def _lines(source: Source) -> Iterator[str]:
    def split(data: bytes) -> Iterator[str]:
        return (
            line.rstrip()[:_LONGEST_LINE]
            for line in _COLOUR.sub("", data.decode(errors="replace")).splitlines()
        )

    for block in source.whole_lines():
        yield from split(block)
    if source.partial_line.endswith((b" warnings", b"ABORTING")):
        yield from split(source.partial_line)


def _deed(stack: _Stack) -> str:
    access, lock = _ACCESS.match(stack.heading), _ACQUISITION.match(stack.heading)
    what = access[1].lower() if access else f"{stack.heading.split()[1]} taken" if lock else "found"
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
        fact.thread for finding in trace.findings for fact in finding.evidence if fact.thread is not None
    ]
    count = max(numbers, default=-1) + 1
    enforce(count, MOST_THREADS, "threads and lanes")
    main = ThreadInfo(0, "main thread", ThreadType.INITIAL)
    trace.extend(
        Batch(threads=[ThreadInfo(number, f"T{number}") if number else main for number in range(count)])
    )
