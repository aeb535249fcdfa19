"""Collects the regions and lock events of one location in an OTF2 archive."""

from array import array
from collections import Counter
from collections.abc import Callable

import numpy as np

from inspector.model.location import Location
from inspector.trace.events import Kind, Mutex
from inspector.trace.readers.nesting import END
from inspector.trace.table import Column

_EZTRACE_LOCKING = "OpenMP acquire mutex"
_LOCKING = (_EZTRACE_LOCKING, "omp_set_lock", "omp_set_nest_lock", "!$omp critical", "pthread_mutex_lock")


class ThreadEvents:
    def __init__(self, thread: int, places: list[Location], sites: Callable[[int], int], fork: int) -> None:
        self.times, self.marks = array("Q"), array("I")
        self.locks: list[tuple[int, ...]] = []
        self.read, self.skipped = Counter[str](), Counter[str]()
        self._thread, self._places, self._sites, self._fork = thread, places, sites, fork
        self._open: list[tuple[int, int]] = []  # site, and the position of its mark
        self._open_sites = Counter[int]()
        self._never_left: list[int] = []
        self._held = Counter[int]()
        self._awaited: tuple[int, int] | None = None  # a lock, and the position of the mark of its wait

    def callbacks(self) -> dict[str, Callable[..., None]]:
        """Each takes the location, time, position, user data and attributes, then the event's own fields."""
        return {
            "Enter": lambda *event: self._enter("ENTER", event[1], self._sites(event[5])),
            "Leave": lambda *event: self._leave("LEAVE", event[1], self._sites(event[5])),
            "ThreadFork": lambda *event: self._enter("THREAD_FORK", event[1], self._fork),
            "ThreadJoin": lambda *event: self._leave("THREAD_JOIN", event[1], self._fork),
            "ThreadAcquireLock": lambda *event: self._acquire(event[1], event[6]),
            "ThreadReleaseLock": lambda *event: self._release(event[1], event[6]),
        }

    def _enter(self, record: str, time: int, site: int) -> None:
        self.read[record] += 1
        self._open.append((site, len(self.marks)))
        self._open_sites[site] += 1
        self.times.append(time)
        self.marks.append(site)

    def _leave(self, record: str, time: int, site: int) -> None:
        self.read[record] += 1
        if not self._open_sites[site]:
            self.skipped["ends of regions that were never entered"] += 1
            return
        while self._open[-1][0] != site:
            self._abandon()
        self._open_sites[site] -= 1
        _, position = self._open.pop()
        self.times.append(time)
        self.marks.append(END)
        if self._awaited and self._awaited[1] == position:
            self._lock_event(time, Kind.MUTEX_ACQUIRED, self._awaited[0])

    def _abandon(self) -> None:
        site, position = self._open.pop()
        self._open_sites[site] -= 1
        self._never_left.append(position)
        self.skipped["lengths of regions that were never left"] += 1

    def _acquire(self, time: int, lock: int) -> None:
        """Score-P writes this on getting a lock; EZTrace on asking, and it leaves a region on getting it."""
        self.read["THREAD_ACQUIRE_LOCK"] += 1
        site, position = self._open[-1] if self._open else (0, 0)
        name = self._places[site].function.partition(" @")[0]
        self._lock_event(self.times[position] if name in _LOCKING else time, Kind.MUTEX_ACQUIRE, lock)
        if self._held[lock]:
            self._lock_event(time, Kind.NEST_LOCK, lock, 1)
            if name == _EZTRACE_LOCKING:  # it writes neither the region's end nor the inner release
                self._abandon()
                self._lock_event(time, Kind.NEST_LOCK, lock, -1)
                return
        elif name == _EZTRACE_LOCKING:
            self._awaited = lock, position
        else:
            self._lock_event(time, Kind.MUTEX_ACQUIRED, lock)
        self._held[lock] += 1

    def _release(self, time: int, lock: int) -> None:
        self.read["THREAD_RELEASE_LOCK"] += 1
        self._held[lock] = max(self._held[lock] - 1, 0)
        if self._held[lock]:
            self._lock_event(time, Kind.NEST_LOCK, lock, -1)
        else:
            self._lock_event(time, Kind.MUTEX_RELEASED, lock)

    def _lock_event(self, time: int, kind: Kind, lock: int, value: int = 0) -> None:
        detail = 0 if kind == Kind.NEST_LOCK else Mutex.LOCK
        self.locks.append((time % (1 << 63), self._thread, kind, detail, 0, lock, value))

    def columns(self) -> tuple[Column, Column]:
        """Times and marks. A region that was never left has no length."""
        times, marks = np.array(self.times).view(np.int64) & (1 << 63) - 1, np.array(self.marks, np.uint32)
        after = np.array(self._never_left, np.intp) + 1
        return np.insert(times, after, times[after - 1]), np.insert(marks, after, END)
