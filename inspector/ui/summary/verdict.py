"""The verdict on a run or a campaign."""

from collections import Counter

from PySide6.QtWidgets import QLabel, QWidget

from inspector.model.finding import Severity
from inspector.model.verdict import Assessment, Verdict
from inspector.ui import theme
from inspector.ui.summary.report import ACCEPTED, COVERAGE, Report
from inspector.ui.widgets.controls import flat_button
from inspector.ui.widgets.icons import icon, severity_icon
from inspector.ui.widgets.text import heading, plain_label
from inspector.ui.widgets.view import control_bar, stacked
from inspector.wording import counted


class VerdictBar(QWidget):
    def __init__(self, report: Report, *actions: QWidget) -> None:
        super().__init__()
        self._symbol, self.verdict, self.tally = QLabel(), heading("", 1.35), plain_label(muted=True)
        self.gaps = flat_button("Not checked", "Go to what was not checked, or was checked less")
        self.gaps.clicked.connect(lambda: report.scrollToAnchor(COVERAGE))
        self.accepted = flat_button("Accepted", "Go to the findings that have been accepted")
        self.accepted.clicked.connect(lambda: report.scrollToAnchor(ACCEPTED))
        self.accepted.hide()
        stacked(
            control_bar(self._symbol, self.verdict, self.tally, None, *actions, self.accepted, self.gaps),
            into=self,
        )
        self.hide()

    def show_assessment(self, assessment: Assessment | None) -> None:
        self.setVisible(assessment is not None)
        if assessment is None:
            return
        verdict, counts = assessment.verdict, Counter(finding.severity for finding in assessment.findings)
        gravity = Severity.ERROR if verdict is Verdict.ERRORS else Severity.WARNING
        symbol = icon("check", theme.colours().good) if verdict is Verdict.CLEAN else severity_icon(gravity)
        self._symbol.setPixmap(symbol.pixmap(24, 24))
        self.verdict.setText(f"Verdict: {verdict}")
        self.tally.setText(", ".join(counted(counts[each], each) for each in Severity if counts[each]))
        self.accepted.setText(f"Accepted ({len(assessment.accepted)})")
        self.accepted.setVisible(bool(assessment.accepted))
        self.gaps.setText(f"Not checked ({len(assessment.coverage)})")
        self.gaps.setVisible(bool(assessment.coverage))
