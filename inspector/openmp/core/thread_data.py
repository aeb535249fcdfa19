"""The destructors of a thread's own data: `threadprivate` and `thread_local` objects, and pthread keys."""

from collections.abc import Generator
from functools import partial
from heapq import heapify

from inspector.machine.guest import BLOCK, Call, Request, Routine
from inspector.openmp.core import implicit_tasks, pool
from inspector.openmp.core.state import Thread
from inspector.races.logical_threads import Fork
from inspector.trace.events import Kind, State

_DESTRUCTOR_ROUNDS = 4


def destroy(thread: Thread) -> Routine:
    if thread.process.tool:
        yield from thread.process.tool.end_thread(thread)
    yield thread.process.host.stub_call("__inspector_destroy_thread_locals")
    for _ in range(_DESTRUCTOR_ROUNDS):
        calls, thread.specifics = _key_destructors(thread), {}
        for call in calls:  # noqa: UP028 (a list cannot take the calls' results)
            yield call
    return None


def end_workers(thread: Thread) -> Routine:
    """Of a thread that leads no team. As on libomp they end in turn, each after all that came before.

    A worker with nothing to destroy stays in the pool, where the program cannot tell it from a new one.
    """
    process = thread.process
    pool.free_hot_teams(thread)
    if not process.thread_pool:
        return None
    has_thread_locals = yield from _has_thread_locals(thread)
    idle = sorted(process.thread_pool)
    ending = [
        each for _, each in idle if has_thread_locals or each.copy_destructors or _key_destructors(each)
    ]
    process.thread_pool[:] = set(idle) - {(worker.id, worker) for worker in ending}
    heapify(process.thread_pool)
    for worker in ending:
        fork = None
        if thread.ordering:
            thread.ordering.fork(thread, fork := thread.ordering.new_fork(1, True))
        implicit_tasks.reap(worker, partial(_end_worker, thread, fork))
        yield BLOCK
        if thread.ordering and fork:
            thread.ordering.join(thread, fork)
    return None


def _end_worker(waiter: Thread, fork: Fork | None, worker: Thread) -> Routine:
    if worker.ordering and fork:
        worker.ordering.implicit_task_begin(worker, worker.worker_task.fiber, fork)
    while worker.copy_destructors:
        yield worker.copy_destructors.pop()
    yield from destroy(worker)
    if worker.ordering:
        worker.ordering.implicit_task_end(worker)
    worker.log(Kind.THREAD_END, 0, 0, 0, 0, State.ABSENT)
    waiter.wake()
    return None


def _key_destructors(thread: Thread) -> list[Call]:
    destructors = thread.process.key_destructors
    return [
        Call(destructors[key], (value,))
        for key, value in sorted(thread.specifics.items())
        if value and destructors[key]
    ]


def _has_thread_locals(thread: Thread) -> Generator[Request, int, bool]:
    """Whether C++'s library for such destructors is in the program, or in a library that it has loaded."""
    address_of = thread.process.host.address_of
    if address_of("__cxa_thread_atexit"):
        return True
    ask_loader = address_of("__inspector_has_shared_cxx_library")
    return bool(ask_loader and (yield Call(ask_loader)))
