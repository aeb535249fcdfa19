"""The user's handle on a replay's processes: the first one, its snapshots, and their copies."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from tempfile import TemporaryFile
from threading import RLock
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from xxhash import xxh3_64

from inspector.building.samples import with_variables
from inspector.engine.messages import Activity, Debugging, Journals, Refusal, Request, Snapshot, for_engine
from inspector.engine.process import EngineProcess
from inspector.jobs.tapes import journal_of
from inspector.machine.journal import EXHAUSTED
from inspector.model.doubts import Skipping
from inspector.model.errors import InputError
from inspector.model.progress import Progress
from inspector.model.tape import Tape
from inspector.trace.records import Ending
from inspector.trace.trace import Trace

REPLAYING = "Replaying"
_POLL_SECONDS = 0.02
_LONGEST_TURN, _SHORT_TURN = 2_200_000, 20_000  # in ticks
_DENSE_EVENTS = 2000  # in the longest turn
_NEAR_SNAPSHOTS = 3
_DIED = "the process that replayed the program died"


def tape_of(trace: Trace) -> Tape:
    """Raises `InputError` with the reason if the trace cannot be replayed. Nothing is read or executed."""
    trace = trace.only_process or trace
    if trace.tape and not trace.tape.obstacle and trace.build and trace.build.units and trace.run_options:
        return trace.tape
    if trace.tape and trace.tape.obstacle:
        reason = trace.tape.obstacle
    elif trace.producer != "IR Inspector" or not trace.run_options:
        reason = "it was not simulated, so its schedule cannot be repeated"
    elif trace.outcome is None:
        reason = "it has not ended"
    elif len(trace.processes) > 1:
        reason = "it has several processes, and what they told each other was not kept"
    elif trace.processes:
        reason = "a command's saved trace does not hold what its program read; run the command again"
    else:
        reason = "its trace does not hold what the program read; run it again"
    raise InputError(f"this run cannot be replayed: {reason}")


class Copy:
    """Of a snapshot. It has the methods of `Inquiries`, and only ever moves forward."""

    def __init__(self, snapshot: socket.socket) -> None:
        ours, theirs = socket.socketpair()
        lifeline, self._alive = os.pipe()
        self.connection = Connection(ours.detach())
        try:
            with theirs:
                socket.send_fds(snapshot, [b"."], [theirs.fileno(), lifeline])
            self.connection.recv()
        except (OSError, EOFError):
            self.close()
            raise
        finally:
            os.close(lifeline)

    def ask(self, progress: Progress, name: str, *arguments: object) -> Any:
        """If `progress` cancels, the copy is closed."""
        try:
            self.connection.send((name, arguments))
            while not self.connection.poll(_POLL_SECONDS):
                progress(REPLAYING, None)
            result = self.connection.recv()
        except (OSError, EOFError):
            self.close()
            raise InputError(_DIED) from None
        except BaseException:
            self.close()
            raise
        if isinstance(result, Exception):
            raise result
        return result

    def close(self) -> None:
        if not self.connection.closed:
            self.connection.close()
            os.close(self._alive)


class _Kept(NamedTuple):
    horizon: int  # it serves later times
    requests: socket.socket


class Snapshots:
    """The first replay runs ahead by itself, and a request for a later moment waits for it."""

    def __init__(
        self,
        trace: Trace,
        are_many: bool,
        memory: int | None,
        engine: EngineProcess | None,
        progress: Progress,
    ) -> None:
        tape, build, options = tape_of(trace), trace.build, trace.run_options
        assert build and options
        self._trace, self._tape, self._lock = trace, tape, RLock()
        self._kept: list[_Kept] = []
        self._near: dict[_Kept, Copy] = {}  # those made on the way to the latest seeks
        self._events, self._course = 0, xxh3_64()
        self.reached, self.is_complete, self._are_many = 0, False, are_many
        self.obstacle = ""  # to any time past `reached`
        options = replace(options, stdin=None, folder=None, breakpoints=(), known=None)
        journal = journal_of(tape, build, options)
        with ExitStack() as resources:
            file = resources.enter_context(TemporaryFile())
            file.write(journal)
            file.flush()
            self._engine = engine or EngineProcess(options, tape.settings)
            resources.callback(self._engine.close)
            build = with_variables(build, progress) if trace.is_race_checked else build
            journals = Journals(f"/proc/{os.getpid()}/fd/{file.fileno()}", "", True, skipping=Skipping())
            is_cut = trace.digest or not trace.outcome or trace.outcome.ending is Ending.STOPPED
            wishes = Debugging(trace.end_time + (0 if is_cut else _LONGEST_TURN), are_many, memory)
            self._engine.send(Request(for_engine(build), options, False, journals, debugging=wishes))
            self._resources = resources.pop_all()

    def __len__(self) -> int:
        return len(self._kept)

    def close(self) -> None:
        with self._lock:
            for kept in (*self._near, *self._kept):
                self._forget(kept)
            with suppress(EOFError, OSError):  # so that it can collect its children
                self._engine.receive(1.0 if self.is_complete and not self.obstacle else 0)
            self.is_complete, self.obstacle, self.reached = True, "the replay has been closed", -1
            self._resources.close()

    def wait_for(self, time: int, progress: Progress) -> None:
        while not self.is_complete and (not self._kept or self.reached < time):
            progress(REPLAYING, self.reached / max(self._trace.end_time, 1))
            self.hear(_POLL_SECONDS)
        if self.obstacle and (time > self.reached or not self._kept):
            raise InputError(self.obstacle)

    def copy_before(self, time: int, progress: Progress) -> Copy:
        """One in which no thread has come to that time. Seeks near one moment share most of the way there."""
        self.wait_for(time, progress)
        with self._lock:
            for kept in self._before(time):
                with suppress(OSError, EOFError):
                    for margin in self._margins(time):
                        if time - kept.horizon > 2 * margin:
                            kept = self._approach(kept, time, margin, progress)
                    return Copy(kept.requests)
                self._forget(kept)
        raise InputError(_DIED)

    def hear(self, seconds: float = 0) -> None:
        """Takes in what the first replay has reported."""
        with self._lock:
            try:
                while not self.is_complete and (report := self._engine.receive(seconds)):
                    if isinstance(report, Snapshot):
                        self._keep(report, socket.socket(fileno=self._engine.receive_descriptor()))
                    elif not isinstance(report, Activity):
                        self._end(report.message if isinstance(report, Refusal) else _DIED)
                    seconds = 0
            except EOFError:
                self._end(_DIED)

    def explain(self, ending: str) -> str:
        """For a replay whose journal has ended."""
        reason = (ending == EXHAUSTED and self._tape.ending) or ending
        return f"the program cannot be replayed past the point where {reason}"

    def _before(self, time: int) -> Iterator[_Kept]:
        """Latest first. The first snapshot was taken before anything ran."""
        usable = [each for each in (*self._kept[1:], *self._near) if each.horizon < time]
        return iter([*sorted(usable, key=lambda each: -each.horizon), *self._kept[:1]])

    def _margins(self, time: int) -> list[int]:
        """How near the time a further snapshot is tried. Among dense events, turns are short and slow."""
        first, last = np.searchsorted(self._trace.events["time"], (time - _LONGEST_TURN, time))
        return [_LONGEST_TURN, *[_SHORT_TURN] * int(last - first > _DENSE_EVENTS)] * self._are_many

    def _approach(self, kept: _Kept, time: int, margin: int, progress: Progress) -> _Kept:
        copy = Copy(kept.requests)
        horizon = copy.ask(progress, "become_snapshot", time - margin)
        if horizon >= time:
            copy.close()
            return kept
        near = _Kept(horizon, socket.socket(fileno=os.dup(copy.connection.fileno())))
        self._near[near] = copy
        for old in [*self._near][:-_NEAR_SNAPSHOTS]:
            self._forget(old)
        return near

    def _forget(self, kept: _Kept) -> None:
        kept.requests.close()
        if kept in self._near:
            self._near.pop(kept).close()
        elif kept in self._kept:
            self._kept.remove(kept)

    def _keep(self, report: Snapshot, requests: socket.socket) -> None:
        for each in [each for each in self._kept if _has_ended(each.requests)]:
            self._forget(each)
        if not self._took_same_course(report):
            requests.close()
            self._end(
                "the replay took another course than the run, as when a program depends on its addresses"
            )
            return
        self._kept.append(_Kept(report.horizon, requests))
        self.reached, self.is_complete = report.horizon, report.is_last
        if report.journal_ending and report.horizon < self._trace.end_time:
            self._end(self.explain(report.journal_ending))

    def _took_same_course(self, report: Snapshot) -> bool:
        trace, times = self._trace, self._trace.events["time"]
        is_whole = not trace.digest and trace.outcome and trace.outcome.ending is not Ending.STOPPED
        if report.events > len(times):
            return not is_whole
        self._course.update(times[self._events : report.events].tobytes())
        self._events = report.events
        is_short = (
            is_whole
            and report.is_last
            and self._are_many
            and not report.journal_ending
            and report.events < len(times)
        )
        return self._course.intdigest() == report.course and not is_short

    def _end(self, obstacle: str) -> None:
        self.is_complete, self.obstacle = True, obstacle
        self._engine.close()


def _has_ended(snapshot: socket.socket) -> bool:
    try:
        return not snapshot.recv(1, socket.MSG_DONTWAIT)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
