"""The runtime's objects: threads, teams, regions and tasks.

A *team* is a set of threads with its barriers, which may serve many *regions*, one after the other.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import count, zip_longest
from struct import unpack
from typing import Any, NamedTuple, Protocol, TypeVar

from msgspec.structs import replace

from inspector.compiled.functions import compiled
from inspector.compiled.memo import Memo
from inspector.compiled.structs import Struct, held, link, word, words
from inspector.machine.guest import Call, Host, Routine
from inspector.machine.memory import Memory
from inspector.machine.random_numbers import RandomNumbers
from inspector.machine.run_queue import Schedulable, ThreadQueue
from inspector.model.options import Fault
from inspector.openmp.core.loop_state import Doacross, Loop
from inspector.openmp.core.microtask import Microtask
from inspector.openmp.core.task_graph import DepHashEntry, Node
from inspector.openmp.settings import Icvs, Settings
from inspector.races.logical_threads import Fiber, Fork, OrderedThread
from inspector.races.ordering import Ordering
from inspector.trace.events import BarrierType, Kind, ThreadType

Shared = TypeVar("Shared")
Body = Callable[["Thread"], Routine]


class HostedTool(Protocol):
    """The user's OMPT tool, for what the event log does not tell it. `openmp/tools/tool.py` is the one."""

    mutex_addresses: dict[int, int]  # by id

    def watch(self, thread: Thread) -> None: ...
    def tell(self, thread: Thread, kind: Kind, detail: int) -> None: ...
    def dependences(self, thread: Thread, task: int, clauses: Sequence[tuple[int, int]]) -> None: ...
    def error(self, thread: Thread, message: str, is_fatal: bool) -> Routine: ...
    def control(self, thread: Thread, command: int, modifier: int, argument: int) -> Routine: ...
    def end_thread(self, thread: Thread) -> Routine: ...
    def enter_child(self, thread: Thread) -> None: ...
    def finalize(self, caller: Thread) -> None: ...


class Process(Struct):
    """What all threads share."""

    ordering: Ordering | None = held()
    random: RandomNumbers = held()
    task_count: int = word()
    region_count: int = word()
    needs_libomp: bool = word()  # it has made a region through Clang's entries, which libgomp lacks
    spare_tasks: ExplicitTask | None = link()  # a list, through `newer`
    kernels: int = (
        word()
    )  # if there is a device: the guest's table of the target region that each thread works for
    known_locks: Memo = held()
    known_idents: Memo = held()
    critical: Lock | None = held()  # GCC's unnamed one
    atomic: Lock | None = held()
    # Those settings that compiled code reads.
    is_seeded: bool = word()
    can_cancel: bool = word()
    has_breakpoints: bool = word()
    deque_size: int = word()

    def __init__(
        self, host: Host, settings: Settings, faults: Collection[Fault], ordering: Ordering | None, seed: int
    ) -> None:
        self.host = host
        self.memory: Memory = host.memory
        self.settings = settings
        self.faults = faults
        self.ordering = ordering
        self.is_seeded, self.can_cancel = bool(seed), settings.cancellation
        self.has_breakpoints, self.deque_size = bool(settings.breakpoints), settings.deque_size
        self.random = RandomNumbers(seed + 2**64)  # not the scheduler's numbers
        self.team_ids, self.mutex_ids = count(1), count(1)
        self.thread_pool: list[tuple[int, Thread]] = []  # a heap: libomp reuses the lowest id first
        self.team_pool: list[Team] = []
        self.known_locks, self.known_idents = Memo(), Memo()
        self.locks: dict[int, Lock] = {}  # by address
        self.tasks: dict[int, ExplicitTask] = {}  # all of them, spare ones too, by the address of their block
        self.events: dict[int, ExplicitTask] = {}  # detached tasks, by the handle that is yet to be fulfilled
        self.dependence_ids: dict[int, int] = {}  # addresses differ from run to run, and traces must not
        self.key_destructors: list[int] = []  # by pthread key
        self.tool: HostedTool | None = None
        self._parts: dict[Callable[[Process], Any], Any] = {}

    @compiled
    def new_task_id(self) -> int:
        self.task_count += 1
        return self.task_count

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


