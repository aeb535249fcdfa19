"""Events and states in words."""

from enum import Enum

from inspector.analysis.teams.event import Event
from inspector.analysis.teams.index import TEAM_BARRIERS
from inspector.analysis.teams.words import name_mutex
from inspector.trace.events import (
    DETAIL_TYPES,
    MUTEX_KINDS,
    SYNC_KINDS,
    BarrierType,
    CancelFlag,
    Counter,
    Kind,
    Mutex,
    State,
    Sync,
    TaskFlag,
    counter_detail,
    split_membership,
)
from inspector.trace.trace import Trace

STATE_NAMES = {
    State.ABSENT: "not running",
    State.WORKING: "working",
    State.BARRIER: "waiting at a barrier",
    State.LOCK: "waiting for a lock",
    State.IDLE: "idle",
    State.TASK_WAIT: "waiting for tasks",
    State.BLOCKED: "blocked",
}
BARRIER_TYPE_NAMES = {
    BarrierType.PLAIN: "plain",
    BarrierType.FORK_JOIN: "fork/join",
    BarrierType.REDUCTION: "reduction",
}
_COUNTERS = {
    counter_detail(barrier, counter): f"{name} {counter.name.lower().replace('team_b', 'team b')}"
    for barrier, name in BARRIER_TYPE_NAMES.items()
    for counter in Counter
}


def name_kind(kind: int) -> str:
    return _spaced(Kind(kind))


def name_detail(kind: int, detail: int) -> str:
    if kind == Kind.BARRIER_COUNTER:
        return _COUNTERS.get(detail, "")
    if kind == Kind.CANCEL:
        return ", ".join(_spaced(flag) for flag in CancelFlag if detail & flag)
    if kind == Kind.PARALLEL_BEGIN:
        return "league" if detail else ""
    return next((_spaced(code) for code in DETAIL_TYPES.get(kind, ()) if code == detail), "")


def name_task_flags(flags: int) -> list[str]:
    return [_spaced(flag) for flag in TaskFlag if flags & flag and flag is not TaskFlag.EXPLICIT]


def describe_operands(trace: Trace, event: Event) -> str:
    """What the `subject` and `value` of an event say."""
    subject, value = event.subject, event.value
    match event.kind:
        case Kind.PARALLEL_BEGIN:
            return f"region {subject}, {value} requested"
        case Kind.IMPLICIT_TASK_BEGIN | Kind.IMPLICIT_TASK_END:
            task, size, number = split_membership(value)
            return f"region {subject}, task {task}, number {number}" + f" of {size}" * bool(size)
        case Kind.WORK_BEGIN:
            return f"region {subject}, count {value:,}"
        case Kind.DISPATCH:
            return f"{subject:,} from {value:,}"
        case Kind.TASK_CREATE:
            return ", ".join([f"task {subject}", f"child of {value >> 32}", *name_task_flags(value)])
        case Kind.TASK_SCHEDULE:
            return f"task {value} to task {subject}"
        case Kind.DEPENDENCE:
            return f"task {subject}, variable {value}"
        case Kind.TASK_DEPENDENCE:
            return f"task {subject} after task {value}"
        case Kind.NEST_LOCK:
            return f"{name_mutex(trace, subject, Mutex.NEST_LOCK)}, depth {value:+}"
        case Kind.TEAM:
            return f"region {subject}, team {value}"
        case Kind.BARRIER_COUNTER:
            return f"team {subject}, now {value:,}"
        case Kind.THREAD_BEGIN | Kind.THREAD_END | Kind.FLUSH:
            return ""
        case kind if kind in MUTEX_KINDS:
            return name_mutex(trace, subject, event.detail)
        case kind if kind in SYNC_KINDS and event.detail not in TEAM_BARRIERS:
            return _describe_wait(trace, event)
    return f"region {subject}"


def _describe_wait(trace: Trace, event: Event) -> str:
    if event.detail == Sync.PTHREAD_JOIN:
        return f"thread {event.subject}"
    if event.detail in (Sync.PTHREAD_BARRIER, Sync.PTHREAD_CONDITION):
        return trace.mutex_names.get(event.subject, f"#{event.subject}")
    return f"region {event.subject}"


def _spaced(code: Enum) -> str:
    return code.name.lower().replace("_", " ")
