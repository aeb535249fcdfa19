"""Random programs, fed both to the detector and to a plain one."""

import gc
import mmap
import struct
from random import Random

import pytest

from inspector.machine.layout import Thread
from inspector.machine.memory import LOWEST_ADDRESS, Memory, address_of
from inspector.machine.probe_codes import ACQUIRES, LISTED, PROBE_CAPACITY, RANGE, RELEASES, Probe
from inspector.races.journal import Journal
from inspector.races.logical_threads import OrderedThread
from inspector.races.ordering import Ordering
from inspector.trace.events import Dependence, Mutex, Work
from tests.races.plain import LogicalThread, PlainDetector, merge

CONTEXTS, LOG, LOG_HEADER = LOWEST_ADDRESS, 2 * LOWEST_ADDRESS, 16
PAGE_EDGE = 1 << 24
FLAGS = 1 << 25
STACKS = 1 << 32
TEAM_SIZE = 3


class Guest:
    """The log that probes write, and all that the detector asks of an engine."""

    def __init__(self, byte_order):
        self.byte_order = byte_order
        self._pages = mmap.mmap(-1, LOG + LOG_HEADER + 16 * PROBE_CAPACITY)
        self.memory = Memory(memoryview(self._pages), byte_order, address_of(self._pages))
        self._running = None
        self.race_count = 0
        self.journal = Journal(lambda count: setattr(self, "race_count", count))
        self.journal.open(self.memory, LOG)

    def new_thread(self, number):
        thread = OrderedThread()
        thread.id, thread.return_address = number, 1
        thread.memory, thread.context = self.memory, CONTEXTS + 256 * number
        self.memory.write(thread.context + Thread.STACK_POINTER, self.stack_bounds(thread)[1])
        return thread

    def stack_bounds(self, thread):
        return STACKS + (thread.id << 20), STACKS + (thread.id << 20) + 4096

    def tls_bounds(self, thread):
        return ()

    def probe(self, thread, *words):
        if thread is not self._running:
            self._running = thread
            self.probe(thread, thread.id << 16 | Probe.SWITCH, 0)
        used = self.memory.read(LOG)
        struct.pack_into(f"{self.byte_order}{len(words)}q", self._pages, LOG + LOG_HEADER + 16 * used, *words)
        self.memory.write(LOG, used + len(words) // 2)
        if used > 30_000:
            self.journal.poll()

    def hasten_collection(self):
        self.journal.catch_up()
        self.journal.arena.state["access_limit"] = 0

    def races(self):
        self.journal.close()
        labels = self.journal.arena.race_accesses["place"][: 2 * self.race_count] >> 32
        return set(map(tuple, labels.reshape(-1, 2).tolist()))


class Task:
    def __init__(self, logical, handle=None, parent=None):
        self.logical, self.handle = logical, handle
        self.parent = parent
        self.children = []
        self.groups = [*parent.groups] if parent else []  # each lists its members
        self.clauses, self.predecessors = [], []
        self.done = None  # its clock, once it has ended


class RandomProgram:
    """Each thread is a generator that yields between operations, and a random one goes on."""

    def __init__(self, seed, span, write_share=0.4):
        self.random, self.span, self.write_share = Random(seed), span, write_share
        self.guest, self.plain = Guest("<>"[seed % 2]), PlainDetector()
        self.ordering = Ordering(self.guest, self.guest.journal, lambda thread, call: False)
        self.threads = [*map(self.guest.new_thread, range(TEAM_SIZE))]
        self.label, self.tie_share = 2, 0.4
        self.locks, self.held = {1: {}, 2: {}}, set()
        self.mutexes = [*map(self.ordering.new_mutex, self.locks)]  # they have clocks while these are kept
        self.ready, self.unfinished = [], []

    def run(self, regions):
        primary, main = self.threads[0], Task(LogicalThread())
        self.ordering.thread_begin(primary, self.ordering.thread_create(None))
        for _ in range(regions):
            self.access(primary, main)
            self.region(
                main, self.random.choice([self.synchronising_phase, self.sharing_phase, self.locking_phase])
            )
        return self.guest.races(), self.plain.races

    def region(self, main, phase):
        ordering, start = self.ordering, main.logical.release()
        ordering.fork(self.threads[0], region := ordering.new_fork(TEAM_SIZE, fixed=False))
        members = [Task(LogicalThread(start), ordering.new_fiber()) for _ in self.threads]
        for thread, member in zip(self.threads, members, strict=True):
            ordering.implicit_task_begin(thread, member.handle, region)
        for _ in range(2):
            self.interleave(
                [phase(thread, task, start) for thread, task in zip(self.threads, members, strict=True)]
            )
            for thread in self.threads:
                ordering.barrier_arrive(thread)
            self.interleave([self.wait_for(thread, self.unfinished) for thread in self.threads])
            start = {}
            for clock in [*(task.done for task in self.unfinished), *(m.logical.release() for m in members)]:
                merge(start, clock)
            self.unfinished = []
            for thread, task in zip(self.threads, members, strict=True):
                ordering.barrier_leave(thread)
                task.logical.acquire(start)
            ordering.barrier_passed(self.threads[0])
        for thread in self.threads:
            ordering.implicit_task_end(thread)
        ordering.join(self.threads[0], region)
        main.logical.acquire(start)

    def interleave(self, routines):
        while routines:
            routine = self.random.choice(routines)
            if next(routine, "ended") == "ended":
                routines.remove(routine)

    def sharing_phase(self, thread, task, start):
        """Chunks are logical threads of their own, which only a barrier orders."""
        for _ in range(2):
            yield self.access(thread, task)
            for _ in range(self.random.randrange(3)):
                chunk = Task(LogicalThread(start))
                self.ordering.chunk_begin(thread, Work.LOOP_DYNAMIC)
                for place in range(2):
                    yield self.access(
                        thread, chunk, read_at=place + 1 if self.random.random() < 0.5 else None
                    )
                chunk.done = chunk.logical.release()
                self.unfinished.append(chunk)
            self.ordering.chunks_end(thread)

    def locking_phase(self, thread, task, start):
        """Members soon know each other's past, which the collector then drops."""
        for _ in range(8):
            yield self.access(thread, task)
            yield from self.locked(thread, task)

    def synchronising_phase(self, thread, task, start):
        yield self.access(thread, task)
        for _ in range(self.random.randrange(3)):
            yield self.spawn(thread, task)
        yield self.access(thread, task)

    def body(self, thread, task, depth):
        for _ in range(self.random.randrange(2, 7)):
            choice = self.random.random()
            if choice < 0.35:
                yield self.access(thread, task)
            elif choice < 0.5:
                yield from self.locked(thread, task)
            elif choice < 0.68:
                yield self.atomic(thread, task)
            elif choice < 0.72:
                self.ordering.flush(thread)
                yield self.plain.fence(task.logical)
            elif choice < 0.74:
                addresses = range(start := self.address(), start + self.random.randrange(1, 24))
                self.ordering.forget(addresses[0], len(addresses))
                yield self.plain.forget(addresses)
            elif depth < 2:
                yield from self.tasking(thread, task)

    def tasking(self, thread, task):
        kind = self.random.choice(["loose", "taskwait", "taskgroup"])
        if kind == "taskgroup":
            self.ordering.taskgroup_begin(thread)
            task.groups.append([])
        for _ in range(self.random.randrange(1, 4)):
            yield self.spawn(thread, task)
        if kind != "loose":
            awaited = task.groups.pop() if kind == "taskgroup" else task.children
            (self.ordering.await_group if kind == "taskgroup" else self.ordering.await_children)(thread)
            yield from self.wait_for(thread, awaited, task)
            (self.ordering.taskgroup_end if kind == "taskgroup" else self.ordering.taskwait)(thread)
            task.logical.acquire(*(other.done for other in awaited))

    def spawn(self, thread, parent):
        types = [Dependence.IN, Dependence.IN, Dependence.INOUT, Dependence.INOUTSET]
        clauses = [
            (address, self.random.choice(types))
            for address in (8, 16)
            if self.random.random() < self.tie_share
        ]
        handle = self.ordering.new_fiber()
        self.ordering.task_create(thread, handle, 1, False, False)
        if clauses:
            self.ordering.task_depend(thread, handle, clauses)
        task = Task(LogicalThread(parent.logical.release()), handle, parent)
        task.clauses = clauses
        task.predecessors = [
            sibling
            for sibling in parent.children
            for (address, kind) in clauses
            for (other_address, other_kind) in sibling.clauses
            if address == other_address and (kind != other_kind or kind == Dependence.INOUT)
        ]
        for listing in (parent.children, self.ready, self.unfinished, *task.groups):
            listing.append(task)

    def wait_for(self, thread, tasks, ancestor=None):
        while not all(task.done for task in tasks):
            runnable = [
                t for t in self.ready if all(p.done for p in t.predecessors) and descends(t, ancestor)
            ]
            if runnable:
                task = self.random.choice(runnable)
                self.ready.remove(task)
                task.logical.acquire(*(other.done for other in task.predecessors))
                self.ordering.task_enter(thread, task.handle)
                yield from self.body(thread, task, len(ancestors(task)) - 1)
                self.ordering.task_leave(thread, True)
                task.done = task.logical.release()
            yield

    def locked(self, thread, task):
        lock = self.random.choice([1, 2])
        while lock in self.held:
            yield
        self.held.add(lock)
        self.ordering.lock(thread, lock, Mutex.LOCK)
        task.logical.acquire(self.locks[lock])
        yield self.access(thread, task)
        if self.random.random() < 0.3:
            self.guest.hasten_collection()
        self.ordering.unlock(thread, lock, Mutex.LOCK)
        self.locks[lock] = task.logical.release()
        self.held.remove(lock)

    def address(self, alignment=1):
        return PAGE_EDGE + self.random.randrange(-self.span, self.span) & -alignment

    def access(self, thread, task, read_at=None):
        """Each has a label of its own, but for the reads that chunks make at one place."""
        self.label += 1
        random, label = self.random, read_at or self.label
        size, place = random.choice([1, 2, 4, 8, 16]), label << 32
        writes = not read_at and random.random() < self.write_share
        alignment, form, how = random.choice([1, size]), random.random(), size << 8 | writes
        starts = [self.address(alignment)]
        if form < 0.3:
            count = random.randrange(1, random.choice([20, 20, min(self.span // 10, 200) + 2]))
            stride = random.choice([size, -size, 0, 1, 3 * size, -24])
            self.guest.probe(thread, starts[0] << 16 | how | RANGE, place, count, stride)
            starts = [starts[0] + step * stride for step in range(count)]
        elif form < 0.5:
            starts += [self.address(alignment) for _ in range(random.randrange(6))]
            self.guest.probe(
                thread, len(starts) << 16 | how | LISTED, place, *starts, *[0] * (len(starts) % 2)
            )
        else:
            self.guest.probe(thread, starts[0] << 16 | how, place)
        addresses = {start + byte for start in starts for byte in range(size)}
        self.plain.access(task.logical, label, addresses, writes)

    def atomic(self, thread, task):
        self.label += 1
        address = FLAGS + 4 * self.random.randrange(2)
        kind = self.random.choice([Probe.ATOMIC_LOAD, Probe.ATOMIC_STORE, Probe.ATOMIC_UPDATE])
        reads, writes = kind != Probe.ATOMIC_STORE, kind != Probe.ATOMIC_LOAD
        acquires, releases = reads and self.random.random() < 0.6, writes and self.random.random() < 0.6
        detail = 4 | ACQUIRES * acquires | RELEASES * releases
        self.guest.probe(thread, address << 16 | detail << 8 | kind, self.label << 32)
        self.plain.atomic(
            task.logical, self.label, range(address, address + 4), reads, writes, acquires, releases
        )


class TaskTrees(RandomProgram):
    """Hundreds of tasks, of which few synchronise, on few bytes that are seldom written."""

    def run(self, regions):
        self.tie_share = self.random.choice([0, 0.03, 0.3])
        self.ordering.thread_begin(self.threads[0], self.ordering.thread_create(None))
        self.region(Task(LogicalThread()), lambda thread, task, start: self.body(thread, task, 0))
        return self.guest.races(), self.plain.races

    def body(self, thread, task, depth):
        for _ in range(self.random.randrange(1, 5)):
            choice = self.random.random()
            if depth and self.random.random() < self.tie_share:  # a member that locks knows its thread
                yield from self.locked(thread, task)
            elif choice < 0.6 or depth == 3:
                yield self.access(thread, task)
            elif choice < 0.63:
                yield self.guest.hasten_collection()
            else:
                yield from self.tasking(thread, task)

    def tasking(self, thread, task):
        if self.random.random() < 0.5:  # some end before their parent waits
            yield self.spawn(thread, task)
            yield self.spawn(thread, task)
            yield from self.wait_for(thread, task.children[-2:], task)
        yield from super().tasking(thread, task)

    def access(self, thread, task):
        """Writers of new labels meet readers of few."""
        self.label += 1
        writes = self.random.random() < self.write_share
        label, size = self.label if writes else self.random.choice([1, 2]), self.random.choice([4, 8])
        address = self.address(size)
        self.guest.probe(thread, address << 16 | size << 8 | writes, label << 32)
        self.plain.access(task.logical, label, range(address, address + size), writes)


def ancestors(task):
    return [task.parent, *ancestors(task.parent)] if task.parent else []


def descends(task, ancestor):
    return ancestor is None or ancestor in ancestors(task)


def compare(seed, span, regions, write_share=0.4, program=RandomProgram):
    """Both find the same racing accesses. The plain one also names the partners that later ones replaced."""
    if not seed % 32:
        gc.collect()  # a process has places for only so many arenas
    found, expected = program(seed, span, write_share).run(regions)
    assert found <= expected, f"seed {seed}"
    assert {later for _, later in found} == {later for _, later in expected}, f"seed {seed}"
    return len(found)


@pytest.mark.parametrize("seeds", [range(4), range(4, 200)], ids=["few", "many"])
def test_short_random_programs_race_at_the_same_accesses(seeds):
    """The few are quick enough for the interpreter."""
    counts = [compare(seed, span=600, regions=2) for seed in seeds]
    assert sum(counts) > 5 * len(seeds)


@pytest.mark.parametrize("span", [40, 3000])
def test_programs_that_mostly_read_race_at_the_same_accesses(span):
    """Their reads lie in sheets until a rare write comes."""
    counts = [compare(seed, span, regions=3, write_share=0.06) for seed in range(120)]
    assert sum(counts) > 100


@pytest.mark.parametrize(("span", "write_share"), [(16, 0.02), (400, 0.3)])
def test_trees_of_tasks_race_at_the_same_accesses(span, write_share):
    assert sum(compare(seed, span, 1, write_share, TaskTrees) for seed in range(40)) > 100


def test_accesses_that_the_collector_merges_race_as_they_did():
    """Each thread works under a lock of its own, and seldom hears of the other."""
    program, random = RandomProgram(0, span=600), Random(3)
    ordering, guest, plain = program.ordering, program.guest, program.plain
    threads, logical = program.threads[:2], [LogicalThread(), LogicalThread()]
    ordering.thread_begin(threads[0], ordering.thread_create(None))
    ordering.thread_begin(threads[1], ordering.thread_create(threads[0]))
    cells = [PAGE_EDGE + 8 * index for index in range(30_000)]
    for index, cell in enumerate(cells):
        guest.probe(threads[0], cell << 16 | 8 << 8 | 1, 5 << 32)
        plain.access(logical[0], 5, [cell], True)
        for lock in (1, 2) if index == 17_001 else (1,):
            ordering.unlock(threads[0], lock, Mutex.LOCK)
            program.locks[lock] = logical[0].release()
        guest.probe(threads[0], Probe.RETURN, 0)
    guest.hasten_collection()
    ordering.lock(threads[1], 2, Mutex.LOCK)
    logical[1].acquire(program.locks[2])
    for label, index in enumerate([*range(16_990, 17_010), *random.sample(range(30_000), 200)], 10):
        guest.probe(threads[1], cells[index] << 16 | 8 << 8, label << 32)
        plain.access(logical[1], label, [cells[index]], False)
    assert guest.races() == plain.races and 50 < len(plain.races) < 150
    assert guest.journal.arena.state[0]["accesses"] % (1 << 25) < 1000


def test_a_long_program_keeps_its_histories_through_collections():
    program = RandomProgram(7, span=600)
    primary, main = program.threads[0], Task(LogicalThread())
    ordering, guest = program.ordering, program.guest
    ordering.thread_begin(primary, ordering.thread_create(None))
    other = program.threads[1]
    ordering.thread_begin(other, ordering.thread_create(primary))
    program.access(primary, main)
    guest.probe(primary, FLAGS << 16 | 8 << 8 | 1, 5 << 32)
    for label in range(10, 100_000):
        guest.probe(other, (STACKS // 2 + 8 * (label % 5000)) << 16 | 8 << 8 | 1, label << 32)
    guest.probe(other, FLAGS + 7 << 16 | 1 << 8, 6 << 32)
    assert guest.races() == {(5, 6)}
    state = guest.journal.arena.state[0]
    assert state["accesses"] % (1 << 25) < 50_000
