"""The worst-case stack of each function, with the path that reaches it.

A task runs on top of whichever call of its parent waits. So each function has three worst cases: its plain
calls, the deepest place where it waits, and the largest task that it or its callees make. Its bound is the
larger of the first, and of the other two stacked.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from inspector.analysis.frames.nodes import INDIRECT, Edge, Node
from inspector.analysis.frames.report import Assumption, AssumptionKind, Cause, CauseKind, Link, Path, Role

_NO_PATH = -1
_CYCLE_KEPT = 16


class _Worst(NamedTuple):
    """Each is an index into the paths."""

    plain: int
    wait: int
    task: int
    causes: dict[CauseKind, Cause]
    assumptions: dict[AssumptionKind, Assumption]


class Bounds:
    def __init__(self, nodes: Iterable[Node]) -> None:
        self.paths: list[Path] = []
        self.cycles: list[list[str]] = []  # no two begin with the same function
        self._worst: dict[Node, _Worst] = {}
        self._stacked: dict[tuple[int, int], int] = {}
        self._recursive: set[Node] = set()
        for node in nodes:
            if node not in self._worst:
                self._visit(node)

    def of(self, node: Node) -> tuple[int, tuple[Cause, ...]]:
        """Its worst path, and one cause of each kind."""
        worst = self._worst[node]
        causes = (
            tuple(worst.causes[kind] for kind in CauseKind if kind in worst.causes) if worst.causes else ()
        )
        return self._whole(worst), causes

    def assumptions(self, node: Node) -> tuple[Assumption, ...]:
        made = self._worst[node].assumptions
        return tuple(made[kind] for kind in AssumptionKind if kind in made) if made else ()

    def is_unbounded(self, node: Node) -> bool:
        return node in self._worst and bool(self._worst[node].causes)

    def _visit(self, root: Node) -> None:
        """Depth first, without Python's recursion: a chain of calls may be thousands long."""
        chain: list[tuple[Node, Iterator[Edge]]] = [(root, iter(root.edges))]
        positions = {root: 0}
        while chain:
            node, edges = chain[-1]
            for callee, *_ in edges:
                if callee in positions:
                    if callee not in self._recursive:
                        self._recursive.add(callee)
                        cycle = chain[positions[callee] : positions[callee] + _CYCLE_KEPT]
                        self.cycles.append([each.name for each, _ in cycle])
                elif callee not in self._worst:
                    positions[callee] = len(chain)
                    chain.append((callee, iter(callee.edges)))
                    break
            else:
                self._worst[node] = self._combine(node)
                del positions[chain.pop()[0]]

    def _combine(self, node: Node) -> _Worst:
        causes = {cause.kind: cause for cause in reversed(node.causes)}
        assumptions = {each.kind: each for each in node.assumptions}
        plain: tuple[int, int, int] = (node.size, node.size, _NO_PATH)  # the total, own bytes, and the rest
        wait = plain if node.runs_tasks else None
        task = _NO_PATH
        for callee, depth, starts in node.edges:
            worst = self._worst.get(callee)
            if worst is None:  # it is further up the chain, so the path would go round
                causes.setdefault(CauseKind.RECURSION, Cause(CauseKind.RECURSION, node.name, callee.name))
                continue
            causes, assumptions = worst.causes | causes, worst.assumptions | assumptions
            if starts is Role.TASK:
                task = max(task, self._whole(worst), key=self._total)
                task = max(task, worst.task, key=self._total)
                continue
            rest = worst.plain
            if starts is Role.REGION:  # its tasks end with it, at the latest in its last barrier
                rest = max(self._whole(worst), worst.task, key=self._total)
            else:
                task = max(task, worst.task, key=self._total)
                if worst.wait != _NO_PATH:
                    waiting = (depth + self._total(worst.wait), depth, worst.wait)
                    wait = max(wait or waiting, waiting)
            plain = max(plain, (depth + self._total(rest), depth, rest))
        waits = self._path(node, *wait) if wait else _NO_PATH
        return _Worst(self._path(node, *plain), waits, task, causes, assumptions)

    def _whole(self, worst: _Worst) -> int:
        if _NO_PATH in (worst.wait, worst.task):
            return worst.plain
        if self._total(worst.wait) + self._total(worst.task) <= self._total(worst.plain):
            return worst.plain
        return self._stack(worst.wait, worst.task)

    def _stack(self, lower: int, upper: int) -> int:
        """One path with another on top of it."""
        pending = []
        while lower != _NO_PATH and (lower, upper) not in self._stacked:
            pending.append(lower)
            lower = self.paths[lower].rest
        rest = self._stacked.get((lower, upper), upper)
        for index in reversed(pending):
            link = self.paths[index].link
            self.paths.append(Path(link.size + self._total(rest), link, rest))
            rest = self._stacked[index, upper] = len(self.paths) - 1
        return rest

    def _path(self, node: Node, total: int, size: int, rest: int) -> int:
        if node.name == INDIRECT and rest != _NO_PATH:
            chosen = self.paths[rest]
            self.paths.append(Path(total, Link(chosen.link.function, chosen.link.size, True), chosen.rest))
        else:
            self.paths.append(Path(total, Link(node.name, size), rest))
        return len(self.paths) - 1

    def _total(self, path: int) -> int:
        return -1 if path == _NO_PATH else self.paths[path].total
