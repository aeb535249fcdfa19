"""What a project's build prints."""

from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QFrame, QPlainTextEdit

from inspector.projects.build_errors import without_colours
from inspector.ui import theme
from inspector.ui.session.project import Project
from inspector.ui.widgets.view import Refresher

MOST_LINES = 5000  # the latest


class BuildLog(QPlainTextEdit):
    def __init__(self, project: Project) -> None:
        super().__init__(readOnly=True, maximumBlockCount=MOST_LINES, tabChangesFocus=True)
        self.setAccessibleName("Build output")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self._project, self._log, self._shown_bytes = project, project.log, 0
        Refresher(self, self._refresh, (project.log_changed, theme.notifier().changed))

    def _refresh(self) -> None:
        self.setFont(theme.code_font())
        if self._log is not self._project.log:
            self._log, self._shown_bytes = self._project.log, 0
            self.clear()
        end = self._log.rfind(b"\n") + 1
        if end > self._shown_bytes:
            lines = self._log[self._shown_bytes : end].splitlines()[-MOST_LINES:]
            bar = self.verticalScrollBar()
            follows = not self._shown_bytes or bar.value() == bar.maximum()
            self.appendPlainText(without_colours(b"\n".join(lines).decode(errors="replace")))
            if follows:
                self.moveCursor(QTextCursor.MoveOperation.End)
                self.moveCursor(QTextCursor.MoveOperation.StartOfLine)
            self._shown_bytes = end
