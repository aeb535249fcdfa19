"""Forking and joining: parallel regions, leagues of teams, and `target` regions."""

from msgspec.structs import replace

from inspector.compiled.functions import compiled, interpreted
from inspector.machine.guest import PENDING, Call, Routine
from inspector.machine.run_queue import MOST_LIVE_THREADS
from inspector.model.options import FIXED_TEAMS
from inspector.openmp.core import implicit_tasks, pool, tasks
from inspector.openmp.core.breakpoints import Breakpoints
from inspector.openmp.core.microtask import Microtask
from inspector.openmp.core.misuse import Construct, unmatched
from inspector.openmp.core.state import ContentionGroup, Region, Strictness, Team, Thread
from inspector.openmp.debugger import MOST_THREADS, Trigger, overriding_size
from inspector.openmp.settings import Icvs
from inspector.trace.events import Kind, State, ThreadType

_TEAMS_WHEN_CHECKING = 4  # libomp's one team could not show a race between teams


def begin_root(thread: Thread, thread_type: ThreadType, site: int = 0) -> None:
    """The initial thread, or one that the program made itself at `site`."""
    region = Region(1, thread.process.settings.icvs, ContentionGroup())
    region.use(Team(next(thread.process.team_ids), 1))
    thread.log(Kind.THREAD_BEGIN, thread_type, 0, 0, site)
    thread.log(Kind.TEAM, 0, 0, region.team.id)
    thread.root_task = member = implicit_tasks.new_implicit_task(thread)
    member.region = region
    implicit_tasks.enlist(member, thread, None)
    _start_team(thread, region)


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


@compiled
def fork(thread: Thread, function: int) -> Region:
    """Wakes the workers. The caller binds the region's microtask, runs its own part, and then calls `join`.

    With no function the region is serialized.
    """
    clause, thread.requested_threads = thread.requested_threads if function else 1, 0
    primary = thread.member.serialized_inner if clause == 1 else thread.member.inner
    region = (
        primary.region
        if primary and _fits(primary.region, thread, clause)
        else _plan(thread, function, clause)
    )
    _start(thread, region, function)
    return region


@compiled
def run_and_join(thread: Thread) -> None:
    """Leaves steps: the primary thread's part after `fork`."""
    thread.then(join)
    thread.member.region.microtask.run(thread, thread.id_address)


@compiled
def join(thread: Thread) -> None:
    """Leaves steps."""
    if not thread.member.region.id or thread.member.number:
        unmatched(Construct.PARALLEL_REGION)
    thread.then(_close)
    implicit_tasks.end(thread)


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

    region = _new_region(thread, size, size, thread.task.icvs, ContentionGroup())
    region.is_league = True
    if thread.ordering:
        region.fork = thread.ordering.new_fork(size, bool(requested), league=True)
    _start(thread, region, microtask.function)
    region.body, region.has_body = run_team, True
    yield from run_team(thread)
    join(thread)
    yield PENDING
    return None


