"""The graph of sibling tasks that their `depend` clauses make."""

from __future__ import annotations

from collections.abc import Iterator

from inspector.trace.events import Dependence

_LEAST_ROOM = 64
_SET_TYPES = (Dependence.IN, Dependence.INOUTSET, Dependence.MUTEXINOUTSET)
_MUTEX, _OUT = Dependence.MUTEXINOUTSET, Dependence.OUT


class Node:
    """A task in the graph, or (without one) a wait for some of the graph's tasks."""

    __slots__ = ("block", "blockers", "done", "exclusions", "id", "successors")

    def __init__(self, number: int, block: int) -> None:
        self.id = number
        self.block = block  # the task's, or 0
        self.done = False
        self.blockers = 0
        self.successors: list[Node] = []
        self.exclusions: list[DepHashEntry] = []


class DepHashEntry:
    """The tasks that named one address: the latest set of those that may overlap, and the set before."""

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


def resolve(node: Node) -> Iterator[int]:
    """The blocks of the tasks that become ready as this one completes, and 0 for a wait that is over."""
    node.done = True
    candidates = []
    for exclusion in node.exclusions:
        candidates += exclusion.pending
        exclusion.held, exclusion.pending = False, []
    for successor in node.successors:
        successor.blockers -= 1
        if not successor.blockers:
            candidates.append(successor)
    node.successors = []
    return (candidate.block for candidate in candidates if claim(candidate))


def claim(node: Node) -> bool:
    """Takes all of a task's exclusions, or queues it on one that is held."""
    for exclusion in node.exclusions:
        if exclusion.held:
            exclusion.pending.append(node)
            return False
    for exclusion in node.exclusions:
        exclusion.held = True
    return True