class Strictness(NamedTuple):
    """What is to happen if `num_threads(strict: n)` cannot be met."""

    is_fatal: bool
    message: str


class Thread(OrderedThread):
    process: Process = held()
    ordering: Ordering | None = held()
    member: ImplicitTask = link()  # of its innermost region
    task: Task = link()  # the one that it is running
    newest_task: ExplicitTask | None = link()  # that it allocated
    codeptr: int = word()
    requested_threads: int = word()  # by a clause, for its next region
    requests_more: bool = word()  # that clause has `nested_threads` or `strictness`
    hot_region: Region | None = link()  # for which its outermost hot team stands ready
    b_worker_arrived: list[int] = words(len(BarrierType))
    id_address: int = word()  # guest memory with its id, which microtasks take by reference
    is_assigned: bool = word()  # a worker whose `worker_task` is in a region that it has yet to begin
    pooled: bool = word()  # blocked until it is assigned
    is_reaped: bool = word()
    # While it waits for a lock:
    wanted: Lock = link()
    wanted_kind: int = word()
    deadline: int = word()

    root_task: ImplicitTask  # of a thread that is no worker
    worker_task: ImplicitTask  # a worker's place in each region that it serves
    last_work: Body  # once it `is_reaped`

    def __init__(self, process: Process) -> None:
        self.process = process
        self.ordering = process.ordering
        self.polls = self.polled_at = 0
        self.hot_teams: dict[int, Team] = {}  # by depth of nesting
        self.serial_team: Team | None = None
        self.nested_threads: list[int] = []
        self.strictness: Strictness | None = None
        self.requested_teams = (0, 0)  # the number of teams, and the thread limit of each
        self.specifics: dict[int, int] = {}  # the values of pthread keys
        self.copy_destructors: list[Call] = []  # of `threadprivate` objects that the runtime made

    def start(self, thread_type: ThreadType, stack_size: int, routine: Routine) -> None:
        self.process.host.start_thread(self, thread_type, stack_size, routine)
        self.id_address = self.memory.allocate(8)
        self.memory.write(self.id_address, self.id, 4)
        if self.process.tool:
            self.process.tool.watch(self)

    @compiled
    def identify(self) -> None:
        """Tells the race detector that the guest has learnt which thread runs it."""
        if self.ordering:
            self.ordering.identify(self)

    @compiled
    def store_codeptr(self, address: int = 0) -> None:
        """OMPT's return address slot takes a value only when empty, so the outermost entry wins."""
        self.codeptr = self.codeptr or address or self.return_address

    @compiled
    def load_codeptr(self) -> int:
        """Loading clears the slot: each further event needs another store, or it gets the null site."""
        address, self.codeptr = self.codeptr, 0
        return self.events.site_at(address)


class Barrier(ThreadQueue):
    """One of a team's three barriers, with the team's counters for it. Its queue could run tasks."""

    type: int = word()
    team: int = word()  # its id
    following: Barrier | None = held()  # among the team's
    b_arrived: int = word()
    b_master_arrived: int = word()
    b_team_arrived: int = word()
    has_released: bool = word()
    arrived: int = word()
    first_arrival: Task | None = link()
    last_arrival: Task | None = link()


class Lock(ThreadQueue):
    """Under seed 0 it passes to its waiters in order of arrival, like libomp's queuing lock."""

    id: int = word()  # 0 until it is used, and once it is destroyed
    clock: int = word()  # the race detector's
    owner: Schedulable | None = link()
    task: int = word()  # the id of the owner's task
    depth: int = word()  # how often the owner of a nestable lock has taken it again

    order: object = None  # keeps the detector's clocks alive


