"""What a trace leaves unchecked, or checked less."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from inspector.model.directive import Directive
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.model.verdict import Gap
from inspector.trace.records import Ending, Site
from inspector.trace.trace import Trace

NEVER_RAN = "These OpenMP constructs never ran."
NO_RACE_CHECK = Gap("This trace was not checked for races.")
OTHER_PROGRAMS = Gap("The program started other programs, which were not checked.")
_LOSSES = (FindingKind.TRUNCATED_TRACE, FindingKind.MALFORMED_TRACE)
_STARTS_PROGRAMS = ("system", "_gfortran_execute_command_line_i4")


def coverage_of(trace: Trace, findings: Iterable[Finding]) -> list[Gap]:
    """Those that leave the verdict incomplete come first, and the constructs that never ran last."""
    gaps = [*_of_ending(trace), *trace.gaps, *_of_findings(findings)]
    if not trace.is_race_checked:
        gaps.append(NO_RACE_CHECK)
    elif not _is_followed(trace) and any(site.location.function in _STARTS_PROGRAMS for site in trace.sites):
        gaps.append(OTHER_PROGRAMS)
    return sorted(dict.fromkeys(gaps), key=lambda gap: (not gap.incomplete, gap.message == NEVER_RAN))


def _is_followed(trace: Trace) -> bool:
    """Under a command, the programs that a program starts are simulated too."""
    return bool(trace.processes or (trace.build and trace.build.modules))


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


def _of_ending(trace: Trace) -> Iterator[Gap]:
    outcome = trace.outcome
    program = "command" if trace.processes or (trace.build and not trace.build.units) else "program"
    if outcome is None:
        if trace.run_options:  # another tool's file need not say how its program ended
            yield Gap("The run had not ended when this trace was taken.", incomplete=True)
    elif outcome.ending is not Ending.EXITED:
        how = "was stopped" if outcome.ending is Ending.STOPPED else outcome.ending
        yield Gap(f"The {program} {how}, so the rest of it did not run.", incomplete=True)
    elif outcome.exit_code:
        doubt = "so it may not have done its work"
        yield Gap(f"The {program} exited with status {outcome.exit_code}, {doubt}.", incomplete=True)


def _of_findings(findings: Iterable[Finding]) -> Iterator[Gap]:
    for finding in findings:
        is_loss = finding.kind in _LOSSES and finding.severity is not Severity.NOTE
        if is_loss or finding.kind is FindingKind.UNCHECKED_CODE:
            yield Gap(finding.message, finding.locations)
