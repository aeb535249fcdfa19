"""GCC's entries for task reductions. The runtime only provides each thread's copies; the guest combines them.

The guest describes a group of items in an array of words: their count; the size of one thread's copies; their
alignment, which we replace with the address of all copies; four more words; then each item's address, its
offset among the copies, and a spare word.
"""

from inspector.machine.guest import PENDING, Routine
from inspector.openmp.core import barriers, taskgroups
from inspector.openmp.core.regions import run_and_join
from inspector.openmp.core.state import Process, TaskGroup, Thread
from inspector.openmp.gomp import regions
from inspector.openmp.table import EntryTable
from inspector.trace.events import Sync

ENTRIES = EntryTable()
serve = ENTRIES.serve

_COPIES_AT, _END_AT, _ITEMS_AT = 16, 48, 56


class Copies:
    def __init__(self, process: Process, description: int, threads: int) -> None:
        _, self.size, alignment = process.read_words(description, 3)
        self.block = process.allocate(self.size * threads + alignment)
        self.start = self.block + -self.block % alignment
        self.end = self.start + self.size * threads
        self.offsets: dict[int, int] = {}  # by the item's address
        process.part(_live_copies)[self.start] = self

    def attach(self, process: Process, description: int, group: TaskGroup) -> None:
        process.memory.write(description + _COPIES_AT, self.start)
        process.memory.write(description + _END_AT, self.end)
        items = process.read_words(description + _ITEMS_AT, 3 * process.memory.word(description))
        self.offsets |= dict(zip(items[::3], items[1::3], strict=True))
        group.reductions = [self]

    def offset_of(self, address: int) -> int | None:
        """A nested task names an item by some thread's copy of it."""
        if self.start <= address < self.end:
            return (address - self.start) % self.size
        return self.offsets.get(address)


@serve("GOMP_taskgroup_reduction_register", "p")
def register(thread: Thread, description: int) -> None:
    copies = Copies(thread.process, description, thread.member.region.size)
    copies.attach(thread.process, description, taskgroups.innermost(thread))


@serve("GOMP_taskgroup_reduction_unregister", "p")
def unregister(thread: Thread, description: int) -> None:
    _free(thread.process, thread.memory.word(description + _COPIES_AT))


@serve("GOMP_task_reduction_remap", "ppp")
def remap(thread: Thread, count: int, originals_wanted: int, pointers: int) -> None:
    """Turns `count` addresses into those of the thread's copies, and appends the first ones' originals."""
    thread.identify()
    memory = thread.memory
    for index, address in enumerate(thread.process.read_words(pointers, count)):
        for copies in taskgroups.reductions_around(thread.task):
            if (offset := copies.offset_of(address)) is not None:
                break
        else:
            thread.process.host.crash(thread, taskgroups.NO_REDUCTION)
            return
        memory.write(pointers + 8 * index, copies.start + thread.member.number * copies.size + offset)
        if index < originals_wanted:
            original = next(item for item, place in copies.offsets.items() if place == offset)
            memory.write(pointers + 8 * (count + index), original)


@serve("GOMP_parallel_reductions", "ppu")
def parallel_reductions(thread: Thread, function: int, data: int, size: int) -> Routine:
    regions.start(thread, function, data, size)
    region = thread.member.region
    group = TaskGroup(thread.member, is_implicit=True)
    for member in thread.member, *(worker.worker_task for worker in region.workers()):
        member.group = group
    register(thread, thread.memory.word(data))
    run_and_join(thread)
    yield PENDING
    return region.size


@serve("GOMP_scope_start", "p")
def begin_worksharing(thread: Thread, description: int, scratch: int = 0) -> None:
    """`scratch` points to a size, which becomes the address of that much memory for the whole team."""
    process, member = thread.process, thread.member
    if description:
        copies = member.share(lambda: Copies(process, description, member.region.size))
        taskgroups.begin(thread, is_implicit=True)
        copies.attach(process, description, taskgroups.innermost(thread))
    if scratch:
        process.memory.write(scratch, member.share(lambda: _scratch(thread, process.memory.word(scratch))))


@serve("GOMP_workshare_task_reduction_unregister", "u")
def end_worksharing(thread: Thread, cancelled: int) -> Routine:
    site, copies = thread.site(), next(taskgroups.reductions_around(thread.task))
    yield from taskgroups.end(thread)
    if not thread.member.number:
        _free(thread.process, copies.start)
    if not cancelled & 0xFF:
        yield from barriers.wait_plain(thread, Sync.BARRIER_IMPLEMENTATION, site)
    return None


def _scratch(thread: Thread, size: int) -> int:
    block = thread.process.allocate(size)
    thread.member.region.keep_until_join(block)
    return block


def _free(process: Process, start: int) -> None:
    process.memory.free(process.part(_live_copies).pop(start).block)


def _live_copies(process: Process) -> dict[int, Copies]:
    return {}
