"""A finding with its evidence and its source, and what was not checked, as one text with links."""

from collections.abc import Callable, Sequence
from functools import partial
from html import escape
from itertools import groupby
from pathlib import PurePath

from msgspec.structs import replace
from PySide6.QtCore import QUrl
from PySide6.QtWidgets import QFrame, QTextBrowser

from inspector.analysis.function_names import construct_of
from inspector.model.finding import Evidence, Finding, FindingKind
from inspector.model.known import BY_BASELINE
from inspector.model.location import Location
from inspector.model.outlined import is_generated
from inspector.model.values import STOPPING_KINDS
from inspector.model.verdict import Assessment, Gap
from inspector.trace.times import format_time
from inspector.ui import theme
from inspector.ui.code.colouring import coloured_runs
from inspector.ui.code.gutter import heat
from inspector.ui.code.lexers import lexer_for
from inspector.ui.code.source_files import SourceFiles
from inspector.ui.summary.findings import HOMES, headline, name_place
from inspector.ui.tabs import Page
from inspector.ui.widgets.text import message_html
from inspector.ui.workspace import Workspace

MOST_EVIDENCE = 40
MOST_PLACES = 12
MOST_ACCEPTED = 200
COVERAGE, ACCEPTED = "coverage", "accepted"  # anchors
_LINES_AROUND = 1
_LONGEST_LINE = 400


