"""Adds one process's events up, in order of time, into tables of a fixed size.

A nested region counts as a part of the outermost one around it, unless that has only one thread.
"""

from typing import Annotated, Any

import numpy as np

from inspector.analysis.profile.task_graph import TaskPaths, words_named
from inspector.compiled.functions import compiled
from inspector.compiled.primitives import WORD, rows_at
from inspector.compiled.structs import Struct, held, word
from inspector.trace.events import EVENT, Kind, State, Sync, TaskFlag, TaskStatus, Work
from inspector.trace.measures import ConstructKind

# Constructs, phases and the holders of locks are all entries, found by their parent, kind and site.
ENTRY = words_named(
    "parent kind site next count work barrier_wait lock_wait overhead mutex mutex_kind "
    "loop lock schedule size members longest single task_work tasks tasks_of_one span trips chunks "
    "longest_chunk held acquisitions"
)
THREAD = words_named(
    "id time state depth number work last_work task wanted lock locks_held mutex "
    "shared unshared chunk created"
)
MUTEX = words_named("id phase held")
PHASE, HOLDER = 16, 17  # beside `ConstructKind`
MOST_MEMBERS = 512
_LONE_RATIO = 16
_NESTED_WORKER = -1  # in place of its number. Like a task, its work belongs to no member of the team
Event = Annotated[Any, EVENT]
EntryRow = Annotated[Any, ENTRY]
ThreadRow = Annotated[Any, THREAD]
_ENTRIES, _THREADS, _MUTEXES, _MEMBER_WORDS = 1 << 16, 1 << 13, 1 << 12, 1 << 21


