"""Enters tasks and waits into their parent's task graph, and logs the edges."""

from collections.abc import Sequence

from inspector.openmp.core.state import ExplicitTask, Thread
from inspector.openmp.core.task_graph import DepHashEntry, Node, claim
from inspector.trace.events import Dependence, Kind, State

_ALL_MEMORY = 0  # its key among the addresses
_ALL_MEMORY_TYPES = (Dependence.OUT_ALL_MEMORY, Dependence.INOUT_ALL_MEMORY)
_MUTEX, _OUT = Dependence.MUTEXINOUTSET, Dependence.OUT
_DEPENDENCE, _TASK_DEPENDENCE = Kind.DEPENDENCE, Kind.TASK_DEPENDENCE


def register(thread: Thread, task: ExplicitTask, depends: Sequence[tuple[int, int]]) -> bool:
    """Whether the task is ready. If not, `task_graph.resolve` gives it later."""
    task.node = node = Node(task.id, task.block)
    task.has_node = True
    _log(thread, node, depends, State.WORKING)
    kinds = _merged(depends)
    dephash = _link(thread, node, kinds, State.WORKING)
    if _ALL_MEMORY in kinds:
        dephash.clear()
        dephash[_ALL_MEMORY] = DepHashEntry([node])
    else:
        for address, kind in kinds.items():
            dephash[address].add(node, kind)
    return not node.blockers and claim(node)


def watch(thread: Thread, number: int, depends: Sequence[tuple[int, int]]) -> Node:
    """The node of a wait: it is over when the node has no blockers."""
    node = Node(number, 0)
    _log(thread, node, depends, State.TASK_WAIT)
    kinds = {address: _OUT if kind == _MUTEX else kind for address, kind in _merged(depends).items()}
    _link(thread, node, kinds, State.TASK_WAIT)
    return node


def _merged(depends: Sequence[tuple[int, int]]) -> dict[int, int]:
    """An address that is named in two ways counts as written."""
    kinds: dict[int, int] = {}
    for address, kind in depends:
        if kind in _ALL_MEMORY_TYPES:
            return {_ALL_MEMORY: _OUT}
        if address:
            kinds[address] = kind if kinds.get(address, kind) == kind else _OUT
    return kinds


def _link(thread: Thread, node: Node, kinds: dict[int, int], state: State) -> dict[int, DepHashEntry]:
    parent = thread.task
    if not parent.has_dephash:
        parent.has_dephash, parent.dephash = True, {_ALL_MEMORY: DepHashEntry([])}
    dephash = parent.dephash
    if _ALL_MEMORY in kinds:
        kinds = dict.fromkeys(dephash, _OUT)
    for address, kind in kinds.items():
        if address not in dephash:
            dephash[address] = DepHashEntry(dephash[_ALL_MEMORY].latest)
        for predecessor in dephash[address].predecessors(kind):
            if not (predecessor.done or node in predecessor.successors[-1:]):
                predecessor.successors.append(node)
                node.blockers += 1
                thread.log(_TASK_DEPENDENCE, 0, node.id, predecessor.id, 0, state)
    return dephash


def _log(thread: Thread, node: Node, depends: Sequence[tuple[int, int]], state: State) -> None:
    variables = thread.process.dependence_ids
    for address, kind in depends:
        thread.log(_DEPENDENCE, kind, node.id, variables.setdefault(address, len(variables) + 1), 0, state)
    if thread.process.tool:
        thread.process.tool.dependences(thread, node.id, depends)
