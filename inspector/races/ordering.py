"""What the runtime tells the detector: the order that the specification promises, and no more.

The runtime's own scheduling (who ran a task, who took a chunk, an internal lock) is not reported as order.
Every call names the thread on whose behalf it is made, which need not be the one that is running.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

from msgspec import Struct

from inspector.machine.guest import GuestThread, Host
from inspector.races.dependences import Dependences
from inspector.races.journal import Journal
from inspector.races.records import FIXED, ROAMING, SOLITARY, Company, Role, Step
from inspector.trace.events import Mutex, Work

Handle = Any  # keep it with the object that it stands for, and drop it with that object

_CHUNK_ROLES = {Work.SECTIONS: Role.SECTION, Work.SINGLE_EXECUTOR: Role.SINGLE}
# Plain integers, since these are looked up for every task and lock.
_CLEAR, _SPAWN, _BEGIN, _END, _MERGE = map(int, (Step.CLEAR, Step.SPAWN, Step.BEGIN, Step.END, Step.MERGE))
_ACQUIRE, _LOCK, _UNLOCK, _FORGET = map(int, (Step.ACQUIRE, Step.LOCK, Step.UNLOCK, Step.FORGET))
_TASK, _LAST_OPENMP_MUTEX = int(Role.TASK), int(Mutex.CRITICAL)
_READ_LOCK, _WRITE_LOCK = int(Mutex.PTHREAD_READ), int(Mutex.PTHREAD_WRITE)


class _Clock(Struct, eq=False, gc=False):
    """Names one of the kernel's vector clocks for as long as anything refers to it."""

    id: int
    free: list[int]

    def __del__(self) -> None:
        self.free.append(self.id)


class _Task(Struct, eq=False, gc=False):
    """A thread, an implicit task or an explicit one."""

    clock: _Clock
    flags: int = 0
    team: int = 0  # in a league, from 1
    number: int = 0
    undeferred: bool = False
    barrier: _Clock | None = None  # of the team's next barrier; a member has the one after it too
    later_barrier: _Clock | None = None
    siblings: _Clock | None = None  # the parent's `children`
    children: _Clock | None = None
    groups: tuple[_Clock, ...] = ()  # the enclosing taskgroups, innermost last
    awaited: Sequence[_Clock] = ()
    released: Sequence[_Clock] = ()
    dependences: Dependences[_Clock] | None = None
    in_chunk: bool = False
    stack_pointer: int = 0  # when it began


class _Region:
    def __init__(
        self, start: _Clock, barriers: tuple[_Clock, _Clock], flags: int, teams: Sequence[int]
    ) -> None:
        self.start = start
        self.barriers = barriers  # used in turn, as a thread may reach one before another has left the last
        self.flags = flags
        self.teams = iter(teams)
        self.size = len(teams)
        self.departures = 0  # from its barriers


