"""Clang's entries for parallel regions, teams and directives that steer them."""

from inspector.compiled.functions import compiled
from inspector.machine.guest import Routine
from inspector.openmp.core import regions
from inspector.openmp.core.microtask import Microtask
from inspector.openmp.core.state import Strictness, Thread, set_icvs
from inspector.openmp.table import EntryTable

ENTRIES = EntryTable()
serve = ENTRIES.serve

_FIXED_ARGUMENTS = 3
_FATAL = 2

ENTRIES.constant("__kmpc_begin __kmpc_end __kmpc_push_proc_bind __kmpc_pop_num_threads")
ENTRIES.constant("__kmpc_ok_to_fork", 1)


@serve("__kmpc_fork_call", "pip")
@compiled
def fork_call(thread: Thread, ident: int, count: int, function: int) -> None:
    thread.store_codeptr()
    _bind(regions.fork(thread, function).microtask, thread, function, count)
    regions.run_and_join(thread)


@serve("__kmpc_fork_call_if", "pipip")
@compiled
def fork_call_if(thread: Thread, ident: int, count: int, function: int, condition: int, data: int) -> None:
    thread.store_codeptr()
    regions.fork(thread, function if condition else 0).microtask.bind(function, data, True)
    regions.run_and_join(thread)


@serve("__kmpc_serialized_parallel")
@compiled
def serialized_parallel(thread: Thread) -> None:
    thread.store_codeptr()
    regions.fork(thread, 0)  # the guest then calls the body itself


@serve("__kmpc_end_serialized_parallel")
@compiled
def end_serialized_parallel(thread: Thread) -> None:
    thread.member.region.site = thread.site()
    regions.join(thread)


@serve("__kmpc_push_num_threads", "pii")
@compiled
def push_num_threads(thread: Thread, ident: int, gtid: int, count: int) -> None:
    thread.requested_threads = max(count, 0)


@serve("__kmpc_push_num_threads_list", "piup")
def push_num_threads_list(thread: Thread, ident: int, gtid: int, length: int, counts: int) -> None:
    thread.requested_threads, *thread.nested_threads = thread.memory.array(counts, "i4", length).tolist() or [
        0
    ]
    thread.requests_more = True


@serve("__kmpc_push_num_threads_strict", "piiip")
def push_strict(thread: Thread, ident: int, gtid: int, count: int, severity: int, message: int) -> None:
    push_num_threads(thread, ident, gtid, count)
    _set_strictness(thread, severity, message)


@serve("__kmpc_push_num_threads_list_strict", "piupip")
def push_strict_list(thread: Thread, *arguments: int) -> None:
    push_num_threads_list(thread, *arguments[:-2])
    _set_strictness(thread, *arguments[-2:])


@serve("__kmpc_fork_teams", "pip")
def fork_teams(thread: Thread, ident: int, count: int, function: int) -> Routine:
    _bind(microtask := Microtask(), thread, function, count)
    return regions.league(thread, microtask)


@serve("__kmpc_push_num_teams", "piii")
def push_num_teams(thread: Thread, ident: int, gtid: int, teams: int, thread_limit: int) -> None:
    thread.requested_teams = (max(teams, 0), max(thread_limit, 0))


@serve("__kmpc_push_num_teams_51", "piiii")
def push_num_teams_range(thread: Thread, ident: int, gtid: int, least: int, most: int, limit: int) -> None:
    push_num_teams(thread, ident, gtid, most or least, limit)


@serve("__kmpc_set_thread_limit", "pii")
def set_thread_limit(thread: Thread, ident: int, gtid: int, limit: int) -> None:
    if limit > 0:
        set_icvs(thread, thread_limit=limit)


@serve("__kmpc_error", "pip")
def error(thread: Thread, ident: int, severity: int, message: int) -> Routine:
    text = thread.memory.string(message) if message else ""
    return regions.error_directive(thread, text, severity == _FATAL)


def _set_strictness(thread: Thread, severity: int, message: int) -> None:
    thread.strictness = Strictness(severity == _FATAL, thread.memory.string(message) if message else "")
    thread.requests_more = True


@compiled
def _bind(microtask: Microtask, thread: Thread, function: int, count: int) -> None:
    thread.process.needs_libomp = True
    microtask.bind_arguments(function, thread, _FIXED_ARGUMENTS, count)
