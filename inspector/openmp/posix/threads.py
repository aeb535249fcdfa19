"""POSIX threads: their attributes, their life, and their own data."""

from collections.abc import Generator
from dataclasses import dataclass, field
from errno import EDEADLK, EINVAL, ESRCH
from functools import partial
from typing import NamedTuple

from inspector.machine.guest import BLOCK, PENDING, Call, Request, Routine
from inspector.machine.layout import PREEMPTED
from inspector.model.errors import InputError
from inspector.openmp.core import accesses, regions, thread_data
from inspector.openmp.core.mutexes import release
from inspector.openmp.core.state import Lock, Process, Thread
from inspector.openmp.stack_sizes import pthread_stack_size
from inspector.openmp.table import EntryTable
from inspector.races.ordering import Handle
from inspector.trace.events import Kind, Mutex, State, Sync, ThreadType

ENTRIES = EntryTable()
serve = ENTRIES.serve

_SMALLEST_STACK = 16384
_DETACHED = 1
_CANCELED = 2**64 - 1
_ALL_FRAMES = 2**64 - 1
_ATTRIBUTES = "QQQ"  # our layout of `pthread_attr_t`: stack size, detach state, lowest address of the stack


class Cleanup(NamedTuple):
    """Of `pthread_cleanup_push`. musl's macro names a handler; glibc's runs it after a jump to the buffer."""

    buffer: int  # in the frame that pushed it
    handler: Call | None


@dataclass
class Pthread:
    """A thread's POSIX side. Any thread has one, OpenMP's workers too."""

    thread: Thread
    handle: Handle = None
    detached: bool = False
    ended: bool = False
    result: int = 0
    cleanups: list[Cleanup] = field(default_factory=list)
    initialising: list[tuple[Lock, int]] = field(default_factory=list)  # with `pthread_once`'s callers
    joiner: Thread | None = None
    is_cancelled: bool = False
    defies_cancel: bool = False
    is_asynchronous: bool = False
    is_at_cancellation_point: bool = False

    @property
    def must_end(self) -> bool:
        return self.is_cancelled and not self.defies_cancel


class Threads:
    def __init__(self, process: Process) -> None:
        self.pthreads: dict[int, Pthread] = {}  # by `pthread_t`, which is the thread's `id_address`
        self.running = 1  # threads that keep the program alive after `pthread_exit` in `main`


def pthread_of(thread: Thread) -> Pthread:
    pthreads = thread.process.part(Threads).pthreads
    if thread.id_address not in pthreads:
        pthreads[thread.id_address] = Pthread(thread)
    return pthreads[thread.id_address]


ENTRIES.constant("pthread_attr_destroy pthread_attr_setguardsize pthread_attr_setscope")
ENTRIES.constant("pthread_attr_setschedpolicy pthread_attr_setschedparam pthread_attr_setinheritsched")
ENTRIES.constant("pthread_attr_setaffinity_np pthread_setaffinity_np pthread_setname_np")
ENTRIES.constant("pthread_setschedparam pthread_setconcurrency")
serve("pthread_equal", "pp")(lambda thread, first, second: first == second)


@serve("pthread_attr_init", "p")
def init_attributes(thread: Thread, attributes: int) -> None:
    memory = thread.memory
    memory.store(memory.layout(_ATTRIBUTES), attributes, pthread_stack_size(), 0, 0)


@serve("pthread_attr_setstacksize", "pp")
def set_stack_size(thread: Thread, attributes: int, size: int) -> int:
    if size < _SMALLEST_STACK:
        return EINVAL
    thread.memory.write(attributes, size)
    return 0


@serve("pthread_attr_setstack", "ppp")
def set_stack(thread: Thread, attributes: int, lowest: int, size: int) -> int:
    """The thread gets a stack of that size which can be measured, and not the program's own memory."""
    return set_stack_size(thread, attributes, size)


@serve("pthread_attr_getstacksize", "pp")
def get_stack_size(thread: Thread, attributes: int, size: int) -> None:
    thread.memory.copy(size, attributes, 8)


@serve("pthread_attr_getstack", "ppp")
def get_stack(thread: Thread, attributes: int, lowest: int, size: int) -> None:
    thread.memory.copy(lowest, attributes + 16, 8)
    get_stack_size(thread, attributes, size)


@serve("pthread_attr_setdetachstate", "pu")
def set_detach_state(thread: Thread, attributes: int, state: int) -> None:
    thread.memory.write(attributes + 8, state)