class Ordering:
    def __init__(self, host: Host, journal: Journal) -> None:
        self._host = host
        self._step = journal.step
        self._free_clocks: list[int] = []
        self._clock_ids = count(2, 2)
        self._running: dict[int, list[_Task]] = {}  # by thread; the last is on top
        self._mutex_clocks: defaultdict[int, int] = defaultdict(self._clock_ids.__next__)
        self._has_leagues = False
        self._leagues_in_turn: dict[int, _Region] = {}  # by thread
        self._outermost: _Region | None = None

    def thread_create(self, creator: GuestThread | None) -> Handle:
        """For `pthread_create`, and with None for the initial thread. Not for OpenMP workers."""
        if creator:
            self._step(Step.SETTLE, 0, 0, Company.ANY)
        task = _Task(self._spawn(creator) if creator else self.signal())
        task.flags = FIXED | SOLITARY
        task.barrier, task.later_barrier = self.signal(), self.signal()
        return task

    def thread_begin(self, thread: GuestThread, created: Handle) -> None:
        self._begin(thread, created, Role.THREAD)

    def thread_end(self, thread: GuestThread) -> None:
        while len(self._running[thread.id]) > 1:
            self._end(thread)

    def thread_join(self, thread: GuestThread, created: Handle) -> None:
        self.acquire(thread, created.clock)

    def fork(self, thread: GuestThread, size: int, fixed: bool, league: bool = False) -> Handle:
        """Any parallel or teams region, serialized ones too.

        `fixed`: the program settled the size (a clause, `omp_set_num_threads`, inactive nesting).
        """
        flags = (FIXED | SOLITARY if size == 1 else FIXED) if fixed else 0
        self._has_leagues |= league
        teams = range(1, size + 1) if league else [self._running[thread.id][-1].team] * size
        if not self._outermost:
            self._step(Step.SETTLE, 0, 0, Company.TEAM)
        region = _Region(self._spawn(thread), (self.signal(), self.signal()), flags, teams)
        self._outermost = self._outermost or region
        return region

    def implicit_task_begin(self, thread: GuestThread, region: Handle) -> None:
        """Each member, the primary too, just before it runs the region's body."""
        task = _Task(self._unset_clock())
        task.flags, task.team = region.flags, next(region.teams)
        task.barrier, task.later_barrier = region.barriers
        self._step(Step.COPY, 0, 0, region.start.id, task.clock.id)
        self._begin(thread, task, Role.MEMBER)

    def implicit_task_end(self, thread: GuestThread) -> None:
        """As soon as the body returns, before the join barrier, which needs no barrier calls."""
        self.task_complete(thread, self._end(thread))

    def join(self, thread: GuestThread, region: Handle) -> None:
        """The primary, once all members and tasks have ended."""
        for barrier in region.barriers:
            self.acquire(thread, barrier)
        if region is self._outermost:
            self._outermost = None
            self._step(Step.SETTLE, 0, 0, Company.NONE)

    def next_team_in_turn(self, thread: GuestThread, number: int, size: int) -> None:
        """For a league that one thread runs in one frame. `number` reaches `size` after the last team."""
        if number:
            self.implicit_task_end(thread)
        else:
            league = self._leagues_in_turn[thread.id] = self.fork(thread, size, True, league=True)
            league.flags |= ROAMING
        if number == size:
            self.join(thread, self._leagues_in_turn.pop(thread.id))
            return
        # The frame holds each team's private variables.
        stack_pointer = self._host.stack_pointer(thread)
        self.forget(stack_pointer, self._running[thread.id][-1].stack_pointer - stack_pointer)
        self.implicit_task_begin(thread, self._leagues_in_turn[thread.id])

    def barrier_arrive(self, thread: GuestThread) -> None:
        """Any team barrier that the specification promises, in a team of one too."""
        self.chunks_end(thread)
        self.release(thread, self._running[thread.id][-1].barrier)

    def barrier_leave(self, thread: GuestThread) -> None:
        """For the whole team before any member goes on, unless the region is cancelled."""
        task = self._running[thread.id][-1]
        self.acquire(thread, task.barrier)
        task.barrier, task.later_barrier = task.later_barrier or task.barrier, task.barrier
        task.dependences = None
        if (region := self._outermost) and task.barrier in region.barriers:
            region.departures += 1
            if not region.departures % region.size:
                self._step(Step.SETTLE, 0, 0, Company.TEAM)

    def chunk_begin(self, thread: GuestThread, work: Work) -> None:
        """Work that any member might have got: a dynamic or guided chunk, sections, the body of `single`."""
        self._running[thread.id][-1].in_chunk = True
        role = _CHUNK_ROLES.get(work)
        loop = 0 if role else thread.return_address
        self._step(Step.CHUNK, thread.id, thread.clock, loop, role=role or Role.CHUNK)

    def chunks_end(self, thread: GuestThread) -> None:
        """The thread has no more of that work. Harmless if it had none; a barrier implies it."""
        task = self._running[thread.id][-1]
        if task.in_chunk:
            task.in_chunk = False
            self._step(Step.CHUNKS_END, thread.id, thread.clock)

    def identify(self, thread: GuestThread) -> None:
        """The code learnt which thread runs it: its thread number, or a per-thread copy of a variable."""
        self._step(Step.IDENTIFY, thread.id, thread.clock)

    def task_create(
        self,
        thread: GuestThread,
        number: int,
        undeferred: bool,
        dependences: Iterable[tuple[int, int]] = (),
        target: bool = False,
    ) -> Handle:
        """When a task is submitted, after its firstprivate data is written. `number` is its id in the trace.

        `undeferred`: the program demands it (`if(0)`, an included task), not the runtime's choice.
        `dependences`: (address, OMPT's dependence type), finished predecessors or not.
        """
        parent, task = self._running[thread.id][-1], _Task(self._spawn(thread))
        task.siblings = parent.children = parent.children or self.signal()
        task.number, task.undeferred, task.team = number, undeferred, parent.team
        task.flags = FIXED | SOLITARY | ROAMING if target and not undeferred else parent.flags & ~ROAMING
        task.barrier = parent.barrier
        if parent.groups:
            task.released = task.groups = parent.groups[-1:]
        if dependences and (clauses := list(dependences)):
            parent.dependences = parent.dependences or Dependences(self.signal)
            task.awaited, released = parent.dependences.add(clauses)
            task.released = (*task.released, *released)
        return task

    def task_enter(self, thread: GuestThread, task: Handle) -> None:
        """Before the task's code runs; again for each part of an untied task."""
        for clock in task.awaited:
            self._step(_MERGE, 0, 0, clock.id, task.clock.id)
        self._begin(thread, task, _TASK)

    def task_leave(self, thread: GuestThread) -> None:
        task = self._end(thread)
        if task.undeferred:
            self.acquire(thread, task.clock)

    def task_fulfil(self, thread: GuestThread, task: Handle) -> None:
        """`omp_fulfill_event`, before the `task_complete` that it allows."""
        for clock in (task.barrier, task.siblings, *task.released):
            self.release(thread, clock)

    def task_complete(self, thread: GuestThread, task: Handle) -> None:
        """After the last `task_leave`, before any waiter goes on. Also for a task that was cancelled."""
        self._step(_MERGE, 0, 0, task.clock.id, task.barrier.id, task.siblings.id if task.siblings else 0)
        for clock in task.released:
            self._step(_MERGE, 0, 0, task.clock.id, clock.id)

    def taskwait(self, thread: GuestThread) -> None:
        """After the wait."""
        task = self._running[thread.id][-1]
        if task.children:
            self._step(_ACQUIRE, thread.id, thread.clock, task.children.id)
            task.dependences = None

    def await_dependences(self, thread: GuestThread, dependences: Iterable[tuple[int, int]]) -> None:
        """After the wait of `taskwait depend`, or the one before an undeferred task."""
        if known := self._running[thread.id][-1].dependences:
            for clock in known.awaited(dependences):
                self.acquire(thread, clock)

    def taskgroup_begin(self, thread: GuestThread) -> None:
        self._running[thread.id][-1].groups += (self.signal(),)

    def taskgroup_end(self, thread: GuestThread) -> None:
        """After the wait."""
        task = self._running[thread.id][-1]
        self.acquire(thread, task.groups[-1])
        task.groups = task.groups[:-1]

    def lock(self, thread: GuestThread, mutex: int, kind: int) -> None:
        """Once held: locks, criticals, ordered, pthread mutexes and rwlocks. `mutex` is its trace id."""
        key = self._in_team(thread, mutex, kind) if self._has_leagues else mutex
        self._step(_LOCK, thread.id, thread.clock, self._mutex_clocks[key], mutex, kind)
        if kind == _WRITE_LOCK:
            self._step(_ACQUIRE, thread.id, thread.clock, self._mutex_clocks[-mutex])

    def unlock(self, thread: GuestThread, mutex: int, kind: int) -> None:
        """Readers leave their order in a clock of their own, which only writers acquire."""
        key = self._in_team(thread, mutex, kind) if self._has_leagues else mutex
        self._step(
            _UNLOCK, thread.id, thread.clock, self._mutex_clocks[-key if kind == _READ_LOCK else key], mutex
        )

    def combine_begin(self, thread: GuestThread, region: int = 0) -> None:
        """Until `combine_end`, accesses count as atomic: a reduction's combining, `GOMP_atomic_start`.

        With the id of a `region`, they still race with the combining of another region's team.
        """
        self._step(Step.COMBINE, thread.id, thread.clock, 1, region)

    def combine_end(self, thread: GuestThread) -> None:
        self._step(Step.COMBINE, thread.id, thread.clock, 0)

    def flush(self, thread: GuestThread) -> None:
        self._step(Step.FLUSH, thread.id, thread.clock)

    def signal(self) -> Handle:
        """For any other order: a doacross iteration, once, a static guard, one round of a pthread barrier."""
        clock = self._unset_clock()
        self._step(_CLEAR, 0, 0, clock.id)
        return clock

    def release(self, thread: GuestThread, signal: Handle) -> None:
        self._step(Step.RELEASE, thread.id, thread.clock, signal.id)

    def acquire(self, thread: GuestThread, signal: Handle) -> None:
        """Orders the thread after every earlier `release` of the signal."""
        self._step(_ACQUIRE, thread.id, thread.clock, signal.id)

    def forget(self, address: int, size: int) -> None:
        """The runtime hands out memory that may have been used before: task descriptors, `omp_alloc`."""
        self._step(_FORGET, 0, 0, address, size)

    def is_in_team(self, thread: GuestThread) -> bool:
        return not self._running[thread.id][-1].flags & SOLITARY

    def _in_team(self, thread: GuestThread, mutex: int, kind: int) -> int:
        """OpenMP's mutexes order only the threads of one team of a league."""
        return mutex | self._running[thread.id][-1].team << 32 if kind <= _LAST_OPENMP_MUTEX else mutex

    def _unset_clock(self) -> _Clock:
        free = self._free_clocks
        return _Clock(free.pop() if free else next(self._clock_ids), free)

    def _spawn(self, thread: GuestThread) -> _Clock:
        clock = self._unset_clock()
        self._step(_SPAWN, thread.id, thread.clock, clock.id)
        return clock

    def _begin(self, thread: GuestThread, task: _Task, role: int) -> None:
        (self._running.get(thread.id) or self._adopt(thread)).append(task)
        task.stack_pointer = stack_pointer = self._host.stack_pointer(thread)
        self._step(
            _BEGIN, thread.id, thread.clock, task.clock.id, stack_pointer, task.number, role, task.flags
        )

    def _end(self, thread: GuestThread) -> _Task:
        self._step(_END, thread.id, thread.clock)
        return self._running[thread.id].pop()

    def _adopt(self, thread: GuestThread) -> list[_Task]:
        self._step(Step.STACK, thread.id, 0, *self._host.stack_bounds(thread))
        for low, high in self._host.tls_bounds(thread):
            self._step(Step.THREAD_LOCAL, thread.id, 0, low, high)
        # Destructors may call the runtime while the thread runs no task. The kernel ignores them.
        self._running[thread.id] = [self.thread_create(None)]
        return self._running[thread.id]
