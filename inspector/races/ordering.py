"""What the runtime tells the detector: the order that the specification promises, and no more.

The runtime's own scheduling (who ran a task, who took a chunk, an internal lock) is not reported as order.
Every call names the thread on whose behalf it is made, which need not be the one that is running.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from inspector.compiled.functions import compiled, interpreted
from inspector.compiled.memo import Memo
from inspector.compiled.structs import Struct, held, word
from inspector.machine.guest import Host
from inspector.races.dependences import Dependences
from inspector.races.journal import Journal
from inspector.races.logical_threads import ClockNumbers, Fiber, Fork, OrderedThread, SyncClock
from inspector.races.records import (
    FIXED_TEAM_SIZE,
    IS_AWAITED,
    OWN_THREAD,
    TEAM_OF_ONE,
    Concurrency,
    Role,
    Step,
)
from inspector.trace.events import Mutex, Work

Handle = Any  # keep it with the object that it stands for, and drop it with that object


class _MutexClocks(defaultdict[tuple[int, bool], SyncClock]):
    """By the team of a league, and whether it is the readers' clock. A plain dict takes no weak reference."""


class Ordering(Struct):
    journal: Journal = held()
    anchor: int = word()  # the address of `ANCHOR`
    is_in_region: bool = word()
    unwatched_forks: Memo = held()
    watches_forks: bool = word()
    transfers: int = word()  # under way. They outlast forks, barriers and joins, so then nothing is forgotten

    def __init__(
        self, host: Host, journal: Journal, after_outermost_join: Callable[[OrderedThread, int], bool]
    ) -> None:
        """The last hears the return address of the fork, and says whether to hear of that one again."""
        self._host, self._after_outermost_join = host, after_outermost_join
        self.journal = journal
        self.before_outermost_fork: Callable[[OrderedThread], None] = lambda thread: None
        self._numbers = ClockNumbers(partial(journal.step, Step.MORE_CLOCKS, 0, 0))
        self._mutexes: WeakValueDictionary[int, _MutexClocks] = WeakValueDictionary()
        self._threads: list[Fiber] = []
        self._leagues_in_turn: dict[int, tuple[Fiber, Fork]] = {}  # by thread
        self.unwatched_forks = Memo()

    def thread_create(self, creator: OrderedThread | None) -> Fiber:
        """For `pthread_create`, and with None for the initial thread. Not for OpenMP workers."""
        fiber = self.new_fiber()
        self._threads.append(fiber)
        if creator:
            self.journal.step(Step.CONCURRENCY, 0, 0, Concurrency.ANY)
            self._spawn(creator, fiber.clock, 1)
        else:
            self.journal.step(Step.CLEAR, 0, 0, fiber.clock)
        fiber.flags = FIXED_TEAM_SIZE | TEAM_OF_ONE
        fiber.barriers = self.new_sync(), self.new_sync()
        fiber.barrier, fiber.later_barrier = (sync.clock for sync in fiber.barriers)
        return fiber

    def thread_begin(self, thread: OrderedThread, created: Fiber) -> None:
        self._begin(thread, created, Role.THREAD)

    def thread_end(self, thread: OrderedThread) -> None:
        while thread.fiber.below:
            self._end(thread)

    def thread_join(self, thread: OrderedThread, created: Fiber) -> None:
        self._step(Step.ACQUIRE, thread, created.clock)

    def new_fork(self, size: int, fixed: bool, league: bool = False) -> Fork:
        """`fixed`: the program settled the size (a clause, `omp_set_num_threads`, inactive nesting)."""
        fork = Fork(*(SyncClock(self._numbers) for _ in range(3)))
        fork.flags = (FIXED_TEAM_SIZE | TEAM_OF_ONE if size == 1 else FIXED_TEAM_SIZE) if fixed else 0
        fork.size, fork.is_league = size, league
        return fork

    @compiled
    def fork(self, thread: OrderedThread, fork: Fork) -> None:
        """Any parallel or teams region, serialized ones too."""
        self.journal.step(Step.CLEAR, 0, 0, fork.barrier)
        self.journal.step(Step.CLEAR, 0, 0, fork.later_barrier)
        fork.team = 0 if fork.is_league else thread.fiber.team
        fork.is_outermost, self.is_in_region = not self.is_in_region, True
        if fork.is_outermost:
            fork.call = thread.return_address
            if self.watches_forks and not self.unwatched_forks.find(fork.call):
                self._watch_fork(thread)
            if not self.transfers:
                self.journal.step(Step.CONCURRENCY, 0, 0, Concurrency.TEAM)
        self._spawn(thread, fork.start, fork.size)

    @compiled
    def implicit_task_begin(self, thread: OrderedThread, member: Fiber, fork: Fork) -> None:
        """Each member, the primary too, just before it runs the region's body."""
        fork.team += fork.is_league
        member.flags, member.team, member.is_outermost = fork.flags, fork.team, fork.is_outermost
        member.barrier, member.later_barrier, member.group = fork.barrier, fork.later_barrier, 0
        member.is_in_chunk = member.has_children = member.has_dependences = False
        self.journal.step(Step.COPY, 0, 0, fork.start, member.clock)
        self._begin(thread, member, Role.IMPLICIT_TASK)

    @compiled
    def implicit_task_end(self, thread: OrderedThread) -> None:
        """As soon as the body returns, before the join barrier, which needs no barrier calls."""
        self.task_complete(self._end(thread))

    @compiled
    def join(self, thread: OrderedThread, fork: Fork) -> None:
        """The primary, once all members and tasks have ended."""
        self._step(Step.ACQUIRE, thread, fork.barrier)
        self._step(Step.ACQUIRE, thread, fork.later_barrier)
        if fork.is_outermost:
            self.is_in_region = False
            self.journal.step(Step.JOINED if self.transfers else Step.CONCURRENCY, 0, 0, Concurrency.NONE)
            if not self.unwatched_forks.find(fork.call):
                self.unwatched_forks.keep(fork.call, not self._watch_join(thread, fork.call))

    def next_team_in_turn(self, thread: OrderedThread, number: int, size: int) -> None:
        """For a league that one thread runs in one frame. `number` reaches `size` after the last team."""
        if number:
            self.implicit_task_end(thread)
        else:
            league = self.new_fork(size, True, league=True)
            league.flags |= OWN_THREAD
            self.fork(thread, league)
            self._leagues_in_turn[thread.id] = self.new_fiber(), league
        if number == size:
            self.join(thread, self._leagues_in_turn.pop(thread.id)[1])
            return
        # The frame holds each team's private variables.
        stack_pointer = thread.stack_pointer()
        self.forget(stack_pointer, thread.fiber.stack_pointer - stack_pointer)
        self.implicit_task_begin(thread, *self._leagues_in_turn[thread.id])

    @compiled
    def barrier_arrive(self, thread: OrderedThread) -> None:
        """Any team barrier that the specification promises, in a team of one too."""
        self.chunks_end(thread)
        self._step(Step.RELEASE, thread, thread.fiber.barrier)

    @compiled
    def barrier_leave(self, thread: OrderedThread) -> None:
        fiber = thread.fiber
        self._step(Step.ACQUIRE, thread, fiber.barrier)
        fiber.barrier, fiber.later_barrier = fiber.later_barrier, fiber.barrier
        fiber.has_dependences = False

    @compiled
    def barrier_passed(self, thread: OrderedThread) -> None:
        """Once the whole team has left, and before any member goes on."""
        if thread.fiber.is_outermost and not self.transfers:
            self.journal.step(Step.CONCURRENCY, 0, 0, Concurrency.TEAM)

    @compiled
    def chunk_begin(self, thread: OrderedThread, work: int) -> None:
        """Work that any member might have got: a dynamic or guided chunk, sections, the body of `single`."""
        thread.fiber.is_in_chunk = True
        thread.fiber.chunk_role = role = (
            Role.SECTION
            if work == Work.SECTIONS
            else Role.SINGLE
            if work == Work.SINGLE_EXECUTOR
            else Role.CHUNK
        )
        self.journal.step(Step.CHUNK, thread.id, thread.clock, 0, 0, 0, role)

    @compiled
    def chunks_end(self, thread: OrderedThread) -> None:
        """The thread has no more of that work. Harmless if it had none; a barrier implies it."""
        if thread.fiber.is_in_chunk:
            thread.fiber.is_in_chunk = False
            self._step(Step.CHUNK, thread)

    @compiled
    def identify(self, thread: OrderedThread) -> None:
        """The code learnt which thread runs it: its thread number, or a per-thread copy of a variable."""
        self._step(Step.IDENTIFY, thread)

    def new_fiber(self) -> Fiber:
        """One may serve any number of tasks in turn."""
        return Fiber(self._numbers)

    @compiled
    def task_create(
        self, thread: OrderedThread, task: Fiber, number: int, undeferred: bool, target: bool
    ) -> None:
        """When a task is submitted, after its firstprivate data is written. `number` is its id in the trace.

        `undeferred`: the program demands it (`if(0)`, an included task), not the runtime's choice.
        """
        parent = thread.fiber
        self._spawn(thread, task.clock, 1)
        self.journal.filter.note_task()
        if not parent.has_children:
            parent.has_children = True
            self.journal.step(Step.CLEAR, 0, 0, parent.children)
        task.number, task.is_undeferred, task.team = number, undeferred, parent.team
        task.flags = (
            FIXED_TEAM_SIZE | TEAM_OF_ONE | OWN_THREAD
            if target and not undeferred
            else parent.flags & ~OWN_THREAD
        )
        task.parent, task.siblings = parent, parent.children
        task.barrier = task.later_barrier = parent.barrier
        task.group = task.awaiting_group = parent.group
        task.is_in_chunk = task.has_children = task.has_clauses = task.has_dependences = False

    def task_depend(self, thread: OrderedThread, task: Fiber, clauses: Sequence[tuple[int, int]]) -> None:
        """After `task_create`. A clause is an address and OMPT's dependence type."""
        parent = thread.fiber
        if not parent.has_dependences:
            parent.has_dependences, parent.dependences = True, Dependences(self.new_sync)
        task.has_clauses = True
        task.awaited, task.released = parent.dependences.add(clauses)

    @compiled
    def task_enter(self, thread: OrderedThread, task: Fiber) -> None:
        """Before the task's code runs."""
        if task.has_clauses:
            self._follow_predecessors(task)
        self._begin(thread, task, Role.TASK)

    @compiled
    def task_leave(self, thread: OrderedThread, completes: bool) -> None:
        """Before any waiter goes on. Also for a task that was cancelled. A detached one completes later."""
        task = thread.fiber
        if completes and not task.has_clauses:
            wait = task.parent.waiting_for
            is_awaited = task.is_undeferred or (
                wait != 0 and (wait == task.siblings or wait == task.awaiting_group)
            )
            flags = IS_AWAITED if is_awaited else 0
            self.journal.step(
                Step.FINISH,
                thread.id,
                thread.clock,
                task.siblings,
                task.barrier,
                task.awaiting_group,
                0,
                flags,
            )
            thread.fiber = task.below or task
        else:
            self._end(thread)
            if completes:
                self.task_complete(task)
        if task.is_undeferred:
            self._step(Step.ACQUIRE, thread, task.clock)

    def task_fulfil(self, thread: OrderedThread, task: Fiber) -> None:
        """`omp_fulfill_event`, before the `task_complete` that it allows."""
        released = (sync.clock for sync in task.released if task.has_clauses)
        for clock in filter(None, (task.barrier, task.siblings, task.awaiting_group, *released)):
            self._step(Step.RELEASE, thread, clock)

    @compiled
    def task_complete(self, task: Fiber) -> None:
        """Of one that has left its thread, before any waiter goes on."""
        self.journal.step(Step.MERGE, 0, 0, task.clock, task.barrier, task.siblings)
        if task.awaiting_group:
            self.journal.step(Step.MERGE, 0, 0, task.clock, task.awaiting_group)
        if task.has_clauses:
            self._precede_successors(task)

    @compiled
    def await_children(self, thread: OrderedThread) -> None:
        """Before the wait. `taskwait` must follow."""
        thread.fiber.waiting_for = thread.fiber.children

    @compiled
    def taskwait(self, thread: OrderedThread) -> None:
        """After the wait."""
        thread.fiber.waiting_for = 0
        if thread.fiber.has_children:
            self._step(Step.ACQUIRE, thread, thread.fiber.children)
            thread.fiber.has_dependences = False

    def await_dependences(self, thread: OrderedThread, clauses: Sequence[tuple[int, int]]) -> None:
        """After the wait of `taskwait depend`, or the one before an undeferred task."""
        if thread.fiber.has_dependences:
            for sync in thread.fiber.dependences.awaited(clauses):
                self.acquire(thread, sync)

    def taskgroup_begin(self, thread: OrderedThread) -> None:
        fiber, sync = thread.fiber, self.new_sync()
        fiber.groups += ((sync, fiber.group),)
        fiber.group = sync.clock

    def await_group(self, thread: OrderedThread) -> None:
        """Before the wait. `taskgroup_end` must follow."""
        thread.fiber.waiting_for = thread.fiber.group

    def taskgroup_end(self, thread: OrderedThread) -> None:
        """After the wait."""
        fiber = thread.fiber
        fiber.waiting_for = 0
        sync, fiber.group = fiber.groups[-1]
        self.acquire(thread, sync)
        fiber.groups = fiber.groups[:-1]

    def transfer_begin(self, thread: OrderedThread) -> Fiber:
        """The accesses until `transfer_leave` are those of a nonblocking call, which goes on by itself."""
        if not (self.transfers or self.is_in_region):
            self.journal.step(Step.CONCURRENCY, 0, 0, Concurrency.TEAM)
        self.transfers += 1
        fiber = self.new_fiber()
        fiber.flags = FIXED_TEAM_SIZE | TEAM_OF_ONE | OWN_THREAD
        self._spawn(thread, fiber.clock, 1)
        self._begin(thread, fiber, Role.TRANSFER)
        return fiber

    def transfer_leave(self, thread: OrderedThread) -> None:
        self._end(thread)

    def transfer_complete(self, thread: OrderedThread, transfer: Fiber) -> None:
        self._step(Step.ACQUIRE, thread, transfer.clock)
        self.transfers -= 1
        if not (self.transfers or self.is_in_region):
            self.journal.step(Step.CONCURRENCY, 0, 0, Concurrency.NONE)

    def new_mutex(self, mutex: int) -> Handle:
        """`mutex` is an id of the trace."""
        clocks = self._mutexes[mutex] = _MutexClocks(self.new_sync)
        return clocks

    @interpreted
    def mutex_clock(self, mutex: int, team: int = 0) -> int:
        """For `lock` and `unlock`, which look it up if they are given 0."""
        clocks = self._mutexes.get(abs(mutex))  # None if it was destroyed while a thread waited for it
        return (self.new_sync() if clocks is None else clocks[team, mutex < 0]).clock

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
    def combine_begin(self, thread: OrderedThread, region: int = 0, role: int = Role.REDUCTION) -> None:
        """Until `combine_end`, accesses count as atomic: a reduction's combining, `GOMP_atomic_start`.

        With the id of a `region`, they still race with the combining of another region's team.
        """
        self._step(Step.COMBINE, thread, role, region)

    @compiled
    def combine_end(self, thread: OrderedThread) -> None:
        self._step(Step.COMBINE, thread, 0)

    def flush(self, thread: OrderedThread) -> None:
        self._step(Step.FLUSH, thread)

    def new_sync(self) -> Handle:
        """For any other order: a doacross iteration, once, a static guard, one round of a pthread barrier."""
        sync = SyncClock(self._numbers)
        self.journal.step(Step.CLEAR, 0, 0, sync.clock)
        return sync

    def release(self, thread: OrderedThread, sync: Handle) -> None:
        self._step(Step.RELEASE, thread, sync.clock)

    def acquire(self, thread: OrderedThread, sync: Handle) -> None:
        """Orders the thread after every earlier `release` of that clock."""
        self._step(Step.ACQUIRE, thread, sync.clock)

    @compiled
    def forget(self, address: int, size: int) -> None:
        """The runtime hands out memory that may have been used before: task descriptors, `omp_alloc`."""
        self.journal.step(Step.FORGET, 0, 0, address, size)

    def is_in_team(self, thread: OrderedThread) -> bool:
        return not thread.fiber.flags & TEAM_OF_ONE

    @compiled
    def _step(
        self, kind: int, thread: OrderedThread, first: int = 0, second: int = 0, third: int = 0
    ) -> None:
        self.journal.step(kind, thread.id, thread.clock, first, second, third)

    @compiled
    def _spawn(self, thread: OrderedThread, clock: int, fibers: int) -> None:
        call = thread.return_address - self.anchor
        self._step(Step.SPAWN, thread, clock, fibers - 1, call if call << 32 >> 32 == call else 0)

    @compiled
    def _clock_in_team(self, thread: OrderedThread, mutex: int, kind: int, clock: int) -> int:
        """OpenMP's mutexes order only the threads of one team of a league."""
        team = thread.fiber.team if kind <= Mutex.CRITICAL else 0
        return clock if clock and not team else self.mutex_clock(mutex, team)

    @interpreted
    def _watch_fork(self, thread: OrderedThread) -> None:
        self.before_outermost_fork(thread)

    @interpreted
    def _watch_join(self, thread: OrderedThread, call: int) -> bool:
        return self._after_outermost_join(thread, call)

    @interpreted
    def _follow_predecessors(self, task: Fiber) -> None:
        for sync in task.awaited:
            self.journal.step(Step.MERGE, 0, 0, sync.clock, task.clock)

    @interpreted
    def _precede_successors(self, task: Fiber) -> None:
        for sync in task.released:
            self.journal.step(Step.MERGE, 0, 0, task.clock, sync.clock)

    @compiled
    def _begin(self, thread: OrderedThread, fiber: Fiber, role: int) -> None:
        fiber.below, fiber.stack_pointer = (
            thread.fiber or self._new_root_fiber(thread),
            thread.stack_pointer(),
        )
        thread.fiber = fiber
        self.journal.step(
            Step.BEGIN,
            thread.id,
            thread.clock,
            fiber.clock,
            fiber.stack_pointer,
            fiber.number,
            role,
            fiber.flags,
        )

    @compiled
    def _end(self, thread: OrderedThread) -> Fiber:
        self._step(Step.END, thread)
        fiber = thread.fiber
        thread.fiber = fiber.below or fiber
        return fiber

    @interpreted
    def _new_root_fiber(self, thread: OrderedThread) -> Fiber:
        """Gives a fiber for its destructors, which may call the runtime. The kernel ignores them."""
        self.journal.step(Step.STACK, thread.id, 0, *self._host.stack_bounds(thread))
        for low, high in self._host.tls_bounds(thread):
            self.journal.step(Step.THREAD_LOCAL, thread.id, 0, low, high)
        return self.thread_create(None)
