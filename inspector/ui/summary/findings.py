"""Findings as rows of a table, and the page that shows each best."""

import re
from collections.abc import Callable

from inspector.model.finding import Finding, FindingKind, rank
from inspector.model.location import Location
from inspector.ui.tabs import Page
from inspector.ui.widgets.icons import severity_icon
from inspector.ui.widgets.table import Column, Row
from inspector.ui.widgets.text import unquoted
from inspector.ui.workspace import Workspace

_END_OF_HEADLINE = re.compile(r"[:.;] |\n")
# The others are shown in the summary.
HOMES = {
    FindingKind.DEADLOCK: Page.THREADS,
    FindingKind.BARRIER_MISMATCH: Page.THREADS,
    FindingKind.LOCK_ORDER: Page.THREADS,
    FindingKind.LOAD_IMBALANCE: Page.THREADS,
    FindingKind.BARRIER_COUNTERS: Page.THREADS,
    FindingKind.TRUNCATED_TRACE: Page.THREADS,
    FindingKind.BAD_CODEPTR: Page.EVENTS,
    FindingKind.STACK_OVERFLOW: Page.STACK,
    FindingKind.UNBOUNDED_STACK: Page.FRAMES,
    FindingKind.FRAME_INFLATION: Page.FRAMES,
    FindingKind.MCOUNT_CONTRACT: Page.PROLOGUE,
    FindingKind.NAKED_INSTRUMENTED: Page.PROLOGUE,
}


def go_to_finding(workspace: Workspace, finding: Finding) -> None:
    """Selects it, and brings forward the page that shows it best."""
    workspace.select_finding(finding)
    workspace.view_requested.emit(HOMES.get(finding.kind, Page.SUMMARY))


def go_to_next_finding(workspace: Workspace, step: int) -> None:
    """Or to the previous one, round and round."""
    findings, selected = workspace.findings_in_range, workspace.finding
    if findings:
        index = findings.index(selected) + step if selected in findings else min(step, 0)
        go_to_finding(workspace, findings[index % len(findings)])


def headline(finding: Finding) -> str:
    return unquoted(_END_OF_HEADLINE.split(finding.message)[0])


def kind_column(finding_of: Callable[[Row], Finding]) -> Column[Row]:
    """It sorts the gravest first."""
    return Column(
        "Kind",
        lambda row: (rank(finding_of(row).severity), finding_of(row).kind),
        lambda row: finding_of(row).kind.value,
        tooltip=lambda row: finding_of(row).severity.value,
        icon=lambda row: severity_icon(finding_of(row).severity),
    )


def name_place(place: Location) -> str:
    from inspector.ir.names import short_name

    return str(place) if place.line or not place.function else short_name(place.function)


def _place(finding: Finding) -> str:
    return name_place(finding.locations[0]) if finding.locations else ""


def finding_columns(text: Callable[[Finding], str] = headline) -> list[Column[Finding]]:
    return [
        kind_column(lambda finding: finding),
        Column[Finding]("Place", _place),
        Column[Finding]("Message", text, stretch=True, tooltip=lambda finding: unquoted(finding.message)),
    ]
