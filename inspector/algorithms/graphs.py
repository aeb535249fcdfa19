"""Walks over a directed graph. None recurses, since a path may be thousands of nodes long."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

_Node = TypeVar("_Node", bound=Hashable)


def reachable(
    starts: Iterable[_Node], onward: Callable[[_Node], Iterable[_Node]], avoiding: set[_Node]
) -> set[_Node]:
    """The nodes that can be reached from `starts` without entering one of `avoiding`."""
    reached = set(starts) - avoiding
    pending = list(reached)
    while pending:
        for node in onward(pending.pop()):
            if node not in reached and node not in avoiding:
                reached.add(node)
                pending.append(node)
    return reached


def post_order(root: _Node, onward: Callable[[_Node], Iterable[_Node]], seen: set[_Node]) -> Iterator[_Node]:
    """Passes over the nodes in `seen`, and adds the others to it."""
    if root in seen:
        return
    seen.add(root)
    path = [(root, iter(onward(root)))]
    while path:
        for node in path[-1][1]:
            if node not in seen:
                seen.add(node)
                path.append((node, iter(onward(node))))
                break
        else:
            yield path.pop()[0]


def immediate_dominators(
    root: _Node, successors: Mapping[_Node, Iterable[_Node]], predecessors: Mapping[_Node, Iterable[_Node]]
) -> dict[_Node, _Node]:
    """Of the nodes that `root` reaches, by the iteration of Cooper, Harvey and Kennedy."""
    ranks = {node: rank for rank, node in enumerate(post_order(root, successors.__getitem__, set()))}
    parents, changed = {root: root}, True
    while changed:
        changed = False
        for node in list(ranks)[-2::-1]:
            common, *others = (other for other in predecessors[node] if other in parents)
            for other in others:
                while common != other:
                    if ranks[common] < ranks[other]:
                        common = parents[common]
                    else:
                        other = parents[other]
            changed |= parents.get(node) != common
            parents[node] = common
    return parents
