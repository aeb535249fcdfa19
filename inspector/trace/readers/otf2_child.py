"""Reads an OTF2 archive with its makers' library, and saves it as an .irtrace.

The package's low-level interface is used, since its high-level one refuses EZTrace's definitions.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import _otf2
import numpy as np

from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.progress import no_progress
from inspector.trace import irtrace
from inspector.trace.readers.assembler import RAW_EVENT
from inspector.trace.readers.limits import MOST_EVENTS, MOST_THREADS, enforce
from inspector.trace.readers.nesting import stack_of_marks
from inspector.trace.readers.numbering import Numbering
from inspector.trace.readers.otf2_records import whole_records
from inspector.trace.readers.otf2_thread import ThreadEvents
from inspector.trace.readers.runtime_calls import add_runtime_events
from inspector.trace.readers.source import Source, truncation
from inspector.trace.readers.span_trace import add_threads, count_calls
from inspector.trace.records import Clock, Intake, Site
from inspector.trace.trace import Trace
from inspector.wording import as_text

_BATCH = 1 << 15
_FORK = Location(function="OpenMP parallel")


def main(arguments: list[str]) -> int:
    """The status file's first byte is the percentage done. The reason for a failure follows it."""
    anchor, result, status = Path(arguments[0]), int(arguments[1]), int(arguments[2])
    try:
        with _opened(anchor) as opened:
            trace = _Archive(*opened).read(lambda share: os.pwrite(status, bytes([int(100 * share)]), 0))
        with os.fdopen(result, "wb") as file:
            irtrace.write(trace, file, no_progress)
    except (InputError, OSError, _otf2.Error) as error:
        os.pwrite(status, as_text(f"this OTF2 archive cannot be read: {error}").encode(), 1)
        return 1
    return 0


class _Archive:
    def __init__(self, folder: Path, definitions: Path, handle: Any) -> None:
        self._folder, self._definitions, self._handle = folder, definitions, handle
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
            threads.append(ThreadEvents(thread, self._places, self._site, self._numbers[-1]))
            got = 0
            for got in self._read_events(reference, count, threads[-1]):
                progress((done + got) / total)
            done += (got := max(got, threads[-1].read.total()))
            if got < count or not complete:
                message = f"{reference}.evt is cut, damaged or missing after {got:,} events"
                self._trace.reported.append(truncation(f"{message}; any later ones are lost."))
        names = [self._strings.get(self._locations[each]) or f"location {each}" for each in references]
        return self._finish(names, threads, done)

    def _read_definitions(self) -> None:
        def clock(_: Any, ticks_a_second: int, *__: Any) -> None:
            self._ticks_a_second = ticks_a_second

        handlers: dict[str, Callable[..., None]] = {
            "ClockProperties": clock,
            "String": lambda _, key, text: self._strings.update({key: text}),
            "Region": lambda _, key, *fields: self._regions.update({key: (fields[0], fields[6], fields[7])}),
            "Location": lambda _, key, name, *fields: self._locations.update({key: name}),
        }
        callbacks = _register("GlobalDefReaderCallbacks", handlers)
        count, complete = whole_records(self._definitions, self._definition_chunk)
        if count:
            reader = _otf2.Reader_GetGlobalDefReader(self._handle)
            _otf2.Reader_RegisterGlobalDefCallbacks(self._handle, reader, callbacks, None)
            _otf2.Reader_ReadGlobalDefinitions(self._handle, reader, count)
        if not self._ticks_a_second:  # its times stay in the timer's own ticks
            self._trace.clock, self._ticks_a_second = Clock.TICKS, 10**9
        if not complete:
            self._trace.reported.append(
                truncation(f"{as_text(self._definitions.name)} is cut; the rest of its definitions are lost.")
            )
            stems = [path.stem for path in self._folder.glob("*.evt")]
            self._locations = {int(stem): -1 for stem in stems if stem.isdecimal()} | self._locations
        enforce(len(self._locations), MOST_THREADS, "threads and lanes")

    def _site(self, region: int) -> int:
        if (site := self._numbers[region]) == len(self._places):
            name, file, line = self._regions.get(region, (-1, -1, 0))
            function, line = self._strings.get(name) or f"region {region}", line if line < 1 << 31 else 0
            self._places.append(Location(self._strings.get(file, "") if line else "", line, function))
        return site

    def _read_events(self, reference: int, count: int, location: ThreadEvents) -> Iterator[int]:
        """Says now and then how many it has read."""
        if not count:
            return
        handlers = location.callbacks()
        callbacks = _register("EvtReaderCallbacks", handlers)
        with suppress(_otf2.Error):
            reader = _otf2.Reader_GetEvtReader(self._handle, reference)
            # Local definitions map the ids in the events to the global ones.
            if mappings := whole_records(self._folder / f"{reference}.def", self._definition_chunk)[0]:
                definitions = _otf2.Reader_GetDefReader(self._handle, reference)
                _otf2.Reader_ReadLocalDefinitions(self._handle, definitions, mappings)
                _otf2.Reader_CloseDefReader(self._handle, definitions)
            _otf2.Reader_RegisterEvtCallbacks(self._handle, reader, callbacks, None)
            for done in range(0, count, _BATCH):
                batch = min(count - done, _BATCH)
                read = _otf2.Reader_ReadLocalEvents(self._handle, reader, batch)
                yield done + read
                if read < batch:
                    break
            _otf2.Reader_CloseEvtReader(self._handle, reader)

    def _finish(self, names: list[str], threads: list[ThreadEvents], events: int) -> Trace:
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
        count_calls(trace)
        trace.sites = [Site(location=place) for place in self._places]
        read, skipped = sum((each.read for each in threads), Counter[str]()), Counter[str]()
        skipped["events other than regions, forks and locks"] = events - read.total()
        add_runtime_events(trace, skipped, locks)
        trace.intake = Intake(events, dict(read), dict(+sum((each.skipped for each in threads), skipped)))
        return trace


@contextmanager
def _opened(anchor: Path) -> Iterator[tuple[Path, Path, Any]]:
    """The library wants a plain anchor with a plain name. Any other is copied, beside links to the rest."""
    stem = Path(anchor.name.removesuffix(".gz")).stem
    folder, definitions = anchor.with_name(stem), anchor.with_name(f"{stem}.def")
    if not definitions.exists():
        raise InputError(f"{definitions.name} and the folder {stem} must lie beside it")
    with anchor.open("rb") as file, ExitStack() as cleanup:
        source = Source(file, no_progress)
        if source.compressed or anchor.suffix != ".otf2" or not str(anchor).isascii():
            anchor = Path(cleanup.enter_context(TemporaryDirectory(prefix="ir-inspector-")), "archive.otf2")
            anchor.write_bytes(source.head())
            anchor.with_suffix("").symlink_to(folder)
            anchor.with_suffix(".def").symlink_to(definitions)
        handle = _otf2.Reader_Open(str(anchor))
        _otf2.Reader_SetSerialCollectiveCallbacks(handle)
        yield folder, definitions, handle


def _register(family: str, handlers: dict[str, Callable[..., None]]) -> Any:
    """The library does not keep `handlers` alive, so the caller must."""
    callbacks = getattr(_otf2, f"{family}_New")()
    for name, handler in handlers.items():
        getattr(_otf2, f"{family}_Set{name}Callback")(callbacks, handler)
    return callbacks