class Tally(Struct):
    entry_rows: int = word()
    bucket_rows: int = word()
    thread_rows: int = word()
    mutex_rows: int = word()
    member_rows: int = word()
    paths: TaskPaths = held()
    used: int = word()
    member_words: int = word()
    thread_count: int = word()
    call_time: int = word()  # that the simulator charges for a call of the runtime
    since: int = word()
    until: int = word()
    now: int = word()
    counts: int = word()  # 1 from `since` on
    serial_time: int = word()
    region: int = word()  # the open one's entry, or 0
    region_id: int = word()
    fork_site: int = word()
    primary: int = word()
    changed_at: int = word()  # the latest fork or join
    size: int = word()
    is_joining: bool = word()
    phase_number: int = word()
    path_at_phase: int = word()

    def __init__(self, call_time: int, span: tuple[int, int]) -> None:
        self.entries, self.members = np.zeros(_ENTRIES + 1, ENTRY), np.zeros(_MEMBER_WORDS, WORD)
        self._tables = np.zeros(_ENTRIES, WORD), np.zeros(_THREADS, THREAD), np.zeros(_MUTEXES, MUTEX)
        self.entry_rows, self.member_rows = self.entries.ctypes.data, self.members.ctypes.data
        self.bucket_rows, self.thread_rows, self.mutex_rows = (each.ctypes.data for each in self._tables)
        self.paths, self.call_time = TaskPaths(_THREADS), call_time
        self.since, self.until = span
        self.used, self.member_words, self.now, self.changed_at = 1, MOST_MEMBERS, self.since, self.since

    @compiled
    def add(self, events: int, count: int) -> None:
        for index in range(count):
            event = rows_at(EVENT, events)[index]
            if event.kind == Kind.BARRIER_COUNTER or event.time > self.until:
                continue
            self.now = max(event.time, self.now)
            self.counts = int(self.since <= event.time)
            thread = self._thread(event.thread & _THREADS - 1)
            thread.id = event.thread
            self.thread_count = max(self.thread_count, (event.thread & _THREADS - 1) + 1)
            self._advance(thread)
            thread.state = event.state
            self._follow_team(thread, event)
            self._follow_work(thread, event)
            self._follow_tasks(thread, event)
            self._follow_locks(thread, event)

    @compiled
    def finish(self, time: int) -> None:
        self.now = min(max(time, self.now), self.until)
        if self.region:
            self._end_phase(0)
        else:
            self._change_region(0)

    @compiled
    def _thread(self, index: int) -> ThreadRow:
        return rows_at(THREAD, self.thread_rows)[index]

    @compiled
    def _at(self, index: int) -> EntryRow:
        """The last one adds up the phase that is under way."""
        return rows_at(ENTRY, self.entry_rows)[index]

    @compiled
    def _entry(self, parent: int, kind: int, site: int) -> int:
        """With no room left, time stays with the parent."""
        buckets, bucket = rows_at(WORD, self.bucket_rows), (parent * 8191 + site * 31 + kind) & _ENTRIES - 1
        index = buckets[bucket]
        while index:
            entry = self._at(index)
            if entry.parent == parent and entry.kind == kind and entry.site == site:
                return int(index)
            index = entry.next
        if self.used == _ENTRIES:
            return parent
        entry = self._at(self.used)
        entry.parent, entry.kind, entry.site, entry.next = parent, kind, site, buckets[bucket]
        buckets[bucket] = self.used
        self.used += 1
        return self.used - 1

    @compiled
    def _begin(self, parent: int, kind: int, site: int) -> int:
        index = self._entry(parent, kind, site)
        self._at(index).count += self.counts
        return index

    @compiled
    def _task_of(self, thread: ThreadRow) -> int:
        return int(thread.task if thread.task else 1 + (thread.id & _THREADS - 1))

    @compiled
    def _construct_of(self, thread: ThreadRow) -> int:
        if thread.task:
            return int(self.paths.at(thread.task).construct)
        return int(thread.work if thread.work else self.region if thread.depth else 0)

    @compiled
    def _advance(self, thread: ThreadRow) -> None:
        """Gives the time since the thread's last event to the construct that it is in."""
        time, state = self.now - thread.time, thread.state
        thread.time = self.now
        if time <= 0 or state == State.ABSENT or state == State.IDLE:
            return
        entry = self._at(thread.lock if thread.lock else self._construct_of(thread))
        if state == State.LOCK:
            entry.lock_wait += time
        elif state != State.WORKING:
            awaited = self._at(thread.last_work) if thread.last_work and not thread.task else entry
            awaited.barrier_wait += time
        elif thread.depth and (self.is_joining or not self.size):
            entry.overhead += time
        else:
            time = max(time - self.call_time, 0)
            entry.work += time
            if thread.locks_held:
                self._hold(thread, time)
            if thread.depth:
                self._add_to_phase(thread, time)

    @compiled
    def _add_to_phase(self, thread: ThreadRow, time: int) -> None:
        phase = self._at(_ENTRIES)
        self.paths.extend(self._task_of(thread), thread.id, self.now - time, self.now)
        if thread.task or thread.number == _NESTED_WORKER:
            phase.task_work += time
        elif self._at(thread.work).kind == ConstructKind.SINGLE:
            phase.single += time
        else:
            thread.shared += time
            thread.unshared += 0 if thread.work else time
            thread.chunk += time

    @compiled
    def _hold(self, thread: ThreadRow, time: int) -> None:
        phase, mutex = self._at(_ENTRIES), rows_at(MUTEX, self.mutex_rows)[thread.mutex & _MUTEXES - 1]
        holder = self._at(self._entry(thread.lock, HOLDER, thread.id & _THREADS - 1))
        holder.held += time
        if mutex.id != thread.mutex or mutex.phase != self.phase_number:
            mutex.id, mutex.phase, mutex.held = thread.mutex, self.phase_number, 0
        mutex.held += time
        if thread.depth and mutex.held > phase.held:
            phase.held, phase.lock = mutex.held, thread.lock

    @compiled
    def _follow_team(self, thread: ThreadRow, event: Event) -> None:
        kind, is_own = event.kind, self.region != 0 and event.subject == self.region_id
        is_alone = self.size == 1 and event.thread == self.primary and not thread.task
        if kind == Kind.PARALLEL_BEGIN and (is_alone or not self.region) and not event.detail:
            if self.region:  # such as `target`, or a league's only team
                self._end_phase(0)
            self._change_region(self._entry(0, ConstructKind.REGION, event.site))
            self.region_id, self.primary, self.size = event.subject, event.thread, 0
            thread.depth, self.fork_site = 1, event.site
        elif kind == Kind.TEAM and is_own and event.site:  # after a tail call, only this names the region
            self.region = self._entry(0, ConstructKind.REGION, event.site)
        elif kind == Kind.IMPLICIT_TASK_BEGIN and is_own:
            thread.depth, thread.number = 1, event.value & 0xFFFF
            self.size = max(event.value >> 16 & 0xFFFF, 1)
            self.paths.at(self._task_of(thread)).path = self.path_at_phase
            self._at(self.region).count += self.counts * int(event.thread == self.primary)
            self._at(self.region).overhead += (self.now - self.changed_at) * int(event.thread != self.primary)
        elif kind == Kind.IMPLICIT_TASK_BEGIN and self.region and event.subject:
            thread.number = thread.number if thread.depth else _NESTED_WORKER
            thread.depth = max(thread.depth, 1) + 1
        elif kind == Kind.IMPLICIT_TASK_END and thread.depth > 1:
            thread.depth -= 1
        elif kind == Kind.SYNC_END and is_own and event.thread == self.primary:
            if event.detail <= Sync.BARRIER_TEAMS and (
                event.detail < Sync.TASKWAIT or event.detail > Sync.REDUCTION
            ):
                self._end_phase(event.site)
                self.is_joining = event.detail == Sync.BARRIER_PARALLEL
        elif kind == Kind.PARALLEL_END and is_own:
            if not self.is_joining:
                self._end_phase(0)
            self._change_region(0)

    @compiled
    def _change_region(self, region: int) -> None:
        for index in range(self.thread_count):
            thread = self._thread(index)
            self._advance(thread)
            if thread.depth:  # libomp says only at the next fork that a worker has left
                thread.state = thread.state if thread.id == self.primary else State.IDLE
                thread.depth, thread.work, thread.last_work = 0, 0, 0
        self.serial_time += 0 if self.region else self.now - self.changed_at
        self.region, self.changed_at, self.is_joining = region, self.now, False

    @compiled
    def _follow_work(self, thread: ThreadRow, event: Event) -> None:
        kind, work, phase = event.kind, event.detail, self._at(_ENTRIES)
        if thread.depth != 1 or thread.task:
            return
        if kind == Kind.MASKED_BEGIN or (kind == Kind.WORK_BEGIN and work == Work.SINGLE_EXECUTOR):
            thread.work = thread.last_work = self._begin(self.region, ConstructKind.SINGLE, event.site)
        elif kind == Kind.WORK_BEGIN and (work <= Work.SECTIONS or work >= Work.LOOP_STATIC):
            sort = ConstructKind.SECTIONS if work == Work.SECTIONS else ConstructKind.LOOP
            site = event.site if event.site else self.fork_site  # a combined construct's worker
            thread.work = thread.last_work = self._entry(self.region, int(sort), site)
            thread.chunk = 0
            self._at(thread.work).count += self.counts * int(not thread.number)
            if event.value >= phase.trips:
                phase.loop, phase.schedule, phase.trips = thread.work, work, min(event.value, 1 << 32)
        elif kind == Kind.DISPATCH or kind == Kind.MASKED_END or kind == Kind.WORK_END:
            phase.longest_chunk = max(phase.longest_chunk, thread.chunk)
            phase.chunks += int(kind == Kind.DISPATCH)
            thread.chunk = 0
            if kind == Kind.MASKED_END or (kind == Kind.WORK_END and work != Work.TASKLOOP):
                thread.work = 0

    @compiled
    def _follow_tasks(self, thread: ThreadRow, event: Event) -> None:
        kind, status, paths = event.kind, event.detail, self.paths
        if kind == Kind.TASK_CREATE and event.value & TaskFlag.EXPLICIT and thread.depth:
            construct = self._begin(self.region, ConstructKind.TASK, event.site)
            is_serial = event.value & TaskFlag.UNDEFERRED != 0 and self.size > 1
            paths.create(event.subject, self._task_of(thread), construct, is_serial)
            self._at(_ENTRIES).tasks += 1
            thread.created += int(not thread.task)
        elif kind == Kind.DEPENDENCE:
            paths.depend(event.subject, event.value, status)
        elif kind == Kind.TASK_SCHEDULE and (status <= TaskStatus.DETACH or status == TaskStatus.SWITCH):
            if status != TaskStatus.YIELD and status != TaskStatus.SWITCH:
                paths.complete(event.value)
            thread.task = paths.find(event.subject)
            if thread.task:
                paths.enter(thread.task)
        elif kind == Kind.WAIT_END and (status == Sync.TASKWAIT or status == Sync.TASKGROUP):
            task = paths.at(self._task_of(thread))
            task.path = max(task.path, task.children)

    @compiled
    def _follow_locks(self, thread: ThreadRow, event: Event) -> None:
        """Time under several locks goes to the first."""
        kind = event.kind
        if kind == Kind.MUTEX_ACQUIRE and not thread.locks_held:
            thread.wanted = self._entry(self._construct_of(thread), ConstructKind.LOCK, event.site)
            thread.lock = thread.wanted if event.state == State.LOCK else 0  # a try may fail
            entry = self._at(thread.wanted)
            entry.mutex, entry.mutex_kind = event.subject, event.detail
        elif kind == Kind.MUTEX_ACQUIRED:
            if not thread.locks_held:
                thread.lock, thread.mutex = thread.wanted, event.subject
                self._at(thread.lock).count += self.counts
            thread.locks_held += 1
            self._at(_ENTRIES).acquisitions += int(thread.depth != 0)
        elif kind == Kind.MUTEX_RELEASED and thread.locks_held:
            thread.locks_held -= 1
            thread.lock = thread.lock if thread.locks_held else 0

    @compiled
    def _set_lone_work_apart(self, run: EntryRow) -> None:
        """Outside loops, work that one member has to itself is serial: no event tells of GCC's `master`.

        Not so in a real trace, where it may be a part of one of GCC's static loops.
        """
        lone, most, others = 0, 0, 0
        for index in range(self.thread_count):
            thread = self._thread(index)
            self._advance(thread)
            others = max(others, min(most, thread.unshared))
            if thread.unshared > most:
                lone, most = index, thread.unshared
        if self.call_time and self.size > 1 and most > _LONE_RATIO * (others + self.call_time):
            self._thread(lone).shared -= most - others
            run.single += most - others

    @compiled
    def _end_phase(self, site: int) -> None:
        run, size = self._at(_ENTRIES), min(max(self.size, 1), MOST_MEMBERS)
        # Teams of different sizes are kept apart.
        phase = self._at(self._entry(self.region, PHASE, (site << 16 | run.loop) << 10 | size))
        if not phase.size and self.member_words + size <= _MEMBER_WORDS:
            phase.size, phase.members = size, self.member_words
            self.member_words += size
        longest, created, path = 0, 0, max(self.paths.longest, self.path_at_phase)
        self._set_lone_work_apart(run)
        for index in range(self.thread_count):
            thread = self._thread(index)
            if thread.depth:
                rows_at(WORD, self.member_rows)[phase.members + thread.number % size] += thread.shared
                longest, created = max(longest, thread.shared), max(created, thread.created)
                path = max(path, self.paths.at(index + 1).path)
            thread.shared, thread.unshared, thread.created, thread.last_work = 0, 0, 0, 0
        for index in range(self.thread_count):
            self.paths.at(index + 1).path = path
        phase.count += 1
        phase.loop, phase.schedule, phase.lock = run.loop, run.schedule, run.lock if run.lock else phase.lock
        phase.longest += longest
        phase.tasks_of_one += created
        phase.span += path - self.path_at_phase
        phase.single += run.single
        phase.task_work += run.task_work
        phase.tasks += run.tasks
        phase.trips += run.trips
        phase.chunks += run.chunks
        phase.longest_chunk += run.longest_chunk
        phase.held += run.held
        phase.acquisitions += run.acquisitions
        run.loop, run.schedule, run.lock, run.single, run.task_work, run.tasks = 0, 0, 0, 0, 0, 0
        run.trips, run.chunks, run.longest_chunk, run.held, run.acquisitions = 0, 0, 0, 0, 0
        self.path_at_phase = path
        self.phase_number += 1
