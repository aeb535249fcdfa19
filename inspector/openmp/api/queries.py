"""The `omp_*` routines that read or set control variables, and those about threads, teams, tasks and time."""

from typing import Any

from inspector.compiled.functions import compiled
from inspector.machine.guest import TICKS_PER_SECOND, Routine
from inspector.model.options import FIXED_TEAMS
from inspector.openmp.core import accesses, regions, tasks, thread_data
from inspector.openmp.core.state import ImplicitTask, Thread, set_icvs
from inspector.openmp.debugger import MOST_THREADS
from inspector.openmp.settings import UNLIMITED, Schedule
from inspector.openmp.table import EntryTable

ENTRIES = EntryTable()
serve = ENTRIES.serve

_MONOTONIC = 1 << 31
_NO_TOOL = -2
_HARD_PAUSE, _STOP_TOOL = 2, 3

_GETTERS: dict[str, Any] = {
    "omp_get_num_procs": lambda thread: thread.process.settings.icvs.threads[0],
    "omp_get_thread_limit": lambda thread: thread.task.icvs.thread_limit,
    "omp_get_dynamic": lambda thread: thread.task.icvs.dynamic,
    "omp_get_nested": lambda thread: thread.task.icvs.max_active_levels > 1,
    "omp_get_max_active_levels": lambda thread: thread.task.icvs.max_active_levels,
    "omp_get_level": lambda thread: thread.member.region.level,
    "omp_get_active_level": lambda thread: thread.member.region.active_level,
    "omp_in_final": lambda thread: thread.task.final,
    "omp_in_explicit_task": lambda thread: thread.task.depth > 0,
    "omp_get_cancellation": lambda thread: thread.process.settings.cancellation,
    "omp_get_max_task_priority": lambda thread: thread.process.settings.max_task_priority,
    "omp_get_num_teams": lambda thread: regions.place_in_league(thread)[1],
    "omp_get_max_teams": lambda thread: thread.process.settings.teams,
    "omp_get_teams_thread_limit": lambda thread: thread.process.settings.teams_thread_limit,
    "omp_get_wtime": lambda thread: thread.clock / TICKS_PER_SECOND,
}
for _name, _getter in _GETTERS.items():
    serve(_name)(_getter)
ENTRIES.constant("omp_get_wtick", 1 / TICKS_PER_SECOND)
ENTRIES.constant("omp_get_supported_active_levels", UNLIMITED)
ENTRIES.constant("kmp_get_blocktime", 200)
ENTRIES.constant("kmp_get_library", 3)
ENTRIES.constant("kmp_set_blocktime kmp_set_library_throughput kmp_set_library_turnaround")
ENTRIES.constant("kmp_set_warnings_on kmp_set_warnings_off kmp_set_disp_num_buffers")


@serve("omp_get_max_threads")
@compiled
def most_threads(thread: Thread) -> int:
    return thread.task.icv_set.threads


@serve("omp_in_parallel")
@compiled
def is_in_parallel(thread: Thread) -> bool:
    return thread.member.region.active_level > 0


@serve("omp_get_num_threads")
@compiled
def thread_count(thread: Thread) -> int:
    return thread.member.region.size


@serve("omp_get_thread_num")
@compiled
def thread_number(thread: Thread) -> int:
    thread.identify()
    return thread.member.number


@serve("__inspector_thread_number")
@compiled
def followed_thread_number(thread: Thread) -> int:
    """For code in which a Check's pass has marked all that depends on the result."""
    return thread.member.number


@serve("omp_get_team_num")
def team_number(thread: Thread) -> int:
    thread.identify()
    return followed_team_number(thread)


@serve("__inspector_team_number")
def followed_team_number(thread: Thread) -> int:
    return regions.place_in_league(thread)[0]


@serve("omp_get_ancestor_thread_num", "i")
def ancestor_thread_number(thread: Thread, level: int) -> int:
    thread.identify()
    ancestor = _ancestor(thread, level)
    return ancestor.number if ancestor else -1


@serve("omp_get_team_size", "i")
def team_size(thread: Thread, level: int) -> int:
    ancestor = _ancestor(thread, level)
    return ancestor.region.size if ancestor else -1


