"""GCC's entries for loops and sections. Their names combine a schedule, a form and a variable's type.

Some of them cause two OMPT events, and so must store their return address twice. Where an entry does not,
the event gets a null address, or that of the runtime's own call to the loop's inner entry.
"""

from functools import partial

from inspector.compiled.functions import compiled
from inspector.machine.guest import Routine
from inspector.model.marks import ANNOUNCED, MOST_ANNOUNCED
from inspector.model.options import Fault
from inspector.openmp.core import doacross, loops, ordered
from inspector.openmp.core.iterations import IterationSpace
from inspector.openmp.core.regions import run_and_join
from inspector.openmp.core.state import Thread
from inspector.openmp.gomp import reductions, regions
from inspector.openmp.settings import Schedule
from inspector.openmp.table import EntryTable

ENTRIES = EntryTable()
serve = ENTRIES.serve

_SCHEDULES = {
    "static": Schedule.STATIC,
    **dict.fromkeys(("dynamic", "nonmonotonic_dynamic"), Schedule.DYNAMIC),
    **dict.fromkeys(("guided", "nonmonotonic_guided"), Schedule.GUIDED),
    **dict.fromkeys(("runtime", "nonmonotonic_runtime", "maybe_nonmonotonic_runtime"), Schedule.RUNTIME),
}
_MONOTONIC = 1 << 31
_BOUNDS = {"": "lll", "ull_": "uppl"}  # unsigned loops first say whether they count up

serve("GOMP_ordered_start")(ordered.enter)
serve("GOMP_ordered_end")(ordered.leave)
serve("GOMP_doacross_post GOMP_doacross_ull_post", "p")(doacross.post)
ENTRIES.constant("GOMP_loop_end_nowait GOMP_sections_end_nowait")


@compiled
def next_chunk(thread: Thread, start: int, end: int) -> int:
    loop = loops.next_chunk(thread, thread.return_address)
    if not loop:
        return 0
    thread.memory.write(start, loop.value(thread.member.chunk_first))
    thread.memory.write(end, loop.value(thread.member.chunk_end - 1) + (1 if loop.counts_up else -1))
    return 1


def start_loop(form: str, schedule: Schedule | None, thread: Thread, *arguments: int) -> int:
    """The arguments are the bounds; the schedule, if the name gives none; the chunk size, unless the schedule
    is `runtime`; where to put the first chunk; and after a schedule, task reductions and shared memory."""
    *rest, start, end = arguments if schedule is not None else arguments[:-2]
    chunk = rest.pop() if schedule is not Schedule.RUNTIME else 0
    if schedule is None:
        schedule = Schedule(rest.pop() & _MONOTONIC - 1)
        schedule = Schedule.RUNTIME if schedule is Schedule.AUTO else schedule  # it means non-monotonic
        reductions.begin_worksharing(thread, *arguments[-2:])
        if not start:  # the guest works out a static schedule itself
            return 1
    space = _begin_doacross(thread, *rest) if form == "doacross_" else _space(*rest)
    if not space.trips:
        return 0
    thread.store_codeptr()
    loops.begin(thread, space, *_as_written(schedule, chunk), is_ordered=form == "ordered_")
    return next_chunk(thread, start, end)


def start_parallel_loop(
    schedule: Schedule, is_combined: bool, thread: Thread, function: int, data: int, size: int, *loop: int
) -> None:
    """The older form, which is not combined, leaves it to the guest to run the body and to join."""
    space = IterationSpace.until(*loop[:3])
    schedule, chunk = _as_written(schedule, 0 if schedule is Schedule.RUNTIME else loop[3])
    begin = partial(loops.begin, space=space, schedule=schedule, chunk=chunk)
    regions.start_prepared(thread, function, data, size, partial(_begin_on_worker, begin))
    if is_combined or not _is_faulty(thread):
        thread.store_codeptr()
    begin(thread)
    if is_combined:
        run_and_join(thread)


