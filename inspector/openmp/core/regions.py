"""Forking and joining: parallel regions, leagues of teams, and the life of a worker."""

from msgspec.structs import replace

from inspector.machine.agenda import MOST_LIVE_THREADS
from inspector.machine.guest import BLOCK, Call, Routine
from inspector.openmp.core import barriers, pool
from inspector.openmp.core.breakpoints import Breakpoints
from inspector.openmp.core.misuse import unmatched
from inspector.openmp.core.state import (
    Body,
    Contention,
    LeagueTeam,
    Member,
    Process,
    Region,
    Team,
    Thread,
    controls_of,
)
from inspector.openmp.debugger import MOST_THREADS, Trigger, overriding_size
from inspector.openmp.settings import Icvs
from inspector.trace.events import Kind, State, Sync, ThreadType

_TEAMS_WHEN_CHECKING = 4  # libomp's one team could not show a race between teams


def begin_root(thread: Thread, thread_type: ThreadType, site: int = 0) -> None:
    """The initial thread, or one that the program made itself at `site`."""
    region = Region(0, Team(next(thread.process.team_ids), 1), Contention())
    thread.log(Kind.THREAD_BEGIN, thread_type, 0, 0, site)
    thread.log(Kind.TEAM, 0, 0, region.team.id)
    _begin_implicit_task(Member(thread, region, controls_of(thread.process.settings.icvs)))


def end_root(thread: Thread) -> None:
    pool.dissolve_hot_teams(thread)
    thread.log(Kind.IMPLICIT_TASK_END, 0, 0, thread.member.membership())
    thread.log(Kind.THREAD_END, 0, 0, 0, 0, State.ABSENT)


def shut_down(thread: Thread) -> None:
    """At the program's exit. Threads that are still at work get no closing events, as on libomp."""
    if thread.member.region.id == 0:
        end_root(thread)
    for _, worker in sorted(thread.process.thread_pool):
        thread.log_for(worker, Kind.THREAD_END, 0, 0, 0, 0, State.ABSENT)


def parallel(thread: Thread, microtask: int, body: Body) -> Routine:
    fork(thread, microtask, body)
    yield from body(thread)
    yield from join(thread)
    return None


def fork(thread: Thread, microtask: int, body: Body) -> Region:
    """Starts the workers on `body`. The caller runs its own part, and then `join`."""
    icvs, outer = thread.task.icvs, thread.member.region
    clause, thread.requested_threads = thread.requested_threads, ()
    requested, *nested = clause or icvs.threads
    override = _override(thread, microtask)
    size = min(override or requested, icvs.thread_limit - outer.contention.threads + 1, MOST_THREADS)
    if outer.depth and (outer.league or not clause):
        size = _share_of_threads(outer, size)
    inactive = outer.active_level >= icvs.max_active_levels
    if nested := nested or list(icvs.threads[1:]):
        icvs = replace(icvs, threads=tuple(nested))
    region = _open(thread, requested, 1 if inactive else max(size, 1), microtask, outer.contention)
    region.level += 1
    region.active_level += region.size > 1
    region.contention.threads += region.size - 1
    if thread.ordering:
        fixed = bool(clause or override) or inactive or icvs.threads_chosen or icvs.thread_limit == 1
        region.handle = thread.ordering.fork(thread, region.size, fixed)
    _staff(thread, region, icvs, body)
    return region


def fork_serialized(thread: Thread) -> None:
    """A region whose `if` clause is false, and whose body the guest then calls itself."""
    thread.requested_threads = (1,)
    fork(thread, 0, _nothing)


def join(thread: Thread) -> Routine:
    region = thread.member.region
    if not region.id or thread.member.number:
        unmatched("parallel region")
    yield from barriers.join(thread)
    if region.handle is not None and thread.ordering:
        thread.ordering.join(thread, region.handle)
    thread.log(Kind.IMPLICIT_TASK_END, 0, region.id, thread.member.membership())
    thread.log(Kind.PARALLEL_END, region.join_kind is Sync.BARRIER_TEAMS, region.id, 0, region.site)
    thread.member, thread.task = region.outer, region.encountering
    region.contention.threads -= region.size - 1
    for block in region.blocks:
        thread.memory.free(block)
    region.members.clear()  # they refer back to the region
    if region.size > 1:
        pool.return_team(thread, region.team)
    return None


