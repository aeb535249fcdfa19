"""How far a barrier's gather has come."""

from inspector.analysis.teams.teams import Team
from inspector.openmp.patterns import barrier_shapes
from inspector.trace.trace import Trace


def gathered(trace: Trace, team: Team) -> set[int]:
    """The threads that have arrived at the team's barrier together with their whole subtree."""
    if team.barrier is None:
        return set()
    arrived = {arrival.thread for arrival in team.barrier.arrivals}
    if team.barrier.released:
        return arrived
    tree = barrier_shapes(trace.facts)[team.barrier.type].gather
    done: dict[int, int] = {}
    for member in reversed(team.members):  # children have higher numbers than their parent
        if member.thread in arrived and all(
            child in done for child in tree.children(member.number, team.size)
        ):
            done[member.number] = member.thread
    return set(done.values())
