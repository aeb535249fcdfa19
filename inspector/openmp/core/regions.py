"""Forking and joining: parallel regions, leagues of teams, and `target` regions."""

from msgspec.structs import replace

from inspector.machine.guest import PENDING, Call, Routine
from inspector.machine.run_queue import MOST_LIVE_THREADS
from inspector.openmp.core import implicit_tasks, pool, tasks
from inspector.openmp.core.breakpoints import Breakpoints
from inspector.openmp.core.microtask import Microtask
from inspector.openmp.core.misuse import Construct, unmatched
from inspector.openmp.core.state import (
    Body,
    ContentionGroup,
    LeagueTeam,
    Region,
    Strictness,
    Team,
    Thread,
    icv_set_of,
)
from inspector.openmp.debugger import MOST_THREADS, Trigger, overriding_size
from inspector.openmp.settings import Icvs
from inspector.trace.events import Kind, State, Sync, ThreadType

_TEAMS_WHEN_CHECKING = 4  # libomp's one team could not show a race between teams


def begin_root(thread: Thread, thread_type: ThreadType, site: int = 0) -> None:
    """The initial thread, or one that the program made itself at `site`."""
    region = Region(0, Team(next(thread.process.team_ids), 1), ContentionGroup())
    thread.log(Kind.THREAD_BEGIN, thread_type, 0, 0, site)
    thread.log(Kind.TEAM, 0, 0, region.team.id)
    _start_team(thread, region, thread.process.settings.icvs)


def end_root(thread: Thread) -> None:
    pool.free_hot_teams(thread)
    thread.log(Kind.IMPLICIT_TASK_END, 0, 0, thread.member.membership())
    thread.log(Kind.THREAD_END, 0, 0, 0, 0, State.ABSENT)


def shut_down(thread: Thread) -> None:
    """At the program's exit. Threads that are still at work get no closing events, as on libomp."""
    if thread.member.region.id == 0:
        end_root(thread)
    for _, worker in sorted(thread.process.thread_pool):
        thread.log_for(worker, Kind.THREAD_END, 0, 0, 0, 0, State.ABSENT)


def parallel(thread: Thread, microtask: Microtask, is_serialized: bool = False) -> Routine:
    thread.store_codeptr()
    fork(thread, None if is_serialized else microtask)
    return run_and_join(thread, microtask)


def run_and_join(thread: Thread, microtask: Microtask) -> Routine:
    """The primary thread's part after `fork`."""
    microtask.run(thread, thread.id_address)
    yield PENDING
    return (yield from join(thread))


def fork(thread: Thread, microtask: Microtask | None, body: Body | None = None) -> Region:
    """Starts the workers on `body`, or else on the microtask. The caller runs its own part, and then `join`.

    With no microtask the region is serialized.
    """
    function = microtask.function if microtask else 0
    icvs, outer = thread.task.icvs, thread.member.region
    clause, thread.requested_threads = thread.requested_threads if microtask else (1,), ()
    strictness, thread.strictness = thread.strictness, None
    requested, *nested = clause or icvs.threads
    override = _override(thread, function)
    size = min(override or requested, icvs.thread_limit - outer.contention.threads + 1, MOST_THREADS)
    if outer.depth and (outer.league or not clause) and not strictness:
        size = _share_of_threads(outer, size)
    inactive = outer.active_level >= icvs.max_active_levels
    size = 1 if inactive else max(size, 1)
    if strictness and size < (override or requested):
        _refuse_smaller_team(thread, strictness, override or requested, size, inactive)
    if nested := nested or list(icvs.threads[1:]):
        icvs = replace(icvs, threads=tuple(nested))
    region = _open(thread, requested, size, function, outer.contention)
    region.level += 1
    region.active_level += region.size > 1
    region.contention.threads += region.size - 1
    if thread.ordering:
        fixed = bool(clause or override) or inactive or icvs.threads_chosen or icvs.thread_limit == 1
        region.fork = thread.ordering.fork(thread, region.size, fixed)
    if body:
        region.body = body
    else:
        region.microtask = microtask
    _start_team(thread, region, icvs)
    return region


def join(thread: Thread) -> Routine:
    region = thread.member.region
    if not region.id or thread.member.number:
        unmatched(Construct.PARALLEL_REGION)
    implicit_tasks.end(thread)
    if region.size > 1:
        yield PENDING
    else:
        yield from tasks.run_tasks_until(thread, lambda: not region.unfinished, State.WORKING)
    if thread.ordering and region.fork:
        thread.ordering.join(thread, region.fork)
    thread.log(Kind.IMPLICIT_TASK_END, 0, region.id, thread.member.membership())
    thread.log(Kind.PARALLEL_END, region.join_kind == Sync.BARRIER_TEAMS, region.id, 0, region.site)
    thread.member, thread.task = region.outer, region.encountering
    region.contention.threads -= region.size - 1
    for block in region.blocks:
        thread.memory.free(block)
    if region.size > 1:
        pool.return_team(thread, region.team)
    return None


def league(thread: Thread, microtask: Microtask) -> Routine:
    """A `teams` construct. Each team's initial thread runs it in a region of its own, as on libomp."""
    thread.store_codeptr()
    (requested, limit), thread.requested_teams = thread.requested_teams, (0, 0)
    size = league_size(thread, requested)

    def run_team(initial: Thread) -> Routine:
        begin_league_team(initial, initial.member.number, size, limit)
        microtask.run(initial, initial.id_address)
        yield PENDING
        yield from end_league_team(initial)
        return None

    region = _open(thread, size, size, microtask.function, ContentionGroup(), is_league=True)
    if thread.ordering:
        region.fork = thread.ordering.fork(thread, size, bool(requested), league=True)
    region.body = run_team
    _start_team(thread, region, thread.task.icvs)
    yield from run_team(thread)
    yield from join(thread)
    return None


