"""A replay that records nothing, and leaves snapshots behind."""

import dataclasses
import gc
import os
import socket
import sys
from collections.abc import Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import NoReturn, Protocol

import numpy as np
from xxhash import xxh3_64

from inspector.engine.debugger.program import Program
from inspector.engine.debugger.snapshots import Snapshots, collect_children
from inspector.engine.execution import Execution, Parent
from inspector.engine.messages import Journals, Refusal, Request, Snapshot
from inspector.machine.guest import Entry, GuestThread
from inspector.machine.journal import Journal
from inspector.machine.layout import ALARM
from inspector.machine.linking import Additions
from inspector.machine.stops import Cause, Stops
from inspector.model.errors import InputError
from inspector.toolchain.targets import HOST_TRIPLE
from inspector.trace.events import EVENT
from inspector.trace.trace import Batch
from inspector.values.code import Code


class Debugger(Parent, Protocol):
    def send_descriptor(self, descriptor: int) -> None: ...

    def close(self) -> None: ...


class DebuggedExecution(Execution):
    _parent: Debugger

    def __init__(self, request: Request, parent: Debugger) -> None:
        super().__init__(request, parent)
        assert request.debugging
        self._wishes, self._course = request.debugging, xxh3_64()
        self._machine.dense_rows = self._machine.spare_rows = 0
        self._stops: type[Stops]
        if self._machine.target.triple == HOST_TRIPLE:
            from inspector.machine.native.stops import NativeStops

            self._stops = NativeStops
        else:
            from inspector.machine.s390x.stops import S390xStops

            self._stops = S390xStops

    def _additions(self) -> Additions:
        additions = super()._additions()
        if self._detector:
            self._detector.look_away()
        return dataclasses.replace(additions, sources=(*additions.sources, *self._stops.sources))

    def _open_journals(self, journals: Journals) -> None:
        """In memory, since forks would share a file's position."""
        machine, scheduler = self._machine, self._scheduler
        self._journal = Journal(BytesIO(Path(journals.system_calls).read_bytes()), machine.memory, True)
        if self._detector:
            self._detector.filter.allow(journals.skipping)
        machine.attach_journal(self._journal)
        if self._journal.ending:
            raise InputError(f"the program cannot be run again past the point where {self._journal.ending}")
        code = Code(machine.program.elf, self._request.build.directives)
        self._program = Program(machine, scheduler, self._stops(machine, self._on_stop), self._journal, code)
        self._program.end = self._wishes.until
        if self._wishes.takes_snapshots:
            code.read_ahead()
            self._program.own_unwinder  # noqa: B018
        gc.freeze()  # so that collecting copies no page
        snapshots = Snapshots(self._program, self._announce, self._wishes.memory)
        self._routine = snapshots.take_all(
            self._parent.close, self._wishes.until if self._wishes.takes_snapshots else -1
        )
        scheduler.deadline, scheduler.on_deadline = -1, self._begin

    def _begin(self) -> None:
        self._scheduler.on_deadline = lambda: self._on_stop(Cause.DEADLINE)
        self._on_stop(None)

    def _on_stop(self, cause: Cause | None) -> None:
        """Nothing may be raised here: the machine may have called it from a signal's handler."""
        if cause is Cause.DEADLINE and self._scheduler.run_queue.now > self._wishes.until:
            cause = Cause.END  # the first run was stopped
        try:
            self._routine.send(cause) if cause else next(self._routine)
        except StopIteration:
            collect_children()
            os._exit(0)
        except InputError as error:
            self._parent.send(Refusal(error.message, error.location))
            os._exit(0)
        except BaseException as error:
            if not isinstance(error, ConnectionError):
                sys.excepthook(*sys.exc_info())
            os._exit(1)

    def _announce(self, requests: socket.socket) -> None:
        assert self._journal
        self._send_batch()
        is_last = self._program.cause is Cause.END or not self._wishes.takes_snapshots
        count, course = self._recorder.events.count, self._course.intdigest()
        self._parent.send(Snapshot(self._program.horizon, count, course, is_last, self._journal.ending))
        self._parent.send_descriptor(requests.fileno())

    def on_trap(self, thread: GuestThread, trap: int) -> bool:
        if trap != ALARM:
            return super().on_trap(thread, trap)
        self._on_stop(Cause.ALARM)
        return True

    def _run_commands(self, wait: bool) -> None:
        pass

    def _send_batch(self, paused: bool = False) -> None:
        recorder = self._recorder
        self._course.update(np.frombuffer(recorder.events.take(), EVENT)["time"].tobytes())
        recorder.batch, recorder.stack_bytes = Batch(), 0

    def _schedule(self, entries: Mapping[str, Entry]) -> NoReturn:
        with suppress(InputError):  # the first run was refused there too
            super()._schedule(entries)
        self._on_stop(Cause.END)
        raise AssertionError
