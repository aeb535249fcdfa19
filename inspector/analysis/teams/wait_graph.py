"""Who waits for whom, with threads that are in the same plight drawn as one."""

from collections import defaultdict
from typing import NamedTuple

from inspector.analysis.teams.cycles import edges_on_cycles
from inspector.analysis.teams.deadlock import stuck_threads, wait_groups
from inspector.analysis.teams.moment import Moment, ThreadState
from inspector.trace.trace import Trace


class Node(NamedTuple):
    threads: tuple[int, ...]
    first: ThreadState  # it speaks for all
    stuck: bool


class Edge(NamedTuple):
    waiter: int  # a position in the nodes
    awaited: int
    on_cycle: bool


class WaitGraph(NamedTuple):
    nodes: list[Node]  # those on a cycle come first, and each is followed by one that it awaits
    edges: list[Edge]


def wait_graph(trace: Trace, moment: Moment) -> WaitGraph:
    awaited_by = defaultdict(list)
    for number, shared in enumerate(wait_groups(moment)):
        for thread in shared.awaited or ():
            awaited_by[thread].append(number)
    groups = defaultdict(list)
    for state in moment.threads.values():
        if state.wait or state.id in awaited_by:
            groups[state.wait, state.state, tuple(awaited_by[state.id])].append(state.id)
    leaders = {thread: threads[0] for threads in groups.values() for thread in threads}
    members = {threads[0]: tuple(threads) for threads in groups.values()}
    targets = {}
    for leader in members:
        wait = moment.threads[leader].wait
        targets[leader] = sorted(
            {leaders[thread] for thread in (wait and wait.awaited) or () if thread in leaders}
        )
    cyclic = edges_on_cycles((leader, target) for leader in targets for target in targets[leader])

    positions: dict[int, int] = {}
    for start in [*sorted({leader for leader, _ in cyclic}), *members]:
        while start not in positions:
            positions[start] = len(positions)
            start = next((target for target in targets[start] if target not in positions), start)
    stuck = stuck_threads(trace, moment)
    return WaitGraph(
        [Node(members[leader], moment.threads[leader], leader in stuck) for leader in positions],
        [
            Edge(positions[leader], positions[target], (leader, target) in cyclic)
            for leader in positions
            for target in targets[leader]
        ],
    )
