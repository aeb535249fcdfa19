"""The columns of a trace, and what each kind of event keeps in them.

Numbers that OMPT defines keep OMPT's values. All of them are saved in files: add, never renumber.
"""

from enum import IntEnum, IntFlag

import numpy as np

from inspector.trace.table import Column, Table

# `site` indexes `Trace.sites`; for a runtime event it is `codeptr_ra`, and 0 is the null pointer.
# `state` is the thread's state from this event until its next.
EVENT = np.dtype(
    [
        ("time", "<i8"),
        ("thread", "<u4"),
        ("kind", "u1"),
        ("detail", "u1"),
        ("state", "u1"),
        ("site", "<u4"),
        ("subject", "<u4"),
        ("value", "<i8"),
    ]
)

# One thread's stack. From `time` on it is `level` frames and `depth` bytes deep, and its top frame is
# the function at `site`, called from `caller`. Level 0 is an empty stack. The frame below a row's top
# frame is the top frame of the latest earlier row with a lower level.
STACK_ROW = np.dtype(
    [("time", "<i8"), ("site", "<u4"), ("caller", "<u4"), ("level", "<u4"), ("depth", "<u4")]
)


class Kind(IntEnum):
    """Regions, teams, tasks and mutexes each have ids from 1. Region 0 is the initial, implicit one."""

    THREAD_BEGIN = 1  # detail ThreadType
    THREAD_END = 2
    PARALLEL_BEGIN = 3  # subject region; value requested size; detail 1 for a league of teams
    PARALLEL_END = 4  # subject region
    IMPLICIT_TASK_BEGIN = 5  # subject region; value `membership`
    IMPLICIT_TASK_END = 6  # subject region; value `membership`
    WORK_BEGIN = 7  # detail Work; subject region; value iteration count
    WORK_END = 8  # as WORK_BEGIN
    DISPATCH = 9  # detail Dispatch; subject iterations in the chunk; value the first of them
    SYNC_BEGIN = 10  # detail Sync; subject region; at a barrier, value the site of its `ident_t`, or 0
    SYNC_END = 11  # detail Sync; subject region
    WAIT_BEGIN = 12  # as SYNC_END; at a barrier, value `arrival`, or 0 where no counters are kept
    WAIT_END = 13  # as SYNC_END
    MUTEX_ACQUIRE = 14  # detail Mutex; subject mutex
    MUTEX_ACQUIRED = 15  # as MUTEX_ACQUIRE
    MUTEX_RELEASED = 16  # as MUTEX_ACQUIRE
    NEST_LOCK = 17  # the owner takes (value 1) or drops (value -1) a nested lock again; subject mutex
    LOCK_INIT = 18  # as MUTEX_ACQUIRE
    LOCK_DESTROY = 19  # as MUTEX_ACQUIRE
    MASKED_BEGIN = 20  # subject region
    MASKED_END = 21  # subject region
    TASK_CREATE = 22  # subject the new task; value its parent << 32 | TaskFlag
    TASK_SCHEDULE = 23  # detail TaskStatus of the prior task; subject the next task; value the prior task
    DEPENDENCE = 24  # detail Dependence; subject task; value the variable's id, or a doacross index
    TASK_DEPENDENCE = 25  # subject the task that must wait; value the task that it waits for
    FLUSH = 26
    CANCEL = 27  # detail CancelFlag; subject region
    REDUCTION_BEGIN = 28  # subject region
    REDUCTION_END = 29  # subject region
    # What a debugger reads and OMPT does not report:
    TEAM = 30  # subject region; value team; site the microtask, or 0 for the sentinel of a serialized team
    BARRIER_COUNTER = 31  # detail `counter_detail`; subject team; value the counter's new value


class State(IntEnum):
    ABSENT = 0  # not begun, or ended
    WORKING = 1
    BARRIER = 2
    LOCK = 3
    IDLE = 4
    TASK_WAIT = 5
    BLOCKED = 6  # in a join, a condition variable or a doacross wait


class ThreadType(IntEnum):
    INITIAL = 1
    WORKER = 2
    OTHER = 3  # made by pthread_create


class Work(IntEnum):
    LOOP = 1
    SECTIONS = 2
    SINGLE_EXECUTOR = 3
    SINGLE_OTHER = 4
    WORKSHARE = 5
    DISTRIBUTE = 6
    TASKLOOP = 7
    SCOPE = 8
    LOOP_STATIC = 10
    LOOP_DYNAMIC = 11
    LOOP_GUIDED = 12
    LOOP_OTHER = 13


class Dispatch(IntEnum):
    ITERATION = 1
    SECTION = 2
    LOOP_CHUNK = 3
    TASKLOOP_CHUNK = 4
    DISTRIBUTE_CHUNK = 5


