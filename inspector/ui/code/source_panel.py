"""The source files: one at a time, to read or to edit."""

from functools import cache
from pathlib import PurePath

from pygments.lexer import Lexer
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QSyntaxHighlighter, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QStackedWidget, QWidget

from inspector.analysis.code_maps import Place
from inspector.ui import theme
from inspector.ui.code.colouring import coloured_runs
from inspector.ui.code.lexers import lexer_for
from inspector.ui.code.pane import CodePane
from inspector.ui.widgets.controls import described, flat_button, narrow_box
from inspector.ui.widgets.text import plain_tooltip
from inspector.ui.widgets.view import stacked, title_bar

LARGEST_EDITABLE = 300_000  # characters; Qt's editor colours the whole text before it shows any


class SourcePanel(QWidget):
    place_selected = Signal(object)
    edited = Signal(str, str)  # a path and its new text

    def __init__(self) -> None:
        super().__init__()
        self.pane = CodePane("Source")
        self.editor = described(
            QPlainTextEdit(lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap), "Source editor"
        )
        self.editor.setFont(theme.code_font())
        self.files = narrow_box("Source file", 9)
        self.edit_button = flat_button("Edit", "Edit this file here", text="Edit")
        self.save_button = flat_button("Save", "Save the file and rebuild (Ctrl+S)", text="Save")
        self.discard_button = flat_button("Discard", "Leave the file as it was", text="Discard")
        self.file = ""
        self._texts: dict[str, str] = {}
        self._editable: set[str] = set()
        self.spell_file = cache(self._spell_file)
        self._highlighter = _Highlighter(self.editor)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.pane)
        self._pages.addWidget(self.editor)
        bar = title_bar("Source", self.files, self.edit_button, self.save_button, self.discard_button)
        stacked(bar, self._pages, into=self)
        self.files.activated.connect(lambda: self.show_file(self.files.currentData()))
        self.pane.line_selected.connect(lambda line: self.place_selected.emit((self.file, line)))
        self.edit_button.clicked.connect(self._start_editing)
        self.save_button.clicked.connect(self.save)
        self.discard_button.clicked.connect(self.end_editing)
        self._edit: tuple[str, str] | None = None  # the file in the editor, and its text when that began
        self._set_editing(False)

    def set_sources(self, texts: dict[str, str], own_files: set[str], editable: bool) -> None:
        """`own_files` are listed first. Only they can be edited: the others are headers."""
        self._texts, self._editable = texts, own_files if editable else set()
        if self._edit and self._edit[0] not in texts and not self.edited_file:
            self.end_editing()
        self.spell_file.cache_clear()
        self.files.clear()
        for path in sorted(texts, key=lambda path: (path not in own_files, PurePath(path).name)):
            self.files.addItem(PurePath(path).name, path)
            self.files.setItemData(self.files.count() - 1, plain_tooltip(path), Qt.ItemDataRole.ToolTipRole)
        self.show_file(self.file if self.file in texts else self.files.itemData(0) or "")

    def show_file(self, path: str) -> None:
        text = self._texts.get(path, "")
        if (path, text) != (self.file, self.pane.document.text):
            position = self.pane.verticalScrollBar().value() if path == self.file else 0
            self.pane.set_text(text, lexer_for(path))
            self.pane.verticalScrollBar().setValue(position)
        self.file = path
        self.files.setCurrentIndex(self.files.findData(path))
        self.edit_button.setEnabled(path in self._editable and len(text) <= LARGEST_EDITABLE)

    def reveal(self, place: Place | None) -> None:
        if place and place[0] in self._texts:
            self.show_file(place[0])
            self.pane.select_line(place[1])
        else:
            self.pane.select_line(0)

    @property
    def edited_file(self) -> str:
        """The file in the editor, if its text there has changed."""
        return self._edit[0] if self._edit and self._edited_text != self._edit[1] else ""

    def save(self) -> None:
        """A changed text stays in the editor until `end_editing`, so a save that fails loses nothing."""
        if self.edited_file:
            self.edited.emit(self.edited_file, self._edited_text)
        else:
            self.end_editing()

    def end_editing(self) -> None:
        self._edit = None
        self.editor.clear()
        self._set_editing(False)

    def _spell_file(self, file: str) -> str:
        """Debug information may spell a path otherwise: takes the source that shares its longest ending."""
        if file in self._texts or not file:
            return file
        parts = PurePath(file).parts
        for start in range(len(parts)):
            for path in self._texts:
                if PurePath(path).parts[start - len(parts) :] == parts[start:]:
                    return path
        return file

    def _start_editing(self) -> None:
        self._edit = self.file, self._texts[self.file]
        self._highlighter.lexer = lexer_for(self.file)
        self.editor.setPlainText(self._texts[self.file])
        line = self.pane.current_line or self.pane.visible_lines[0]
        self.editor.setTextCursor(QTextCursor(self.editor.document().findBlockByNumber(line - 1)))
        self._set_editing(True)
        self.editor.centerCursor()
        self.editor.setFocus()

    @property
    def _edited_text(self) -> str:
        # toPlainText would turn each no-break space into a plain one.
        return self.editor.document().toRawText().replace("\N{PARAGRAPH SEPARATOR}", "\n")

    def _set_editing(self, editing: bool) -> None:
        self._pages.setCurrentWidget(self.editor if editing else self.pane)
        self.files.setEnabled(not editing)
        self.edit_button.setVisible(not editing)
        self.save_button.setVisible(editing)
        self.discard_button.setVisible(editing)


class _Highlighter(QSyntaxHighlighter):
    def __init__(self, editor: QPlainTextEdit) -> None:
        super().__init__(editor.document())
        self.lexer: Lexer | None = None
        theme.notifier().changed.connect(self.rehighlight)

    def highlightBlock(self, text: str) -> None:
        in_comment = self.previousBlockState() == 1
        for start, length, colour in coloured_runs(self.lexer, text, in_comment) if self.lexer else ():
            self.setFormat(start, length, colour)
        opened, closed = text.rfind("/*"), text.rfind("*/")
        self.setCurrentBlockState(int(opened > closed or (in_comment and closed < 0)))
