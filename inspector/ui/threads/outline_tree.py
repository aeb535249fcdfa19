"""A tree of the debugger's lines, which keeps its shape as time moves."""

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem
from shiboken6 import delete

from inspector.analysis.teams.outline import Line
from inspector.ui import theme
from inspector.ui.widgets.icons import swatch
from inspector.ui.widgets.table import WIDEST_COLUMN, prepare_item_view
from inspector.ui.widgets.tooltips import Tooltips
from inspector.ui.workspace import Workspace


class _Item(QTreeWidgetItem):
    line = Line(())


class OutlineTree(QTreeWidget):
    """Choosing a line selects its thread, and shows its source."""

    line_chosen = Signal(object)

    def __init__(self, workspace: Workspace, name: str, headings: list[str]) -> None:
        super().__init__()
        self._workspace = workspace
        self._dark = theme.colours().dark
        prepare_item_view(self, name)
        self.setHeaderLabels(headings)
        self.setUniformRowHeights(True)
        self.setIndentation(14)
        self.header().setResizeContentsPrecision(30)
        self.setExpandsOnDoubleClick(False)
        Tooltips(self.viewport(), lambda point: self.indexAt(point.toPoint()).data() or "")
        self.currentItemChanged.connect(self._note_current)
        workspace.trace_changed.connect(self._start_afresh)

    def set_lines(self, lines: list[Line]) -> None:
        """Changes only what differs, so that the selection, the folding and the scrolling stay."""
        with QSignalBlocker(self):
            if self._dark != theme.colours().dark:
                self._dark = theme.colours().dark
                self.clear()
            added: list[QTreeWidgetItem] = []
            root = self.invisibleRootItem()
            pending = [(root, lines)]
            while pending:
                parent, children = pending.pop()
                kept = parent.childCount()
                # PySide6 6.9 never frees an item that is taken from the root itself.
                take = self.takeTopLevelItem if parent is root else parent.takeChild
                for surplus in range(kept - 1, len(children) - 1, -1):
                    if taken := take(surplus):
                        delete(taken)  # or PySide keeps it and its children for ever
                parent.addChildren([_Item() for _ in children[kept:]])
                added += [parent] * (bool(children) and not kept)
                for number, line in enumerate(children):
                    item = parent.child(number)
                    assert isinstance(item, _Item)
                    if line.children or item.line.children:
                        pending.append((item, line.children))
                    _fill(item, line)
            if first := root.child(0):  # it sets the height of every row
                first.setSizeHint(self.columnCount() - 1, QSize(0, self.fontMetrics().height() + 6))
            for item in added:
                item.setExpanded(True)
        for column in range(self.columnCount() - 1):
            wanted = min(self.sizeHintForColumn(column) + 12, WIDEST_COLUMN)
            wanted = max(wanted, self.header().sectionSizeHint(column))
            self.setColumnWidth(column, max(wanted, self.columnWidth(column)))

    def _start_afresh(self) -> None:
        """Columns only widen while a trace is shown, so that they do not jitter."""
        self.set_lines([])
        for column in range(self.columnCount() - 1):
            self.resizeColumnToContents(column)

    def _note_current(self, item: QTreeWidgetItem | None) -> None:
        if isinstance(item, _Item):
            self.line_chosen.emit(item.line)
            if item.line.thread is not None:
                self._workspace.select_thread(item.line.thread)
            self._workspace.show_source(item.line.location)


def _fill(item: _Item, line: Line) -> None:
    old, item.line = item.line, line
    for column, text in enumerate(line.cells):
        if old.cells[column : column + 1] != (text,):
            item.setText(column, text)
        if old.past != line.past:
            item.setData(column, Qt.ItemDataRole.ForegroundRole, theme.colours().muted if line.past else None)
    if old.state != line.state:
        icon = None if line.state is None else swatch(theme.state_colour(line.state))
        item.setData(0, Qt.ItemDataRole.DecorationRole, icon)
