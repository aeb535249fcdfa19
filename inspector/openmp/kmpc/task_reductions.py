"""Clang's entries for task reductions. Each thread gets its private copy of an item when it first asks."""

from collections.abc import Iterator
from functools import partial

from inspector.algorithms.integers import round_up
from inspector.machine.guest import Call, Routine
from inspector.openmp.core import taskgroups
from inspector.openmp.core.state import Thread
from inspector.openmp.table import EntryTable

ENTRIES = EntryTable()
serve = ENTRIES.serve

_CACHE_LINE = 64


class Item:
    def __init__(self, shared: int, original: int, size: int, init: int, fini: int, combine: int) -> None:
        self.shared, self.original = shared, original or shared
        # As in libomp. For an array section of a constant length, Clang gives the size of one element.
        self.size = round_up(size, _CACHE_LINE)
        self.init, self.fini, self.combine = init, fini, combine
        self.copies: dict[Thread, int] = {}

    def is_known_as(self, address: int) -> bool:
        return address in (self.shared, self.original) or address in self.copies.values()


def register(has_original: bool, thread: Thread, gtid: int, count: int, items: int) -> int:
    """Compilers before Clang 11 leave out each item's original. Gives a handle that is never read."""
    process, group = thread.process, taskgroups.innermost(thread)
    width = 7 if has_original else 6
    rows = (process.read_words(items + 8 * width * index, width - 1) for index in range(count))
    group.reductions = [Item(*row) if has_original else Item(row[0], 0, *row[1:]) for row in rows]
    group.reduce = _reduce
    return thread.id_address


def register_for_region(
    has_original: bool, thread: Thread, ident: int, gtid: int, is_worksharing: int, count: int, items: int
) -> int:
    """The `task` modifier. Each thread's tasks reduce into its own copy, for the ordinary reduction."""
    taskgroups.begin(thread, is_implicit=True)
    return register(has_original, thread, gtid, count, items)


for _name, _has_original in (("taskred", True), ("task_reduction", False)):
    serve(f"__kmpc_{_name}_init", "iip")(partial(register, _has_original))
    serve(f"__kmpc_{_name}_modifier_init", "piiip")(partial(register_for_region, _has_original))
serve("__kmpc_task_reduction_modifier_fini")(taskgroups.end)


@serve("__kmpc_task_reduction_get_th_data", "ipp")
def private_copy(thread: Thread, gtid: int, handle: int, address: int) -> Routine:
    thread.identify()
    return followed_private_copy(thread, gtid, handle, address)


@serve("__inspector_reduction_copy", "ipp")
def followed_private_copy(thread: Thread, gtid: int, handle: int, address: int) -> Routine:
    """For code in which a Check's pass has marked all that depends on the result."""
    items: Iterator[Item] = taskgroups.reductions_around(thread.task)
    for item in items:
        if item.is_known_as(address):
            if thread not in item.copies:
                copy = item.copies[thread] = thread.process.allocate(item.size)
                if item.init:
                    yield from _as_atomic(thread, Call(item.init, (copy, item.original)))
            return item.copies[thread]
    thread.process.host.crash(thread, taskgroups.NO_REDUCTION)
    return 0


@serve("__inspector_reduction_copy_size", "p")
def copy_size(thread: Thread, copy: int) -> int:
    """For a Check, which gives each lane of a simd loop a fresh copy."""
    items: Iterator[Item] = taskgroups.reductions_around(thread.task)
    return next((item.size for item in items if item.copies.get(thread) == copy), 0)


def _reduce(thread: Thread, items: list[Item]) -> Routine:
    for item in items:
        for _, copy in sorted((owner.id, copy) for owner, copy in item.copies.items()):
            yield from _as_atomic(thread, Call(item.combine, (item.shared, copy)))
            if item.fini:
                yield Call(item.fini, (copy,))
            thread.memory.free(copy)
    return None


def _as_atomic(thread: Thread, call: Call) -> Routine:
    """The race detector takes the call's accesses as atomic."""
    if thread.ordering:
        thread.ordering.combine_begin(thread)
    yield call
    if thread.ordering:
        thread.ordering.combine_end(thread)
    return None
