"""Which edges of a directed graph lie on cycles."""

from collections import defaultdict
from collections.abc import Iterable

from inspector.algorithms.graphs import post_order

Edge = tuple[int, int]


def edges_on_cycles(edges: Iterable[Edge]) -> set[Edge]:
    """Those inside one strongly connected component, by Kosaraju's two searches."""
    forward, backward = defaultdict(list), defaultdict(list)
    for source, target in edges:
        forward[source].append(target)
        backward[target].append(source)
    seen: set[int] = set()
    finished = [node for root in list(forward) for node in post_order(root, forward.__getitem__, seen)]
    seen = set()
    component = {
        node: root for root in reversed(finished) for node in post_order(root, backward.__getitem__, seen)
    }
    return {
        (source, target)
        for source in forward
        for target in forward[source]
        if component[source] == component[target]
    }