class Sync(IntEnum):
    BARRIER = 1
    BARRIER_IMPLICIT = 2
    BARRIER_EXPLICIT = 3
    BARRIER_IMPLEMENTATION = 4
    TASKWAIT = 5
    TASKGROUP = 6
    REDUCTION = 7
    BARRIER_WORKSHARE = 8
    BARRIER_PARALLEL = 9
    BARRIER_TEAMS = 10
    PTHREAD_BARRIER = 32  # subject the barrier, numbered as a mutex; value how many threads it needs
    PTHREAD_JOIN = 33  # subject the awaited thread
    PTHREAD_CONDITION = 34  # subject the condition variable, numbered as a mutex
    DOACROSS = 35
    SIGNAL = 36
    MPI = 37


class Mutex(IntEnum):
    LOCK = 1
    TEST_LOCK = 2
    NEST_LOCK = 3
    TEST_NEST_LOCK = 4
    CRITICAL = 5
    ATOMIC = 6
    ORDERED = 7
    PTHREAD = 32
    PTHREAD_TRY = 33
    PTHREAD_READ = 34
    PTHREAD_WRITE = 35
    ONCE = 36


class TaskStatus(IntEnum):
    COMPLETE = 1
    YIELD = 2
    CANCEL = 3
    DETACH = 4
    EARLY_FULFILL = 5
    LATE_FULFILL = 6
    SWITCH = 7
    TASKWAIT_COMPLETE = 8


class TaskFlag(IntFlag):
    EXPLICIT = 0x4
    TARGET = 0x8
    TASKWAIT = 0x10
    UNDEFERRED = 0x08000000
    UNTIED = 0x10000000
    FINAL = 0x20000000
    MERGEABLE = 0x40000000


class Dependence(IntEnum):
    IN = 1
    OUT = 2
    INOUT = 3
    MUTEXINOUTSET = 4
    SOURCE = 5
    SINK = 6
    INOUTSET = 7
    OUT_ALL_MEMORY = 34
    INOUT_ALL_MEMORY = 35


class CancelFlag(IntFlag):
    PARALLEL = 0x1
    SECTIONS = 0x2
    LOOP = 0x4
    TASKGROUP = 0x8
    ACTIVATED = 0x10
    DETECTED = 0x20
    DISCARDED_TASK = 0x40


class BarrierType(IntEnum):
    PLAIN = 0
    FORK_JOIN = 1
    REDUCTION = 2


class Counter(IntEnum):
    """libomp's barrier counters. The first two belong to the event's thread, the rest to its team.

    A counter is 0 until an event sets it. What a thread changes by arriving is in its WAIT_BEGIN.
    """

    B_ARRIVED = 0
    B_WORKER_ARRIVED = 1
    TEAM_B_ARRIVED = 2
    B_MASTER_ARRIVED = 3
    B_TEAM_ARRIVED = 4


IMPLICIT_TASK_KINDS = (Kind.IMPLICIT_TASK_BEGIN, Kind.IMPLICIT_TASK_END)
# The kinds whose `detail` is a `Sync`, and those whose `detail` is a `Mutex`.
SYNC_KINDS = (Kind.SYNC_BEGIN, Kind.SYNC_END, Kind.WAIT_BEGIN, Kind.WAIT_END)
MUTEX_KINDS = (
    Kind.MUTEX_ACQUIRE,
    Kind.MUTEX_ACQUIRED,
    Kind.MUTEX_RELEASED,
    Kind.LOCK_INIT,
    Kind.LOCK_DESTROY,
)
MUTEX_TRIES = (Mutex.TEST_LOCK, Mutex.TEST_NEST_LOCK, Mutex.PTHREAD_TRY)  # these never wait
DETAIL_TYPES: dict[int, type[IntEnum]] = {
    Kind.THREAD_BEGIN: ThreadType,
    Kind.WORK_BEGIN: Work,
    Kind.WORK_END: Work,
    Kind.DISPATCH: Dispatch,
    Kind.TASK_SCHEDULE: TaskStatus,
    Kind.DEPENDENCE: Dependence,
    **dict.fromkeys(SYNC_KINDS, Sync),
    **dict.fromkeys(MUTEX_KINDS, Mutex),
}


def count_regions(events: Table | Column) -> int:
    return int(np.count_nonzero(events["kind"] == Kind.PARALLEL_BEGIN.value))


def counter_detail(barrier: BarrierType, counter: Counter) -> int:
    return barrier << 3 | counter


def arrival(barrier: BarrierType, entries: int, b_arrived: int) -> int:
    """The `value` of WAIT_BEGIN at a team's barrier.

    On a worker, `entries` is its new `b_worker_arrived`, and its `b_arrived` takes the given value once
    its subtree has arrived. On the primary thread, `entries` is `b_master_arrived`, and `b_arrived` is 0.
    """
    return b_arrived << 32 | entries << 2 | barrier


def membership(task: int, team_size: int, thread_number: int) -> int:
    """The `value` of an implicit task's events."""
    return task << 32 | team_size << 16 | thread_number


def split_membership(value: int) -> tuple[int, int, int]:
    """An implicit task's id, its team's size, and its thread's number in the team."""
    return value >> 32, value >> 16 & 0xFFFF, value & 0xFFFF
