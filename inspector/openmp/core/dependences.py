"""The order that `depend` clauses put on sibling tasks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from inspector.openmp.core.state import ExplicitTask, Process, Thread
from inspector.trace.events import Dependence, Kind, State

_ALL_MEMORY = 0  # its key among the addresses
_LEAST_ROOM = 64
_ALL_MEMORY_TYPES = (Dependence.OUT_ALL_MEMORY, Dependence.INOUT_ALL_MEMORY)
_SET_TYPES = (Dependence.IN, Dependence.INOUTSET, Dependence.MUTEXINOUTSET)
_MUTEX, _OUT = Dependence.MUTEXINOUTSET, Dependence.OUT
_DEPENDENCE, _TASK_DEPENDENCE = Kind.DEPENDENCE, Kind.TASK_DEPENDENCE


class Node:
    """A task in the graph, or (without one) a wait for some of the graph's tasks."""

    __slots__ = ("blockers", "done", "exclusions", "id", "successors", "task")

    def __init__(self, number: int, task: ExplicitTask | None) -> None:
        self.id = number
        self.task = task
        self.done = False
        self.blockers = 0
        self.successors: list[Node] = []
        self.exclusions: list[Accesses] = []


class Accesses:
    """The tasks that named one address: the latest run of those that may overlap, and the run before."""

    __slots__ = ("earlier", "held", "latest", "pending", "room", "type")

    def __init__(self, writers: list[Node]) -> None:
        self.type: int = _OUT
        self.latest = writers
        self.room = _LEAST_ROOM  # in `latest`, before finished tasks are cleared out
        self.earlier: list[Node] = []
        self.held = False  # by a `mutexinoutset` task
        self.pending: list[Node] = []  # such tasks that are otherwise ready

    def predecessors(self, kind: int) -> list[Node]:
        return self.earlier if kind == self.type and kind in _SET_TYPES else self.latest

    def add(self, node: Node, kind: int) -> None:
        if kind == self.type and kind in _SET_TYPES:
            self.latest.append(node)
            if len(self.latest) > self.room:
                self.latest = [each for each in self.latest if not each.done]
                self.room = _LEAST_ROOM + 2 * len(self.latest)
        else:
            self.type, self.earlier, self.latest = kind, self.latest, [node]
        if kind == _MUTEX:
            node.exclusions.append(self)


def register(thread: Thread, task: ExplicitTask, needs: Sequence[tuple[int, int]]) -> bool:
    """Whether the task is ready. If not, `resolve` gives it later."""
    task.node = node = Node(task.id, task)
    task.has_node = True
    _log(thread, node, needs, State.WORKING)
    kinds = _merged(needs)
    accesses = _link(thread, node, kinds, State.WORKING)
    if _ALL_MEMORY in kinds:
        accesses.clear()
        accesses[_ALL_MEMORY] = Accesses([node])
    else:
        for address, kind in kinds.items():
            accesses[address].add(node, kind)
    return not node.blockers and _claim(node)


def watch(thread: Thread, number: int, needs: Sequence[tuple[int, int]]) -> Node:
    """The node of a wait: it is over when the node has no blockers."""
    node = Node(number, None)
    _log(thread, node, needs, State.TASK_WAIT)
    kinds = {address: _OUT if kind == _MUTEX else kind for address, kind in _merged(needs).items()}
    _link(thread, node, kinds, State.TASK_WAIT)
    return node


def resolve(node: Node) -> Iterator[ExplicitTask | None]:
    """The tasks that become ready as this one completes, and None for a wait that is over."""
    node.done, node.task = True, None
    candidates = []
    for exclusion in node.exclusions:
        candidates += exclusion.pending
        exclusion.held, exclusion.pending = False, []
    for successor in node.successors:
        successor.blockers -= 1
        if not successor.blockers:
            candidates.append(successor)
    node.successors = []
    return (candidate.task for candidate in candidates if _claim(candidate))


def _merged(needs: Sequence[tuple[int, int]]) -> dict[int, int]:
    """An address that is named in two ways counts as written."""
    kinds: dict[int, int] = {}
    for address, kind in needs:
        if kind in _ALL_MEMORY_TYPES:
            return {_ALL_MEMORY: _OUT}
        if address:
            kinds[address] = kind if kinds.get(address, kind) == kind else _OUT
    return kinds


def _link(thread: Thread, node: Node, kinds: dict[int, int], state: State) -> dict[int, Accesses]:
    parent = thread.task
    if not parent.has_accesses:
        parent.has_accesses, parent.accesses = True, {_ALL_MEMORY: Accesses([])}
    accesses = parent.accesses
    if _ALL_MEMORY in kinds:
        kinds = dict.fromkeys(accesses, _OUT)
    for address, kind in kinds.items():
        if address not in accesses:
            accesses[address] = Accesses(accesses[_ALL_MEMORY].latest)
        for predecessor in accesses[address].predecessors(kind):
            if not (predecessor.done or node in predecessor.successors[-1:]):
                predecessor.successors.append(node)
                node.blockers += 1
                thread.log(_TASK_DEPENDENCE, 0, node.id, predecessor.id, 0, state)
    return accesses


def _claim(node: Node) -> bool:
    """Takes all of a task's exclusions, or queues it on one that is held."""
    for exclusion in node.exclusions:
        if exclusion.held:
            exclusion.pending.append(node)
            return False
    for exclusion in node.exclusions:
        exclusion.held = True
    return True


def _log(thread: Thread, node: Node, needs: Sequence[tuple[int, int]], state: State) -> None:
    variables = thread.process.part(_variable_ids)
    for address, kind in needs:
        thread.log(_DEPENDENCE, kind, node.id, variables.setdefault(address, len(variables) + 1), 0, state)


def _variable_ids(process: Process) -> dict[int, int]:
    """Addresses differ from run to run, and traces must not."""
    return {}
