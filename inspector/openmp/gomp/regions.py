"""GCC's entries for parallel regions and teams."""

from collections.abc import Callable
from functools import partial

from inspector.compiled.functions import compiled
from inspector.machine.guest import PENDING, Routine
from inspector.openmp.core import regions
from inspector.openmp.core.microtask import Microtask
from inspector.openmp.core.state import Thread, set_icvs
from inspector.openmp.table import EntryTable

ENTRIES = EntryTable()
serve = ENTRIES.serve

serve("GOMP_parallel_end")(regions.join)


@serve("GOMP_parallel_start", "ppu")
@compiled
def start(thread: Thread, function: int, data: int, size: int) -> None:
    """The caller then runs the microtask itself."""
    thread.store_codeptr()
    thread.requested_threads = size
    regions.fork(thread, function).microtask.bind(function, data, False)


def start_prepared(
    thread: Thread, function: int, data: int, size: int, prepare: Callable[[Thread], None]
) -> None:
    """Each worker runs `prepare` first."""
    start(thread, function, data, size)
    thread.member.region.body, thread.member.region.has_body = partial(_prepared, prepare), True


@serve("GOMP_parallel", "ppu")
@compiled
def parallel(thread: Thread, function: int, data: int, size: int) -> None:
    start(thread, function, data, size)
    regions.run_and_join(thread)


@serve("GOMP_teams_reg", "ppuu")
def teams(thread: Thread, function: int, data: int, size: int, thread_limit: int) -> Routine:
    thread.requested_teams = (size, thread_limit)
    microtask = Microtask()
    microtask.bind(function, data, False)
    return regions.league(thread, microtask)


@serve("GOMP_teams4", "uuuu")
def next_team(thread: Thread, least: int, most: int, thread_limit: int, is_first: int) -> Routine:
    """Inside `target`, GCC's code loops over the teams on one thread."""
    number, size = 0, regions.league_size(thread, least)
    if not is_first & 0xFF:
        number, size = regions.place_in_league(thread)
        number += 1
        yield from regions.end_league_team(thread)
    if thread.ordering:
        thread.ordering.next_team_in_turn(thread, number, size)
    if number < size:
        thread.store_codeptr()
        regions.begin_league_team(thread, number, size, thread_limit)
    return number < size


@serve("GOMP_teams", "uu")
def one_team(thread: Thread, size: int, thread_limit: int) -> None:
    if thread_limit:
        set_icvs(thread, thread_limit=thread_limit)


def _error(fatal: bool, thread: Thread, message: int, length: int) -> Routine:
    memory, text = thread.memory, ""
    if message:
        text = memory.string(message) if length < 0 else str(memory.view(message, length), errors="replace")
    return regions.error_directive(thread, text, fatal)


serve("GOMP_warning", "pl")(partial(_error, False))
serve("GOMP_error", "pl")(partial(_error, True))


def _prepared(prepare: Callable[[Thread], None], worker: Thread) -> Routine:
    prepare(worker)
    worker.member.region.microtask.run(worker, worker.id_address)
    yield PENDING
    return None
