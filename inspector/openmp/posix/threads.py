"""POSIX threads: their attributes, their life, and their own data."""

from dataclasses import dataclass, field

from inspector.machine.guest import BLOCK, PENDING, Call, Routine
from inspector.model.errors import InputError
from inspector.openmp.core import regions
from inspector.openmp.core.state import Process, Thread
from inspector.openmp.posix.objects import EDEADLK, EINVAL, ESRCH
from inspector.openmp.table import EntryTable
from inspector.races.ordering import Handle
from inspector.trace.events import Kind, State, Sync, ThreadType

ENTRIES = EntryTable()
serve = ENTRIES.serve

_SMALLEST_STACK = 16384
_DETACHED = 1
_DESTRUCTOR_ROUNDS = 4
_ATTRIBUTES = "QQQ"  # our layout of `pthread_attr_t`: stack size, detach state, lowest address of the stack


@dataclass
class Life:
    """A thread's POSIX side. Any thread has one, OpenMP's workers too."""

    thread: Thread
    handle: Handle = None
    detached: bool = False
    ended: bool = False
    result: int = 0
    cleanups: int = 0  # handlers of `pthread_cleanup_push`
    joiner: Thread | None = None
    specifics: dict[int, int] = field(default_factory=dict)


class Threads:
    def __init__(self, process: Process) -> None:
        self.lives: dict[int, Life] = {}  # by `pthread_t`, which is the address of the thread's cells
        self.key_destructors: list[int] = []
        self.running = 1  # threads that keep the program alive after `pthread_exit` in `main`


def life_of(thread: Thread) -> Life:
    lives = thread.process.part(Threads).lives
    if thread.cells not in lives:
        lives[thread.cells] = Life(thread)
    return lives[thread.cells]


ENTRIES.constant("pthread_attr_destroy pthread_attr_setguardsize pthread_attr_setscope")
ENTRIES.constant("pthread_attr_setschedpolicy pthread_attr_setschedparam pthread_attr_setinheritsched")
ENTRIES.constant("pthread_attr_setaffinity_np pthread_setaffinity_np pthread_setname_np")
ENTRIES.constant("pthread_setschedparam pthread_setconcurrency pthread_setcancelstate pthread_setcanceltype")
ENTRIES.constant("pthread_testcancel")
serve("pthread_equal", "pp")(lambda thread, first, second: first == second)


@serve("pthread_attr_init", "p")
def init_attributes(thread: Thread, attributes: int) -> None:
    memory = thread.memory
    memory.store(memory.layout(_ATTRIBUTES), attributes, thread.process.host.main_stack_size, 0, 0)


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
    thread.memory.store(thread.process.words.int32, state, thread.memory.word(attributes + 8))


@serve("pthread_getattr_np", "pp")
def attributes_of(thread: Thread, handle: int, attributes: int) -> int:
    process = thread.process
    if life := process.part(Threads).lives.get(handle):
        lowest, end = process.host.stack_bounds(life.thread)
        process.memory.store(
            process.memory.layout(_ATTRIBUTES), attributes, end - lowest, life.detached, lowest
        )
    return 0 if life else ESRCH


@serve("pthread_create", "pppp")
def create(thread: Thread, handle: int, attributes: int, function: int, argument: int) -> None:
    process = thread.process
    stack_size, state = process.read_words(attributes, 2) if attributes else (process.host.main_stack_size, 0)
    child = Thread(process)
    process.host.start_thread(child, ThreadType.OTHER, stack_size, _live(child, Call(function, (argument,))))
    child.enrol()
    life = life_of(child)
    life.detached = state == _DETACHED
    if thread.ordering:
        life.handle = thread.ordering.thread_create(thread)
    process.part(Threads).running += 1
    process.memory.write(handle, child.cells)
    regions.begin_root(child, ThreadType.OTHER, thread.site())


@serve("pthread_exit", "p")
def finish(thread: Thread, result: int) -> Routine:
    """The last thread to finish ends the program."""
    process, life = thread.process, life_of(thread)
    threads = process.part(Threads)
    if life.cleanups:
        message = "the program calls pthread_exit with cleanup handlers pushed, which is not served"
        raise InputError(message, process.host.locate(thread.return_address))
    yield from process.host.destroy_thread_locals()
    for _ in range(_DESTRUCTOR_ROUNDS):
        specifics, life.specifics = life.specifics, {}
        for key, value in specifics.items():
            if value and threads.key_destructors[key]:
                yield Call(threads.key_destructors[key], (value,))
    threads.running -= 1
    if not threads.running:
        yield from process.host.run_exit(0)
    life.ended, life.result = True, result
    regions.end_root(thread)
    if thread.ordering:
        thread.ordering.thread_end(thread)
    if life.joiner:
        life.joiner.wake()
    process.host.end_thread(thread)
    yield PENDING
    return None


@serve("__pthread_register_cancel")
def push_cleanup(thread: Thread) -> None:
    life_of(thread).cleanups += 1


@serve("__pthread_unregister_cancel")
def pop_cleanup(thread: Thread) -> None:
    life_of(thread).cleanups -= 1


@serve("pthread_join", "pp")
def join(thread: Thread, handle: int, result: int) -> Routine:
    lives, site = thread.process.part(Threads).lives, thread.site()
    life = lives.get(handle)
    if life is None or life.thread is thread or life.detached or life.joiner:
        return ESRCH if life is None else EDEADLK if life.thread is thread else EINVAL
    thread.log(Kind.WAIT_BEGIN, Sync.PTHREAD_JOIN, life.thread.id, 0, site, State.BLOCKED)
    if not life.ended:
        life.joiner = thread
        yield BLOCK
    thread.log(Kind.WAIT_END, Sync.PTHREAD_JOIN, life.thread.id, 0, site)
    if thread.ordering and life.handle is not None:
        thread.ordering.thread_join(thread, life.handle)
    if result:
        thread.memory.write(result, life.result)
    del lives[handle]
    return 0


@serve("pthread_detach", "p")
def detach(thread: Thread, handle: int) -> int:
    if life := thread.process.part(Threads).lives.get(handle):
        life.detached = True
    return 0 if life else ESRCH


@serve("pthread_self")
def own_handle(thread: Thread) -> int:
    if thread.ordering:
        thread.ordering.identify(thread)
    return life_of(thread).thread.cells


@serve("pthread_key_create", "pp")
def create_key(thread: Thread, key: int, destructor: int) -> None:
    destructors = thread.process.part(Threads).key_destructors
    thread.memory.store(thread.process.words.int32, key, len(destructors))
    destructors.append(destructor)


@serve("pthread_key_delete", "u")
def delete_key(thread: Thread, key: int) -> int:
    destructors = thread.process.part(Threads).key_destructors
    if key >= len(destructors):
        return EINVAL
    destructors[key] = 0
    return 0


@serve("pthread_getspecific", "u")
def get_specific(thread: Thread, key: int) -> int:
    if thread.ordering:
        thread.ordering.identify(thread)
    return life_of(thread).specifics.get(key, 0)


@serve("pthread_setspecific", "up")
def set_specific(thread: Thread, key: int, value: int) -> int:
    if key >= len(thread.process.part(Threads).key_destructors):
        return EINVAL
    life_of(thread).specifics[key] = value
    return 0


def _live(thread: Thread, start: Call) -> Routine:
    if thread.ordering:
        thread.ordering.thread_begin(thread, life_of(thread).handle)
    result = yield start
    return (yield from finish(thread, result % 2**64))
