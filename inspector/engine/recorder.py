"""Gathers what a run adds to its trace, and cuts it into batches."""

import fcntl
import os
from tempfile import TemporaryFile

from msgspec.structs import replace

from inspector.engine.places import Places
from inspector.machine.base import Machine
from inspector.machine.guest import GuestThread
from inspector.trace.records import Output, ThreadInfo
from inspector.trace.trace import Batch

OUTPUT_LIMIT = 256 << 20


class Recorder:
    def __init__(self, machine: Machine, places: Places) -> None:
        self._machine = machine
        self._places = places
        self.events = bytearray()
        self.batch = Batch()  # others add their findings, names and facts to this
        self.threads: list[ThreadInfo] = []
        self.output_bytes = 0
        self.stack_bytes = 0  # waiting in the batch
        self._changed_threads: set[int] = set()
        self._output_files: dict[int, int] = {}

    def capture_output(self) -> None:
        """Into files: the guest and its reader share a thread, so a full pipe would never drain."""
        for stream in (1, 2):
            with TemporaryFile() as file:
                fcntl.fcntl(file, fcntl.F_SETFL, os.O_APPEND)
                os.dup2(file.fileno(), stream)
                self._output_files[stream] = os.dup(stream)

    def read_output(self, time: int) -> None:
        for stream, file in self._output_files.items():
            if size := os.fstat(file).st_size:
                if kept := min(size, max(0, OUTPUT_LIMIT - self.output_bytes)):
                    self.batch.output.append(Output(time, stream, os.pread(file, kept, 0)))
                self.output_bytes += size
                os.ftruncate(file, 0)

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
        batch.sites = self._places.take_new_sites()
        batch.events = bytes(self.events)
        self.events.clear()
        self._changed_threads.clear()
        self.stack_bytes = 0
        return batch
