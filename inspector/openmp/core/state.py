"""The runtime's objects: threads, teams, regions and tasks.

A *team* is a set of threads with its barriers, which may serve many *regions*, one after the other.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Collection
from itertools import count
from random import Random
from struct import unpack
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from inspector.machine.guest import GuestThread, Host, Routine
from inspector.model.options import Fault
from inspector.openmp.settings import Icvs, Settings
from inspector.trace.events import (
    BarrierType,
    State,
    Sync,
    membership,
    pack_event,
    pack_thread,
    pack_two_events,
)

if TYPE_CHECKING:
    from inspector.openmp.core.dependences import Accesses
    from inspector.openmp.core.doacross import Doacross
    from inspector.openmp.core.loops import Loop
    from inspector.openmp.core.mutexes import Lock
    from inspector.openmp.core.reductions import Method
    from inspector.openmp.core.taskgroups import TaskGroup
    from inspector.openmp.core.tasks import ExplicitTask
    from inspector.races.ordering import Handle, Ordering

Shared = TypeVar("Shared")
Body = Callable[["Thread"], Routine]


class Words:
    """The guest's integer types, as layouts for `Memory.load` and `Memory.store`."""

    def __init__(self, host: Host) -> None:
        self.int32, self.int64, self.pointer, self.pair = map(host.memory.layout, ("i", "q", "Q", "QQ"))


class Process:
    """What all threads share."""

    def __init__(
        self, host: Host, settings: Settings, faults: Collection[Fault], ordering: Ordering | None, seed: int
    ) -> None:
        self.host = host
        self.memory = host.memory
        self.words = Words(host)
        self.settings = settings
        self.faults = faults
        self.ordering = ordering
        self.is_watched = bool(ordering or faults or settings.breakpoints)  # no short cuts may be taken
        self.seed = seed
        self.random = Random(seed)
        self.region_ids, self.team_ids, self.task_ids, self.mutex_ids = (count(1) for _ in range(4))
        self.thread_pool: list[tuple[int, Thread]] = []  # a heap: libomp reuses the lowest id first
        self.team_pool: list[Team] = []
        self.locks: dict[int, Lock] = {}  # by address
        self.tasks: dict[int, ExplicitTask] = {}  # those that the guest knows by address
        self.events: dict[int, ExplicitTask] = {}  # detached tasks, by the handle that is yet to be fulfilled
        self._parts: dict[Callable[[Process], Any], Any] = {}

    def part(self, make: Callable[[Process], Shared]) -> Shared:
        """The one `make(process)`: state that a single module keeps to itself."""
        try:
            return self._parts[make]  # type: ignore[no-any-return]
        except KeyError:
            part = self._parts[make] = make(self)
            return part

    def read_words(self, address: int, count: int, code: str = "Q") -> tuple[int, ...]:
        return unpack(f"{self.memory.byte_order}{count}{code}", self.memory.view(address, 8 * count))

    def allocate(self, size: int) -> int:
        """Memory that the guest will use, and so the race detector must see as new."""
        address = self.memory.allocate(size or 1)
        if self.ordering:
            self.ordering.forget(address, size)
        return address

    def copy(self, target: int, source: int, size: int) -> None:
        if size:
            self.memory.view(target, size)[:] = self.memory.view(source, size)


class Thread(GuestThread):
    __slots__ = (
        "assignment",
        "b_worker_arrived",
        "cells",
        "codeptr",
        "emit",
        "hot_teams",
        "member",
        "ordering",
        "polled_at",
        "polls",
        "pooled",
        "process",
        "requested_teams",
        "requested_threads",
        "serial_team",
        "sites",
        "tag",
        "task",
    )

    member: Member  # of its innermost region
    task: Task  # the one that it is running
    tag: bytes  # its id as events hold it
    cells: int  # guest memory with its id, which microtasks take by reference

    def __init__(self, process: Process) -> None:
        self.process = process
        self.emit = process.host.emit
        self.sites = process.host.site_ids
        self.ordering = process.ordering
        self.codeptr = self.polls = self.polled_at = 0
        self.b_worker_arrived = [0] * len(BarrierType)
        self.hot_teams: dict[int, Team] = {}  # by depth of nesting
        self.serial_team: Team | None = None
        self.assignment: Member | None = None  # a worker's place in the region that it runs next
        self.pooled = False  # blocked until it has an assignment
        self.requested_threads: tuple[int, ...] = ()  # by a clause, for its next region
        self.requested_teams = (0, 0)  # the number of teams, and the thread limit of each

    def enrol(self) -> None:
        """Once the scheduler has given it an id."""
        self.tag = pack_thread(self.id)
        self.cells = self.process.memory.allocate(8)
        self.process.memory.store(self.process.words.int32, self.cells, self.id)

    def log(
        self,
        kind: int,
        detail: int = 0,
        subject: int = 0,
        value: int = 0,
        site: int = 0,
        state: int = State.WORKING,
    ) -> None:
        self.emit(pack_event(self.clock, self.id, kind, detail, state, site, subject, value))

    def log_two(self, first: int, second: int, detail: int, subject: int, site: int, state: int) -> None:
        now, number = self.clock, self.id
        self.emit(
            pack_two_events(
                now, number, first, detail, state, site, subject, 0,
                now, number, second, detail, state, site, subject, 0,
            )
        )  # fmt: skip

    def site(self) -> int:
        """The `codeptr_ra` of an entry that reports its own events: a store and a load in one."""
        return self.sites[self.return_address]

    def store_codeptr(self, address: int = 0) -> None:
        """OMPT's return address slot takes a value only when empty, so the outermost entry wins."""
        self.codeptr = self.codeptr or address or self.return_address

    def load_codeptr(self) -> int:
        """Loading clears the slot: each further event needs another store, or it gets the null site."""
        address, self.codeptr = self.codeptr, 0
        return self.sites[address]


