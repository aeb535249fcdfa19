"""What the runtime tells the detector: the order that the specification promises, and no more.

The runtime's own scheduling (who ran a task, who took a chunk, an internal lock) is not reported as order.
Every call names the thread on whose behalf it is made, which need not be the one that is running.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from weakref import WeakValueDictionary

from inspector.compiled.functions import compiled, interpreted
from inspector.compiled.structs import Struct, held
from inspector.machine.guest import Host
from inspector.races.dependences import Dependences
from inspector.races.journal import Journal
from inspector.races.logical_threads import ClockNumbers, Fork, OrderedThread, Signal, Strand
from inspector.races.records import FIXED, ROAMING, SOLITARY, Company, Role, Step
from inspector.trace.events import Mutex, Work

Handle = Any  # keep it with the object that it stands for, and drop it with that object


class _MutexClocks(defaultdict[tuple[int, bool], Signal]):
    """By the team of a league, and whether it is the readers' clock. A plain dict takes no weak reference."""


class Ordering(Struct):
    journal: Journal = held()

    def __init__(self, host: Host, journal: Journal) -> None:
        self._host = host
        self.journal = journal
        self._numbers = ClockNumbers()
        self._mutexes: WeakValueDictionary[int, _MutexClocks] = WeakValueDictionary()
        self._threads: list[Strand] = []
        self._leagues_in_turn: dict[int, tuple[Strand, Fork]] = {}  # by thread
        self._is_in_region = False

    def thread_create(self, creator: OrderedThread | None) -> Strand:
        """For `pthread_create`, and with None for the initial thread. Not for OpenMP workers."""
        strand = self.new_strand()
        self._threads.append(strand)
        if creator:
            self.journal.step(Step.SETTLE, 0, 0, Company.ANY)
            self._step(Step.SPAWN, creator, strand.clock)
        else:
            self.journal.step(Step.CLEAR, 0, 0, strand.clock)
        strand.flags = FIXED | SOLITARY
        strand.barriers = self.signal(), self.signal()
        strand.barrier, strand.later_barrier = (signal.clock for signal in strand.barriers)
        return strand

    def thread_begin(self, thread: OrderedThread, created: Strand) -> None:
        self._begin(thread, created, Role.THREAD)

    def thread_end(self, thread: OrderedThread) -> None:
        while thread.strand.below:
            self._end(thread)

    def thread_join(self, thread: OrderedThread, created: Strand) -> None:
        self._step(Step.ACQUIRE, thread, created.clock)

    def fork(self, thread: OrderedThread, size: int, fixed: bool, league: bool = False) -> Fork:
        """Any parallel or teams region, serialized ones too.

        `fixed`: the program settled the size (a clause, `omp_set_num_threads`, inactive nesting).
        """
        fork = Fork(Signal(self._numbers), self.signal(), self.signal())
        fork.flags = (FIXED | SOLITARY if size == 1 else FIXED) if fixed else 0
        fork.is_league, fork.team = league, 0 if league else thread.strand.team
        if not self._is_in_region:
            self._is_in_region = fork.is_outermost = True
            self.journal.step(Step.SETTLE, 0, 0, Company.TEAM)
        self._step(Step.SPAWN, thread, fork.start, size - 1)
        return fork

    @compiled
    def implicit_task_begin(self, thread: OrderedThread, member: Strand, fork: Fork) -> None:
        """Each member, the primary too, just before it runs the region's body."""
        fork.team += fork.is_league
        member.flags, member.team, member.is_outermost = fork.flags, fork.team, fork.is_outermost
        member.barrier, member.later_barrier, member.group = fork.barrier, fork.later_barrier, 0
        member.is_in_chunk = member.has_children = member.has_dependences = False
        self.journal.step(Step.COPY, 0, 0, fork.start, member.clock)
        self._begin(thread, member, Role.MEMBER)

    @compiled
    def implicit_task_end(self, thread: OrderedThread) -> None:
        """As soon as the body returns, before the join barrier, which needs no barrier calls."""
        self.task_complete(self._end(thread))

    def join(self, thread: OrderedThread, fork: Fork) -> None:
        """The primary, once all members and tasks have ended."""
        self._step(Step.ACQUIRE, thread, fork.barrier)
        self._step(Step.ACQUIRE, thread, fork.later_barrier)
        if fork.is_outermost:
            self._is_in_region = False
            self.journal.step(Step.SETTLE, 0, 0, Company.NONE)

    def next_team_in_turn(self, thread: OrderedThread, number: int, size: int) -> None:
        """For a league that one thread runs in one frame. `number` reaches `size` after the last team."""
        if number:
            self.implicit_task_end(thread)
        else:
            league = self.fork(thread, size, True, league=True)
            league.flags |= ROAMING
            self._leagues_in_turn[thread.id] = self.new_strand(), league
        if number == size:
            self.join(thread, self._leagues_in_turn.pop(thread.id)[1])
            return
        # The frame holds each team's private variables.
        stack_pointer = thread.stack_pointer()
        self.forget(stack_pointer, thread.strand.stack_pointer - stack_pointer)
        self.implicit_task_begin(thread, *self._leagues_in_turn[thread.id])

    @compiled
    def barrier_arrive(self, thread: OrderedThread) -> None:
        """Any team barrier that the specification promises, in a team of one too."""
        self.chunks_end(thread)
        self._step(Step.RELEASE, thread, thread.strand.barrier)

    @compiled
    def barrier_leave(self, thread: OrderedThread) -> None:
        strand = thread.strand
        self._step(Step.ACQUIRE, thread, strand.barrier)
        strand.barrier, strand.later_barrier = strand.later_barrier, strand.barrier
        strand.has_dependences = False

    @compiled
    def barrier_passed(self, thread: OrderedThread) -> None:
        """Once the whole team has left, and before any member goes on."""
        if thread.strand.is_outermost:
            self.journal.step(Step.SETTLE, 0, 0, Company.TEAM)

    @compiled
    def chunk_begin(self, thread: OrderedThread, work: int) -> None:
        """Work that any member might have got: a dynamic or guided chunk, sections, the body of `single`."""
        thread.strand.is_in_chunk = True
        role = (
            Role.SECTION
            if work == Work.SECTIONS
            else Role.SINGLE
            if work == Work.SINGLE_EXECUTOR
            else Role.CHUNK
        )
        loop = thread.return_address if role == Role.CHUNK else 0
        self.journal.step(Step.CHUNK, thread.id, thread.clock, loop, 0, 0, role)

    @compiled
    def chunks_end(self, thread: OrderedThread) -> None:
        """The thread has no more of that work. Harmless if it had none; a barrier implies it."""
        if thread.strand.is_in_chunk:
            thread.strand.is_in_chunk = False
            self._step(Step.CHUNKS_END, thread)

    @compiled
    def identify(self, thread: OrderedThread) -> None:
        """The code learnt which thread runs it: its thread number, or a per-thread copy of a variable."""
        self._step(Step.IDENTIFY, thread)

    def new_strand(self) -> Strand:
        """One may serve any number of tasks in turn."""
        return Strand(self._numbers)

    @compiled
    def task_create(
        self, thread: OrderedThread, task: Strand, number: int, undeferred: bool, target: bool
    ) -> None:
        """When a task is submitted, after its firstprivate data is written. `number` is its id in the trace.

        `undeferred`: the program demands it (`if(0)`, an included task), not the runtime's choice.
        """
        parent = thread.strand
        self._step(Step.SPAWN, thread, task.clock)
        if not parent.has_children:
            parent.has_children = True
            self.journal.step(Step.CLEAR, 0, 0, parent.children)
        task.number, task.is_undeferred, task.team = number, undeferred, parent.team
        task.flags = FIXED | SOLITARY | ROAMING if target and not undeferred else parent.flags & ~ROAMING
        task.siblings = parent.children
        task.barrier = task.later_barrier = parent.barrier
        task.group = task.awaiting_group = parent.group
        task.is_in_chunk = task.has_children = task.has_clauses = task.has_dependences = False

    def task_depend(self, thread: OrderedThread, task: Strand, clauses: Sequence[tuple[int, int]]) -> None:
        """After `task_create`. A clause is an address and OMPT's dependence type."""
        parent = thread.strand
        if not parent.has_dependences:
            parent.has_dependences, parent.dependences = True, Dependences(self.signal)
        task.has_clauses = True
        task.awaited, task.released = parent.dependences.add(clauses)

    @compiled
    def task_enter(self, thread: OrderedThread, task: Strand) -> None:
        """Before the task's code runs."""
        if task.has_clauses:
            self._follow_predecessors(task)
        self._begin(thread, task, Role.TASK)

    @compiled
    def task_leave(self, thread: OrderedThread) -> None:
        task = self._end(thread)
        if task.is_undeferred:
            self._step(Step.ACQUIRE, thread, task.clock)

    def task_fulfil(self, thread: OrderedThread, task: Strand) -> None:
        """`omp_fulfill_event`, before the `task_complete` that it allows."""
        released = (signal.clock for signal in task.released if task.has_clauses)
        for clock in filter(None, (task.barrier, task.siblings, task.awaiting_group, *released)):
            self._step(Step.RELEASE, thread, clock)

    @compiled
    def task_complete(self, task: Strand) -> None:
        """After `task_leave`, before any waiter goes on. Also for a task that was cancelled."""
        self.journal.step(Step.MERGE, 0, 0, task.clock, task.barrier, task.siblings)
        if task.awaiting_group:
            self.journal.step(Step.MERGE, 0, 0, task.clock, task.awaiting_group)
        if task.has_clauses:
            self._precede_successors(task)

    @compiled
    def taskwait(self, thread: OrderedThread) -> None:
        """After the wait."""
        if thread.strand.has_children:
            self._step(Step.ACQUIRE, thread, thread.strand.children)
            thread.strand.has_dependences = False

    def await_dependences(self, thread: OrderedThread, clauses: Sequence[tuple[int, int]]) -> None:
        """After the wait of `taskwait depend`, or the one before an undeferred task."""
        if thread.strand.has_dependences:
            for signal in thread.strand.dependences.awaited(clauses):
                self.acquire(thread, signal)

    def taskgroup_begin(self, thread: OrderedThread) -> None:
        strand, signal = thread.strand, self.signal()
        strand.groups += ((signal, strand.group),)
        strand.group = signal.clock

    def taskgroup_end(self, thread: OrderedThread) -> None:
        """After the wait."""
        strand = thread.strand
        signal, strand.group = strand.groups[-1]
        self.acquire(thread, signal)
        strand.groups = strand.groups[:-1]

    def new_mutex(self, mutex: int) -> Handle:
        """`mutex` is an id of the trace."""
        clocks = self._mutexes[mutex] = _MutexClocks(self.signal)
        return clocks

    @interpreted
    def mutex_clock(self, mutex: int, team: int = 0) -> int:
        """For `lock` and `unlock`, which look it up if they are given 0."""
        clocks = self._mutexes.get(abs(mutex))  # None if it was destroyed while a thread waited for it
        return (self.signal() if clocks is None else clocks[team, mutex < 0]).clock

    @compiled
    def lock(self, thread: OrderedThread, mutex: int, kind: int, clock: int = 0) -> None:
        """Once held: locks, criticals, ordered, pthread mutexes and rwlocks."""
        self._step(Step.LOCK, thread, self._clock_in_team(thread, mutex, kind, clock), mutex, kind)
        if kind == Mutex.PTHREAD_WRITE:
            self._step(Step.ACQUIRE, thread, self.mutex_clock(-mutex))

    @compiled
    def unlock(self, thread: OrderedThread, mutex: int, kind: int, clock: int = 0) -> None:
        """Readers leave their order in a clock of their own, which only writers acquire."""
        key = -mutex if kind == Mutex.PTHREAD_READ else mutex
        self._step(Step.UNLOCK, thread, self._clock_in_team(thread, key, kind, clock), mutex)

    @compiled
    def combine_begin(self, thread: OrderedThread, region: int = 0) -> None:
        """Until `combine_end`, accesses count as atomic: a reduction's combining, `GOMP_atomic_start`.

        With the id of a `region`, they still race with the combining of another region's team.
        """
        self._step(Step.COMBINE, thread, 1, region)

    @compiled
    def combine_end(self, thread: OrderedThread) -> None:
        self._step(Step.COMBINE, thread, 0)

    def flush(self, thread: OrderedThread) -> None:
        self._step(Step.FLUSH, thread)

    def signal(self) -> Handle:
        """For any other order: a doacross iteration, once, a static guard, one round of a pthread barrier."""
        signal = Signal(self._numbers)
        self.journal.step(Step.CLEAR, 0, 0, signal.clock)
        return signal

    def release(self, thread: OrderedThread, signal: Handle) -> None:
        self._step(Step.RELEASE, thread, signal.clock)

    def acquire(self, thread: OrderedThread, signal: Handle) -> None:
        """Orders the thread after every earlier `release` of the signal."""
        self._step(Step.ACQUIRE, thread, signal.clock)

    @compiled
    def forget(self, address: int, size: int) -> None:
        """The runtime hands out memory that may have been used before: task descriptors, `omp_alloc`."""
        self.journal.step(Step.FORGET, 0, 0, address, size)

    def is_in_team(self, thread: OrderedThread) -> bool:
        return not thread.strand.flags & SOLITARY

    @compiled
    def _step(
        self, kind: int, thread: OrderedThread, first: int = 0, second: int = 0, third: int = 0
    ) -> None:
        self.journal.step(kind, thread.id, thread.clock, first, second, third)

    @compiled
    def _clock_in_team(self, thread: OrderedThread, mutex: int, kind: int, clock: int) -> int:
        """OpenMP's mutexes order only the threads of one team of a league."""
        team = thread.strand.team if kind <= Mutex.CRITICAL else 0
        return clock if clock and not team else self.mutex_clock(mutex, team)

    @interpreted
    def _follow_predecessors(self, task: Strand) -> None:
        for signal in task.awaited:
            self.journal.step(Step.MERGE, 0, 0, signal.clock, task.clock)

    @interpreted
    def _precede_successors(self, task: Strand) -> None:
        for signal in task.released:
            self.journal.step(Step.MERGE, 0, 0, task.clock, signal.clock)

    @compiled
    def _begin(self, thread: OrderedThread, strand: Strand, role: int) -> None:
        strand.below, strand.stack_pointer = thread.strand or self._adopt(thread), thread.stack_pointer()
        thread.strand = strand
        self.journal.step(
            Step.BEGIN,
            thread.id,
            thread.clock,
            strand.clock,
            strand.stack_pointer,
            strand.number,
            role,
            strand.flags,
        )

    @compiled
    def _end(self, thread: OrderedThread) -> Strand:
        self._step(Step.END, thread)
        strand = thread.strand
        thread.strand = strand.below or strand
        return strand

    @interpreted
    def _adopt(self, thread: OrderedThread) -> Strand:
        """Gives a strand for its destructors, which may call the runtime. The kernel ignores them."""
        self.journal.step(Step.STACK, thread.id, 0, *self._host.stack_bounds(thread))
        for low, high in self._host.tls_bounds(thread):
            self.journal.step(Step.THREAD_LOCAL, thread.id, 0, low, high)
        return self.thread_create(None)