@serve("pthread_attr_getdetachstate", "pp")
def get_detach_state(thread: Thread, attributes: int, state: int) -> None:
    thread.memory.write(state, thread.memory.word(attributes + 8), 4)


@serve("pthread_getattr_np", "pp")
def attributes_of(thread: Thread, handle: int, attributes: int) -> int:
    process = thread.process
    if pthread := process.part(Threads).pthreads.get(handle):
        lowest, end = process.host.stack_bounds(pthread.thread)
        process.memory.store(
            process.memory.layout(_ATTRIBUTES), attributes, end - lowest, pthread.detached, lowest
        )
    return 0 if pthread else ESRCH


@serve("pthread_create", "pppp")
def create(thread: Thread, handle: int, attributes: int, function: int, argument: int) -> None:
    process = thread.process
    stack_size, state = process.read_words(attributes, 2) if attributes else (pthread_stack_size(), 0)
    child = Thread(process)
    child.start(ThreadType.OTHER, stack_size, _run(child, Call(function, (argument,))))
    pthread = pthread_of(child)
    pthread.detached = state == _DETACHED
    if thread.ordering:
        pthread.handle = thread.ordering.thread_create(thread)
    process.part(Threads).running += 1
    process.memory.write(handle, child.id_address)
    regions.begin_root(child, ThreadType.OTHER, thread.site())


def finish(thread: Thread, result: int) -> Routine:
    """The last thread to finish ends the program."""
    process, pthread = thread.process, pthread_of(thread)
    threads, pthread.defies_cancel = process.part(Threads), True
    yield from thread_data.destroy(thread)
    if not (process.needs_libomp or thread.member.region.depth):  # libomp keeps them for other teams
        yield from thread_data.end_workers(thread)
    threads.running -= 1
    if not threads.running:
        yield process.host.stub_call("__inspector_call_exit", 0)
    pthread.ended, pthread.result = True, result
    regions.end_root(thread)
    if thread.ordering:
        thread.ordering.thread_end(thread)
    if pthread.joiner and not pthread.joiner.queue:  # a cancel may have woken it
        pthread.joiner.wake()
    process.host.end_thread(thread)
    yield PENDING
    return None


@serve("__inspector_begin_thread_exit", "p")
def begin_exit(thread: Thread, result: int) -> None:
    """`pthread_exit` is in startup.c, since only the guest can unwind its frames."""
    pthread = pthread_of(thread)
    pthread.result, pthread.defies_cancel = result, True


@serve("pthread_cancel", "p")
def cancel(thread: Thread, handle: int) -> int:
    host, pthread = thread.process.host, thread.process.part(Threads).pthreads.get(handle)
    if not host.address_of("__inspector_cancelled"):
        raise InputError(
            "the program calls pthread_cancel, which s390x does not serve", host.locate(thread.return_address)
        )
    if pthread is None:
        return ESRCH
    target, was_cancelled, pthread.is_cancelled = pthread.thread, pthread.is_cancelled, True
    if target is thread:
        return pthread.is_asynchronous and obey_cancel(thread)
    if pthread.must_end and not (was_cancelled or pthread.ended):
        if pthread.is_at_cancellation_point:
            if not target.queue:  # or it has been woken already
                target.wake()
        elif pthread.is_asynchronous and not target.is_waiting and target.trap == PREEMPTED:
            target.begin(_exit_at_once(target))
    return 0


def _exit_at_once(thread: Thread) -> Routine:
    return (yield thread.process.host.stub_call("__inspector_exit_thread", _CANCELED))


def _set_cancel_mode(field: str, thread: Thread, value: int, old: int) -> int:
    if value not in (0, 1):
        return EINVAL
    pthread = pthread_of(thread)
    if old:
        thread.memory.write(old, getattr(pthread, field), 4)
    setattr(pthread, field, bool(value))
    return pthread.is_asynchronous and obey_cancel(thread)


serve("pthread_setcancelstate", "ip")(partial(_set_cancel_mode, "defies_cancel"))
serve("pthread_setcanceltype", "ip")(partial(_set_cancel_mode, "is_asynchronous"))


@serve("pthread_testcancel")
def obey_cancel(thread: Thread) -> int:
    """0, unless the thread must end. Then its call must give this, and returns into `pthread_exit`."""
    pthread = pthread_of(thread)
    if not pthread.must_end:
        return 0
    pthread.defies_cancel, caller = True, thread.memory.word(thread.stack_pointer())
    thread.memory.write(thread.stack_pointer(), thread.process.host.address_of("__inspector_cancelled") or 0)
    return caller


