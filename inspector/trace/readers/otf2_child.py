"""Reads an OTF2 archive with its makers' library, and saves it as an .irtrace.

The package's low-level interface is used, since its high-level one refuses EZTrace's definitions.
"""

import mmap
import struct
from array import array
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import _otf2
import numpy as np

from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.trace import irtrace
from inspector.trace.events import Kind, Mutex
from inspector.trace.readers.assembler import RAW_EVENT
from inspector.trace.readers.limits import MOST_EVENTS, MOST_THREADS, enforce
from inspector.trace.readers.nesting import END, stack_of_marks
from inspector.trace.readers.numbering import Numbering
from inspector.trace.readers.runtime_calls import add_runtime_events
from inspector.trace.readers.source import truncation
from inspector.trace.readers.span_trace import add_threads
from inspector.trace.records import Clock, Intake, Site
from inspector.trace.table import Column
from inspector.trace.trace import Trace

_BATCH = 1 << 15
_CHUNK_HEADER = 18
_END_OF_CHUNK, _END_OF_FILE, _TIMESTAMP, _ATTRIBUTES = 0, 2, 5, 6
_ONE_NUMBER = (
    12,
    13,
    16,
    17,
    20,
    21,
    24,
    28,
    29,
    30,
)  # records in which 0xFF is a value and not a long length
_FORK = Location(function="OpenMP parallel")
_EZTRACE_LOCKING = "OpenMP acquire mutex"
_LOCKING = (_EZTRACE_LOCKING, "omp_set_lock", "omp_set_nest_lock", "!$omp critical", "pthread_mutex_lock")


def main(arguments: list[str]) -> int:
    anchor, folder = map(Path, arguments)
    try:
        trace = _Archive(anchor, folder).read(lambda share: (folder / "status").write_text(str(share)))
        irtrace.save(trace, folder / "result")
    except (InputError, OSError, _otf2.Error) as error:
        (folder / "result").write_text(f"this OTF2 archive cannot be read: {error}")
        return 1
    return 0