class Report(QTextBrowser):
    def __init__(self, workspace: Workspace, of_this_run: bool = True) -> None:
        """Unless the findings are `of_this_run`, their moments are not those of the workspace's trace."""
        super().__init__(openLinks=False)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName("Report")
        self.document().setDocumentMargin(theme.MARGIN + 4)
        self._workspace, self._of_this_run = workspace, of_this_run
        self._links: list[Callable[[], object]] = []
        self._html = ""
        self.anchorClicked.connect(self._follow_link)

    def tell(
        self, finding: Finding | str, coverage: Sequence[Gap], costs: Sequence[tuple[Location, float]] = ()
    ) -> None:
        """Text for `finding` says why there is none."""
        self._links = []
        parts = self._finding(finding) if isinstance(finding, Finding) else [_paragraph(escape(finding))]
        if self._of_this_run and (assessment := self._workspace.assessment):
            parts += self._known(assessment)
        if coverage:
            parts.append(_heading(f'<a name="{COVERAGE}">What was not checked</a>'))
            parts += [
                _paragraph(f"{message_html(gap.message)} {self._places(gap.locations)}") for gap in coverage
            ]
        if costs:
            parts += [_heading("Where the threads work most"), self._costs(costs)]
        if (html := "".join(parts)) != self._html:
            self._html = html
            self.setHtml(html)

    def _known(self, assessment: Assessment) -> list[str]:
        parts = [_heading(f'<a name="{ACCEPTED}">Accepted</a>')] * bool(assessment.accepted)
        for finding in assessment.accepted[:MOST_ACCEPTED]:
            reason, where = finding.accepted_by[0], self._places(finding.locations)
            text = f"{escape(headline(finding))} {where}  ·  by {escape(str(reason))}"
            if reason.text == BY_BASELINE:
                take_back = partial(self._workspace.acceptance_requested.emit, finding, False)
                text += f"  ·  {self._link('Take back', take_back)}"
            parts.append(_paragraph(text))
        if (more := len(assessment.accepted) - MOST_ACCEPTED) > 0:
            parts.append(_paragraph(message_html(f"and {more:,} more, which `inspector report` lists")))
        if assessment.stale:
            parts.append(_heading("Entries that match nothing"))
            parts += (_paragraph(escape(str(each))) for each in assessment.stale[:MOST_ACCEPTED])
        return parts

    def _finding(self, finding: Finding) -> list[str]:
        colour = theme.severity_colour(finding.severity).name()
        title = f'<b style="color: {colour}">{finding.severity}: {finding.kind}</b>  '
        title += self._places(finding.locations)
        if self._of_this_run and (page := HOMES.get(finding.kind)):
            title += (
                f"  ·  {self._link(f'Show in {page}', partial(self._workspace.view_requested.emit, page))}"
            )
        if self._has_variables(finding):
            title += f"  ·  {self._link('Show variables', partial(self._show_variables, finding))}"
        if self._may_be_fixed(finding):
            title += f"  ·  {self._link('Find a fix', self._find_fix)}"
        parts = [_paragraph(title), _paragraph(message_html(finding.message))]
        if finding.memory and (place := finding.memory.allocated_at):
            name = escape(finding.memory.name or "The memory")
            parts.append(_paragraph(f"<b>{name}</b> comes from {self._places([place])}"))
        evidence = list(enumerate(finding.evidence[:MOST_EVIDENCE], 1))
        if finding.kind is FindingKind.DATA_RACE and len(evidence) > 1:
            parts.append(self._side_by_side(evidence[:2]))
            evidence = [(number, replace(access, stack=access.stack[:1])) for number, access in evidence[2:]]
        parts += [
            _paragraph(f"{self._fact(*each)}<br>{self._stack(each[1], 6)}".removesuffix("<br>"))
            for each in evidence
        ]
        if (more := len(finding.evidence) - MOST_EVIDENCE) > 0:
            parts.append(_paragraph(message_html(f"and {more:,} more, which `inspector report` lists")))
        return parts

    def _side_by_side(self, accesses: list[tuple[int, Evidence]]) -> str:
        rows = (
            [self._fact(number, replace(access, iteration={}, value=None)) for number, access in accesses],
            [access.details and f"<b>{escape(access.details)}</b>" for _, access in accesses],
            [self._excerpt(access) for _, access in accesses],
            [self._stack(access, 0) for _, access in accesses],
        )
        cell = '<td width="50%" style="padding: 0 8px 6px 0; white-space: pre-wrap">{}</td>'
        cells = "".join(f"<tr>{''.join(map(cell.format, row))}</tr>" for row in rows if any(row))
        return f'<table width="100%" cellspacing="0" style="margin-top: 4px">{cells}</table>'

    def _excerpt(self, access: Evidence) -> str:
        """From the source that ran, which the user may have edited since."""
        trace, colours = self._workspace.trace, theme.colours()
        build = trace.build if trace and self._of_this_run else self._workspace.build
        files = SourceFiles(build.sources if build else {})
        place = next((frame for frame in access.stack if frame.line and files.has(frame.file)), None)
        if place is None:
            return ""
        first, lexer = max(place.line - _LINES_AROUND, 1), lexer_for(place.file)
        lines = files.texts[files.spell(place.file)].split("\n")[first - 1 : place.line + _LINES_AROUND]
        rows = []
        for number, whole in enumerate(lines, first):
            line, text, done = whole.strip()[:_LONGEST_LINE], "", 0  # half a page has no room for indents
            for start, length, colour in coloured_runs(lexer, line) if lexer else ():
                word = escape(line[start : start + length])
                text += f'{escape(line[done:start])}<span style="color: {colour.name()}">{word}</span>'
                done = start + length
            fill = colours.faulty if number == place.line else colours.window
            rows.append(
                f'<tr bgcolor="{fill.name()}"><td align="right" style="color: {colours.muted.name()}; '
                f'padding: 0 4px; white-space: pre">{number}</td>'
                f'<td width="100%" style="white-space: pre-wrap">{text}{escape(line[done:])}</td></tr>'
            )
        font = theme.code_font()
        style = f"font-family: '{font.family()}'; font-size: {font.pointSizeF()}pt"
        return f'<table width="100%" cellspacing="0" style="{style}">{"".join(rows)}</table>'

    def _fact(self, number: int, evidence: Evidence) -> str:
        """The timeline marks each piece of evidence with the same number."""
        text, trace = f"<b>{number}.</b> {message_html(str(evidence))}", self._workspace.trace
        if evidence.time is not None and trace and self._of_this_run:
            moment = f"at {format_time(trace.clock, evidence.time)}".replace(" ", "\N{NO-BREAK SPACE}")
            text += f"  {self._link(moment, partial(self._go_to_moment, evidence))}"
        return text

    def _stack(self, evidence: Evidence, indent: int) -> str:
        runs = [(frame, len(list(repeats))) for frame, repeats in groupby(evidence.stack)]
        lines = [
            self._frame(frame) + f"  ({count:,} times)" * (count > 1) for frame, count in runs[:MOST_PLACES]
        ]
        if deeper := sum(count for _, count in runs[MOST_PLACES:]):
            lines.append(f"and {deeper:,} more frames")
        return "<br>".join(" " * indent + line for line in lines)

    def _frame(self, frame: Location) -> str:
        if not frame.line:
            return escape(name_place(frame))
        name = self._workspace.name_of(frame) if frame.function else ""
        place = f"line {frame.line}" if f" at {PurePath(frame.file).name}:" in name else str(frame)
        return f"{escape(name)}  {self._link(place, partial(self._workspace.show_source, frame))}".lstrip()

    def _costs(self, costs: Sequence[tuple[Location, float]]) -> str:
        rows = []
        for function, share in costs:
            name = self._link(
                self._workspace.name_of(function), partial(self._workspace.show_function, function)
            )
            construct = (
                construct_of(function, self._workspace.build) if is_generated(function.function) else None
            )
            name += escape(f" in {construct.location.function}") if construct else ""
            fill = heat(share / costs[0][1])
            rows.append(
                f'<tr><td align="right" bgcolor="{fill.name()}" style="padding: 2px 6px">{share:.0%}</td>'
                f'<td style="padding: 2px 8px">{name}</td></tr>'
            )
        return f'<table cellspacing="0">{"".join(rows)}</table>'

    def _places(self, places: Sequence[Location]) -> str:
        distinct, show = list({str(place): place for place in places}.values()), self._workspace.show_source
        links = [self._link(name_place(place), partial(show, place)) for place in distinct[:MOST_PLACES]]
        return ", ".join(links) + f" and {len(distinct) - len(links):,} more" * (len(distinct) > len(links))

    def _link(self, text: str, action: Callable[[], object]) -> str:
        self._links.append(action)
        style = f"text-decoration: none; color: {theme.colours().accent.name()}"
        return f'<a href="{len(self._links) - 1}" style="{style}">{escape(text)}</a>'

    def _follow_link(self, url: QUrl) -> None:
        self._links[int(url.toString())]()

    def _has_variables(self, finding: Finding) -> bool:
        trace = self._workspace.trace
        return bool(self._of_this_run and trace and trace.run_options and finding.kind in STOPPING_KINDS)

    def _show_variables(self, finding: Finding) -> None:
        self._workspace.view_requested.emit(Page.VARIABLES)
        self._workspace.select_finding(finding)

    def _may_be_fixed(self, finding: Finding) -> bool:
        build = self._workspace.trace and self._workspace.trace.build
        if not (build and self._workspace.paths and self._of_this_run):
            return False
        from inspector.fixes.proposals import candidates_for
        from inspector.statements.sources import Sources

        return bool(
            candidates_for(finding, Sources(build.directives, lambda path: build.sources.get(path, "")))
        )

    def _find_fix(self) -> None:
        self._workspace.view_requested.emit(Page.FIX)
        self._workspace.fix_requested.emit()

    def _go_to_moment(self, evidence: Evidence) -> None:
        self._workspace.reveal_time(evidence.time or 0)
        self._workspace.select_thread(evidence.thread)
        self._workspace.show_source(evidence.stack[0] if evidence.stack else None)
        self._workspace.view_requested.emit(Page.THREADS)


def _paragraph(html: str) -> str:
    return f'<p style="margin: 0 0 6px 0; white-space: pre-wrap">{html}</p>' if html else ""


def _heading(html: str) -> str:
    return f'<p style="margin: 10px 0 4px 0"><b>{html}</b></p>'