def cancellable(thread: Thread, wait: Request) -> Generator[Request, int, None]:
    """A wait that `pthread_cancel` cuts short."""
    pthread = pthread_of(thread)
    if not pthread.must_end:
        pthread.is_at_cancellation_point = True
        yield wait
        pthread.is_at_cancellation_point = False


@serve("__inspector_leave_frames", "p")
def leave_frames(thread: Thread, limit: int) -> Routine:
    """Runs the cleanup handlers of the frames below `limit`, or gives the next one's buffer to jump to."""
    pthread = pthread_of(thread)
    while pthread.cleanups and pthread.cleanups[-1].buffer < limit:
        buffer, handler = pthread.cleanups.pop()
        if not handler:
            return buffer
        yield handler
    if limit == _ALL_FRAMES:
        while pthread.initialising:  # in a program that has no unwinder
            abort_once(thread)
        yield from finish(thread, pthread.result)
    return 0


def abort_once(thread: Thread) -> None:
    """The thread leaves an initialiser before its end, so the next caller of `pthread_once` runs it again."""
    once, thread.return_address = pthread_of(thread).initialising.pop()
    release(thread, once, Mutex.ONCE)


@serve("__pthread_register_cancel", "p")
@serve("_pthread_cleanup_push", "ppp")
def push_cleanup(thread: Thread, buffer: int, function: int = 0, argument: int = 0) -> None:
    pthread_of(thread).cleanups.append(Cleanup(buffer, Call(function, (argument,)) if function else None))


@serve("__pthread_unregister_cancel", "p")
@serve("_pthread_cleanup_pop", "pi")
def pop_cleanup(thread: Thread, buffer: int, executes: int = 0) -> Routine:
    cleanups = pthread_of(thread).cleanups
    if cleanups and (handler := cleanups.pop().handler) and executes:
        yield handler
    return None


@serve("pthread_join", "pp")
def join(thread: Thread, handle: int, result: int, result_bytes: int = 8) -> Routine:
    pthreads, site = thread.process.part(Threads).pthreads, thread.site()
    pthread = pthreads.get(handle)
    if pthread is None or pthread.thread is thread or pthread.detached or pthread.joiner:
        return ESRCH if pthread is None else EDEADLK if pthread.thread is thread else EINVAL
    thread.log(Kind.WAIT_BEGIN, Sync.PTHREAD_JOIN, pthread.thread.id, 0, site, State.BLOCKED)
    if not pthread.ended:
        pthread.joiner = thread
        yield from cancellable(thread, BLOCK)
    thread.log(Kind.WAIT_END, Sync.PTHREAD_JOIN, pthread.thread.id, 0, site)
    if not pthread.ended:
        pthread.joiner = None
        return obey_cancel(thread)
    if thread.ordering and pthread.handle is not None:
        thread.ordering.thread_join(thread, pthread.handle)
    if result:
        thread.memory.write(result, pthread.result % 256**result_bytes, result_bytes)
    del pthreads[handle]
    yield from accesses.record(thread, accesses.write(result, result_bytes))
    return 0


@serve("pthread_detach", "p")
def detach(thread: Thread, handle: int) -> int:
    if pthread := thread.process.part(Threads).pthreads.get(handle):
        pthread.detached = True
    return 0 if pthread else ESRCH


@serve("pthread_self")
def own_handle(thread: Thread) -> int:
    thread.identify()
    return pthread_of(thread).thread.id_address


@serve("pthread_key_create", "pp")
def create_key(thread: Thread, key: int, destructor: int) -> Routine | int:
    destructors = thread.process.key_destructors
    thread.memory.write(key, len(destructors), 4)
    destructors.append(destructor)
    return accesses.after(thread, accesses.write(key, 4))


@serve("pthread_key_delete", "u")
def delete_key(thread: Thread, key: int) -> int:
    destructors = thread.process.key_destructors
    if key >= len(destructors):
        return EINVAL
    destructors[key] = 0
    return 0


@serve("pthread_getspecific", "u")
def get_specific(thread: Thread, key: int) -> int:
    thread.identify()
    return thread.specifics.get(key, 0)


@serve("pthread_setspecific", "up")
def set_specific(thread: Thread, key: int, value: int) -> int:
    if key >= len(thread.process.key_destructors):
        return EINVAL
    thread.specifics[key] = value
    return 0


def _run(thread: Thread, start: Call) -> Routine:
    if thread.ordering:
        thread.ordering.thread_begin(thread, pthread_of(thread).handle)
    result = yield start
    return (yield from finish(thread, result % 2**64))