def whole_records(path: Path, chunk_size: int) -> tuple[int, bool]:
    """How many records a file holds, and whether it is complete. The library would read on past a cut."""
    size = path.stat().st_size if path.is_file() else 0
    if size <= _CHUNK_HEADER:
        return 0, False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
        data = whole[(size - _CHUNK_HEADER - 1) // chunk_size * chunk_size :][:chunk_size]
    number = struct.Struct("<Q" if data[1:2] == b"B" else ">Q")
    count, place = max(number.unpack_from(data, 2)[0] - 1, 0), _CHUNK_HEADER
    while place < len(data) and (kind := data[place]) not in (_END_OF_CHUNK, _END_OF_FILE):
        length = data[place + 1] if place + 1 < len(data) else 0
        if kind == _TIMESTAMP and path.suffix == ".evt":
            length = 7
        elif length == 0xFF and kind in _ONE_NUMBER and path.suffix == ".evt":
            length = 0
        elif length == 0xFF:
            length = 8 + number.unpack(data[place + 2 : place + 10].ljust(8, b"\0"))[0]
        place += 2 + length
        count += place <= len(data) and (path.suffix != ".evt" or kind not in (_TIMESTAMP, _ATTRIBUTES))
    return count, place + 1 < len(data) and data[place] == _END_OF_FILE


class _Location:
    """One thread's events."""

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
        """Score-P writes this on getting a lock. EZTrace does on asking, and leaves its region on getting it."""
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


class _Archive:
    def __init__(self, anchor: Path, scratch: Path) -> None:
        self._folder, self._definitions, self._handle = _open(anchor, scratch)
        self._event_chunk, self._definition_chunk = _otf2.Reader_GetChunkSize(self._handle)
        self._trace = Trace(Clock.NANOSECONDS, "OTF2 archive")
        self._strings: dict[int, str] = {}
        self._regions: dict[int, tuple[int, int, int]] = {}  # name, file and line
        self._locations: dict[int, int] = {}  # the name of each
        self._ticks_a_second = 0
        self._numbers, self._places = Numbering[int | None](None, -1), [Location(), _FORK]

    def read(self, progress: Callable[[float], object]) -> Trace:
        self._read_definitions()
        for location in self._locations:
            _otf2.Reader_SelectLocation(self._handle, location)
        _otf2.Reader_OpenDefFiles(self._handle)
        _otf2.Reader_OpenEvtFiles(self._handle)
        references = sorted(self._locations)
        extents = [whole_records(self._folder / f"{each}.evt", self._event_chunk) for each in references]
        total, done, threads = sum(count for count, _ in extents), 0, []
        enforce(total, MOST_EVENTS, "events")
        for thread, (reference, (count, complete)) in enumerate(zip(references, extents, strict=True)):
            threads.append(_Location(thread, self._places, self._site, self._numbers[-1]))
            got = self._read_events(
                reference, count, threads[-1], lambda read: progress((done + read) / total)
            )  # noqa: B023
            done += got
            if got < count or not complete:
                message = f"{reference}.evt is cut, damaged or missing after {got:,} events; any later ones are lost."
                self._trace.findings.append(truncation(message))
        names = [self._strings.get(self._locations[each]) or f"location {each}" for each in references]
        return self._finish(names, threads, done)

    def _read_definitions(self) -> None:
        def clock(_: Any, ticks_a_second: int, *__: Any) -> None:
            self._ticks_a_second = ticks_a_second

        callbacks = _otf2.GlobalDefReaderCallbacks_New()
        for name, callback in {
            "ClockProperties": clock,
            "String": lambda _, key, text: self._strings.update({key: text}),
            "Region": lambda _, key, *fields: self._regions.update({key: (fields[0], fields[6], fields[7])}),
            "Location": lambda _, key, name, *fields: self._locations.update({key: name}),
        }.items():
            getattr(_otf2, f"GlobalDefReaderCallbacks_Set{name}Callback")(callbacks, callback)
        count, complete = whole_records(self._definitions, self._definition_chunk)
        if count:
            reader = _otf2.Reader_GetGlobalDefReader(self._handle)
            _otf2.Reader_RegisterGlobalDefCallbacks(self._handle, reader, callbacks, None)
            _otf2.Reader_ReadGlobalDefinitions(self._handle, reader, count)
        if not self._ticks_a_second:
            raise InputError(f"{self._definitions.name} is missing, or defines no clock")
        if not complete:
            self._trace.findings.append(truncation(f"{self._definitions.name} is cut; some names are lost."))
            stems = [path.stem for path in self._folder.glob("*.evt")]
            self._locations = {int(stem): -1 for stem in stems if stem.isdecimal()} | self._locations
        enforce(len(self._locations), MOST_THREADS, "threads and lanes")

    def _site(self, region: int) -> int:
        if (site := self._numbers[region]) == len(self._places):
            name, file, line = self._regions.get(region, (-1, -1, 0))
            function, line = self._strings.get(name) or f"region {region}", line if line < 1 << 31 else 0
            self._places.append(Location(self._strings.get(file, "") if line else "", line, function))
        return site

    def _read_events(
        self, reference: int, count: int, location: _Location, progress: Callable[[int], object]
    ) -> int:
        done = 0
        if not count:
            return done
        callbacks = _otf2.EvtReaderCallbacks_New()
        for name, callback in location.callbacks().items():
            getattr(_otf2, f"EvtReaderCallbacks_Set{name}Callback")(callbacks, callback)
        with suppress(_otf2.Error):
            reader = _otf2.Reader_GetEvtReader(self._handle, reference)
            # Local definitions map the ids in the events to the global ones.
            if mappings := whole_records(self._folder / f"{reference}.def", self._definition_chunk)[0]:
                definitions = _otf2.Reader_GetDefReader(self._handle, reference)
                _otf2.Reader_ReadLocalDefinitions(self._handle, definitions, mappings)
                _otf2.Reader_CloseDefReader(self._handle, definitions)
            _otf2.Reader_RegisterEvtCallbacks(self._handle, reader, callbacks, None)
            while done < count and (
                read := _otf2.Reader_ReadLocalEvents(self._handle, reader, min(count - done, _BATCH))
            ):
                progress(done := done + read)
            _otf2.Reader_CloseEvtReader(self._handle, reader)
        return max(done, location.read.total())

    def _finish(self, names: list[str], threads: list[_Location], events: int) -> Trace:
        trace, columns = self._trace, [thread.columns() for thread in threads]
        locks = {
            number: np.array(thread.locks, RAW_EVENT) for number, thread in enumerate(threads) if thread.locks
        }
        stamps = [times for times, _ in columns if len(times)] + [rows["time"] for rows in locks.values()]
        first = min((int(times.min()) for times in stamps), default=0)
        for times in stamps:
            nanoseconds = np.minimum((times - first) * (1e9 / self._ticks_a_second), 2.0**61)
            times[:] = np.maximum.accumulate(np.rint(nanoseconds))
            trace.end_time = max(trace.end_time, int(times[-1]))
        add_threads(trace, [(name, [stack_of_marks(*own)]) for name, own in zip(names, columns, strict=True)])
        trace.sites = [Site(location=place) for place in self._places]
        read, skipped = sum((each.read for each in threads), Counter[str]()), Counter[str]()
        skipped["events other than regions, forks and locks"] = events - read.total()
        add_runtime_events(trace, skipped, locks)
        trace.intake = Intake(events, dict(read), dict(+sum((each.skipped for each in threads), skipped)))
        return trace


def _open(anchor: Path, scratch: Path) -> tuple[Path, Path, Any]:
    """The library wants a plain anchor with its usual suffix, so a copy lies beside links to the rest."""
    stem = Path(anchor.name.removesuffix(".gz")).stem
    folder, definitions = anchor.with_name(stem), anchor.with_name(f"{stem}.def")
    if not definitions.exists():
        raise InputError(f"{definitions.name} and the folder {stem} must lie beside it")
    (scratch / "archive").symlink_to(folder)
    (scratch / "archive.def").symlink_to(definitions)
    handle = _otf2.Reader_Open(str(scratch / "archive.otf2"))
    _otf2.Reader_SetSerialCollectiveCallbacks(handle)
    return folder, definitions, handle
