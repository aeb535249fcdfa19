"""One search box for several panes."""

from collections.abc import Sequence

from PySide6.QtWidgets import QHBoxLayout, QWidget

from inspector.ui.code.pane import CodePane
from inspector.ui.widgets.controls import on_key
from inspector.ui.widgets.table import search_box
from inspector.ui.widgets.text import plain_label

_WIDEST = 240


class CodeSearch(QWidget):
    """Marks matches in every pane, and steps through the most recently used pane that has any."""

    def __init__(self, purpose: str, panes: Sequence[CodePane]) -> None:
        super().__init__()
        self.box = search_box(purpose)
        self.box.setToolTip("Enter: next match. Shift+Enter: previous match.")
        self.box.setMaximumWidth(_WIDEST)
        self.verdict = plain_label(muted=True)
        self._panes = list(panes)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.verdict)
        layout.addWidget(self.box)
        self.box.textChanged.connect(lambda: self._find(0))
        self.box.returnPressed.connect(lambda: self._find(1))
        on_key(self.box, "Shift+Return", lambda: self._find(-1))
        for pane in panes:
            pane.line_selected.connect(self._note_use)

    def _note_use(self) -> None:
        pane = self.sender()
        self._panes.sort(key=lambda other: other is not pane)

    def _find(self, step: int) -> None:
        text = self.box.text()
        for pane in self._panes:
            pane.highlight(text)
        found = not text or any(pane.isVisible() and pane.find_text(text, step) for pane in list(self._panes))
        self.verdict.setText("" if found else "No match")