def league_size(thread: Thread, requested: int) -> int:
    default = thread.process.settings.teams or (_TEAMS_WHEN_CHECKING if thread.ordering else 1)
    return min(requested or default, MOST_LIVE_THREADS // 2)


def begin_league_team(thread: Thread, number: int, teams: int, thread_limit: int) -> None:
    icvs = thread.task.icvs
    limit = thread_limit or thread.process.settings.teams_thread_limit or icvs.thread_limit
    region = _open(thread, min(limit, icvs.threads[0]), 1, 0, ContentionGroup())
    region.league = LeagueTeam(number, teams)
    region.is_team_of_league = True
    _start_team(thread, region, replace(icvs, thread_limit=limit))


def end_league_team(thread: Thread) -> Routine:
    yield from join(thread)
    pool.free_hot_teams(thread, max(thread.member.region.depth, thread.process.settings.hot_levels))
    return None


def on_host_device(call: Call, caller: int, thread_limit: int, thread: Thread) -> Routine:
    """A `target` region begins as the program does: outside any team, with the initial settings."""
    icvs = thread.process.settings.icvs
    thread.store_codeptr(caller)
    region = _open(thread, 1, 1, 0, ContentionGroup())
    region.level = region.active_level = 0
    region.league = None
    if thread.ordering:
        region.fork = thread.ordering.fork(thread, 1, True)
    _start_team(thread, region, replace(icvs, thread_limit=thread_limit or icvs.thread_limit))
    yield call
    return (yield from join(thread))


def place_in_league(thread: Thread) -> tuple[int, int]:
    """The number of the thread's team, and how many teams there are."""
    team = thread.member.region.league
    return (0, 1) if team is None else (team.number, team.league_size)


def warn_or_abort(thread: Thread, text: str, is_fatal: bool) -> None:
    """As the program's `severity` clause asks."""
    if is_fatal:
        thread.process.host.crash(thread, text)
    else:
        thread.process.host.write(2, f"OMP: Warning: {text}\n")


def error_directive(thread: Thread, message: str, fatal: bool) -> None:
    directive = "a fatal `error` directive" if fatal else "an `error` directive"
    warn_or_abort(thread, f"the program reached {directive}: {message}", fatal)


def _refuse_smaller_team(
    thread: Thread, strictness: Strictness, wanted: int, size: int, inactive: bool
) -> None:
    cause = "the limit on active levels of nesting" if inactive else "the thread limit"
    text = f"a strict `num_threads` clause asks for {wanted} threads, but {cause} allows {size}"
    warn_or_abort(
        thread, f"{text}: {strictness.message}" if strictness.message else text, strictness.is_fatal
    )


def _share_of_threads(outer: Region, wanted: int) -> int:
    """As libomp does, a team gets fewer threads if there are not enough for all the teams beside it."""
    teams = 1
    while outer.id:
        teams, outer = teams * outer.size, outer.outer.region
    return wanted if teams * wanted < MOST_LIVE_THREADS else MOST_LIVE_THREADS // 4 // teams


def _open(
    thread: Thread,
    requested: int,
    size: int,
    microtask: int,
    contention: ContentionGroup,
    is_league: bool = False,
) -> Region:
    process, outer = thread.process, thread.member.region
    number, site = next(process.region_ids), thread.load_codeptr()
    thread.log(Kind.PARALLEL_BEGIN, is_league, number, requested, site)
    team = pool.take_team(thread, size, _new_worker) if size > 1 else pool.serial_team(thread)
    thread.log(Kind.TEAM, is_league, number, team.id, thread.events.site_at(microtask) if size > 1 else 0)
    region = Region(number, team, contention)
    region.outer, region.encountering, region.site = thread.member, thread.task, site
    region.level, region.active_level = outer.level, outer.active_level
    region.depth, region.league = outer.depth + (size > 1), outer.league
    region.join_kind = Sync.BARRIER_TEAMS if is_league else Sync.BARRIER_PARALLEL
    region.place = microtask + 1 if microtask else thread.return_address
    if site and process.settings.breakpoints:
        process.part(Breakpoints).reach(Trigger.REGION, region.place)
    return region


def _start_team(primary: Thread, region: Region, icvs: Icvs) -> None:
    member, icv_set = implicit_tasks.new_implicit_task(primary), icv_set_of(icvs)
    member.region, primary.member = region, member
    implicit_tasks.assign(member, primary, icv_set, None)
    implicit_tasks.begin(primary)
    for worker in region.workers():
        worker.worker_task.region = region
        implicit_tasks.assign(worker.worker_task, worker, icv_set, member)
        member = worker.worker_task


def _override(thread: Thread, microtask: int) -> int:
    """A region's place is that of its microtask, since compilers tail-call the fork."""
    process = thread.process
    if not (microtask and process.settings.overrides):
        return 0
    return overriding_size(process.settings.overrides, process.host.locate(microtask + 1))


def _new_worker(primary: Thread) -> Thread:
    process = primary.process
    worker = Thread(process)
    worker.start(ThreadType.WORKER, process.settings.stack_size, implicit_tasks.work(worker))
    worker.member = worker.worker_task = implicit_tasks.new_implicit_task(worker)
    worker.log(Kind.THREAD_BEGIN, ThreadType.WORKER, 0, 0, 0, State.IDLE)
    return worker
