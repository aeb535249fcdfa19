"""Tables and trees that sort, filter and copy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import islice
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QGuiApplication, QIcon, QKeySequence, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QFrame, QHeaderView, QLineEdit, QTableView, QWidget

from inspector.ui import theme
from inspector.ui.widgets.controls import add_to_menu, described
from inspector.ui.widgets.text import plain_tooltip
from inspector.ui.widgets.view import control_bar, stacked

Row = TypeVar("Row")
Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
ROOT = QModelIndex()

MOST_ROWS_COPIED = 10_000
WIDEST_COLUMN = 420
_WIDEST_WORD = 320
_ROWS_MEASURED = 1000
_MOST_LINES = 6  # of a row
_ONE_CELL = str.maketrans("\t\r\n", "   ")


@dataclass(frozen=True)
class Column(Generic[Row]):
    title: str
    value: Callable[[Row], Any]  # what sorts; None is shown blank and sorts lowest
    text: Callable[[Row], str] | None = None  # the default is the value, with commas in an integer
    spell: Callable[[Any], str] | None = None  # as `text`, but from the value alone
    numeric: bool = False  # aligned right
    code: bool = False  # in the fixed font
    stretch: bool = False  # takes the spare width, and wraps its text
    optional: bool = False  # hidden while no row has a value
    tooltip: Callable[[Row], str] | None = None
    colour: Callable[[Row], QColor | None] | None = None
    background: Callable[[Row], QColor | None] | None = None
    icon: Callable[[Row], QIcon] | None = None

    @property
    def alignment(self) -> Qt.AlignmentFlag:
        side = Qt.AlignmentFlag.AlignRight if self.numeric else Qt.AlignmentFlag.AlignLeft
        return side | Qt.AlignmentFlag.AlignVCenter

    def text_of(self, row: Row) -> str:
        if self.text:
            return self.text(row)
        value = self.value(row)
        if value is None:
            return ""
        return self.spell(value) if self.spell else f"{value:,}" if self.numeric else str(value)


_CELL_DATA: dict[int, Callable[[Column[Any], Any], object]] = {
    Role.DisplayRole: Column.text_of,
    Role.TextAlignmentRole: lambda column, _: column.alignment,
    Role.FontRole: lambda column, _: theme.code_font() if column.code else None,
    Role.ForegroundRole: lambda column, row: column.colour and column.colour(row),
    Role.BackgroundRole: lambda column, row: column.background and column.background(row),
    Role.DecorationRole: lambda column, row: column.icon and column.icon(row),
    Role.ToolTipRole: lambda column, row: plain_tooltip((column.tooltip or column.text_of)(row)),
}


class RowModel(QAbstractTableModel, Generic[Row]):
    def __init__(self, columns: Sequence[Column[Row]], parent: QWidget) -> None:
        super().__init__(parent)
        self.columns = columns
        self.shown: Sequence[Row] = ()
        self._rows: Sequence[Row] = ()
        self._texts: list[str] = []
        self._words: list[str] = []
        self._order = (-1, False)

    def set_rows(self, rows: Sequence[Row]) -> None:
        self._rows, self._texts = rows, []
        self._arrange()

    def grow_to(self, rows: Sequence[Row]) -> None:
        """`rows` begins with those shown, so the selection and the scrolling stay."""
        if len(rows) > len(self.shown):
            self.beginInsertRows(ROOT, len(self.shown), len(rows) - 1)
            self.shown = self._rows = rows
            self.endInsertRows()

    def set_filter(self, text: str) -> None:
        self._words = text.casefold().split()
        self._arrange()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._order = (column, order == Qt.SortOrder.DescendingOrder)
        self._arrange()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.shown)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and section < len(self.columns):
            if role == Role.DisplayRole:
                return self.columns[section].title
            if role == Role.TextAlignmentRole:
                return self.columns[section].alignment
        return None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role in _CELL_DATA and index.isValid():
            return _CELL_DATA[role](self.columns[index.column()], self.shown[index.row()])
        return None

    def _arrange(self) -> None:
        rows = self._rows
        if self._words:
            self._texts = self._texts or [
                "\t".join(column.text_of(row) for column in self.columns).casefold() for row in rows
            ]
            found: Sequence[int] = range(len(rows))
            for word in self._words:
                found = [number for number in found if word in self._texts[number]]
            rows = [rows[number] for number in found]
        column, descending = self._order
        if column >= 0:
            value = self.columns[column].value
            rows = sorted(rows, key=lambda row: ((key := value(row)) is not None, key), reverse=descending)
        self.beginResetModel()
        self.shown = rows
        self.endResetModel()


class TableView(QTableView):
    """The look and the copying. `DataTable` adds the filter, the sorting and the signals."""

    def __init__(self, name: str, model: RowModel[Any]) -> None:
        super().__init__()
        self.setModel(model)
        prepare_item_view(self, name)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setResizeContentsPrecision(30)
        self.least_row_height = self.verticalHeader().defaultSectionSize()
        self._model = model
        # By column: the width of its longest word, and of its longest text.
        self._stretching = {number: (0, 1) for number, column in enumerate(model.columns) if column.stretch}
        for number in self._stretching:
            self.horizontalHeader().setSectionResizeMode(number, QHeaderView.ResizeMode.Fixed)
        self.horizontalHeader().sectionResized.connect(self._note_width)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._share_width()
        super().resizeEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        """With word wrap, only the rows in sight are measured."""
        row = self.rowAt(0) if self.wordWrap() else -1
        while 0 <= row < self.model().rowCount() and self.rowViewportPosition(row) < self.viewport().height():
            self.setRowHeight(row, self.wrapped_height(row))
            row += 1
        super().paintEvent(event)

    def wrapped_height(self, row: int) -> int:
        model, metrics, lines = self._model, self.fontMetrics(), 1
        for number, column in enumerate(model.columns):
            if column.stretch and (room := self.columnWidth(number) - 8) > 0:
                text = column.text_of(model.shown[row])
                box = metrics.boundingRect(0, 0, room, 0, Qt.TextFlag.TextWordWrap, text)
                lines = max(lines, min(round(box.height() / metrics.lineSpacing()), _MOST_LINES))
        return self.least_row_height + (lines - 1) * (metrics.lineSpacing() + 1)

    def fit_columns(self) -> None:
        """One that stretches may wrap its text, but keeps room for each word, such as `solve.c:120`."""
        rows = self._model.shown[:_ROWS_MEASURED]
        for number, column in enumerate(self._model.columns):
            texts = [column.title, *(() if column.numeric else map(column.text_of, rows))]
            wanted = max(self.sizeHintForColumn(number) + 8, self._width_of(texts))
            if column.stretch:
                word = self._width_of(" ".join(texts).split()) + 24 * bool(column.icon)
                self._stretching[number] = min(word, _WIDEST_WORD), min(max(wanted, word), WIDEST_COLUMN)
            else:
                self.setColumnWidth(number, min(wanted, WIDEST_COLUMN))
        self._share_width()

    def _width_of(self, texts: list[str]) -> int:
        return max(map(self.fontMetrics().horizontalAdvance, nlargest(5, texts, key=len)), default=0) + 16

    def _note_width(self, column: int) -> None:
        if column not in self._stretching:
            self._share_width()

    def _share_width(self) -> None:
        """Evenly among the columns that stretch, but what one does not need goes to the others."""
        shown = {
            number: sizes for number, sizes in self._stretching.items() if not self.isColumnHidden(number)
        }
        others = self.horizontalHeader().length() - sum(map(self.columnWidth, shown))
        spare = max(self.viewport().width() - others - sum(least for least, _ in shown.values()), 0)
        modest_first = sorted(shown.items(), key=lambda item: item[1][1] - item[1][0])
        for done, (number, (least, wanted)) in enumerate(modest_first):
            left = len(shown) - done
            extra = spare if left == 1 else min(wanted - least, spare // left)
            self.setColumnWidth(number, least + extra)
            spare -= extra


class DataTable(QWidget, Generic[Row]):
    """Shows any sequence of values. The signals carry a row, and only the user's actions emit them."""

    row_selected = Signal(object)
    row_activated = Signal(object)  # double click or Enter

    def __init__(
        self,
        name: str,
        columns: Sequence[Column[Row]],
        *,
        filterable: bool = False,
        controls: Sequence[QWidget] = (),
    ) -> None:
        """`name` is for screen readers. `controls` go beside the filter box."""
        super().__init__()
        self.model = RowModel(columns, self)
        self.view = TableView(name, self.model)
        self.filter = search_box(f"Filter {name.lower()}")
        self._quiet = self._fitted = False
        self._last_current: Row | None = None
        header = self.view.horizontalHeader()
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorClearable(True)
        self.view.setSortingEnabled(True)
        self.view.setWordWrap(any(column.stretch for column in columns))
        header.setStretchLastSection(not self.view.wordWrap())
        bar = control_bar(self.filter, *controls)
        stacked(bar, self.view, into=self)
        self.filter.setVisible(filterable)
        bar.setVisible(filterable or bool(controls))
        self.filter_by(self.filter)
        self.model.modelReset.connect(self._find_again)
        self.view.selectionModel().currentRowChanged.connect(self._note_current)
        self.view.activated.connect(lambda index: self.row_activated.emit(self.rows[index.row()]))

    @property
    def rows(self) -> Sequence[Row]:
        """As shown: filtered and sorted."""
        return self.model.shown

    @property
    def current_row(self) -> Row | None:
        index = self.view.currentIndex()
        return self.rows[index.row()] if index.isValid() else None

    def filter_by(self, box: QLineEdit) -> None:
        box.textChanged.connect(self.model.set_filter)
        box.returnPressed.connect(self._enter_rows)

    def set_rows(self, rows: Sequence[Row], *, refit: bool = False) -> None:
        """Keeps the filter, the order and the scroll position. Unless `refit`, the columns' widths too."""
        position = self.view.verticalScrollBar().value()
        self._last_current = None
        self.model.set_rows(rows)
        self.view.verticalScrollBar().setValue(position)
        for number, column in enumerate(self.model.columns):
            if column.optional:
                self.view.setColumnHidden(number, all(column.value(row) is None for row in rows))
        if refit or not self._fitted:
            self.view.fit_columns()
        self._fitted = len(rows) > 0

    def select_where(self, wanted: Callable[[Row], bool]) -> None:
        """Selects the first such row, or none, without a signal."""
        number = next((number for number, row in enumerate(self.rows) if wanted(row)), -1)
        self._quiet = True
        self.view.setCurrentIndex(self.model.index(number, 0))
        self._quiet = False

    def _find_again(self) -> None:
        """Sorting and filtering keep the current row."""
        if (last := self._last_current) is not None:
            self.select_where(lambda row: row is last)
            self._last_current = last

    def _enter_rows(self) -> None:
        if self.rows and self.view.focusPolicy() != Qt.FocusPolicy.NoFocus:
            self.view.setCurrentIndex(self.model.index(max(self.view.currentIndex().row(), 0), 0))
            self.view.setFocus()

    def _note_current(self, index: QModelIndex) -> None:
        self._last_current = self.rows[index.row()] if index.isValid() else None
        if index.isValid() and not self._quiet:
            self.row_selected.emit(self.rows[index.row()])