class Team:
    def __init__(self, number: int, capacity: int) -> None:
        self.id = number
        self.capacity = capacity
        self.workers: list[Thread] = []
        self.size = 1  # with the primary thread; further workers are in reserve
        self.barriers = [Barrier() for _ in BarrierType]
        for kind, barrier, following in zip_longest(BarrierType, self.barriers, self.barriers[1:]):
            barrier.type, barrier.team, barrier.following = kind, number, following


class ContentionGroup(Struct):
    """The threads that count against one thread limit."""

    workers: int = word()


class Region(Struct):
    """A parallel or teams construct that is under way, or the implicit region around an initial thread.

    Planning one is interpreted, and starting it is compiled. So it serves later forks too, as long as they
    would be planned alike.
    """

    id: int = word()
    size: int = word()
    site: int = word()
    place: int = word()  # a return address that names it in the source
    requested: int = word()  # threads
    active_level: int = word()
    contention: ContentionGroup = held()
    icv_set: IcvSet = held()  # that its members begin with
    outer: ImplicitTask = link()  # where the primary thread came from
    encountering: Task = link()
    is_league: bool = word()
    team_number: int = word()  # these two are of the league that it lies in, or 0
    league_size: int = word()
    # What its plan depends on:
    is_reusable: bool = word()
    plan: int = word()  # a number of its own
    outer_plan: int = word()
    outer_icv_set: IcvSet = link()
    other_workers: int = word()
    clause: int = word()
    is_team_of_league: bool = word()
    plain: Barrier = link()  # these three are its team's
    join: Barrier = link()
    reduction: Barrier = link()
    microtask: Microtask = held()  # what each worker runs
    has_body: bool = word()
    has_tree: bool = word()  # its members know their children in a reduction
    has_blocks: bool = word()
    returns_team: bool = word()  # to the pool, at the join
    fork: Fork | None = link()
    singles: int = word()  # `single` constructs that have their executor
    last_single: int = word()  # the member that ran it
    primary: ImplicitTask = link()
    cancelled: bool = word()
    work_cancelled: bool = word()
    queued: int = word()  # explicit tasks
    unfinished: int = word()
    suspended: int = word()  # tasks that block their thread in a wait for other tasks

    body: Body  # instead of the microtask, if it `has_body`
    team: Team

    def __init__(self, size: int, icvs: Icvs, contention: ContentionGroup) -> None:
        self.size, self.icv_set, self.contention = size, icv_set_of(icvs), contention
        self.level = 0
        self.depth = 0  # like `active_level`, but a league counts too
        self.broadcast = 0  # the data of a `copyprivate` clause
        self.shared: dict[tuple[int, int], list[Any]] = {}
        self.blocks: list[int] = []

    def keep_until_join(self, block: int) -> None:
        """Guest memory."""
        self.blocks.append(block)
        self.has_blocks = True

    def use(self, team: Team) -> None:
        self.team = team
        self._use(*team.barriers)

    def workers(self) -> list[Thread]:
        return self.team.workers[: self.size - 1]

    @compiled
    def _use(self, plain: Barrier, join: Barrier, reduction: Barrier) -> None:
        self.plain, self.join, self.reduction = plain, join, reduction


class IcvSet(Struct):
    """Lets compiled code hand on a task's control variables."""

    threads: int = word()  # for the next region

    def __init__(self, icvs: Icvs) -> None:
        self.icvs, self.threads = icvs, icvs.threads[0]


icv_set_of = cache(IcvSet)


def set_icvs(thread: Thread, **changes: Any) -> None:
    thread.task.icv_set = icv_set_of(replace(thread.task.icvs, **changes))


