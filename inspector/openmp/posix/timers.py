"""Sleeps and timers, in ticks.

A real timer would interrupt the engine at a moment that no seed repeats. Here each timer has a thread that
sleeps until it is due and then runs the signal's handler. It is no logical thread, so a check passes it over.
"""

import errno
import signal as signals
import time
from collections.abc import Generator
from functools import partial
from signal import SIGALRM, SIGPROF, SIGVTALRM

from inspector.machine.guest import BLOCK, TICKS_PER_SECOND, Call, Delay, Request, Routine
from inspector.machine.run_queue import LATEST
from inspector.openmp.core import regions
from inspector.openmp.core.state import Process, Thread
from inspector.openmp.posix.threads import cancellable, obey_cancel
from inspector.openmp.stack_sizes import pthread_stack_size
from inspector.openmp.table import EntryTable
from inspector.trace.events import Kind, State, Sync, ThreadType

ENTRIES = EntryTable()
serve = ENTRIES.serve

_MICROSECOND = TICKS_PER_SECOND // 1_000_000
_YIELD_TICKS = 1000
_ABSOLUTE_TIME = 1
_SIGNALS_OF_INTERVAL_TIMERS = (SIGALRM, SIGVTALRM, SIGPROF)
_SIGEVENT = "QiiQ"  # value, signal, how to notify, function
_NOTIFY_NONE, _NOTIFY_THREAD = 1, 2


class Timer:
    def __init__(self, expire: Call | None, is_signal: bool = True) -> None:
        self.expire, self.is_signal = expire, is_signal
        self._thread: Thread | None = None
        self._is_waiting = False
        self.due = self.interval = 0

    def left(self, now: int) -> int:
        return max(self.due - now, 1) if self.due else 0

    def arm(self, thread: Thread, delay: int, interval: int = 0) -> None:
        """A delay of 0 disarms it."""
        self.due, self.interval = min(thread.clock + delay, LATEST) if delay else 0, interval
        if self._thread and self._is_waiting:
            self._thread.wake()
        elif self.due and not self._thread:
            self._thread = own = Thread(thread.process)
            own.start(ThreadType.OTHER, pthread_stack_size(), self._run(own))
            regions.begin_root(own, ThreadType.OTHER, thread.site())

    def _run(self, thread: Thread) -> Routine:
        timers = thread.process.part(Timers)
        while self.due:
            self._is_waiting = True
            yield Delay(self.due - thread.clock)
            self._is_waiting = False
            if 0 < self.due <= thread.clock:
                self.due = self.interval and thread.clock + self.interval
                if self.expire and (yield self.expire) and self.is_signal and timers.sleeper:
                    timers.sleeper.wake()
        self._thread = None
        regions.end_root(thread)
        return None


class Timers:
    def __init__(self, process: Process) -> None:
        self._handle = process.host.address_of("__inspector_handle_signal") or 0
        self.all = [Timer(self.signalling(signal)) for signal in _SIGNALS_OF_INTERVAL_TIMERS]
        self.sleeper: Thread | None = None  # Linux interrupts the initial thread

    def disarm(self) -> None:
        """In a forked child, where their threads are gone."""
        self.all, self.sleeper = [Timer(timer.expire, timer.is_signal) for timer in self.all], None

    def signalling(self, signal: int, value: int = 0) -> Call:
        return Call(self._handle, (signal, value))


def _sleep(thread: Thread, ticks: int | None) -> Generator[Request, int, int]:
    """Gives the ticks that were left when a signal came. None sleeps until one does."""
    timers, end = thread.process.part(Timers), thread.clock + (ticks or 0)
    if thread.id == 0:
        timers.sleeper = thread
    start, began = thread.clock, time.monotonic()
    yield from cancellable(thread, BLOCK if ticks is None else Delay(ticks))
    if thread.id == 0:
        timers.sleeper = None
    if thread.process.host.has_relatives():  # other processes go by the real clock
        slept = min(thread.clock - start, ticks or LATEST) / TICKS_PER_SECOND
        thread.process.host.idle(max(began + slept - time.monotonic(), 0))
    return max(min(end, LATEST) - thread.clock, 0)


def _failure(thread: Thread, number: int) -> int:
    if number:
        thread.process.host.set_errno(thread, number)
    return -bool(number)


@serve("clock_nanosleep", "iipp")
def sleep_on_clock(thread: Thread, clock: int, flags: int, request: int, remainder: int) -> Routine:
    seconds, nanoseconds = thread.process.read_words(request, 2, "q")
    start = thread.clock if flags & _ABSOLUTE_TIME else 0
    left = yield from _sleep(thread, seconds * TICKS_PER_SECOND + nanoseconds - start)
    if left and remainder and not start:
        thread.memory.store(thread.memory.layout("qq"), remainder, *divmod(left, TICKS_PER_SECOND))
    return obey_cancel(thread) or (errno.EINTR if left else 0)


