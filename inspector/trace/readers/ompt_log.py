"""Reads the text that LLVM's OMPT test tool prints. It holds no times, so an event's time is its number."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

import msgspec
import numpy as np

from inspector.algorithms.integers import signed
from inspector.model.errors import InputError
from inspector.trace.checks import Damage, check_site
from inspector.trace.events import Kind, membership
from inspector.trace.ompt_names import DEPENDENCE_TYPES, EVENT_NAMES, SITE_LINE
from inspector.trace.readers.assembler import RAW_EVENT, Assembler
from inspector.trace.readers.limits import MOST_THREADS, enforce
from inspector.trace.readers.numbering import Numbering
from inspector.trace.readers.source import Source, cut_record, truncation
from inspector.trace.records import Clock, Intake, Site
from inspector.trace.trace import Trace

_FIRST_LINE = b"0: NULL_POINTER="
# It begins with fixed text, so that searching a large source file for it is quick.
_SIGNATURE = re.compile(rb"ompt_event_(?<=\d: ompt_event_)\w+: \w+=\w")
_PREFIX = " ompt_event_"
# The tool makes a thread's id of its number and a count in the low 48 bits, which is 1 or 2. That tells
# it from digits that the program printed just before it.
_THREAD = re.compile(r"(\d{1,20}):(?: [A-Za-z_]\w*:)?\Z")
_COUNT_BITS = 48
_OWN_LINE = re.compile(
    r"\s*\d+: (task level|parallel level|NULL_POINTER|__builtin|current_address|fuzzy_address)"
)
_DEPENDENCE = re.compile(r"\((\w+|\(nil\)|-\d+), ompt_dependence_type_(\w+)\)")
_FIELD = re.compile(r"(\w+)=(?:[\w|]+=)?([^,\s]*)")
_WAIT_LINE = re.compile(r" ompt_event_wait_\w+: .*codeptr_ra=(\(nil\)|0x[1-9a-f][0-9a-f]*)$")
_NO_ID = ("0", "ffffffffffffffff", "18446744073709551615")
_BATCH = 1 << 16
_REMEMBERED_LINES = 1 << 16
_SHARED_LIBRARIES = 0x7000_0000_0000  # where Linux maps them on x86-64
_MODULE_SPAN = 1 << 20

Fields = dict[str, str]
# Detail, subject and value.
Meaning = tuple[int, int, int]
Row = tuple[int, int, int, int, int, int]


def recognises(head: bytes) -> bool:
    return bool(_SIGNATURE.search(head)) or (
        len(head) > 1 and _FIRST_LINE.startswith(head[: len(_FIRST_LINE)])
    )


def read(source: Source) -> Trace:
    log = _Log()
    for block in source.whole_lines():
        log.take(block.decode(errors="replace"))
    last = source.partial_line.decode(errors="replace")
    if is_whole := log.is_whole(last):
        log.take(last)
    trace = log.finish()
    if last and not is_whole and not log.shut_down:
        trace.reported.append(cut_record(source.partial_line, "a line"))
    elif not log.shut_down:
        message = (
            "The log ends before the runtime's shutdown: the program was ended early, or the file is cut."
        )
        trace.reported.append(truncation(f"{message} Any later events are lost."))
    return trace


class _Log:
    def __init__(self) -> None:
        self.shut_down = False
        self._trace = Trace(Clock.ORDER, "OMPT log")
        self._known_sites: dict[int, Site] = {}
        self._assembler = Assembler(
            self._trace, lambda address: self._known_sites.get(address, Site(address))
        )
        self._read, self._skipped = Counter[str](), Counter[str]()
        self._rows: list[Row] = []
        self._parsed: dict[str, tuple[str, Row]] = {}  # a loop prints the same lines again and again
        # Ids are only compared, so it does not matter that one dialect prints them in hexadecimal.
        self._threads, self._regions, self._tasks = Numbering[str](), Numbering[str]("0"), Numbering[str]("0")
        self._league = self._runs = 0
        self._meanings: dict[Kind, Callable[[str, Fields], Meaning]] = {
            Kind.THREAD_BEGIN: lambda _, fields: (min(int(fields["thread_type"]), 3), 0, 0),
            Kind.PARALLEL_BEGIN: self._fork,
            Kind.PARALLEL_END: lambda _, fields: (0, self._regions[fields["parallel_id"]], 0),
            Kind.IMPLICIT_TASK_BEGIN: self._implicit_task,
            Kind.WORK_BEGIN: lambda _, fields: (0, 0, _integer(fields["count"])),
            Kind.WORK_END: lambda _, fields: (0, 0, _integer(fields["count"])),
            Kind.DISPATCH: self._chunk,
            Kind.NEST_LOCK: lambda name, fields: (0, _wait_id(fields), 1 if name[0] == "a" else -1),
            Kind.TASK_CREATE: self._new_task,
            Kind.TASK_SCHEDULE: lambda _, fields: (int(fields["prior_task_status"]), *self._pair(fields)),
            Kind.TASK_DEPENDENCE: lambda _, fields: (0, *self._pair(fields)),
            Kind.CANCEL: lambda _, fields: (int(fields["flags"]), 0, 0),
        }

    def take(self, text: str) -> None:
        self._runs += text.count(_FIRST_LINE.decode())
        if self._runs > 1:
            raise InputError("this log holds several processes, whose ids collide; give each its own file")
        names, rows, parsed = [], self._rows, self._parsed
        for line in text.splitlines():
            if known := parsed.get(line):
                names.append(known[0])
                rows.append(known[1])
            elif _PREFIX in line:
                self._take_event(line)
            elif line.startswith(SITE_LINE):
                self._take_site(line)
            elif _OWN_LINE.match(line):
                self._skipped["the tool's lines that are not events"] += 1
            elif line.strip():
                self._skipped["lines of program output"] += 1
        self._read.update(names)
        if len(parsed) > _REMEMBERED_LINES:
            parsed.clear()
        if len(rows) >= _BATCH:
            self._flush()

    def is_whole(self, line: str) -> bool:
        """For one without a line end. The address that ends a wait is whole if an earlier event has it."""
        if wait := _WAIT_LINE.search(line):
            self._flush()
            address = _integer(wait[1]) % (1 << 64)
            return any(site.address == address for site in self._trace.sites)
        return line.endswith("ompt_event_runtime_shutdown")

    def _take_site(self, line: str) -> None:
        with suppress(msgspec.DecodeError, Damage):
            site = msgspec.json.decode(line.removeprefix(SITE_LINE), type=Site)
            check_site(site)
            self._known_sites[site.address] = site

    def _take_event(self, line: str) -> None:
        before, _, rest = line.partition(_PREFIX)
        name, _, text = rest.rstrip().partition(":")
        if name not in EVENT_NAMES:
            self._read[name[:40]] += 1
            self.shut_down |= name == "runtime_shutdown"
            if name not in ("runtime_shutdown", "task_end"):  # the latter repeats a task_schedule
                self._skipped["events of an unknown kind"] += 1
            return
        kind, detail = EVENT_NAMES[name]
        try:
            thread, fields = self._thread(before), dict(_FIELD.findall(text))
            if kind == Kind.DEPENDENCE:
                task = self._task(fields["task_id"])
                self._rows += [
                    (thread, kind, DEPENDENCE_TYPES[type_name], 0, task, _integer(variable))
                    for variable, type_name in _DEPENDENCE.findall(text)
                ]
            else:
                meaning = self._meanings.get(kind)
                own, subject, value = meaning(name, fields) if meaning else (0, _wait_id(fields), 0)
                address = _integer(fields.get("codeptr_ra", "0")) % (1 << 64)
                self._rows.append(row := (thread, kind, (detail or own) & 0xFF, address, subject, value))
                self._parsed[line] = name, row
            self._read[name] += 1
        except (KeyError, ValueError):
            self._skipped["garbled events"] += 1

    def _thread(self, before: str) -> int:
        match = _THREAD.search(before[-64:])
        if match is None:
            raise ValueError(before)
        digits = match[1]
        if digits not in self._threads:
            endings = (digits[start:] for start in range(len(digits) - 14))
            digits = next(
                (end for end in endings if end[0] != "0" and int(end) % (1 << _COUNT_BITS) < 3), digits
            )
            enforce(len(self._threads), MOST_THREADS, "threads and lanes")
        return self._threads[digits]

    def _task(self, name: str) -> int:
        return 0 if name in _NO_ID else self._tasks[name]

    def _pair(self, fields: Fields) -> tuple[int, int]:
        first = self._task(fields["first_task_id"])
        return self._task(fields["second_task_id"]), first

    def _fork(self, name: str, fields: Fields) -> Meaning:
        region = self._regions[fields["parallel_id"]]
        if name == "teams_begin":
            self._league = region
        return 0, region, _integer(fields.get("requested_team_size") or fields["requested_num_teams"])

    def _implicit_task(self, name: str, fields: Fields) -> Meaning:
        if name == "implicit_task_begin":
            region = self._regions[fields["parallel_id"]]
            size, number = fields["team_size"], fields["thread_num"]
        elif fields["actual_parallelism"] == fields["index"]:  # a thread's own initial task has both at 1
            region, size, number = 0, "1", "0"
        else:  # the tool has overwritten the league's id
            region, size, number = self._league, fields["actual_parallelism"], fields["index"]
        if not 0 <= int(number) < int(size) <= 0xFFFF:
            raise ValueError(size)
        return 0, region, membership(self._task(fields["task_id"]), int(size), int(number))

    def _chunk(self, _: str, fields: Fields) -> Meaning:
        return 0, min(abs(int(fields["chunk_iterations"])), 0xFFFFFFFF), _integer(fields["chunk_start"])

    def _new_task(self, _: str, fields: Fields) -> Meaning:
        parent = self._task(fields["parent_task_id"])
        return 0, self._task(fields["new_task_id"]), parent << 32 | int(fields["task_type"]) & 0xFFFFFFFF

    def _flush(self) -> None:
        first = len(self._trace.events)
        self._assembler.feed(
            np.array([(time, *row) for time, row in enumerate(self._rows, first)], RAW_EVENT)
        )
        self._rows.clear()

    def finish(self) -> Trace:
        self._flush()
        trace = self._trace
        if not self._known_sites:
            _guess_runtime_sites(trace)
        trace.intake = Intake(
            self._read.total(), dict(self._read), dict(self._skipped + self._assembler.skipped)
        )
        return trace


def _integer(text: str) -> int:
    return 0 if text == "(nil)" else signed(int(text, 0))


def _wait_id(fields: Fields) -> int:
    return int(fields.get("wait_id", "0"), 16) % (1 << 64)


def _guess_runtime_sites(trace: Trace) -> None:
    """A log has no map of modules. A library is the user's if it starts a region, or locks and unlocks."""

    def addresses(kind: Kind) -> set[int]:
        sites = np.unique(trace.events["site"][trace.events["kind"] == kind])
        return {trace.sites[site].address for site in sites.tolist() if site}

    def modules(addresses: set[int]) -> set[int]:
        return {address // _MODULE_SPAN + near for address in addresses for near in (-1, 0, 1)}

    forks, locks, unlocks = map(addresses, (Kind.PARALLEL_BEGIN, Kind.MUTEX_ACQUIRE, Kind.MUTEX_RELEASED))
    if forks and min(forks) < _SHARED_LIBRARIES:
        libraries = modules(forks) | modules(locks) & modules(unlocks - locks)
        trace.sites = [
            Site(site.address, in_runtime=True)
            if site.address >= _SHARED_LIBRARIES and site.address // _MODULE_SPAN not in libraries
            else site
            for site in trace.sites
        ]
