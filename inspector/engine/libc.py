"""The C library calls that would break a simulation: clocks, and ways out of the process."""

from struct import Struct
from time import CLOCK_THREAD_CPUTIME_ID

from inspector.machine.guest import TICKS_PER_SECOND, Entry, GuestThread, Host, Routine
from inspector.model.errors import InputError
from inspector.openmp.core import accesses
from inspector.openmp.core.state import Thread

CLOCK_READERS = (
    "clock_gettime",
    "gettimeofday",
    "time",
    "clock",
    "timespec_get",
    "times",
    "getrusage",
    "ftime",
)
PROCESS_CALLS = ("fork", "vfork", "daemon", "execl", "execle", "execlp", "execv", "execve", "execvp")
_MICROSECOND = TICKS_PER_SECOND // 1_000_000
_CLOCK_TICK = TICKS_PER_SECOND // 100
_CHILDREN = -1


def refusal(host: Host, name: str) -> Entry:
    def refuse(thread: GuestThread) -> None:
        message = f"the program calls {name}, which the simulated runtime does not serve"
        raise InputError(message, host.locate(thread.return_address))

    return Entry("", refuse)


def libc_entries(host: Host) -> dict[str, Entry]:
    """Every clock reads the thread's ticks as nanoseconds since 1970, so that runs repeat."""
    memory = host.memory
    one, two, four = (memory.layout("q" * count) for count in (1, 2, 4))
    usage, timeb, clock_id = map(memory.layout, ("qq128x", "qH4x", "i"))  # all else in them is 0

    def give(thread: Thread, layout: Struct, result: int, *values: int, status: int = 0) -> Routine | int:
        if result:
            memory.store(layout, result, *values)
        return accesses.after(thread, accesses.write(result, layout.size), result=status)

    def clock_gettime(thread: Thread, clock: int, result: int) -> Routine | int:
        return give(thread, two, result, *divmod(thread.clock, TICKS_PER_SECOND))

    def timespec_get(thread: Thread, result: int, base: int) -> Routine | int:
        return give(thread, two, result, *divmod(thread.clock, TICKS_PER_SECOND), status=base)

    def gettimeofday(thread: Thread, result: int) -> Routine | int:
        return give(thread, two, result, *divmod(thread.clock // _MICROSECOND, 1_000_000))

    def ftime(thread: Thread, result: int) -> Routine | int:
        return give(thread, timeb, result, *divmod(thread.clock // (1000 * _MICROSECOND), 1000))

    def time(thread: Thread, result: int) -> Routine | int:
        seconds = thread.clock // TICKS_PER_SECOND
        return give(thread, one, result, seconds, status=seconds)

    def times(thread: Thread, result: int) -> Routine | int:
        elapsed = thread.clock // _CLOCK_TICK
        return give(thread, four, result, elapsed, 0, 0, 0, status=elapsed)

    def getrusage(thread: Thread, who: int, result: int) -> Routine | int:
        used = 0 if who == _CHILDREN else thread.clock
        return give(thread, usage, result, *divmod(used // _MICROSECOND, 1_000_000))

    leave = Entry("i", lambda thread, status: host.exit(status))
    any_clock = Entry(
        "pp", lambda thread, owner, result: give(thread, clock_id, result, CLOCK_THREAD_CPUTIME_ID)
    )
    return {
        "clock_gettime": Entry("ip", clock_gettime),
        "timespec_get": Entry("pi", timespec_get),
        "gettimeofday": Entry("p", gettimeofday),
        "time": Entry("p", time),
        "times": Entry("p", times),
        "getrusage": Entry("ip", getrusage),
        "ftime": Entry("p", ftime),
        "clock_getres": Entry("ip", lambda thread, clock, result: give(thread, two, result, 0, 1)),
        "timespec_getres": Entry(
            "pi", lambda thread, result, base: give(thread, two, result, 0, 1, status=base)
        ),
        "clock_getcpuclockid": any_clock,
        "pthread_getcpuclockid": any_clock,
        "clock": Entry("", lambda thread: thread.clock // _MICROSECOND),
        "_exit": leave,
        "_Exit": leave,
        "quick_exit": leave,
    }
