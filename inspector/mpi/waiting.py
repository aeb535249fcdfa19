"""A blocking call polls, so that the rank's other threads run meanwhile."""

from collections.abc import Sequence
from math import inf
from time import monotonic

from inspector.machine.guest import TICKS_PER_SECOND, Delay
from inspector.mpi.deadlock import Stalls, Wait
from inspector.mpi.library import Calling, Library
from inspector.mpi.transfers import Transfer, Transfers
from inspector.openmp.core.state import Process, Thread
from inspector.trace.events import Kind, State, Sync

_TRIES = 32  # in each poll, as some transfers advance by one fragment a try
_SHORTEST_DELAY, _LONGEST_DELAY = 1000, 1_000_000  # ticks
_BUSY_SECONDS = 0.0003  # most answers come by then
_FLUSH_SECONDS = 0.005
_LONGEST_SLEEP = 0.001
_SLEEPER_TICKS = 10 * _LONGEST_DELAY  # no thread's turn runs so far ahead


class Waiting:
    def __init__(self, process: Process) -> None:
        self._host, self._library, self._transfers = (
            process.host,
            process.part(Library),
            process.part(Transfers),
        )
        self._waits: dict[Thread, Wait] = {}
        self.stalls = Stalls(process)
        self._last_failed_test = -1
        self._tests_in_vain = False  # the threads loop, and only a test that succeeds can change anything
        process.host.claims_spin = self._claim_spin

    def note_test(self, wait: Wait, has_succeeded: bool) -> Calling[None]:
        """Of the program's own. An idle loop around tests is a wait."""
        thread = wait.call.thread
        if has_succeeded:
            self._tests_in_vain = False
            self.stalls.note_progress()
            return
        self._last_failed_test = thread.clock
        if self._tests_in_vain:
            self._waits[thread] = wait
            yield from self._rest(thread, 0, inf)
            del self._waits[thread]

    def _claim_spin(self, since: int) -> bool:
        self._tests_in_vain = self._last_failed_test >= since
        return self._tests_in_vain

    def poll(self, wait: Wait, test: str, arguments: Sequence[int], flag: int) -> Calling[int]:
        """Calls `test` until it sets the flag. Gives MPI's error code."""
        thread, library = wait.call.thread, self._library
        error = yield from library.call(test, *arguments, tries=_TRIES, flag=flag)
        if not (error or thread.memory.read(flag, 4)):
            site = thread.events.site_at(wait.call.caller)
            thread.log(Kind.WAIT_BEGIN, Sync.MPI, 0, 0, site, State.BLOCKED)
            self._waits[thread], since, began = wait, thread.clock, monotonic()
            has_flushed = False
            while not (error or thread.memory.read(flag, 4)):
                if not has_flushed and (has_flushed := monotonic() - began > _FLUSH_SECONDS):
                    yield library.flush()  # the other rank may have failed, and the launcher then kills all
                yield from self._rest(thread, thread.clock - since, monotonic() - began)
                error = yield from library.call(test, *arguments, tries=_TRIES, flag=flag)
            del self._waits[thread]
            thread.log(Kind.WAIT_END, Sync.MPI, 0, 0, site)
        self.stalls.note_progress()
        return error

    def await_request(self, transfer: Transfer, request: int, status: int | None = None) -> Calling[int]:
        """For a request that only we know of."""
        flag = self._library.scratch(transfer.call.thread).first
        arguments = request, flag, self._library.interface.status_ignore if status is None else status
        return self.poll(Wait(transfer.call, [transfer]), "Test", arguments, flag)

    def _rest(self, thread: Thread, ticks: int, seconds: float) -> Calling[None]:
        """It has waited so long, by the simulated clock and by the real one."""
        others = thread.run_queue.threads() - self._waits.keys()
        if others:
            self.stalls.note_progress()
        if any(each.is_held_back or each.due_at < thread.clock + _SLEEPER_TICKS for each in others):
            yield Delay(min(_SHORTEST_DELAY + ticks // 4, _LONGEST_DELAY))
            return
        pause = min(seconds / 8, _LONGEST_SLEEP) if seconds > _BUSY_SECONDS else 0
        if pause:
            self._host.idle(pause / len(self._waits))
        if pause == _LONGEST_SLEEP and not others and thread is next(iter(self._waits)):
            awaited = [each for wait in self._waits.values() for each in wait.transfers]
            size = sum(each.size for each in (*awaited, *self._transfers.pending.values()))
            yield from self.stalls.note_stall(thread, [*self._waits.values()], size)
        # Real time counts only for a sleeper's sake: it would dwarf the work in the timeline.
        yield Delay(_SHORTEST_DELAY + int(pause * TICKS_PER_SECOND) if others else 1)
