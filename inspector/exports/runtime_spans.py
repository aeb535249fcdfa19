"""A thread's runtime events as named spans, for formats that know nothing of OpenMP."""

from functools import cache

from inspector.analysis.teams.barrier import barrier_site
from inspector.analysis.teams.labels import name_detail, name_kind
from inspector.trace.arguments import Arguments
from inspector.trace.events import MUTEX_TRIES, Kind, Sync, TaskStatus
from inspector.trace.readers.runtime_arguments import BEGINS, ENDS, MUTEX, MUTEX_EVENTS, MUTEX_NAME, REGION
from inspector.trace.table import rows_of
from inspector.trace.trace import Trace

# The names follow EZTrace's, and our reader maps them back to events.
_BARRIERS = {
    Sync.BARRIER_IMPLICIT: "implicit barrier",
    Sync.BARRIER_WORKSHARE: "workshare barrier",
    Sync.BARRIER_PARALLEL: "join barrier",
    Sync.BARRIER_EXPLICIT: "barrier",
    Sync.BARRIER_IMPLEMENTATION: "barrier",
}
_CLOSES = {
    Kind.PARALLEL_END: Kind.PARALLEL_BEGIN,
    Kind.IMPLICIT_TASK_END: Kind.IMPLICIT_TASK_BEGIN,
    Kind.WORK_END: Kind.WORK_BEGIN,
    Kind.WAIT_END: Kind.WAIT_BEGIN,
    Kind.MASKED_END: Kind.MASKED_BEGIN,
    Kind.REDUCTION_END: Kind.REDUCTION_BEGIN,
    Kind.MUTEX_ACQUIRED: Kind.MUTEX_ACQUIRE,
    Kind.NEST_LOCK: Kind.MUTEX_ACQUIRE,
}
_OPENS = frozenset(_CLOSES.values())
_UNWRITTEN = (Kind.SYNC_BEGIN, Kind.SYNC_END, Kind.TEAM, Kind.BARRIER_COUNTER)  # a wait stands for its scope
_FIELDS = ("time", "kind", "detail", "site", "subject", "value")
_DEEPEST_SEARCH = 64

NEVER = 1 << 63  # the end of a span that has none
Span = tuple[int, int, str, Arguments]  # start, end, name and arguments


def runtime_spans(trace: Trace, thread: int) -> list[Span]:
    """An event that neither opens nor closes a scope is a span of no length."""
    spans: list[Span] = []
    scopes: list[tuple[int, int]] = []  # the kind that opened each, or a task's negated id; and its span

    def close(key: int, time: int, event: tuple[int, int, int] | None = None) -> bool:
        """A scope that was opened later and never closed, such as GCC's `single`, keeps no length."""
        for depth in reversed(range(len(scopes))[-_DEEPEST_SEARCH:]):
            if scopes[depth][0] == key:
                start, _, name, arguments = spans[scopes[depth][1]]
                spans[scopes[depth][1]] = start, time, name, arguments
                if event:
                    arguments[ENDS] = event
                del scopes[depth:]
                return True
        return False

    @cache
    def name_of(kind: int, detail: int, site: int) -> str:
        place = trace.sites[site].location
        return f"OpenMP {_construct(Kind(kind), detail)}{f' @{place}' if place.line else ''}"

    named = 0  # the site that the latest barrier gave as its own
    rows = trace.tracks[thread].events["row"]
    for time, kind, detail, site, subject, value in rows_of(*(trace.events[name][rows] for name in _FIELDS)):
        if kind == Kind.SYNC_BEGIN:
            named = value if detail in _BARRIERS and detail != Sync.BARRIER_PARALLEL else 0
        elif kind == Kind.WAIT_BEGIN:
            site = barrier_site(trace, site, named)
        event = (kind, detail, value * (kind == Kind.NEST_LOCK)) if kind in MUTEX_EVENTS else None
        if kind in _UNWRITTEN or (kind in _CLOSES and close(_CLOSES[kind], time, event)):
            continue
        if kind == Kind.TASK_SCHEDULE and detail in (TaskStatus.SWITCH, TaskStatus.YIELD):
            scopes.append((-subject, len(spans)))
        elif kind == Kind.TASK_SCHEDULE and close(-value, time):
            continue
        elif kind in _OPENS and not (kind == Kind.MUTEX_ACQUIRE and detail in MUTEX_TRIES):
            scopes.append((kind, len(spans)))
        is_initial = kind == Kind.IMPLICIT_TASK_BEGIN and not subject
        arguments: Arguments = {}
        if event:
            name = trace.mutex_names.get(subject, f"#{subject}")
            arguments = {MUTEX_NAME: name, MUTEX: subject, BEGINS: event}
        elif kind == Kind.IMPLICIT_TASK_BEGIN and subject:
            arguments = {REGION: subject}
        spans.append((time, time, name_of(kind, is_initial or detail, site), arguments))
    for _, index in scopes:
        spans[index] = spans[index][0], NEVER, *spans[index][2:]
    return spans


def _construct(kind: Kind, detail: int) -> str:
    match kind:
        case Kind.IMPLICIT_TASK_BEGIN:
            return "initial task" if detail else "implicit task"
        case Kind.WAIT_BEGIN:
            return _BARRIERS.get(Sync(detail)) or name_detail(kind, detail)
        case Kind.WORK_BEGIN:
            return name_detail(kind, detail)
        case Kind.MUTEX_ACQUIRE:
            return "try mutex" if detail in MUTEX_TRIES else "acquire mutex"
        case Kind.MUTEX_RELEASED:
            return "release mutex"
        case Kind.TASK_SCHEDULE if detail in (TaskStatus.SWITCH, TaskStatus.YIELD):
            return "task"
        case Kind.PARALLEL_BEGIN | Kind.MASKED_BEGIN | Kind.REDUCTION_BEGIN:
            return kind.name.lower().removesuffix("_begin")
    return name_kind(kind)
