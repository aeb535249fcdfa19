"""Picks ThreadSanitizer's reports out of a log, among whatever else the program and its launcher wrote."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from inspector.model.location import Location
from inspector.model.outlined import is_outlined
from inspector.trace.readers.source import Source

_RULE = re.compile(r"(?<!=)={18}$")
_WARNING = re.compile(r"WARNING: ThreadSanitizer: (.{1,200}?) \(pid=\d")
_ERROR = re.compile(r"(?:==\d+==)?ERROR: ThreadSanitizer:? (.+?)(?: on (?:unknown )?address .*)?$")
_SUMMARY = re.compile(r"SUMMARY: ThreadSanitizer: (.+?)(?: (\S+:\d+| ?\(\S+\+0x.*?)(?: in (.*))?)?$")
_COUNT = re.compile(r"ThreadSanitizer: reported (\d{1,9}) warnings")
_FAILURE = re.compile(
    r"FATAL: ThreadSanitizer.*|ThreadSanitizer: (?:CHECK failed|.*(?:Dying|finished with ignores enabled)).*"
)
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|\0")  # colours, and padding
_FRAME = re.compile(
    r"#(\d+) (?:0x\w+ in )?(.*?(?::\d+|<null>)|.*?(?= \())"
    r"(?: \((?:([^()]+)\+0x\w+|0x\w+|<unknown module>)\))?(?: \(BuildId: \w+\))?$"
)
_BEFORE_PLACE = re.compile(r" (?=/|\S*$)")  # a signature and a path may both hold blanks
_PLACE = re.compile(r"(.*?):(\d{1,9})(?::(\d{1,9}))?")
_HEADING = re.compile(
    r"(?:Previous )?(?P<access>(?i:(?:atomic )?(?:read|write)(?= of size)|(?:modifying|read-only) access))"
    r" .*:$"
    r"|Mutex (?P<mutex>\S+) (?:previously )?acquired .*:$"
    r"|Thread T(?P<created>\d{1,9}) .*:$"
    r"|Location is (?:global '(?P<variable>.*)' of size"
    r"|(?P<object>heap block|file descriptor \d+|(?:stack|TLS) of .*\b)|.*:$).*"
    r"|(?:Mutex \S+ .*created at|As if synchronized via sleep|Signal \d+ handler invoked at|\band):$"
)
_CYCLE = re.compile(r"Cycle in lock order graph: (.*)")
_THREAD = re.compile(r"(?:by|in) (?:thread T(\d{1,9})|(main) thread)")
_RUNTIME_MODULE = re.compile(r"lib(?:i?omp|gomp|archer)")
_RUNTIME_SOURCE = re.compile(
    r"openmp/(?:runtime|tools)/|libgomp/|(?:^|/)(?:kmp_\w+|z_Linux_util|ompt-tsan)\."
)
_LIBRARY_MODULE = re.compile(r"lib(?:tsan|clang_rt|pthread|(?:c|stdc\+\+|c\+\+)\.so)")
_LIBRARY_SOURCE = re.compile(
    r"compiler-rt/|libsanitizer/|(?:^|/)(?:tsan|sanitizer)_\w+\.(?:cc|cpp|inc)$|^/usr/include/|/include/c\+\+/"
)
_LINE_END = 1 << 12  # characters that are kept at each end of a longer line
_TAG = re.compile(r" *(\d+:(?= )|\[\d{1,6}(?:,\d+)?\])")  # as srun and mpirun label each process's lines


@dataclass
class Stack:
    heading: str
    thread: int | None = None
    access: str = ""  # such as `atomic write`
    mutex: str = ""  # that is acquired here
    created: int | None = None  # the thread that is started here
    frames: list[Location] = field(default_factory=list)
    own: Location | None = None  # the innermost frame of the user's that has a line
    in_runtime: bool = False  # the runtime, and not the user's code, made the access
    has_libgomp: bool = False

    def add(self, function_and_place: str, module: str) -> None:
        *before, place = _BEFORE_PLACE.split(function_and_place, 1)
        function = "".join(before)
        match, unnamed = _PLACE.fullmatch(place), function in ("<null>", "")
        function = module if unnamed else function
        frame = (
            Location(match[1], int(match[2]), function, int(match[3] or 0))
            if match
            else Location(function=function)
        )
        self.frames.append(frame)
        if not function.startswith("__kmp"):  # libomp may be installed under libgomp's name
            self.has_libgomp |= module.startswith("libgomp") or function.startswith("gomp_")
        if self.own is None and not self.in_runtime:
            if self.has_libgomp or _RUNTIME_MODULE.match(module) or _RUNTIME_SOURCE.search(frame.file):
                self.in_runtime = True
            elif frame.line and not _LIBRARY_SOURCE.search(frame.file):
                self.own = frame
            elif is_outlined(function) or (unnamed and module and not _LIBRARY_MODULE.match(module)):
                # The user's, built without -g or stripped.
                self.own = next(each for each in self.frames if each.function)


@dataclass
class Report:
    title: str
    is_fatal: bool = False  # it ended the program
    is_whole: bool = False
    stacks: list[Stack] = field(default_factory=list)
    subject: str = ""
    cycle: str = ""

    def take(self, line: str) -> None:
        """A line may begin with a time, a rank, or output that lacked a line end."""
        if frame := "#" in line and _FRAME.search(line):
            if not self.stacks or (frame[1] == "0" and self.stacks[-1].frames):
                self.stacks.append(Stack(self.title))
            self.stacks[-1].add(frame[2], frame[3] or "")
        elif cycle := _CYCLE.search(line):
            self.cycle = re.sub(r" \(0x\w+\)", "", cycle[1])
        elif heading := _HEADING.search(line):
            self._begin_stack(heading)
        elif _RULE.search(line) or line.endswith("==ABORTING") or "==HINT: " in line:
            self.is_whole = True

    def _begin_stack(self, heading: re.Match[str]) -> None:
        if heading["variable"] or heading["object"]:
            self.subject = f"`{heading['variable']}`" if heading["variable"] else f"the {heading['object']}"
        named = _THREAD.search(heading[0])
        same = self.stacks[-1].thread if self.stacks and "same thread" in heading[0] else None
        self.stacks.append(
            Stack(
                heading[0].removesuffix(":"),
                int(named[1] or 0) if named else same,
                (heading["access"] or "").lower(),
                heading["mutex"] or "",
                int(heading["created"]) if heading["created"] else None,
            )
        )


class Log:
    def __init__(self, source: Source) -> None:
        self.reports: list[Report] = []
        self.failures: list[str] = []  # of ThreadSanitizer itself
        self.missing = 0  # reports that a closing count has, and the log does not
        self.is_closed = False  # the count of warnings, or the program's end, follows the last report
        self.skipped = Counter[str]()
        self._summaries = 0
        self._by_tag: dict[str, Report] = {}  # each process's latest
        for line in _lines(source):
            self.is_closed |= line.endswith("==ABORTING")
            if "ThreadSanitizer" in line and self._take_notice(line):
                continue
            if report := self._owner(line):
                report.take(" ".join(line.split()))
            elif line and not _RULE.search(line):
                self.skipped["lines of other output"] += 1

    def _take_notice(self, line: str) -> bool:
        if title := _WARNING.search(line) or _ERROR.search(line):
            self.reports.append(Report(title[1], is_fatal=title.re is _ERROR))
            self.is_closed = title.re is _ERROR
            if tag := _TAG.match(line):
                self._by_tag[tag[1]] = self.reports[-1]
        elif summary := _SUMMARY.search(line):
            self._take_summary(summary, self._owner(line))
        elif count := _COUNT.search(line):
            self.missing, self.is_closed = max(self.missing, int(count[1]) - len(self.reports)), True
        elif failure := _FAILURE.search(line):
            self.failures.append(failure[0])
            self.is_closed = True
        else:
            return False
        return True

    def _take_summary(self, summary: re.Match[str], report: Report | None) -> None:
        self._summaries += 1
        if self._summaries > len(self.reports):  # all that is left of its report, as after `tail` or `grep`
            self.reports.append(Report(summary[1], stacks=[Stack(summary[1])]))
            if summary[2]:
                self.reports[-1].stacks[0].add(f"{summary[3] or '<null>'} {summary[2]}", "")
        elif report:
            report.is_whole = True

    def _owner(self, line: str) -> Report | None:
        report = self.reports[-1] if self.reports else None
        if self._by_tag and (tag := _TAG.match(line)):
            # Under a new tag, a rule opens another process's report. Other lines may only bear a later time.
            report = self._by_tag.get(tag[1], None if _RULE.search(line) else report)
        return None if report is None or report.is_whole else report


def _lines(source: Source) -> Iterator[str]:
    def split(data: bytes) -> Iterator[str]:
        for line in map(str.rstrip, _INVISIBLE.sub("", data.decode(errors="replace")).splitlines()):
            yield line if len(line) <= 2 * _LINE_END else f"{line[:_LINE_END]}...{line[-_LINE_END:]}"

    for block in source.whole_lines():
        yield from split(block)
    for line in split(source.partial_line):
        if line.endswith((" warnings", "ABORTING")) or _RULE.search(line) or _WARNING.search(line):
            yield line
