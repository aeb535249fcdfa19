"""What the runtime tells the detector: the order that the specification promises, and no more.

The runtime's own scheduling (who ran a task, who took a chunk, an internal lock) is not reported as order.
Every call names the thread on whose behalf it is made, which need not be the one that is running.
"""

from collections.abc import Iterable
from typing import Any, Protocol

from inspector.machine.guest import GuestThread
from inspector.trace.events import Mutex, Work

Handle = Any  # keep it with the object that it stands for, and drop it with that object


class Ordering(Protocol):
    def thread_create(self, creator: GuestThread | None) -> Handle:
        """For `pthread_create`, and with None for the initial thread. Not for OpenMP workers."""

    def thread_begin(self, thread: GuestThread, created: Handle) -> None: ...

    def thread_end(self, thread: GuestThread) -> None: ...

    def thread_join(self, thread: GuestThread, created: Handle) -> None: ...

    def fork(self, thread: GuestThread, size: int, fixed: bool, league: bool = False) -> Handle:
        """Any parallel or teams region, serialized ones too.

        `fixed`: the program settled the size (a clause, `omp_set_num_threads`, inactive nesting).
        """

    def implicit_task_begin(self, thread: GuestThread, region: Handle) -> None:
        """Each member, the primary too, just before it runs the region's body."""

    def implicit_task_end(self, thread: GuestThread) -> None:
        """As soon as the body returns, before the join barrier, which needs no barrier calls."""

    def join(self, thread: GuestThread, region: Handle) -> None:
        """The primary, once all members and tasks have ended."""

    def barrier_arrive(self, thread: GuestThread) -> None:
        """Any team barrier that the specification promises, in a team of one too."""

    def barrier_leave(self, thread: GuestThread) -> None: ...

    def chunk_begin(self, thread: GuestThread, work: Work) -> None:
        """Work that any member might have got: a dynamic or guided chunk, sections, the body of `single`."""

    def chunks_end(self, thread: GuestThread) -> None:
        """The thread has no more of that work. Harmless if it had none; a barrier implies it."""

    def identify(self, thread: GuestThread) -> None:
        """The code learnt which thread runs it: its thread number, or a per-thread copy of a variable."""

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

    def task_enter(self, thread: GuestThread, task: Handle) -> None:
        """Before the task's code runs; again for each part of an untied task."""

    def task_leave(self, thread: GuestThread) -> None: ...

    def task_fulfil(self, thread: GuestThread, task: Handle) -> None:
        """`omp_fulfill_event`, before the `task_complete` that it allows."""

    def task_complete(self, thread: GuestThread, task: Handle) -> None:
        """After the last `task_leave`, before any waiter goes on. Also for a task that was cancelled."""

    def taskwait(self, thread: GuestThread) -> None:
        """After the wait."""

    def await_dependences(self, thread: GuestThread, dependences: Iterable[tuple[int, int]]) -> None:
        """After the wait of `taskwait depend`, or the one before an undeferred task."""

    def taskgroup_begin(self, thread: GuestThread) -> None: ...

    def taskgroup_end(self, thread: GuestThread) -> None:
        """After the wait."""

    def lock(self, thread: GuestThread, mutex: int, kind: Mutex) -> None:
        """Once held: locks, criticals, ordered, pthread mutexes and rwlocks. `mutex` is its id in the trace."""

    def unlock(self, thread: GuestThread, mutex: int, kind: Mutex) -> None: ...

    def combine_begin(self, thread: GuestThread) -> None:
        """Until `combine_end`, accesses count as atomic: a reduction's combining, `GOMP_atomic_start`."""

    def combine_end(self, thread: GuestThread) -> None: ...

    def flush(self, thread: GuestThread) -> None: ...

    def signal(self) -> Handle:
        """For any other order: a doacross iteration, once, a static guard, one round of a pthread barrier."""

    def release(self, thread: GuestThread, signal: Handle) -> None: ...

    def acquire(self, thread: GuestThread, signal: Handle) -> None:
        """Orders the thread after every earlier `release` of the signal."""

    def forget(self, address: int, size: int) -> None:
        """The runtime hands out memory that may have been used before: task descriptors, `omp_alloc`."""
