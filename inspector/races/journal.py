"""Hands the guest's probes and the runtime's steps to the kernel, which drains them on another core."""

import os
import select
import signal
import sys
from collections import deque
from collections.abc import Callable
from threading import Thread

from inspector.compiled.functions import compiled, interpreted
from inspector.compiled.library import load
from inspector.compiled.primitives import WORD, rows_at
from inspector.compiled.structs import Struct, held, word
from inspector.machine.descriptors import set_aside
from inspector.machine.memory import Memory, libc
from inspector.machine.probe_codes import PROBE_CAPACITY
from inspector.model.progress import Progress, no_progress
from inspector.races.arena import BATCHES, LOOKAHEAD, Arena
from inspector.races.filter import Filter
from inspector.races.records import PROBE, STEP, STEP_CAPACITY, Limit, Step

_HEADER_WORDS = 2


class Journal(Struct):
    memory: Memory = held()
    log: int = word()  # the address of the guest's `race_log`, which begins with its count of probes
    steps: int = word()  # the address of the next batch's rows
    step_count: int = word()
    filter: Filter = held()

    def __init__(self, on_races: Callable[[int], None], progress: Progress = no_progress) -> None:
        """`on_races` hears how many rows of `arena.races` are written."""
        self.arena, self.filter = Arena(), Filter()
        from inspector.races.kernel.drain import serve  # only a Check needs the kernel

        load("race detector", [serve], progress)
        self._serve = serve
        self._on_races = on_races
        self._batch, *self._free = range(BATCHES)
        self._sent: deque[int] = deque()
        self._core = -1  # the guest's
        self.is_discarding = False  # the program takes its course, and nothing is checked

    def open(self, memory: Memory, log: int) -> None:
        self.memory, self.log = memory, log
        self._guest_probes = memory.array(log + _HEADER_WORDS * WORD.itemsize, "i8", 2 * PROBE_CAPACITY)
        self._probes = self.arena.probes[:-LOOKAHEAD].view("i8").reshape(BATCHES, -1)
        self._steps = self.arena.steps[:-LOOKAHEAD].view("i8").reshape(BATCHES, -1)
        # Rows that the kernel's core has read are slow to write singly, and a turn waits for its stores.
        self._own_steps = self._steps[0].copy()
        self.steps = self._own_steps.ctypes.data
        self._batches = self.arena.batches
        self.start_kernel()

    def start_kernel(self) -> None:
        """Again in a forked child, which has no other thread. The kernel had caught up."""
        self._core = -1
        filled, self._filled = map(set_aside, os.pipe())
        self._drained, drained = map(set_aside, os.pipe())
        self._answers = select.poll()
        self._answers.register(self._drained, select.POLLIN)
        self._kernel = Thread(target=self._drain, args=(filled, drained), name="races", daemon=True)
        self._kernel.start()

    @compiled
    def step(
        self,
        kind: int,
        thread: int,
        time: int,
        first: int = 0,
        second: int = 0,
        third: int = 0,
        role: int = 0,
        flags: int = 0,
        /,
    ) -> None:
        if kind == Step.CONCURRENCY:
            self.filter.begin_interval(first)
        elif kind == Step.SPAWN:
            self.filter.note_spawn(third)
        row = rows_at(STEP, self.steps)[self.step_count]
        row.kind, row.thread, row.time, row.position = kind, thread, time, self.memory.read(self.log)
        row.first, row.second, row.third, row.role, row.flags = first, second, third, role, flags
        self.step_count += 1
        if self.step_count == STEP_CAPACITY:
            self._send()

    @interpreted
    def _send(self) -> None:
        """Hands over the batch. Waits only when the kernel has all the others."""
        if self.is_discarding:
            self.memory.write(self.log, 0)
            self.step_count = 0
            return
        batch, used = self._batch, self.memory.read(self.log)
        words = used * PROBE.itemsize // WORD.itemsize
        self._probes[batch, :words] = self._guest_probes[:words]
        words = self.step_count * STEP.itemsize // WORD.itemsize
        self._steps[batch, :words] = self._own_steps[:words]
        self._batches[batch] = (used, self.step_count)
        self.memory.write(self.log, 0)
        self._sent.append(batch)
        self._keep_kernel_apart()
        os.write(self._filled, bytes([batch]))
        while not self._free or self._answers.poll(0):
            self._await_answer()
        self._batch = self._free.pop()  # the one used last, so that spare ones take no memory
        self.step_count = 0

    def _keep_kernel_apart(self) -> None:
        """Linux wakes a pipe's reader on the writer's core, and the two would take turns there."""
        if (core := libc.sched_getcpu()) != self._core:
            self._core = core
            if others := os.sched_getaffinity(0) - {core}:
                os.sched_setaffinity(self._kernel.native_id or 0, others)

    def poll(self) -> None:
        self._send()

    def catch_up(self) -> None:
        self._send()
        while self._sent:
            self._await_answer()

    def close(self) -> None:
        self.catch_up()
        os.close(self._filled)
        self._kernel.join()
        os.close(self._drained)

    def _await_answer(self) -> None:
        self._free.append(self._sent.popleft())
        if not (answer := os.read(self._drained, WORD.itemsize)):
            raise RuntimeError("the race detector has failed")
        self._on_races(int.from_bytes(answer, sys.byteorder))

    def _drain(self, filled: int, drained: int) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # they are meant for the guest
        try:
            if not self.arena.state["passed_limits"] & Limit.MEMORY:
                try:
                    self._serve(self.arena.tables, filled, drained)
                except MemoryError:
                    self.arena.state["passed_limits"] |= Limit.MEMORY
                    os.write(drained, self.arena.state["races"].tobytes())
            while os.read(filled, 1):  # the program goes on unchecked
                os.write(drained, self.arena.state["races"].tobytes())
            os.close(filled)
        finally:
            os.close(drained)
