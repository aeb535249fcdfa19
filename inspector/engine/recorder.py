"""Gathers what a run adds to its trace, and cuts it into batches."""

from msgspec.structs import replace

from inspector.engine.symbolizer import Symbolizer
from inspector.machine.base import Machine
from inspector.machine.event_log import EventLog
from inspector.machine.guest import GuestThread
from inspector.trace.records import ThreadInfo
from inspector.trace.trace import Batch


class Recorder:
    def __init__(self, machine: Machine, symbolizer: Symbolizer) -> None:
        self._machine = machine
        self._symbolizer = symbolizer
        self.events = EventLog(symbolizer.ids)
        self._events_sent = 0
        self.batch = Batch()  # others add their findings, names and facts to this
        self.threads: list[ThreadInfo] = []
        self.stack_bytes = 0  # waiting in the batch
        self._changed_threads: set[int] = set()

    @property
    def waiting_events(self) -> int:
        return self.events.count - self._events_sent

    def add_thread(self, info: ThreadInfo) -> None:
        self.threads.append(info)
        self._changed_threads.add(info.id)

    def read_stack(self, thread: GuestThread, thorough: bool = False) -> None:
        if rows := self._machine.take_rows(thread.context):
            stacks = self.batch.stacks
            stacks[thread.id] = stacks[thread.id] + rows if thread.id in stacks else rows
            self.stack_bytes += len(rows)
        peak = self._machine.stack_peak(thread.context, thorough)
        if peak > self.threads[thread.id].stack_peak:
            self.threads[thread.id] = replace(self.threads[thread.id], stack_peak=peak)
            self._changed_threads.add(thread.id)
        self.batch.time = max(self.batch.time, thread.clock)

    def take_batch(self, now: int) -> Batch:
        batch, self.batch = self.batch, Batch()
        batch.time = max(batch.time, now)
        batch.threads = [self.threads[id] for id in sorted(self._changed_threads)]
        batch.sites = self._symbolizer.take_new_sites()
        batch.events, self._events_sent = self.events.take(), self.events.count
        batch.omitted_events, self.events.omitted = self.events.omitted, 0
        self._changed_threads.clear()
        self.stack_bytes = 0
        return batch
