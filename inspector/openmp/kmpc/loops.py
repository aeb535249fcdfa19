"""Clang's entries for loops whose chunks the runtime hands out, and for ordering their iterations."""

from functools import partial

from inspector.compiled.functions import compiled
from inspector.machine.guest import Routine
from inspector.openmp.core import doacross, loops, ordered
from inspector.openmp.core.iterations import IterationSpace
from inspector.openmp.core.state import Thread
from inspector.openmp.kmpc.variables import VARIABLES, Variable
from inspector.openmp.settings import Schedule
from inspector.openmp.table import EntryTable

ENTRIES = EntryTable()
serve = ENTRIES.serve

# libomp's `sched_type`. Its ordered and no-merge forms lie at fixed distances from these.
_UNCHUNKED = (34, 40, 41)
_SCHEDULES = {
    **dict.fromkeys((33, 45, *_UNCHUNKED), Schedule.STATIC),
    **dict.fromkeys((35, 44), Schedule.DYNAMIC),
    **dict.fromkeys((36, 39, 42, 43, 46), Schedule.GUIDED),
    **dict.fromkeys((37, 47), Schedule.RUNTIME),
    38: Schedule.AUTO,
}
_ORDERED, _NO_MERGE = 32, 128

ENTRIES.constant("__kmpc_dispatch_deinit __kmpc_doacross_fini")
serve("__kmpc_ordered")(ordered.enter)
serve("__kmpc_end_ordered")(ordered.leave)


def begin(
    thread: Thread, ident: int, gtid: int, schedule: int, first: int, last: int, step: int, chunk: int
) -> None:
    merge = not schedule & _NO_MERGE
    schedule %= _NO_MERGE  # which also drops the modifiers
    is_ordered = schedule not in _SCHEDULES
    schedule -= _ORDERED * is_ordered
    if schedule not in _SCHEDULES:
        thread.process.host.crash(thread, "a loop asks for a schedule that libomp does not have")
        return
    thread.store_codeptr()
    chunk = 0 if schedule in _UNCHUNKED else max(chunk, 1)
    space = IterationSpace.through(first, last, step)
    loops.begin(thread, space, _SCHEDULES[schedule], chunk, is_ordered, merge)


@compiled
def next_chunk(
    variable: Variable, thread: Thread, ident: int, gtid: int, last: int, lower: int, upper: int, stride: int
) -> int:
    loop = loops.next_chunk(thread, thread.return_address)
    if not loop:
        return 0
    member, memory = thread.member, thread.memory
    memory.write(lower, loop.value(member.chunk_first), variable.size)
    memory.write(upper, loop.value(member.chunk_end - 1), variable.size)
    if stride:
        memory.write(stride, loop.step, variable.size)
    if last:
        memory.write(last, member.chunk_end == loop.trips, 4)
    return 1


for _suffix, _variable in VARIABLES.items():
    serve(f"__kmpc_dispatch_init_{_suffix}", "pii" + _variable.bound * 2 + _variable.step * 2)(begin)
    serve(f"__kmpc_dispatch_next_{_suffix}", "pipppp")(partial(next_chunk, _variable))
    ENTRIES.constant(f"__kmpc_dispatch_fini_{_suffix}")  # the turn at `ordered` passes by whole chunks


@serve("__kmpc_doacross_init", "piip")
def doacross_init(thread: Thread, ident: int, gtid: int, depth: int, bounds: int) -> None:
    rows = (thread.process.read_words(bounds + 24 * level, 3, "q") for level in range(depth))
    doacross.begin(thread, [IterationSpace.through(*row) for row in rows])


@serve("__kmpc_doacross_wait", "pip")
def doacross_wait(thread: Thread, ident: int, gtid: int, vector: int) -> Routine:
    return doacross.wait(thread, doacross.read_iteration(thread, vector))


@serve("__kmpc_doacross_post", "pip")
def doacross_post(thread: Thread, ident: int, gtid: int, vector: int) -> None:
    doacross.post(thread, vector)