class Barrier:
    """One of a team's three barriers, with the team's counters for it."""

    __slots__ = ("arrivals", "arrived", "b_arrived", "b_team_arrived", "epoch", "idle", "type")

    def __init__(self, barrier_type: BarrierType) -> None:
        self.type = int(barrier_type)
        self.b_arrived = 0
        self.b_team_arrived = 0
        self.epoch = 0  # rises with each release
        self.arrived = 0
        self.arrivals: defaultdict[int, list[bytes]] = defaultdict(list)  # thread tags by site << 8 | kind
        # Blocked threads that could run a task. One that has no routine to go on with has a maker of one.
        self.idle: dict[Thread, Callable[[Thread, Barrier], Routine] | None] = {}


class Team:
    def __init__(self, number: int, capacity: int) -> None:
        self.id = number
        self.capacity = capacity
        self.workers: list[Thread] = []
        self.size = 1  # with the primary thread; further workers are in reserve
        self.barriers = [Barrier(barrier_type) for barrier_type in BarrierType]
        self.b_master_arrived = [0] * len(BarrierType)


class Contention:
    """A contention group: the threads that count against one thread limit."""

    def __init__(self) -> None:
        self.threads = 1


class LeagueTeam(NamedTuple):
    number: int
    league_size: int
    region: int  # the id of the team's own region


class Region:
    """One execution of a parallel or teams construct, or the implicit region around an initial thread."""

    __slots__ = (
        "active_level",
        "address",
        "blocks",
        "body",
        "broadcast",
        "cancelled",
        "contention",
        "depth",
        "encountering",
        "handle",
        "id",
        "join_kind",
        "last_single",
        "league",
        "level",
        "members",
        "outer",
        "plain",
        "queued",
        "shared",
        "singles",
        "site",
        "size",
        "stalled",
        "team",
        "unfinished",
        "work_cancelled",
    )

    body: Body  # what each worker runs
    outer: Member  # where the primary thread came from
    encountering: Task
    address: int  # a return address that names its place in the source
    join_kind: Sync

    def __init__(self, number: int, team: Team, contention: Contention) -> None:
        self.id = number
        self.team = team
        self.size = team.size
        self.plain = team.barriers[0]
        self.contention = contention
        self.members: list[Member] = []
        self.level = self.active_level = 0
        self.last_single = 0  # the member that ran it
        self.depth = 0  # like `active_level`, but a league counts too
        self.league: LeagueTeam | None = None  # the one that this region lies in
        self.site = 0
        self.handle: Handle = None
        self.broadcast = 0  # the data of a `copyprivate` clause
        self.singles = 0  # `single` constructs that have their executor
        self.shared: dict[int, list[Any]] = {}
        self.blocks: list[int] = []  # guest memory that lasts until the join
        self.cancelled = self.work_cancelled = False
        self.queued = self.unfinished = 0  # explicit tasks
        self.stalled: dict[Task, Thread] = {}  # tasks that block their thread in a wait for other tasks


class Task:
    __slots__ = ("accesses", "children", "depth", "final", "group", "icvs", "id", "parent", "region")

    id: int
    region: Region
    icvs: Icvs
    parent: Task
    depth: int  # explicit tasks between it and its implicit task, itself included
    children: int  # unfinished ones
    final: bool
    group: TaskGroup | None  # the innermost taskgroup
    accesses: dict[int, Accesses] | None  # the dependences of its children, by address


class Member(Task):
    """An implicit task: one thread's part in a region."""

    __slots__ = (
        "chunk_end",
        "chunk_first",
        "constructs",
        "deque",
        "doacross",
        "entries",
        "loop",
        "membership",
        "number",
        "ordered_left",
        "reduction",
        "rounds",
        "singles",
        "thread",
    )

    rounds: int  # chunks of a static loop that it has had
    chunk_first: int
    chunk_end: int
    ordered_left: int  # iterations of its chunk that have not passed their `ordered` region

    def __init__(self, thread: Thread, region: Region, icvs: Icvs) -> None:
        self.id = next(thread.process.task_ids)
        self.region = region
        self.icvs = icvs
        self.depth = self.children = self.singles = self.constructs = self.ordered_left = 0
        self.final = False
        self.group = self.accesses = None
        self.loop: Loop | None = None
        self.doacross: Doacross | None = None
        self.reduction: Method | None = None  # of the reduction that it is in
        self.thread = thread
        self.number = len(region.members)
        self.membership = membership(self.id, region.size, self.number)
        self.entries = thread.b_worker_arrived if self.number else region.team.b_master_arrived
        self.deque: deque[ExplicitTask] = deque()
        region.members.append(self)

    def share(self, make: Callable[[], Shared]) -> Shared:
        """The team's state for the next worksharing construct, made by the first member to reach it."""
        shared = self.region.shared
        self.constructs = index = self.constructs + 1
        if index not in shared:
            shared[index] = [make(), self.region.size]
        place = shared[index]
        place[1] -= 1
        if not place[1]:
            del shared[index]
        return place[0]  # type: ignore[no-any-return]
