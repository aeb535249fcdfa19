"""Which edges of a directed graph lie on cycles."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

Edge = tuple[int, int]


def edges_on_cycles(edges: Iterable[Edge]) -> set[Edge]:
    """Those inside one strongly connected component, by Kosaraju's two searches."""
    forward, backward = defaultdict(list), defaultdict(list)
    for source, target in edges:
        forward[source].append(target)
        backward[target].append(source)
    seen: set[int] = set()
    finished = [node for root in forward for node in _post_order(forward, root, seen)]
    seen = set()
    component = {node: root for root in reversed(finished) for node in _post_order(backward, root, seen)}
    return {
        (source, target)
        for source in forward
        for target in forward[source]
        if component[source] == component[target]
    }


def _post_order(graph: Mapping[int, list[int]], root: int, seen: set[int]) -> Iterator[int]:
    if root in seen:
        return
    seen.add(root)
    path = [(root, iter(graph.get(root, ())))]
    while path:
        for node in path[-1][1]:
            if node not in seen:
                seen.add(node)
                path.append((node, iter(graph.get(node, ()))))
                break
        else:
            yield path.pop()[0]
