"""Threads, places and mutexes as messages name them."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from inspector.ir.names import demangle
from inspector.model.location import Location
from inspector.trace.events import Mutex
from inspector.trace.trace import Trace

_MOST_RUNS = 12
_MUTEX_NOUNS = {
    Mutex.CRITICAL: "critical section",
    Mutex.ATOMIC: "atomic section",
    Mutex.ORDERED: "ordered section",
    Mutex.PTHREAD: "mutex",
    Mutex.PTHREAD_TRY: "mutex",
    Mutex.PTHREAD_READ: "read-write lock",
    Mutex.PTHREAD_WRITE: "read-write lock",
    Mutex.ONCE: "one-time initialiser",
}


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def name_threads(threads: Iterable[int]) -> str:
    """`thread 3`, `threads 0 and 2`, or `threads 1-7 and 9`."""
    ids = sorted(threads)
    runs: list[list[int]] = []
    for _, group in groupby(enumerate(ids), lambda pair: pair[1] - pair[0]):
        run = [thread for _, thread in group]
        runs += [run] if len(run) > 3 else [[thread] for thread in run]
    parts = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_MOST_RUNS]]
    if len(runs) > _MOST_RUNS:
        parts.append(f"{sum(map(len, runs[_MOST_RUNS:])):,} more")
    return f"{'thread' if len(ids) == 1 else 'threads'} {listed(parts)}"


def threads_do(threads: Sequence[int], singular: str, plural: str) -> str:
    return f"{name_threads(threads)} {singular if len(threads) == 1 else plural}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def name_site(trace: Trace, site_id: int) -> str:
    """The source line if known, else the function, else the address."""
    site = trace.sites[site_id]
    if site.in_runtime:
        return "an address inside the runtime"
    return (
        f"{site.address:#x}" if site.address and site.location == Location() else demangle(str(site.location))
    )


def at_site(trace: Trace, site_id: int) -> str:
    """` at hang.c:8`, ` in main`, or nothing if the place is unknown."""
    site = trace.sites[site_id]
    if not site_id or site.in_runtime:
        return ""
    return (
        f" {'in' if site.location.function and not site.location.line else 'at'} {name_site(trace, site_id)}"
    )


def locations_of(trace: Trace, site_ids: Iterable[int]) -> tuple[Location, ...]:
    """The distinct places in the user's code."""
    sites = (trace.sites[site_id] for site_id in site_ids)
    known = (site.location for site in sites if not site.in_runtime and site.location != Location())
    return tuple({(place.file, place.line or place.function): place for place in known}.values())


def location_of(trace: Trace, *site_ids: int) -> Location | None:
    """The first of these that is a place in the user's code."""
    return next(iter(locations_of(trace, site_ids)), None)


def name_mutex(trace: Trace, mutex: int, kind: int) -> str:
    noun = _MUTEX_NOUNS.get(Mutex(kind), "lock")
    name = trace.mutex_names.get(mutex, f"#{mutex}")
    if kind in (Mutex.CRITICAL, Mutex.ATOMIC, Mutex.ORDERED):  # these are named as their directive is
        name = name.removeprefix(noun.split()[0]).strip("( )")
    return f"{noun} {name}" if name else f"the {noun}"
