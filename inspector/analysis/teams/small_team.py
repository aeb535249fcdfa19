"""A hang of threads that wait for more of their team than the runtime gave."""

from collections.abc import Collection

from inspector.analysis.teams.moment import Moment
from inspector.model.cause import Cause, CauseKind
from inspector.trace.trace import Trace


def small_team_cause(trace: Trace, moment: Moment, threads: Collection[int]) -> Cause | None:
    """`threads` spin, or wait for something that OpenMP does not know of."""
    for thread in threads:
        own = [team for team in moment.teams.values() if any(each.thread == thread for each in team.members)]
        if own and (team := own[-1]).size < team.requested:
            place = trace.sites[team.site].location
            is_nested = team.size == 1 and any(each.size > 1 for each in own[:-1])
            why = (
                "it is nested, and OMP_MAX_ACTIVE_LEVELS forbids more"
                if is_nested
                else "of a limit such as OMP_THREAD_LIMIT"
            )
            text = (
                f"The team is smaller than asked: the region at {place} asks for "
                f"{team.requested} threads and gets {team.size}, because {why}. "
                "Count on `omp_get_num_threads()` inside it."
            )
            return Cause(CauseKind.SMALL_TEAM, text, place=place)
    return None
