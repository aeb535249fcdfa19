"""The OpenMP constructs in the source that a run never reached."""

from pathlib import PurePath

from inspector.model.build import Build
from inspector.model.directive import NEVER_REACHED_FACT
from inspector.model.location import Location
from inspector.trace.trace import Trace


def constructs_never_run(build: Build, trace: Trace) -> list[Location]:
    """Empty if the trace does not say: it is not a run's, or its engine was killed."""
    indexes = set(trace.facts.get(NEVER_REACHED_FACT, "").split())
    # A call that the optimiser merged carries no construct's line, but its site names them.
    visited = {
        (PurePath(site.location.file).name, line)
        for site in trace.sites
        if indexes and (site.location.other_lines or not site.address)
        for line in (site.location.line, *site.location.other_lines)
    }
    missed = (each.location for index, each in enumerate(build.directives) if str(index) in indexes)
    return list(
        dict.fromkeys(each for each in missed if (PurePath(each.file).name, each.line) not in visited)
    )
