"""Writes runtime events as LLVM 22's OMPT test tool prints them."""

from collections import defaultdict
from typing import BinaryIO

import msgspec
import numpy as np
from msgspec.structs import replace

from inspector.model.errors import InputError
from inspector.model.finding import FindingKind
from inspector.model.progress import Progress
from inspector.trace.events import CancelFlag, Kind, TaskStatus, ThreadType, split_membership
from inspector.trace.ompt_names import DEPENDENCE_TYPES, EVENT_NAMES, SITE_LINE
from inspector.trace.records import Ending
from inspector.trace.table import rows_of
from inspector.trace.trace import Trace

_NAMES = {event: name for name, event in reversed(EVENT_NAMES.items())}
_DEPENDENCE_NAMES: dict[int, str] = {number: name for name, number in DEPENDENCE_TYPES.items()}
_NAMED_WITHOUT_DETAIL = (Kind.THREAD_BEGIN, Kind.TASK_SCHEDULE, Kind.DEPENDENCE, Kind.CANCEL, Kind.NEST_LOCK)
_TASK_FLAGS = {"initial": 0, "implicit": 1, "explicit": 2, "target": 3, "taskwait": 4}
_TASK_FLAGS |= {"undeferred": 27, "untied": 28, "final": 29, "mergeable": 30, "merged": 31}
_TASK_ENDS = (TaskStatus.COMPLETE, TaskStatus.LATE_FULFILL, TaskStatus.CANCEL)
_REGIONS, _TASKS = 1 << 48, 2 << 48  # the tool's ids are unique across both
_NO_FRAMES = "parent_task_frame.exit=(nil), parent_task_frame.reenter=(nil)"
_LINES = 1 << 15


def write(trace: Trace, file: BinaryIO, progress: Progress) -> list[str]:
    events = trace.events
    if not events:
        raise InputError("this trace has no OpenMP events to write as an OMPT log")
    # A place that was known by its name alone gets a number for an address.
    sites = {
        site: replace(trace.sites[site], address=trace.sites[site].address or site)
        for site in np.unique(events["site"]).tolist()
    }
    file.write(b"0: NULL_POINTER=(nil)\n")
    file.writelines(
        b"%b%b\n" % (SITE_LINE.encode(), msgspec.json.encode(site)) for site in sites.values() if site.address
    )
    log = _Log(
        trace, {number: f"{site.address:#x}" if site.address else "(nil)" for number, site in sites.items()}
    )
    fields = ("thread", "kind", "detail", "site", "subject", "value")
    for done, event in enumerate(rows_of(*(events[name] for name in fields)), 1):
        log.add(*event)
        if not done % _LINES or done == len(events):
            progress("Writing the OMPT log", done / len(events))
            file.write("".join(log.lines).encode())
            log.lines.clear()
    cut = any(finding.kind is FindingKind.TRUNCATED_TRACE for finding in trace.reported)
    if trace.outcome.ending is Ending.EXITED if trace.outcome else not cut:
        file.write(b"0: ompt_event_runtime_shutdown\n")
    return [f"Left out {log.left_out:,} events that OMPT does not report."] if log.left_out else []


