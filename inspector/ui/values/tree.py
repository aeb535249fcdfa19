"""A frame's variables, which expand."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from inspector.model.values import Variable
from inspector.ui import theme
from inspector.ui.values.debugger import Debugger
from inspector.ui.widgets.controls import on_key
from inspector.ui.widgets.table import prepare_item_view
from inspector.ui.widgets.text import plain_tooltip

PARTS_AT_ONCE = 100
_NAME, _VALUE, _KIND, _TYPE = range(4)
_VARIABLE, _MORE_OF = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.UserRole + 1
_WIDEST = {_NAME: 0.3, _KIND: 0.25, _TYPE: 0.2}  # as a share of the width


class VariableTree(QTreeWidget):
    chosen = Signal()  # `current` is another

    def __init__(self, debugger: Debugger) -> None:
        super().__init__()
        self.setUniformRowHeights(True)
        self.setIndentation(14)
        prepare_item_view(self, "Variables")
        self.setHeaderLabels(["Name", "Value", "Kind", "Type"])
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(_VALUE, QHeaderView.ResizeMode.Stretch)
        self._debugger = debugger
        self._items: dict[str, QTreeWidgetItem] = {}  # by expression
        self._texts: dict[str, str] = {}
        self._earlier: dict[str, str] = {}  # at the moment before, in the same function
        self._shown: object = None
        self._wanted = ""
        self.itemExpanded.connect(self._expand)
        self.itemCollapsed.connect(
            lambda item: debugger.expanded.pop(item.data(0, _VARIABLE).expression, None)
        )
        self.itemActivated.connect(self._show_more)
        self.itemClicked.connect(self._show_more)
        self.currentItemChanged.connect(self._note_choice)
        on_key(self, "Del", self._forget_typed)

    @property
    def current(self) -> Variable | None:
        item = self.currentItem()
        return item.data(0, _VARIABLE) if item else None

    def want(self, expression: str) -> None:
        """It becomes the current one once it is there."""
        self._wanted = expression

    def fill(self) -> None:
        """Values that the last move changed stand out."""
        sight, position = self._debugger.sight, self.verticalScrollBar().value()
        shown = sight and (sight.moment, sight.frame)
        if shown != self._shown:
            self._earlier, self._shown = self._texts, shown
        with QSignalBlocker(self):
            self.clear()
            self._items, self._texts = {}, {}
            for variable in (*sight.typed, *sight.variables) if sight else ():
                self._add(self.invisibleRootItem(), variable)
            if item := self._items.get(self._wanted):
                self.setCurrentItem(item)
        for column, share in _WIDEST.items():
            wanted = max(self.sizeHintForColumn(column), self.header().sectionSizeHint(column)) + theme.MARGIN
            self.setColumnWidth(column, min(wanted, int(share * self.width())))
        self.doItemsLayout()
        self.verticalScrollBar().setValue(position)

    def _add(self, parent: QTreeWidgetItem, variable: Variable) -> None:
        sight, colours = self._debugger.sight, theme.colours()
        assert sight
        kind = variable.sharing if variable.role in (None, "local") else f"{variable.sharing} {variable.role}"
        item = QTreeWidgetItem(
            parent, [variable.name, variable.text, kind.strip() or variable.role or "", variable.type]
        )
        item.setData(0, _VARIABLE, variable)
        self._items.setdefault(variable.expression, item)
        self._texts[key := f"{sight.place and sight.place.function}\n{variable.expression}"] = variable.text
        for column in (_NAME, _VALUE):
            item.setFont(column, theme.code_font())
        for column in (_NAME, _VALUE, _KIND, _TYPE):
            item.setToolTip(column, plain_tooltip(item.text(column)))
        for column in (_TYPE, *[_VALUE] * bool(variable.error), *[_KIND] * (not variable.sharing)):
            item.setForeground(column, colours.muted)
        if self._earlier.get(key, variable.text) != variable.text:
            item.setBackground(_VALUE, colours.match)
        if variable.parts:
            item.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
        if variable.expression in sight.parts and variable.expression in self._debugger.expanded:
            parts = sight.parts[variable.expression]
            for part in parts:
                self._add(item, part)
            if (more := variable.parts - len(parts)) > 0:
                rest = QTreeWidgetItem(item, ["…", f"Show more of the other {more:,}"])
                rest.setData(0, _MORE_OF, variable.expression)
                rest.setForeground(_VALUE, colours.accent)
            item.setExpanded(True)

    def _expand(self, item: QTreeWidgetItem) -> None:
        self._debugger.expanded.setdefault(item.data(0, _VARIABLE).expression, PARTS_AT_ONCE)
        self._debugger.look_again()

    def _show_more(self, item: QTreeWidgetItem) -> None:
        if expression := item.data(0, _MORE_OF):
            self._debugger.expanded[expression] += PARTS_AT_ONCE
            self._debugger.look_again()

    def _note_choice(self) -> None:
        if variable := self.current:
            self._wanted = variable.expression
            self.chosen.emit()

    def _forget_typed(self) -> None:
        if (
            (variable := self.current)
            and variable.role is None
            and variable.expression in self._debugger.typed
        ):
            self._debugger.typed.remove(variable.expression)
            self._debugger.look_again()