def league_size(thread: Thread, requested: int) -> int:
    default = thread.process.settings.teams or (_TEAMS_WHEN_CHECKING if thread.ordering else 1)
    return min(requested or default, MOST_LIVE_THREADS // 2)


def begin_league_team(thread: Thread, number: int, teams: int, thread_limit: int) -> None:
    icvs = thread.task.icvs
    limit = thread_limit or thread.process.settings.teams_thread_limit or icvs.thread_limit
    requested, icvs = min(limit, icvs.threads[0]), replace(icvs, thread_limit=limit)
    region = _new_region(thread, requested, 1, icvs, ContentionGroup())
    region.team_number, region.league_size, region.is_team_of_league = number, teams, True
    _start(thread, region, 0)


def end_league_team(thread: Thread) -> Routine:
    join(thread)
    yield PENDING
    pool.free_hot_teams(thread, max(thread.member.region.depth, thread.process.settings.hot_levels))
    return None


def on_host_device(call: Call, caller: int, thread_limit: int, thread: Thread) -> Routine:
    """A `target` region begins as the program does: outside any team, with the initial settings."""
    icvs = thread.process.settings.icvs
    thread.store_codeptr(caller)
    icvs = replace(icvs, thread_limit=thread_limit or icvs.thread_limit)
    region = _new_region(thread, 1, 1, icvs, ContentionGroup())
    region.level = region.active_level = region.team_number = region.league_size = 0
    if thread.ordering:
        region.fork = thread.ordering.new_fork(1, True)
    _start(thread, region, 0)
    yield call
    join(thread)
    yield PENDING
    return None


def place_in_league(thread: Thread) -> tuple[int, int]:
    """The number of the thread's team, and how many teams there are."""
    return thread.member.region.team_number, thread.member.region.league_size or 1


def warn_or_abort(thread: Thread, text: str, is_fatal: bool) -> None:
    """As the program's `severity` clause asks."""
    if is_fatal:
        thread.process.host.crash(thread, text)
    else:
        thread.process.host.write(2, f"OMP: Warning: {text}\n")


def error_directive(thread: Thread, message: str, fatal: bool) -> Routine:
    if thread.process.tool:
        yield from thread.process.tool.error(thread, message, fatal)
    directive = "a fatal `error` directive" if fatal else "an `error` directive"
    warn_or_abort(thread, f"the program reached {directive}: {message}", fatal)
    return None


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


@compiled
def _fits(region: Region, thread: Thread, clause: int) -> bool:
    """Whether `_plan` would make the same region again."""
    outer = thread.member.region
    return (
        region.is_reusable
        and not thread.requests_more
        and (region.size == 1 or region is thread.hot_region)
        and region.clause == clause
        and region.outer_plan == outer.plan
        and region.outer_icv_set is thread.task.icv_set
        and region.other_workers == outer.contention.workers
    )


@interpreted
def _plan(thread: Thread, function: int, clause: int) -> Region:
    icvs, outer = thread.task.icvs, thread.member.region
    strictness, nested = thread.strictness, thread.nested_threads if function else []
    is_reusable = not (thread.requests_more or thread.process.settings.overrides)
    thread.strictness, thread.nested_threads, thread.requests_more = None, [], False
    requested, override = clause or icvs.threads[0], _override(thread, function)
    size = min(override or requested, icvs.thread_limit - outer.contention.workers, MOST_THREADS)
    if outer.depth and (outer.league_size or not clause) and not strictness:
        size = _share_of_threads(outer, size)
    inactive = outer.active_level >= icvs.max_active_levels
    size = 1 if inactive else max(size, 1)
    if strictness:
        thread.process.host.note_fact(FIXED_TEAMS, "true")
    if strictness and size < (override or requested):
        _refuse_smaller_team(thread, strictness, override or requested, size, inactive)
    if nested := nested or list(icvs.threads[1:]):
        icvs = replace(icvs, threads=tuple(nested))
    region = _new_region(thread, requested, size, icvs, outer.contention, is_serialized=clause == 1)
    region.microtask = Microtask()
    region.level += 1
    region.active_level += size > 1
    region.is_reusable, region.clause, region.outer_plan = is_reusable, clause, outer.plan
    region.outer_icv_set, region.other_workers = thread.task.icv_set, outer.contention.workers
    if thread.ordering:
        fixed = bool(clause or override) or inactive or icvs.threads_chosen or icvs.thread_limit == 1
        region.fork = thread.ordering.new_fork(size, fixed)
    return region


def _new_region(
    thread: Thread,
    requested: int,
    size: int,
    icvs: Icvs,
    contention: ContentionGroup,
    is_serialized: bool = False,
) -> Region:
    """It has no team yet. It lives until the thread's present member plans another in its place."""
    outer, region = thread.member.region, Region(size, icvs, contention)
    region.requested, region.plan = requested, thread.process.region_count + 1
    region.level, region.active_level, region.depth = (
        outer.level,
        outer.active_level,
        outer.depth + (size > 1),
    )
    region.team_number, region.league_size = outer.team_number, outer.league_size
    primary = implicit_tasks.new_implicit_task(thread)
    primary.region = region
    implicit_tasks.enlist(primary, thread, None)
    if is_serialized:
        thread.member.serialized_inner = primary
    else:
        thread.member.inner = primary
    return region


@compiled
def _start(thread: Thread, region: Region, function: int) -> None:
    process = thread.process
    process.region_count += 1
    region.id, region.site = process.region_count, thread.load_codeptr()
    thread.log(Kind.PARALLEL_BEGIN, region.is_league, region.id, region.requested, region.site)
    if region.id == region.plan:
        _take_team(thread, region)
    site = thread.events.site_at(function) if region.size > 1 else 0
    thread.log(Kind.TEAM, region.is_league, region.id, region.plain.team, site)
    region.outer, region.encountering = thread.member, thread.task
    region.place = function + 1 if function else thread.return_address
    region.singles = region.last_single = 0
    region.has_body = region.cancelled = region.work_cancelled = False
    region.contention.workers += region.size - 1
    if region.site and process.has_breakpoints:
        _reach_breakpoints(thread, region)
    if thread.ordering and region.fork:
        thread.ordering.fork(thread, region.fork)
    _start_team(thread, region)


@interpreted
def _take_team(primary: Thread, region: Region) -> None:
    if region.size == 1:
        region.use(pool.serial_team(primary))
        return
    region.use(pool.take_team(primary, region.size, _new_worker))
    region.returns_team = not pool.keeps_team(primary, region.team)
    if not region.returns_team:
        primary.hot_region = region
    previous = region.primary
    for worker in region.workers():
        worker.worker_task.region = region
        implicit_tasks.enlist(worker.worker_task, worker, previous)
        previous = worker.worker_task


@compiled
def _start_team(primary: Thread, region: Region) -> None:
    member = primary.member = region.primary
    implicit_tasks.assign(member)
    implicit_tasks.begin(primary)
    for _ in range(region.size - 1):
        member = member.following
        implicit_tasks.assign(member)


@compiled
def _close(thread: Thread) -> None:
    region = thread.member.region
    if region.unfinished:  # a team of one has no barrier that would have run its tasks
        thread.then(_close)
        tasks.run_next_task(thread, State.WORKING)
        return
    if thread.ordering and region.fork:
        thread.ordering.join(thread, region.fork)
    thread.log(Kind.IMPLICIT_TASK_END, 0, region.id, thread.member.membership())
    thread.log(Kind.PARALLEL_END, region.is_league, region.id, 0, region.site)
    thread.member, thread.task = region.outer, region.encountering
    region.contention.workers -= region.size - 1
    if region.returns_team or region.has_blocks:
        _give_back(thread, region)


@interpreted
def _give_back(primary: Thread, region: Region) -> None:
    while region.blocks:
        primary.memory.free(region.blocks.pop())
    region.has_blocks = False
    if region.returns_team:
        pool.return_team(primary, region.team)


@interpreted
def _reach_breakpoints(thread: Thread, region: Region) -> None:
    thread.process.part(Breakpoints).reach(Trigger.REGION, region.place)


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
