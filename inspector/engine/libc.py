"""The C library calls that would break a simulation: clocks, sleeps, and ways out of the process."""

from inspector.machine.guest import TICKS_PER_SECOND, Delay, Entry, GuestThread, Host, Routine
from inspector.model.errors import InputError

CLOCK_READERS = ("clock_gettime", "gettimeofday", "time", "clock", "timespec_get", "times")
_PROCESS_CALLS = ("fork", "vfork", "daemon", "execl", "execle", "execlp", "execv", "execve", "execvp")
_MICROSECOND = TICKS_PER_SECOND // 1_000_000
_CLOCK_TICK = TICKS_PER_SECOND // 100
_YIELD_TICKS = 1000
_ABSOLUTE_TIME = 1


def refusal(host: Host, name: str, reason: str = "the simulated runtime does not serve") -> Entry:
    def refuse(thread: GuestThread) -> None:
        raise InputError(f"the program calls {name}, which {reason}", host.locate(thread.return_address))

    return Entry("", refuse)


def libc_entries(host: Host) -> dict[str, Entry]:
    """Every clock reads the thread's ticks as nanoseconds since 1970, so that runs repeat."""
    memory = host.memory
    one, two, four = (memory.layout("q" * count) for count in (1, 2, 4))

    def clock_gettime(thread: GuestThread, clock: int, result: int) -> None:
        memory.store(two, result, *divmod(thread.clock, TICKS_PER_SECOND))

    def timespec_get(thread: GuestThread, result: int, base: int) -> int:
        clock_gettime(thread, 0, result)
        return base

    def gettimeofday(thread: GuestThread, result: int) -> None:
        if result:
            memory.store(two, result, *divmod(thread.clock // _MICROSECOND, 1_000_000))

    def time(thread: GuestThread, result: int) -> int:
        if result:
            memory.store(one, result, thread.clock // TICKS_PER_SECOND)
        return thread.clock // TICKS_PER_SECOND

    def times(thread: GuestThread, result: int) -> int:
        if result:
            memory.store(four, result, thread.clock // _CLOCK_TICK, 0, 0, 0)
        return thread.clock // _CLOCK_TICK

    def clock_nanosleep(thread: GuestThread, clock: int, flags: int, request: int) -> Routine:
        seconds, nanoseconds = memory.load(two, request)
        return _sleep(
            seconds * TICKS_PER_SECOND + nanoseconds - (thread.clock if flags & _ABSOLUTE_TIME else 0)
        )

    def leave(thread: GuestThread, status: int) -> None:
        host.exit(status)

    return {
        "clock_gettime": Entry("ip", clock_gettime),
        "timespec_get": Entry("pi", timespec_get),
        "gettimeofday": Entry("p", gettimeofday),
        "time": Entry("p", time),
        "times": Entry("p", times),
        "clock": Entry("", lambda thread: thread.clock // _MICROSECOND),
        "sleep": Entry("u", lambda thread, seconds: _sleep(seconds * TICKS_PER_SECOND)),
        "usleep": Entry("u", lambda thread, microseconds: _sleep(microseconds * _MICROSECOND)),
        "nanosleep": Entry("p", lambda thread, request: clock_nanosleep(thread, 0, 0, request)),
        "thrd_sleep": Entry("p", lambda thread, request: clock_nanosleep(thread, 0, 0, request)),
        "clock_nanosleep": Entry("iip", clock_nanosleep),
        "sched_yield": Entry("", lambda thread: _sleep(_YIELD_TICKS)),
        "thrd_create": refusal(host, "thrd_create"),
        "_exit": Entry("i", leave),
        "_Exit": Entry("i", leave),
        "quick_exit": Entry("i", leave),
    } | {name: refusal(host, name, "would copy or replace the simulator itself") for name in _PROCESS_CALLS}


def _sleep(ticks: int) -> Routine:
    yield Delay(ticks)
    return 0
