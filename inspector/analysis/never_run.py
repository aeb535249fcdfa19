"""The OpenMP constructs in the source that a run never reached."""

from collections.abc import Iterable, Sequence
from pathlib import PurePath

from inspector.analysis.coverage import NEVER_RAN
from inspector.model.directive import Directive
from inspector.model.verdict import Gap
from inspector.trace.records import Site


def never_run(unmarked: Sequence[Directive], sites: Iterable[Site]) -> list[Gap]:
    """`unmarked` are the constructs from whose lines no code ran."""
    # A call that the optimiser merged carries no construct's line, but its site names them.
    visited = {
        (PurePath(site.location.file).name, line)
        for site in (sites if unmarked else ())
        if site.location.other_lines or not site.address
        for line in (site.location.line, *site.location.other_lines)
    }
    places = dict.fromkeys(each.location for each in unmarked)
    missed = tuple(each for each in places if (PurePath(each.file).name, each.line) not in visited)
    return [Gap(NEVER_RAN, missed)] if missed else []
