from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.trace.records import Clock, Output
from inspector.trace.trace import Batch, Trace
from inspector.ui.panels import output
from inspector.ui.panels.output import OutputPanel
from inspector.ui.summary.findings import go_to_next_finding
from inspector.ui.summary.view import SummaryView
from tests.ui.support import cells, settle


def test_output_joins_each_streams_own_unfinished_line_as_it_arrives(qtbot, show, workspace, monkeypatch):
    monkeypatch.setattr(output, "PARTS_AT_ONCE", 2)
    trace, panel = Trace(Clock.TICKS, "test"), show(OutputPanel(workspace))
    workspace.set_trace(trace, live=True)
    parts = [(1, b"caf\xc3"), (2, b"warning\r\n"), (1, b"\xa9\n\nlast"), (1, b" line")]
    trace.extend(Batch(time=9, output=[Output(time, *part) for time, part in enumerate(parts)]))
    workspace.note_growth()
    qtbot.waitUntil(lambda: cells(panel.table) == [["café"], ["warning"], [""], ["last line"]])


def test_markup_in_a_finding_stays_text_and_recursion_is_folded(qtbot, show, workspace):
    place = Location("<img src=x>.c", 3, "<b>f</b>")
    evidence = Evidence("<a href='9'>read</a>", (place,) * 1000)
    finding = Finding(
        FindingKind.DATA_RACE, Severity.ERROR, "a <i>&amp;</i> b", (place,), evidence=(evidence,)
    )
    workspace.set_findings([finding])
    panel = show(SummaryView(workspace))
    settle(qtbot, workspace)
    text = panel.details.toPlainText()
    assert "a <i>&amp;</i> b" in text and "<a href='9'>read</a>" in text
    assert "<b>f</b>  <img src=x>.c:3  (1,000 times)" in text


def test_the_selected_range_filters_the_findings_that_have_a_time(qtbot, show, workspace):
    early = Finding(FindingKind.CRASH, Severity.ERROR, "early", time=5)
    race = Finding(
        FindingKind.DATA_RACE, Severity.ERROR, "race", time=90, evidence=(Evidence("read", time=40),)
    )
    static = Finding(FindingKind.UNBOUNDED_STACK, Severity.WARNING, "static")
    panel = show(SummaryView(workspace))

    def listed(findings, span):
        workspace.set_findings(findings)
        workspace.select_range(span)
        settle(qtbot, workspace)
        return [row[2] for row in cells(panel.table.view)]

    workspace.select_finding(early)
    assert listed([early, race, static], (30, 50)) == ["race", "static"]
    assert "early" not in panel.details.toPlainText()
    workspace.select_finding(None)
    assert listed([early, race], (10, 20)) == [] and "selected range" in panel.details.toPlainText()
    go_to_next_finding(workspace, 1)
    assert workspace.finding is None
    assert listed([early, race], None) == ["early", "race"]