@serve("nanosleep thrd_sleep", "pp")
def nanosleep(thread: Thread, request: int, remainder: int) -> Routine:
    result = int((yield from sleep_on_clock(thread, 0, 0, request, remainder)) or 0)
    return _failure(thread, result) if result == errno.EINTR else result


@serve("usleep", "u")
def usleep(thread: Thread, microseconds: int) -> Routine:
    left = yield from _sleep(thread, microseconds * _MICROSECOND)
    return obey_cancel(thread) or _failure(thread, errno.EINTR if left else 0)


@serve("sleep", "u")
def sleep(thread: Thread, seconds: int) -> Routine:
    left = yield from _sleep(thread, seconds * TICKS_PER_SECOND)
    return obey_cancel(thread) or left // TICKS_PER_SECOND


@serve("sched_yield")
def yield_processor(thread: Thread) -> Routine:
    yield Delay(_YIELD_TICKS)
    return 0


@serve("pause sigsuspend")
def await_signal(thread: Thread) -> Routine:
    site = thread.site()
    thread.log(Kind.WAIT_BEGIN, Sync.SIGNAL, 0, 0, site, State.BLOCKED)
    if thread.process.host.has_relatives() and not thread.run_queue.threads():
        signals.pause()  # only another process can end this wait
    else:
        yield from _sleep(thread, None)
    thread.log(Kind.WAIT_END, Sync.SIGNAL, 0, 0, site)
    return obey_cancel(thread) or _failure(thread, errno.EINTR)


@serve("alarm", "u")
def alarm(thread: Thread, seconds: int) -> int:
    return -(-ualarm(thread, seconds * 1_000_000, 0) // 1_000_000)


@serve("ualarm", "uu")
def ualarm(thread: Thread, delay: int, interval: int) -> int:
    timer = thread.process.part(Timers).all[0]
    left = timer.left(thread.clock)
    timer.arm(thread, delay * _MICROSECOND, interval * _MICROSECOND)
    return left // _MICROSECOND


def _exchange(unit: int, thread: Thread, number: int, new: int, old: int, start: int = 0) -> int:
    """`new` and `old` point to an interval and a delay, each as seconds and a count of `unit`."""
    timers, layout = thread.process.part(Timers).all, thread.memory.layout("qqqq")
    if not 0 <= number < len(timers):
        return _failure(thread, errno.EINVAL)
    timer, wanted = timers[number], thread.memory.load(layout, new) if new else ()
    if old:
        pairs = (divmod(ticks, TICKS_PER_SECOND) for ticks in (timer.interval, timer.left(thread.clock)))
        thread.memory.store(layout, old, *(part for whole, rest in pairs for part in (whole, rest // unit)))
    if wanted:
        interval, delay = (wanted[at] * TICKS_PER_SECOND + wanted[at + 1] * unit for at in (0, 2))
        timer.arm(thread, delay and max(delay - start, 1), interval)
    return 0


serve("setitimer", "ipp")(partial(_exchange, _MICROSECOND))
serve("getitimer", "ip")(lambda thread, number, old: _exchange(_MICROSECOND, thread, number, 0, old))
serve("timer_gettime", "pp")(lambda thread, number, old: _exchange(1, thread, number, 0, old))
ENTRIES.constant("timer_getoverrun")


@serve("timer_settime", "pipp")
def set_timer(thread: Thread, number: int, flags: int, new: int, old: int) -> int:
    return _exchange(1, thread, number, new, old, thread.clock if flags & _ABSOLUTE_TIME else 0)


@serve("timer_delete", "p")
def delete_timer(thread: Thread, number: int) -> None:
    for timer in thread.process.part(Timers).all[number : number + 1]:
        timer.arm(thread, 0)


@serve("timer_create", "ipp")
def create_timer(thread: Thread, clock: int, event: int, number: int) -> None:
    timers, memory = thread.process.part(Timers), thread.memory
    value, signal, how, function = (
        memory.load(memory.layout(_SIGEVENT), event) if event else (len(timers.all), SIGALRM, 0, 0)
    )
    expire = Call(function, (value,)) if how == _NOTIFY_THREAD else timers.signalling(signal, value)
    memory.write(number, len(timers.all))
    timers.all.append(Timer(None if how == _NOTIFY_NONE else expire, how != _NOTIFY_THREAD))
