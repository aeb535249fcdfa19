"""The simulated OpenMP runtime, as the engine sees it."""

import os

from inspector.machine.guest import Entry, Host, Routine
from inspector.model.build import Build
from inspector.model.options import RunOptions
from inspector.openmp.api import affinity, allocators, devices, fortran, locks, queries
from inspector.openmp.core import regions, thread_data
from inspector.openmp.core.breakpoints import Breakpoints
from inspector.openmp.core.state import Process, Thread
from inspector.openmp.debugger import Trigger
from inspector.openmp.gomp import loops as gomp_loops
from inspector.openmp.gomp import reductions as gomp_reductions
from inspector.openmp.gomp import regions as gomp_regions
from inspector.openmp.gomp import sync as gomp_sync
from inspector.openmp.gomp import tasks as gomp_tasks
from inspector.openmp.kmpc import loops as kmpc_loops
from inspector.openmp.kmpc import regions as kmpc_regions
from inspector.openmp.kmpc import static_loops, task_reductions, threadprivate
from inspector.openmp.kmpc import sync as kmpc_sync
from inspector.openmp.kmpc import tasks as kmpc_tasks
from inspector.openmp.patterns import shape_facts
from inspector.openmp.posix import c11, mutexes, processes, semaphores, threads, timers, waits
from inspector.openmp.settings import read_settings
from inspector.openmp.stack_sizes import real_runtime
from inspector.openmp.tools import search
from inspector.races.ordering import Ordering
from inspector.trace.events import ThreadType

_MODULES = (
    kmpc_regions, static_loops, kmpc_loops, kmpc_sync, kmpc_tasks, task_reductions, threadprivate,
    gomp_regions, gomp_loops, gomp_sync, gomp_tasks, gomp_reductions,
    queries, locks, allocators, affinity, devices, fortran,
    threads, mutexes, waits, timers, c11, processes, semaphores,
)  # fmt: skip


class Runtime:
    def __init__(self, host: Host, options: RunOptions, build: Build, ordering: Ordering | None) -> None:
        """`ordering` is the race detector, in a run that checks for races."""
        settings = read_settings(options, os.environ, real_runtime(build))
        self._process = Process(host, settings, build.options.faults, ordering, options.seed)
        self.entries: dict[str, Entry] = {}
        for module in _MODULES:
            self.entries |= module.ENTRIES
        if any(row.trigger is Trigger.CALL for row in settings.breakpoints):
            watch = self._process.part(Breakpoints).watch
            self.entries = {name: watch(entry) for name, entry in self.entries.items()}
        self.entries["__inspector_end_workers"] = Entry("", _end_workers)
        self.entries["__inspector_exit"] = Entry("i", _exit)
        self.entries["__inspector_meet_tool"] = Entry("", lambda thread: thread.id)
        self.entries["__inspector_finalize_tool"] = Entry("", queries.finalize_tool)

    def start(self) -> None:
        """Starts the initial thread."""
        process, host = self._process, self._process.host
        for name, value in shape_facts(process.settings.shapes).items():
            host.note_fact(name, value)
        if search.is_needed(host, process.settings.tool):
            from inspector.openmp.tools.tool import Tool

            process.tool = Tool(process)
        thread = Thread(process)
        thread.start(ThreadType.INITIAL, host.main_stack_size, _run_program(thread))


def _run_program(thread: Thread) -> Routine:
    regions.begin_root(thread, ThreadType.INITIAL)
    if thread.ordering:
        thread.ordering.thread_begin(thread, thread.ordering.thread_create(None))
    if thread.process.settings.display:
        affinity.display_environment(thread)
    return (yield thread.process.host.main_call())


def _end_workers(thread: Thread) -> Routine | None:
    """After the program's destructors. libgomp never ends its workers here, nor libomp inside a team."""
    queries.finalize_tool(thread)
    ends_them = thread.process.needs_libomp and not thread.member.region.depth
    return thread_data.end_workers(thread) if ends_them else None


def _exit(thread: Thread, status: int) -> None:
    regions.shut_down(thread)
    thread.process.host.exit(status)
