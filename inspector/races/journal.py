"""Hands the guest's probes and the runtime's steps to the kernel, which drains them on another core."""

import os
import select
import signal
import sys
from collections.abc import Callable
from threading import Thread

import numpy as np

from inspector.machine.memory import Memory
from inspector.races.arena import BATCHES, LOOKAHEAD, Arena
from inspector.races.library import load_kernel
from inspector.races.records import PROBE, PROBE_CAPACITY, STEP, STEP_CAPACITY, pack_step

_FULL = STEP.itemsize * STEP_CAPACITY
_WORD = 8
_HEADER_WORDS = 2


class Journal:
    def __init__(self, on_races: Callable[[int], None]) -> None:
        """`on_races` hears how many rows of `arena.races` are written."""
        self.arena = Arena()
        self._serve = load_kernel()
        self._on_races = on_races
        self._steps = bytearray()
        self._sent = self._answered = 0

    def open(self, memory: Memory, log: int) -> None:
        """`log` is the address of the guest's `race_log`."""
        self._used = memory.view(log, _WORD).cast("q")
        self._swapped = not np.dtype(memory.byte_order + "i8").isnative
        self._guest_probes = memory.array(log + _HEADER_WORDS * _WORD, "i8", 2 * PROBE_CAPACITY)
        self._probes = self.arena.probes[:-LOOKAHEAD].view("i8").reshape(BATCHES, -1)
        self._step_rows = self.arena.steps.reshape(BATCHES, -1)
        self._batches = self.arena.batches
        filled, self._filled = os.pipe()
        self._drained, drained = os.pipe()
        self._answers = select.poll()
        self._answers.register(self._drained, select.POLLIN)
        self._kernel = Thread(target=self._drain, args=(filled, drained), name="races", daemon=True)
        self._kernel.start()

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
    ) -> None:
        self._steps += pack_step(kind, role, flags, thread, self._used[0], time, first, second, third)
        if len(self._steps) == _FULL:
            self._send()

    def _send(self) -> None:
        """Empties both buffers into the next batch. Waits only when the kernel is a whole ring behind."""
        if self._sent - self._answered == BATCHES:
            self._await_answer()
        batch = self._sent % BATCHES
        steps = np.frombuffer(self._steps, STEP)
        used = np.array(self._used[0], "i8")
        if self._swapped:
            used = used.byteswap()
            steps["position"].byteswap(inplace=True)
        words = int(used) * PROBE.itemsize // _WORD
        self._probes[batch, :words] = self._guest_probes[:words]
        self._step_rows[batch, : len(steps)].view("u1")[:] = steps.view("u1")
        self._batches[batch] = (used, len(steps))
        self._steps = bytearray()
        self._used[0] = 0
        self._sent += 1
        os.write(self._filled, b"\0")

    def poll(self) -> None:
        self._send()
        while self._answered < self._sent and self._answers.poll(0):
            self._await_answer()

    def catch_up(self) -> None:
        self._send()
        while self._answered < self._sent:
            self._await_answer()

    def close(self) -> None:
        self.catch_up()
        os.close(self._filled)
        self._kernel.join()
        os.close(self._drained)

    def _await_answer(self) -> None:
        self._answered += 1
        self._on_races(int.from_bytes(os.read(self._drained, _WORD), sys.byteorder))

    def _drain(self, filled: int, drained: int) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # they are meant for the guest
        self._serve(self.arena.address, filled, drained)
        os.close(filled)
        os.close(drained)
