"""The verdict on a run or a campaign, with what it leaves out."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QMenu, QPlainTextEdit, QToolButton, QWidget, QWidgetAction

from inspector.model.finding import Severity
from inspector.model.verdict import Assessment, Gap, Verdict
from inspector.ui import theme
from inspector.ui.widgets.controls import described, flat_button
from inspector.ui.widgets.icons import icon, severity_icon
from inspector.ui.widgets.text import ElidingLabel, heading
from inspector.ui.widgets.view import control_bar, stacked

_POPUP_SIZE = (560, 220)


def _described(gap: Gap) -> str:
    return "\n    ".join([gap.message, *dict.fromkeys(map(str, gap.locations))])


class VerdictBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._symbol, self.verdict, self.reason = QLabel(), heading(""), ElidingLabel()
        self.coverage = described(QPlainTextEdit(readOnly=True), "What was not checked")
        self.coverage.setFixedSize(*_POPUP_SIZE)
        self.button = flat_button("Coverage", "What was not checked, or was checked less")
        self.button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)
        popup, page = QMenu(self), QWidgetAction(self)
        page.setDefaultWidget(self.coverage)
        popup.addAction(page)
        self.button.setMenu(popup)
        stacked(control_bar(self._symbol, self.verdict, self.reason, self.button), into=self)
        self.hide()

    def show_assessment(self, assessment: Assessment | None) -> None:
        self.setVisible(assessment is not None)
        if assessment is None:
            return
        verdict, gaps = assessment.verdict, assessment.coverage
        gravity = Severity.ERROR if verdict is Verdict.ERRORS else Severity.WARNING
        symbol = icon("check", theme.colours().accent) if verdict is Verdict.CLEAN else severity_icon(gravity)
        self._symbol.setPixmap(symbol.pixmap(16, 16))
        self.verdict.setText(f"Verdict: {verdict}")
        self.reason.setText(gaps[0].message if gaps and verdict is not Verdict.ERRORS else "")
        self.button.setText(f"Coverage ({len(gaps)})")
        self.button.setVisible(bool(gaps))
        self.coverage.setPlainText("\n\n".join(map(_described, gaps)))