@serve("GOMP_sections_start", "u")
def start_sections(thread: Thread, count: int) -> int:
    thread.store_codeptr()
    _begin_sections(count, thread)
    return _next_section(thread, thread.return_address)


@serve("GOMP_sections2_start", "upp")
def start_reducing_sections(thread: Thread, count: int, task_reductions: int, memory: int) -> int:
    reductions.begin_worksharing(thread, task_reductions, memory)
    return start_sections(thread, count)


@serve("GOMP_sections_next")
def next_section(thread: Thread) -> int:
    inner_caller = thread.process.host.runtime_address
    return _next_section(thread, inner_caller if _is_faulty(thread) else thread.return_address)


def start_parallel_sections(
    is_combined: bool, thread: Thread, function: int, data: int, size: int, count: int
) -> None:
    begin = partial(_begin_sections, count)
    regions.start_prepared(thread, function, data, size, partial(_begin_on_worker, begin))
    if not _is_faulty(thread):
        thread.store_codeptr()
    begin(thread)
    if is_combined:
        run_and_join(thread)


serve("GOMP_parallel_sections_start", "ppuu")(partial(start_parallel_sections, False))
serve("GOMP_parallel_sections", "ppuu")(partial(start_parallel_sections, True))


@serve("GOMP_doacross_wait GOMP_doacross_ull_wait")
def doacross_wait(thread: Thread) -> Routine:
    return doacross.wait(
        thread, [thread.argument(index) % 2**64 for index in range(len(doacross.nest_of(thread).spaces))]
    )


def _as_written(schedule: Schedule, chunk: int) -> tuple[Schedule, int]:
    is_announced = schedule is Schedule.DYNAMIC and chunk in ANNOUNCED
    return (Schedule.STATIC, chunk % MOST_ANNOUNCED) if is_announced else (schedule, chunk)


def _space(*bounds: int) -> IterationSpace:
    if len(bounds) == 3:
        return IterationSpace.until(*bounds)
    return IterationSpace.unsigned(bool(bounds[0] & 0xFF), *bounds[1:])


def _begin_doacross(thread: Thread, depth: int, counts: int) -> IterationSpace:
    spaces = [IterationSpace(0, 1, count) for count in thread.process.read_words(counts, depth)]
    doacross.begin(thread, spaces)
    return spaces[0]


def _begin_sections(count: int, thread: Thread) -> None:
    loops.begin(thread, IterationSpace(1, 1, count), Schedule.DYNAMIC, 1, merge=False)


def _next_section(thread: Thread, return_address: int) -> int:
    return thread.member.chunk_end if loops.next_chunk(thread, return_address) else 0


def _begin_on_worker(begin: partial[None], worker: Thread) -> None:
    """No code of the user's has called a worker, so its address is null."""
    if _is_faulty(worker):
        worker.store_codeptr(worker.process.host.runtime_address)
    begin(worker)


def _is_faulty(thread: Thread) -> bool:
    return Fault.GOMP_RETURN_ADDRESS in thread.process.faults


def _serve_every_name() -> None:
    for variable, bounds in _BOUNDS.items():
        for form in ("", "ordered_", "doacross_"):
            stem, leading = f"GOMP_loop_{variable}{form}", "up" if form == "doacross_" else bounds
            serve(f"{stem}start", leading + "llpppp")(partial(start_loop, form, None))
            for name, schedule in _SCHEDULES.items():
                if not (form and "monotonic" in name):
                    signature = leading + "l" * (schedule is not Schedule.RUNTIME) + "pp"
                    serve(f"{stem}{name}_start", signature)(partial(start_loop, form, schedule))
                    serve(f"{stem.removesuffix('doacross_')}{name}_next", "pp")(next_chunk)
    for name, schedule in _SCHEDULES.items():
        serve(f"GOMP_parallel_loop_{name}", "ppullll")(partial(start_parallel_loop, schedule, True))
        if "monotonic" not in name:
            serve(f"GOMP_parallel_loop_{name}_start", "ppullll")(
                partial(start_parallel_loop, schedule, False)
            )


_serve_every_name()