class Task(Struct):
    id: int = word()
    region: Region = link()
    icv_set: IcvSet = link()
    thread: Thread = link()  # once it has begun
    parent: Task = link()
    depth: int = word()  # explicit tasks between it and its implicit task, itself included
    children: int = word()  # unfinished ones
    references: int = word()  # its own, and those of the children that are still in use
    final: bool = word()
    group: TaskGroup | None = link()  # the innermost taskgroup
    has_dephash: bool = word()
    fiber: Fiber = held()  # in a Check
    # While it waits:
    is_suspended: bool = word()
    is_wait_logged: bool = word()  # of a taskwait
    wait_site: int = word()
    wait_kind: int = word()
    barrier: Barrier = link()
    has_arrived: bool = word()
    next_arrival: Task | None = link()

    dephash: dict[int, DepHashEntry]  # the dependences of its children, by address, if it `has_dephash`

    @property
    def icvs(self) -> Icvs:
        return self.icv_set.icvs


class TaskGroup(Struct):
    owner: Task = link()
    outer: TaskGroup | None = held()
    unfinished: int = word()
    cancelled: bool = word()

    def __init__(self, owner: Task, is_implicit: bool) -> None:
        self.owner = owner
        self.is_implicit = is_implicit  # only there for a reduction's `task` modifier
        self.outer = owner.group
        self.reductions: list[Any] = []  # in the form of the compiler's interface
        self.reduce: Callable[[Thread, list[Any]], Routine] | None = None  # unless the guest does it


class ExplicitTask(Task):
    """These are used again and again, each with the guest memory of its `block`."""

    block: int = word()
    capacity: int = word()
    size: int = word()  # of the block's part that is in use, or 0 for a spare task
    flags: int = word()  # `TaskFlag`s
    is_omitted: bool = word()  # its start, from the events
    older: ExplicitTask | None = link()  # in a deque
    newer: ExplicitTask | None = link()
    prior: Task = link()  # what its thread goes back to
    prior_state: int = word()
    holds: int = word()  # what must still happen before it is complete: its body, and a detach event
    function: int = word()
    arguments: list[int] = words(2)  # of the function and the destructor
    destructor: int = word()
    resumes: bool = word()  # an untied task has asked for its next part
    has_body: bool = word()
    has_node: bool = word()
    # A taskloop's part:
    chunk_first: int = word()
    chunk_step: int = word()
    chunk_trips: int = word()
    # For Clang's interface:
    has_destructor: bool = word()
    shareds_at: int = word()  # an offset into the block

    body: Body  # instead of a function, if it `has_body`
    node: Node  # if it `has_node`


class ImplicitTask(Task):
    """One thread's part in a region. A `member` is always one of these."""

    region: Region = held()
    number: int = word()
    following: ImplicitTask = link()  # round the team
    # The primary members of the regions that it planned last, which these keep alive:
    inner: ImplicitTask | None = held()
    serialized_inner: ImplicitTask | None = held()
    oldest: ExplicitTask | None = link()  # its deque
    newest: ExplicitTask | None = link()
    queued: int = word()
    loop: Loop | None = link()
    rounds: int = word()  # chunks of a static loop that it has had
    chunk_first: int = word()
    chunk_end: int = word()
    ordered_left: int = word()  # iterations of its chunk that have not passed their `ordered` region
    singles: int = word()
    constructs: int = word()  # that it has met, of those that `share`
    reduction: int = word()  # the `Method` of the one that it is in
    # In a tree reduction:
    data: int = word()
    combine: int = word()
    is_blocking: bool = word()
    first_child: ImplicitTask | None = link()
    next_sibling: ImplicitTask | None = link()
    awaited_child: ImplicitTask | None = link()
    has_reported: bool = word()
    gatherer: Thread | None = link()  # that waits for it to report

    doacross: Doacross | None = None

    @compiled
    def membership(self) -> int:
        return self.id << 32 | self.region.size << 16 | self.number  # see `events.membership`

    def share(self, make: Callable[[], Shared]) -> Shared:
        """The team's state for the next worksharing construct, made by the first member to reach it."""
        shared = self.region.shared
        self.constructs += 1
        index = self.region.id, self.constructs
        if index not in shared:
            shared[index] = [make(), self.region.size]
        place = shared[index]
        place[1] -= 1
        if not place[1]:
            del shared[index]
        return place[0]  # type: ignore[no-any-return]
