"""Edits one source file, under the same gutter and colours as the pane that shows it."""

import re
from collections.abc import Iterator

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import (
    QFontMetricsF,
    QKeyEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextBlock,
    QTextCursor,
    QWheelEvent,
)
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QWidget

from inspector.ui import theme
from inspector.ui.code.colouring import BlockComments, coloured_formats
from inspector.ui.code.document import TAB_WIDTH
from inspector.ui.code.gutter import PADDING, Gutter, LineStyle
from inspector.ui.code.pane import CodePane, zoom_by_wheel

_FIRST_STEP = re.compile(r"^([ \t]*)\S.*[{)]\n\1(\t| {2,8})[^\s*]", re.MULTILINE)
_OPENS_BLOCK = re.compile(r"(?:[{(]|\bthen|^\s*(?:do\b[^;]*|else))\s*$", re.IGNORECASE)


class Editor(QPlainTextEdit):
    def __init__(self, pane: CodePane) -> None:
        super().__init__(lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap)
        self.setAccessibleName("Source editor")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.document().setDocumentMargin(PADDING)
        self._pane = pane
        self._margin = _Margin(self)
        self._step = "  "
        self._comments: BlockComments | None = None
        self._marks: list[tuple[QTextCursor, LineStyle]] = []  # a cursor stays with its line through edits
        self.updateRequest.connect(lambda: self._margin.update())
        self.blockCountChanged.connect(self._restyle)
        self.textChanged.connect(self._forget_comments)
        theme.notifier().changed.connect(self._restyle)

    def begin(self, marks: dict[int, LineStyle]) -> None:
        """Takes the pane's text and place."""
        pane, block_at = self._pane, self.document().findBlockByNumber
        self.setPlainText(pane.document.text)
        self._step = step[2] if (step := _FIRST_STEP.search(pane.document.text)) else "  "
        self._marks = [(QTextCursor(block_at(line - 1)), style) for line, style in marks.items()]
        self._restyle()
        is_in_sight = pane.current_line in pane.visible_lines
        self.setTextCursor(
            QTextCursor(block_at((pane.current_line if is_in_sight else pane.visible_lines[0]) - 1))
        )
        self.verticalScrollBar().setValue(pane.visible_lines[0] - 1)

    def end(self) -> None:
        self._marks = []
        self.clear()

    @property
    def text(self) -> str:
        # toPlainText would turn each no-break space into a plain one.
        return self.document().toRawText().replace("\N{PARAGRAPH SEPARATOR}", "\n")

    @property
    def marks(self) -> dict[int, LineStyle]:
        return {cursor.blockNumber() + 1: style for cursor, style in self._marks}

    def keyPressEvent(self, event: QKeyEvent) -> None:
        cursor = self.textCursor()
        before = cursor.block().text()[: cursor.positionInBlock()]
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.insertPlainText("\n" + _indent_of(before) + self._step * bool(_OPENS_BLOCK.search(before)))
            self.ensureCursorVisible()
        elif event.key() == Qt.Key.Key_Tab and not cursor.hasSelection():
            self.insertPlainText(self._step)
        elif event.key() in (Qt.Key.Key_Tab, Qt.Key.Key_Backtab):
            self._shift(inwards=event.key() == Qt.Key.Key_Tab)
        else:
            if event.text() == "}" and before.isspace() and not cursor.hasSelection():
                self._shift(inwards=False)
            super().keyPressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not zoom_by_wheel(event):
            super().wheelEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._margin.resize(self._gutter.width, self.height())

    def paintEvent(self, event: QPaintEvent) -> None:
        """Colours the lines in sight. A QSyntaxHighlighter would first go through them all."""
        lexer = self._pane.document.lexer
        comments = self._comments or BlockComments(self.text, lexer)
        for block, _ in list(self._visible_blocks()):
            in_comment = block.blockNumber() + 1 in comments
            state = hash((block.text(), in_comment, theme.colours().dark)) & 0x7FFFFFFF
            if block.userState() != state:
                block.setUserState(state)
                block.layout().setFormats(coloured_formats(lexer, block.text(), in_comment))
                self.document().markContentsDirty(block.position(), block.length())
        self._comments = comments
        super().paintEvent(event)

    def paint_gutter(self, painter: QPainter) -> None:
        gutter, marks, current = self._gutter, self.marks, self.textCursor().block()
        painter.fillRect(self._margin.rect(), theme.colours().window)
        painter.setFont(self.font())
        for block, row in self._visible_blocks():
            line = block.blockNumber() + 1
            gutter.paint(painter, row, line, marks.get(line, LineStyle()), block == current)

    @property
    def _gutter(self) -> Gutter:
        return Gutter(self.fontMetrics(), self.blockCount(), self._pane.note_width)

    def _visible_blocks(self) -> Iterator[tuple[QTextBlock, QRectF]]:
        block = self.firstVisibleBlock()
        while block.isValid():
            row = self.blockBoundingGeometry(block).translated(self.contentOffset())
            if row.top() > self.viewport().height():
                return
            row.setHeight(self.fontMetrics().height())
            yield block, row
            block = block.next()

    def _shift(self, inwards: bool) -> None:
        """The selected lines, or else the cursor's."""
        selection, block_at = self.textCursor(), self.document().findBlock
        last = max(selection.selectionEnd() - 1, selection.selectionStart())
        selection.beginEditBlock()
        for number in range(
            block_at(selection.selectionStart()).blockNumber(), block_at(last).blockNumber() + 1
        ):
            cursor = QTextCursor(self.document().findBlockByNumber(number))
            if inwards:
                cursor.insertText(self._step)
            else:
                for _ in _indent_of(cursor.block().text())[: len(self._step)]:
                    cursor.deleteChar()
        selection.endEditBlock()

    def _forget_comments(self) -> None:
        self._comments = None

    def _restyle(self) -> None:
        if self.font() != theme.code_font():
            self.setFont(theme.code_font())
            self.setTabStopDistance(TAB_WIDTH * QFontMetricsF(self.font()).horizontalAdvance(" "))
        self.setViewportMargins(self._gutter.width, 0, 0, 0)
        self._margin.resize(self._gutter.width, self.height())


class _Margin(QWidget):
    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._editor = editor

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._editor.paint_gutter(painter)


def _indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
