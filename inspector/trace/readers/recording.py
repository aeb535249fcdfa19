"""Makes a trace of what the recording tool wrote, while it runs or afterwards."""

from collections import Counter
from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from inspector.model.finding import Finding
from inspector.model.location import Location
from inspector.model.progress import Progress
from inspector.trace.events import STACK_ROW
from inspector.trace.readers.assembler import Assembler
from inspector.trace.readers.numbering import Numbering
from inspector.trace.readers.recorded_crash import crash_finding
from inspector.trace.readers.source import truncation
from inspector.trace.readers.spool import CALL, CRASH, FRAME, RETURN, Module, Spool
from inspector.trace.records import CallCount, Ending, Outcome, Site
from inspector.trace.table import Column
from inspector.trace.trace import LATEST_TIME, Batch, Trace, rows_by_key

PRODUCER = "recording"
# Names an address within a module's file. The flag says that it is a return address.
Locator = Callable[[Module, int, bool], Location]

_EXACT = 1 << 63  # marks the address of an instruction itself, as against one that a call returns to
_RUNTIME = 1  # no code lies here; it stands for the runtime as a frame
_MOST_LAST_WORDS = 1024


class RecordingReader:
    def __init__(self, spool: Spool, trace: Trace, locate: Locator) -> None:
        self.origin: int | None = None  # the monotonic clock at time 0
        self.crashed = False
        self._spool, self._trace, self._locate = spool, trace, locate
        self._modules: list[Module] = []
        self._assembler = Assembler(trace, self._site_at)
        self._tops: dict[int, Column] = {}  # by thread: its last row from a call or a return
        self._arcs, self._calls = Numbering[int](), Counter[int]()
        self._last_words: list[Column] = []  # the records of crashes
        self._last_time = 0

    def catch_up(self, until: int | None = None) -> bool:
        """Adds one batch to the trace. False if there was nothing to add."""
        records = self._spool.take(until)
        if not len(records):
            return False
        self.origin = int(records["time"][0]) if self.origin is None else self.origin
        times = np.clip(records["time"] - self.origin, self._last_time, LATEST_TIME)
        records["time"] = np.maximum.accumulate(times)
        self._last_time = int(records["time"][-1])
        self._assembler.feed(records.compress(records["kind"] < FRAME))
        batch, ids = Batch(time=self._last_time), self._assembler.thread_ids
        for key, rows in rows_by_key(records["thread"]):
            if key in ids:
                self._add_stack(batch, key, records.take(rows))
        self._trace.extend(batch)
        fatal = records[(records["kind"] == CRASH) | (records["kind"] == FRAME)]
        self._last_words.extend(fatal[: _MOST_LAST_WORDS - len(self._last_words)])
        return True

    def finish(self, progress: Progress) -> None:
        """Reads all that is left. The program has ended."""
        while self.catch_up():
            progress("Reading the recording", self._spool.fraction_read())
        status, findings = self._spool.status(), self._crash_findings()
        self.crashed = bool(findings)
        if lost := status.lost_events + self._assembler.skipped.total():
            reasons = "the file or the disk was full, they came from a signal handler, or they are damaged"
            findings.append(truncation(f"{lost:,} events are lost: {reasons}."))
        if status.other_processes:
            message = f"One process was recorded; the events of {status.other_processes:,} more are lost."
            findings.append(truncation(message))
        calls = [
            CallCount(arc >> 32, arc & 0xFFFFFFFF, self._calls[number]) for arc, number in self._arcs.items()
        ]
        self._trace.extend(Batch(findings=findings, call_counts=calls))

    def outcome(self) -> Outcome:
        """As far as the recording itself says."""
        exited = self._spool.status().exited
        return Outcome(Ending.CRASHED if self.crashed else Ending.EXITED if exited else Ending.STOPPED)

    def _site_at(self, key: int) -> Site:
        if key == _RUNTIME:
            return Site(location=Location(function="OpenMP runtime"))
        address = key & ~_EXACT
        if not (module := self._module_at(address)):
            self._modules = self._spool.modules()
            module = self._module_at(address)
        if not module:
            return Site(address)
        # A runtime that is linked statically shares its module with the user's code.
        in_runtime = (
            module.start <= self._spool.status().runtime_address < module.end and ".so" in module.path
        )
        return Site(address, self._locate(module, address - module.bias, not key & _EXACT), in_runtime)

    def _module_at(self, address: int) -> Module | None:
        return next((module for module in self._modules if module.start <= address < module.end), None)

    def _add_stack(self, batch: Batch, key: int, records: Column) -> None:
        """A call or a return says which frame is on top. Any other record only says how deep the stack is."""
        thread = self._trace.threads[self._assembler.thread_ids[key]]
        moves = (records["kind"] == CALL) | (records["kind"] == RETURN)
        tops = np.concatenate(
            [self._tops.get(key, np.zeros(1, STACK_ROW)), self._frames(records.compress(moves))]
        )
        self._tops[key] = tops[-1:].copy()
        rows = tops.take(np.cumsum(moves))
        rows["time"], rows["depth"] = records["time"], records["depth"]
        if (bare := ~moves & (rows["level"] == 0) & (rows["depth"] > 0)).any():
            addresses = records["address"][bare]
            addresses[records["kind"][bare] == CRASH] |= _EXACT
            rows["site"][bare] = self._assembler.sites_of(np.where(addresses, addresses, _RUNTIME))
            rows["level"][bare] = 1
        rows = rows.compress(moves | (rows["depth"] > 0))
        rows["level"] = np.minimum(rows["level"], len(self._trace.tracks[thread.id].stack) + len(rows))
        batch.stacks[thread.id] = rows.tobytes()
        peak = max(thread.stack_peak, int(records["depth"].max()))
        batch.threads.append(
            replace(thread, stack_limit=min(self._spool.stack_sizes[key], LATEST_TIME), stack_peak=peak)
        )

    def _frames(self, records: Column) -> Column:
        rows = np.zeros(len(records), STACK_ROW)
        if len(records):
            functions = records["address"]
            rows["site"] = self._assembler.sites_of(np.where(functions, functions | _EXACT, 0))
            rows["caller"], rows["level"] = self._assembler.sites_of(records["subject"]), records["value"]
            calls = rows.compress(records["kind"] == CALL)
            counts = np.bincount(self._arcs.of_column(calls["caller"].astype(np.int64) << 32 | calls["site"]))
            self._calls.update({arc: int(counts[arc]) for arc in np.flatnonzero(counts).tolist()})
        return rows

    def _crash_findings(self) -> list[Finding]:
        """For the first thread that crashed."""
        crash = next((record for record in self._last_words if record["kind"] == CRASH), None)
        if crash is None or (number := self._assembler.thread_ids.get(int(crash["thread"]))) is None:
            return []
        frames = [
            each for each in self._last_words if each["kind"] == FRAME and each["thread"] == crash["thread"]
        ]
        # A frame is placed by its call itself: a return address may be traced on to a tail call.
        addresses = [int(crash["address"]), *(max(int(frame["address"]) - 1, 0) for frame in frames)]
        stack = [self._site_at(address | _EXACT).location for address in addresses]
        time, signal, depth = (int(crash[name]) for name in ("time", "detail", "depth"))
        return [crash_finding(self._trace.threads[number], time, signal, depth, stack)]
