"""One source file at a time, with its marks, to read or to edit."""

from functools import reduce
from itertools import chain
from pathlib import PurePath

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QComboBox, QStackedWidget

from inspector.model.location import Location
from inspector.ui.code.gutter import LineStyle
from inspector.ui.code.lexers import lexer_for
from inspector.ui.code.pane import CodePane
from inspector.ui.code.remarks_panel import describe
from inspector.ui.code.search import CodeSearch
from inspector.ui.code.source_files import SourceFiles, read_for_preview
from inspector.ui.source.editor import Editor
from inspector.ui.source.marks import KINDS, ThreadMarks
from inspector.ui.source.overview import Overview
from inspector.ui.widgets.controls import described, flat_button
from inspector.ui.widgets.text import plain_tooltip
from inspector.ui.widgets.view import View, control_bar, stacked
from inspector.ui.workspace import Workspace

LEAST_COLUMNS, LEAST_LINES = 80, 25
LARGEST_EDITABLE = 1_000_000  # characters
_NOTE_CHARACTERS = 3  # always kept free, so that the text does not jump when a run ends


class SourceView(View):
    reshaped = Signal()  # it has other files, or wants another size

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.file = ""
        self.sources = SourceFiles()
        self.pane = CodePane("Source")
        self.overview = Overview()
        self.pane.setVerticalScrollBar(self.overview)
        self.editor = Editor(self.pane)
        self.files = described(
            QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents), "Source file"
        )
        self.search = CodeSearch("Find in source", [self.pane])
        self.edit_button = flat_button("Edit", "Edit this file here", text="Edit")
        self.save_button = flat_button("Save", "Save the file and rebuild (Ctrl+S)", text="Save")
        self.discard_button = flat_button("Discard", "Leave the file as it was", text="Discard")
        self._edit: tuple[str, str] | None = None  # the file in the editor, and its text when that began
        self._left_by_threads: tuple[str, int] | None = None  # the file, and how far it was scrolled
        self._forms = QStackedWidget()
        self._forms.addWidget(self.pane)
        self._forms.addWidget(self.editor)
        self._bar = control_bar(
            self.files, None, self.search, self.edit_button, self.save_button, self.discard_button
        )
        stacked(self._bar, self._forms, into=self.body)
        self._marks = [kind(workspace, self.sources, self) for kind in KINDS]
        self.pane.style_of, self.pane.tooltip_of = self._style, self._explain

        for marks in self._marks:
            marks.changed.connect(self._show_marks)
            if isinstance(marks, ThreadMarks):
                marks.moved.connect(self._follow_threads)
        self.files.activated.connect(lambda: self._show_file(self.files.currentData()))
        self.pane.line_selected.connect(lambda line: workspace.select_location(Location(self.file, line)))
        self.pane.line_selected.connect(lambda line: workspace.line_clicked.emit(Location(self.file, line)))
        self.edit_button.clicked.connect(self._start_editing)
        self.save_button.clicked.connect(self.save)
        self.discard_button.clicked.connect(self.end_editing)
        workspace.source_saved.connect(self.end_editing)
        workspace.build_changed.connect(self._list_files)
        workspace.location_changed.connect(self._follow_location)
        workspace.source_wanted.connect(self._follow_location)
        self._list_files()
        self._set_editing(False)

    @property
    def wanted_size(self) -> QSize:
        return self.pane.size_for(LEAST_COLUMNS, LEAST_LINES) + QSize(0, self._bar.sizeHint().height())

    @property
    def edited_file(self) -> str:
        """The file in the editor, if its text there has changed."""
        return self._edit[0] if self._edit and self.editor.text != self._edit[1] else ""

    def return_to_selection(self) -> None:
        """If it was the threads that led away from it, and not the user."""
        if self._left_by_threads == (self.file, self.overview.value()):
            self._follow_location()

    def save(self) -> None:
        """A changed text stays in the editor until `end_editing`, so a save that fails loses nothing."""
        if self.edited_file:
            self.workspace.source_edited.emit(self.edited_file, self.editor.text)
        else:
            self.end_editing()

    def end_editing(self) -> None:
        self._edit = None
        self.editor.end()
        self._set_editing(False)
        self._show_file(self.file)

    def _list_files(self) -> None:
        """The program's own files come first, and then its headers."""
        workspace, build = self.workspace, self.workspace.build
        # With no build, the selected place may be that of an error in a header.
        blamed = [workspace.location.file] if workspace.paths and workspace.location else []
        texts = build.sources if build else read_for_preview([*workspace.paths, *blamed])
        own = {*workspace.paths, *(unit.path for unit in (build.units if build else ()))}
        self.sources.take(texts)
        if self._edit and self._edit[0] not in texts and not self.edited_file:
            self.end_editing()
        self.files.clear()
        for path in sorted(texts, key=lambda path: (path not in own, PurePath(path).name)):
            self.files.addItem(PurePath(path).name, path)
            self.files.setItemData(self.files.count() - 1, plain_tooltip(path), Qt.ItemDataRole.ToolTipRole)
        is_new = self.file not in texts
        self._show_file(self.files.itemData(0) or "" if is_new else self.file)
        if is_new:
            self._select(workspace.location)
        self.reshaped.emit()

    def _show_file(self, path: str) -> None:
        if self._edit:
            self.files.setCurrentIndex(self.files.findData(self.file))
            return
        text = self.sources.texts.get(path, "")
        if (path, text) != (self.file, self.pane.document.text):
            position = self.pane.verticalScrollBar().value() if path == self.file else 0
            self.file = path
            self.pane.set_text(text, lexer_for(path))
            self.pane.verticalScrollBar().setValue(position)
            self._show_marks()
            self.reshaped.emit()
        self.files.setCurrentIndex(self.files.findData(path))
        self.edit_button.setEnabled(bool(self.workspace.can_run and path) and len(text) <= LARGEST_EDITABLE)

    def _follow_location(self) -> None:
        location = self.workspace.location
        if location and self.workspace.build is None and not self.sources.has(location.file):
            self._list_files()
        self._select(location)

    def _select(self, location: Location | None) -> None:
        if location and self._turn_to(location):
            if location.line != self.pane.current_line:
                self.pane.select_line(location.line)
            self._scroll_to(location)
        else:
            self.pane.select_line(0)

    def _follow_threads(self, location: Location) -> None:
        self._scroll_to(location)
        self._left_by_threads = self.file, self.overview.value()

    def _scroll_to(self, location: Location) -> None:
        if location.line and self._turn_to(location):
            self.pane.scroll_to(location.line)

    def _turn_to(self, location: Location) -> bool:
        if self.sources.has(location.file):
            self._show_file(self.sources.spell(location.file))
        return self.sources.spell(location.file) == self.file

    def _style(self, line: int) -> LineStyle:
        found = (marks.styles.get((self.file, line)) for marks in self._marks)
        return reduce(LineStyle.over, filter(None, found), LineStyle())

    def _show_marks(self) -> None:
        notes = (len(style.note) for marks in self._marks for style in marks.styles.values())
        if (width := max([_NOTE_CHARACTERS, *notes])) != self.pane.note_width:
            self.pane.note_width = width
            self.reshaped.emit()
        self.pane.viewport().update()
        ticks = {
            line: style.tick
            for marks in reversed(self._marks)
            for (file, line), style in marks.styles.items()
            if style.tick and file == self.file
        }
        self.overview.show_ticks(ticks, len(self.pane.document.lines))

    def _explain(self, line: int) -> str:
        ours = self.workspace.build.remarks if self.workspace.build else []
        remarks = chain(*(self.workspace.llvm_remarks or {}).values(), ours)
        here = [each for each in remarks if each.line == line and self.sources.spell(each.file) == self.file]
        return f"{self._style(line).tooltip}\n{describe(here)}".strip()

    def _start_editing(self) -> None:
        self._edit = self.file, self.pane.document.text
        self._set_editing(True)
        lines = {line for marks in self._marks for file, line in marks.styles if file == self.file}
        self.editor.begin(
            {line: self._style(line) for line in lines if 0 < line <= len(self.pane.document.lines)}
        )
        self.editor.setFocus()

    def _set_editing(self, editing: bool) -> None:
        self._forms.setCurrentWidget(self.editor if editing else self.pane)
        self.files.setEnabled(not editing)
        for control in (self.edit_button, self.search):
            control.setVisible(not editing)
        for control in (self.save_button, self.discard_button):
            control.setVisible(editing)