def search_box(purpose: str) -> QLineEdit:
    """`/` and Ctrl+F go to the nearest visible one of these."""
    box = QLineEdit(placeholderText=purpose, clearButtonEnabled=True)
    box.setObjectName("search")
    return described(box, purpose)


def prepare_item_view(view: QAbstractItemView, name: str) -> None:
    """Gives a table, tree or list the common look, and Copy."""
    view.setAccessibleName(name)
    view.setFrameShape(QFrame.Shape.NoFrame)
    view.setAlternatingRowColors(True)
    view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
    view.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
    clipboard = QGuiApplication.clipboard()
    add_to_menu(view, "Copy", QKeySequence.StandardKey.Copy, lambda: clipboard.setText(selected_text(view)))


def selected_text(view: QAbstractItemView) -> str:
    """The selected rows with tabs between their cells, under the headings if there are several."""
    model = view.model()
    columns = range(model.columnCount())
    blocks = sorted(view.selectionModel().selection().toList(), key=lambda block: block.top())
    rows = ((row, block.parent()) for block in blocks for row in range(block.top(), block.bottom() + 1))
    table = [
        [model.index(row, column, parent).data() for column in columns]
        for row, parent in islice(rows, MOST_ROWS_COPIED)
    ]
    left_out = sum(block.height() for block in blocks) - len(table)
    if len(table) > 1 and len(columns) > 1:
        table.insert(0, [model.headerData(column, Qt.Orientation.Horizontal) for column in columns])
    lines = [
        "\t".join("" if cell is None else str(cell).translate(_ONE_CELL) for cell in row) for row in table
    ]
    if left_out:
        lines.append(f"({left_out:,} more rows were not copied. File > Export writes a whole trace.)")
    return "\n".join(lines)