def league(thread: Thread, microtask: int, body: Body) -> Routine:
    """A `teams` construct. Each team's initial thread runs `body` in a region of its own, as on libomp."""
    (requested, limit), thread.requested_teams = thread.requested_teams, (0, 0)
    size = league_size(thread, requested)

    def run_team(initial: Thread) -> Routine:
        begin_league_team(initial, initial.member.number, size, limit)
        yield from body(initial)
        yield from end_league_team(initial)
        return None

    region = _open(thread, size, size, microtask, Contention(), is_league=True)
    if thread.ordering:
        region.handle = thread.ordering.fork(thread, size, bool(requested), league=True)
    _staff(thread, region, thread.task.icvs, run_team)
    yield from run_team(thread)
    yield from join(thread)
    return None


def league_size(thread: Thread, requested: int) -> int:
    default = thread.process.settings.teams or (_TEAMS_WHEN_CHECKING if thread.ordering else 1)
    return min(requested or default, MOST_LIVE_THREADS // 2)


def begin_league_team(thread: Thread, number: int, teams: int, thread_limit: int) -> None:
    icvs = thread.task.icvs
    limit = thread_limit or thread.process.settings.teams_thread_limit or icvs.thread_limit
    region = _open(thread, min(limit, icvs.threads[0]), 1, 0, Contention())
    region.league = LeagueTeam(number, teams, region.id)
    _staff(thread, region, replace(icvs, thread_limit=limit), _nothing)


def end_league_team(thread: Thread) -> Routine:
    yield from join(thread)
    pool.dissolve_hot_teams(thread, max(thread.member.region.depth, thread.process.settings.hot_levels))
    return None


def on_host_device(call: Call, caller: int, thread_limit: int, thread: Thread) -> Routine:
    """A `target` region begins as the program does: outside any team, with the initial settings."""
    icvs = thread.process.settings.icvs
    thread.store_codeptr(caller)
    region = _open(thread, 1, 1, 0, Contention())
    region.level = region.active_level = 0
    region.league = None
    if thread.ordering:
        region.handle = thread.ordering.fork(thread, 1, True)
    _staff(thread, region, replace(icvs, thread_limit=thread_limit or icvs.thread_limit), _nothing)
    yield call
    return (yield from join(thread))


def place_in_league(thread: Thread) -> tuple[int, int]:
    """The number of the thread's team, and how many teams there are."""
    team = thread.member.region.league
    return (0, 1) if team is None else (team.number, team.league_size)


def worker_stack_size(process: Process) -> int:
    return process.settings.stack_size or process.host.main_stack_size


def _share_of_threads(outer: Region, wanted: int) -> int:
    """As libomp does, a team gets fewer threads if there are not enough for all the teams beside it."""
    teams = 1
    while outer.id:
        teams, outer = teams * outer.size, outer.outer.region
    return wanted if teams * wanted < MOST_LIVE_THREADS else MOST_LIVE_THREADS // 4 // teams


def _open(
    thread: Thread, requested: int, size: int, microtask: int, contention: Contention, is_league: bool = False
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


def _staff(primary: Thread, region: Region, icvs: Icvs, body: Body) -> None:
    region.body, controls = body, controls_of(icvs)
    _begin_implicit_task(Member(primary, region, controls))
    for worker in region.team.workers[: region.size - 1]:
        worker.assignment = Member(worker, region, controls)
        if worker.pooled:
            worker.pooled = False
            worker.wake()


def _begin_implicit_task(member: Member) -> None:
    thread, region = member.thread, member.region
    thread.member = thread.task = member
    thread.log(Kind.IMPLICIT_TASK_BEGIN, 0, region.id, member.membership())
    if region.handle is not None and thread.ordering:
        thread.ordering.implicit_task_begin(thread, region.handle)


def _override(thread: Thread, microtask: int) -> int:
    """A region's place is that of its microtask, since compilers tail-call the fork."""
    process = thread.process
    if not (microtask and process.settings.overrides):
        return 0
    return overriding_size(process.settings.overrides, process.host.locate(microtask + 1))


def _new_worker(primary: Thread) -> Thread:
    process = primary.process
    worker = Thread(process)
    process.host.start_thread(worker, ThreadType.WORKER, worker_stack_size(process), _work(worker))
    worker.enrol()
    worker.log(Kind.THREAD_BEGIN, ThreadType.WORKER, 0, 0, 0, State.IDLE)
    return worker


def _work(worker: Thread) -> Routine:
    while True:
        while (member := worker.assignment) is None:
            worker.pooled = True
            yield BLOCK
        worker.assignment = None
        _begin_implicit_task(member)
        yield from member.region.body(worker)
        yield from barriers.join(worker)


def _nothing(thread: Thread) -> Routine:
    yield from ()
    return None
