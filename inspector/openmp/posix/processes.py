"""What a fork means for the runtime: only the calling thread goes on in the child."""

from collections.abc import Sequence

from inspector.model.errors import InputError
from inspector.openmp.core.state import Process, Thread
from inspector.openmp.posix.threads import Threads
from inspector.openmp.posix.timers import Timers
from inspector.openmp.table import EntryTable

ENTRIES = EntryTable()


class _Sharing:
    def __init__(self, process: Process) -> None:
        self.call = 0  # that made an object for several processes


@ENTRIES.serve(
    " ".join(f"pthread_{kind}attr_setpshared" for kind in ("mutex", "cond", "barrier", "rwlock")), "pi"
)
def share(thread: Thread, attributes: int, is_shared: int) -> None:
    if is_shared:
        thread.process.part(_Sharing).call = thread.return_address


def before_fork(thread: Thread) -> None:
    """Each process would have its own copy of such an object, and might wait for ever."""
    if call := thread.process.part(_Sharing).call:
        raise InputError(
            "the program forks with a lock, condition or barrier that processes share, "
            "which the simulated runtime does not serve",
            thread.process.host.locate(call),
        )


def enter_child(thread: Thread, others: Sequence[Thread]) -> None:
    """As on libomp, its next region gets new workers."""
    process = thread.process
    process.thread_pool.clear()
    process.team_pool.clear()
    thread.hot_teams.clear()
    thread.hot_region = None
    threads = process.part(Threads)
    threads.running = 1
    for other in others:
        threads.pthreads.pop(other.id_address, None)
    process.part(Timers).disarm()
    if process.tool:
        process.tool.enter_child(thread)
    if ordering := thread.ordering:
        past = ordering.new_sync()
        for other in others:
            ordering.release(other, past)
        ordering.acquire(thread, past)