class _Log:
    def __init__(self, trace: Trace, pointers: dict[int, str]) -> None:
        self.lines: list[str] = []
        self.left_out = 0
        self._pointers = pointers
        self._tasks: dict[int, list[int]] = defaultdict(lambda: [0])  # by thread; the last is running
        self._leagues = set[int]()
        kinds = trace.events["kind"]
        self._dependent = set(trace.events["subject"][kinds == Kind.DEPENDENCE].tolist())
        self._open_list: tuple[int, int, list[str]] = (-1, -1, [])  # a thread, its task, the dependences

    def add(self, thread: int, kind: int, detail: int, site: int, subject: int, value: int) -> None:
        if kind == Kind.PARALLEL_END:
            detail = subject in self._leagues
        name = _NAMES.get((Kind(kind), 0 if kind in _NAMED_WITHOUT_DETAIL else detail))
        if name is None or (kind == Kind.DEPENDENCE and detail not in _DEPENDENCE_NAMES):
            self.left_out += 1
            return
        own = (thread + 1) << 48 | 1
        name, text = self._describe(
            name, own, Kind(kind), detail, f"codeptr_ra={self._pointers[site]}", subject, value
        )
        self.lines.append(f"{own}: ompt_event_{name}: {text}\n")
        if kind == Kind.TASK_SCHEDULE and detail in _TASK_ENDS:
            self.lines.append(f"{own}: ompt_event_task_end: task_id={_TASKS | value:x}\n")

    def _describe(
        self, name: str, thread: int, kind: Kind, detail: int, at: str, subject: int, value: int
    ) -> tuple[str, str]:
        tasks = self._tasks[thread]
        region, task = f"parallel_id={_REGIONS | subject:x}", f"{_TASKS | tasks[-1]:x}"
        match kind:
            case Kind.THREAD_BEGIN:
                thread_type = f"ompt_thread_{ThreadType(detail).name.lower()}={detail}"
                return name, f"thread_type={thread_type}, thread_id={thread}"
            case Kind.THREAD_END:
                return name, f"thread_id={thread}"
            case Kind.PARALLEL_BEGIN:
                self._leagues.update([subject] if detail else [])
                size = f"requested_{'num_teams' if detail else 'team_size'}={value}"
                return name, f"parent_task_id={task}, {_NO_FRAMES}, {region}, {size}, {at}, invoker=2"
            case Kind.PARALLEL_END:
                return name, f"{region}, task_id={task}, invoker=2, {at}"
            case Kind.IMPLICIT_TASK_BEGIN | Kind.IMPLICIT_TASK_END:
                return self._implicit_task(name, tasks, subject, value)
            case Kind.WORK_BEGIN | Kind.WORK_END:
                return name, f"{region}, task_id={task}, {at}, count={value}"
            case Kind.DISPATCH:
                chunk = f"chunk_start={value}, chunk_iterations={subject}"
                return name, f"parallel_id=0, task_id={task}, {at}, {chunk}"
            case Kind.MUTEX_ACQUIRE | Kind.LOCK_INIT:
                return name, f"wait_id={subject}, hint=0, impl=0, {at} "
            case Kind.MUTEX_ACQUIRED | Kind.MUTEX_RELEASED | Kind.LOCK_DESTROY:
                return name, f"wait_id={subject}, {at} "
            case Kind.NEST_LOCK:
                return name if value > 0 else "release_nest_lock_prev", f"wait_id={subject}, {at} "
            case Kind.TASK_CREATE:
                flags = "|".join(f"ompt_task_{flag}" for flag, bit in _TASK_FLAGS.items() if value >> bit & 1)
                parent, depends = f"{_TASKS | value >> 32:x}", "yes" if subject in self._dependent else "no"
                new = f"new_task_id={_TASKS | subject:x}, {at}, task_type={flags}={value & 0xFFFFFFFF}"
                return name, f"parent_task_id={parent}, {_NO_FRAMES}, {new}, has_dependences={depends}"
            case Kind.TASK_SCHEDULE:
                tasks[-1] = subject or tasks[-1]
                status = f"prior_task_status=ompt_task_{TaskStatus(detail).name.lower()}={detail}"
                return name, f"{_pair(value, subject)}, {status}"
            case Kind.DEPENDENCE:
                return name, self._dependences(thread, detail, subject, value)
            case Kind.TASK_DEPENDENCE:
                return name, _pair(value, subject)
            case Kind.FLUSH:
                return name, at
            case Kind.CANCEL:
                flags = "|".join(f"ompt_cancel_{flag.name}".lower() for flag in CancelFlag if detail & flag)
                return name, f"task_data={task}, flags={flags}={detail}, {at}"
        return name, f"{region}, task_id={task}, {at}"

    def _implicit_task(self, name: str, tasks: list[int], region: int, value: int) -> tuple[str, str]:
        task, size, number = split_membership(value)
        begins = name.endswith("begin")
        if begins:
            tasks.append(task)
        elif len(tasks) > 1:
            tasks.pop()
        ids = f"parallel_id={_REGIONS | region if begins else 0:x}, task_id={_TASKS | task:x}"
        if region and region not in self._leagues:
            return name, f"{ids}, team_size={size}, thread_num={number}"
        place = f"actual_parallelism={size if region else 1}, index={number if region else 1}"
        return name.replace("implicit", "initial"), f"{ids}, {place}{', flags=1' * begins}"

    def _dependences(self, thread: int, detail: int, task: int, variable: int) -> str:
        """A task's dependences share one line, which replaces the one written for those before."""
        listed = self._open_list[2]
        if self._open_list[:2] == (thread, task) and self.lines and "_dependences: " in self.lines[-1]:
            self.lines.pop()
        else:
            self._open_list = thread, task, (listed := [])
        listed.append(f"({variable:#x}, ompt_dependence_type_{_DEPENDENCE_NAMES[detail]})")
        return f"task_id={_TASKS | task:x}, deps=[{', '.join(listed)}], ndeps={len(listed)}"


def _pair(first: int, second: int) -> str:
    return f"first_task_id={first and _TASKS | first:x}, second_task_id={second and _TASKS | second:x}"
