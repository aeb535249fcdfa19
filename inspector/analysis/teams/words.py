"""Places and mutexes as messages name them."""

from collections.abc import Iterable

from inspector.ir.names import demangle
from inspector.model.location import Location
from inspector.trace.events import Mutex
from inspector.trace.trace import Trace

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
    places = (place for location in known for place in location.candidates())
    return tuple({(place.file, place.line or place.function): place for place in places}.values())


def location_of(trace: Trace, *site_ids: int) -> Location | None:
    """The first of these that is a place in the user's code."""
    return next(iter(locations_of(trace, site_ids)), None)


def name_mutex(trace: Trace, mutex: int, kind: int) -> str:
    noun = _MUTEX_NOUNS.get(Mutex(kind), "lock")
    name = trace.mutex_names.get(mutex, f"#{mutex}")
    if kind in (Mutex.CRITICAL, Mutex.ATOMIC, Mutex.ORDERED):  # these are named as their directive is
        name = name.removeprefix(noun.split()[0]).strip("( )")
    return f"{noun} {name}" if name else f"the {noun}"
