"""What our Chrome export says in a span's arguments, because no name tells it: its region or mutex."""

import numpy as np

from inspector.trace.arguments import Arguments, arguments_by_thread
from inspector.trace.events import MUTEX_KINDS, Kind
from inspector.trace.readers.assembler import RAW_EVENT
from inspector.trace.readers.numbering import Numbering
from inspector.trace.readers.runtime_names import place_in
from inspector.trace.stacks import call_rows
from inspector.trace.table import Column, Table
from inspector.trace.trace import Trace

REGION = "region id"
MUTEX, MUTEX_NAME = "mutex id", "mutex"
# The kind, detail and value of the event with which a mutex's span begins, and of the one with which it ends.
BEGINS, ENDS = "begin event", "end event"
MUTEX_EVENTS = frozenset((*MUTEX_KINDS, Kind.NEST_LOCK))


class RuntimeArguments:
    def __init__(self, trace: Trace) -> None:
        self.regions: dict[tuple[int, int], int] = {}  # by thread, and the stack row at which its body begins
        self.locks: dict[int, Column] = {}  # RAW_EVENT rows by thread
        self.mutex_names: dict[int, str] = {}  # by the subject of those rows
        self._mutexes = Numbering[int]()
        if not len(trace.arguments):
            return
        names = [site.location.function for site in trace.sites]
        constructs = np.array([name.startswith("OpenMP ") for name in names], bool)
        placed = {site for site in np.flatnonzero(constructs).tolist() if place_in(names[site])}
        if not constructs.any():
            return
        for thread, spans in zip(trace.threads, arguments_by_thread(trace, constructs), strict=True):
            for row, arguments in spans.items():
                if isinstance(region := arguments.get(REGION), int):
                    self.regions[thread.id, row] = region
            spans = {row: each for row, each in spans.items() if isinstance(each.get(MUTEX), int)}
            if spans and not thread.lane:
                self.locks[thread.id] = self._events(thread.id, trace.tracks[thread.id].stack, spans, placed)

    def _events(self, thread: int, stack: Table, spans: dict[int, Arguments], placed: set[int]) -> Column:
        times, sites = stack["time"], stack["site"]
        begins, ends = call_rows(stack)
        chosen = np.isin(begins, [*spans])
        events = []
        for begin, end in zip(begins[chosen].tolist(), ends[chosen].tolist(), strict=True):
            arguments, site = spans[begin], int(sites[begin])
            mutex = self._mutexes[arguments[MUTEX]]
            self.mutex_names[mutex] = str(arguments.get(MUTEX_NAME, ""))
            for key, row in ((BEGINS, begin), (ENDS, end)):
                match arguments.get(key):
                    case [int(kind), int(detail), int(value)] if row < len(times):
                        if kind in MUTEX_EVENTS and 0 <= detail < 256 and abs(value) <= 1:
                            place = site if site in placed else 0
                            events.append((times[row], thread, kind, detail, place, mutex, value))
        raw = np.array(events, RAW_EVENT)
        return raw[np.argsort(raw["time"], kind="stable")]