@serve("omp_set_num_threads", "i")
def set_num_threads(thread: Thread, count: int) -> None:
    threads = (min(max(count, 1), MOST_THREADS), *thread.task.icvs.threads[1:])
    set_icvs(thread, threads=threads, threads_chosen=True)


@serve("omp_set_dynamic", "i")
def set_dynamic(thread: Thread, enabled: int) -> None:
    set_icvs(thread, dynamic=bool(enabled))
    if not enabled:
        thread.process.host.note_fact(FIXED_TEAMS, "true")


@serve("omp_set_nested", "i")
def set_nested(thread: Thread, enabled: int) -> None:
    set_icvs(thread, max_active_levels=UNLIMITED if enabled else 1)


@serve("omp_set_max_active_levels", "i")
def set_max_active_levels(thread: Thread, levels: int) -> None:
    if levels >= 0:
        set_icvs(thread, max_active_levels=levels)


@serve("omp_set_schedule", "ii")
def set_schedule(thread: Thread, kind: int, chunk: int) -> None:
    """As on libomp, an unknown kind means `static`."""
    number = kind & _MONOTONIC - 1
    known = Schedule.STATIC <= number <= Schedule.AUTO
    schedule = Schedule(number) if known else Schedule.STATIC
    chunk = max(chunk, 0) if known and schedule is not Schedule.AUTO else 0
    set_icvs(thread, schedule=schedule, chunk=chunk, monotonic=kind < 0)


@serve("omp_get_schedule", "pp")
def get_schedule(thread: Thread, kind: int, chunk: int, wide: bool = False) -> Routine | int:
    icvs, width = thread.task.icvs, 8 if wide else 4
    thread.memory.write(kind, icvs.schedule - _MONOTONIC * icvs.monotonic, 4)
    thread.memory.write(chunk, max(icvs.chunk, icvs.schedule is not Schedule.STATIC), width)
    return accesses.after(thread, accesses.write(kind, 4), accesses.write(chunk, width))


@serve("omp_set_num_teams", "i")
def set_num_teams(thread: Thread, count: int) -> None:
    if count > 0:
        thread.process.settings.teams = count


@serve("omp_set_teams_thread_limit", "i")
def set_teams_thread_limit(thread: Thread, limit: int) -> None:
    if limit > 0:
        thread.process.settings.teams_thread_limit = limit


@serve("omp_fulfill_event", "p")
def fulfil_event(thread: Thread, handle: int) -> None:
    if task := thread.process.events.pop(handle, None):
        tasks.fulfil(thread, task)
    else:
        thread.process.host.crash(thread, "omp_fulfill_event got an event that no task is waiting for")


@serve("omp_control_tool", "iip")
def control_tool(thread: Thread, command: int, modifier: int, argument: int = 0) -> Routine | int:
    tool = thread.process.tool
    return tool.control(thread, command, modifier, argument) if tool else _NO_TOOL


def finalize_tool(thread: Thread) -> None:
    if thread.process.tool:
        thread.process.tool.finalize(thread)


@serve("omp_pause_resource", "i")
def pause_device(thread: Thread, kind: int) -> Routine | int:
    """A tool belongs to no one device."""
    return 1 if kind == _STOP_TOOL else pause_resource(thread, kind)


@serve("omp_pause_resource_all", "i")
def pause_resource(thread: Thread, kind: int) -> Routine:
    """It fails inside a parallel region. libgomp ends its workers at a soft pause too."""
    if thread.member.region.level:
        return 1
    if kind == _STOP_TOOL:
        finalize_tool(thread)
    if kind in (_HARD_PAUSE, _STOP_TOOL) or not thread.process.needs_libomp:
        yield from thread_data.end_workers(thread)
    return 0


@serve("kmp_get_stacksize kmp_get_stacksize_s")
def get_stack_size(thread: Thread) -> int:
    return thread.process.settings.stack_size


def set_stack_size(thread: Thread, size: int) -> None:
    if size > 0:
        thread.process.settings.stack_size = size


serve("kmp_set_stacksize", "i")(set_stack_size)
serve("kmp_set_stacksize_s", "l")(set_stack_size)


def _ancestor(thread: Thread, level: int) -> ImplicitTask | None:
    member = thread.member
    if not 0 <= level <= member.region.level:
        return None
    while member.region.level > level:
        member = member.region.outer
    return member
