"""How the window's room is shared: the source and its panes on the left, and the pages on the right."""

from PySide6.QtCore import QByteArray
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QSplitter, QWidget

from inspector.ui import theme
from inspector.ui.settings import Settings
from inspector.ui.source.view import SourceView
from inspector.ui.widgets.view import splitter, stacked
from inspector.ui.window.panes import Panes

SOURCE_SHARE = 0.42  # of the width, where that is more than the source needs
MOST_SOURCE_SHARE = 0.62
PANES_ALONE_SHARE = 0.3
PANES_SHARE = 0.3  # of the height, where that leaves the source enough
LOWEST_PANES = 90


class Arrangement(QWidget):
    """Sizes follow the window until the user drags a splitter."""

    def __init__(self, source: SourceView, panes: Panes, pages: QWidget, settings: Settings) -> None:
        super().__init__()
        self._source, self._panes, self._settings = source, panes, settings
        self.source_switch = QAction("S&ource", self, checkable=True, checked=True)
        self.panes_switch = QAction("&Panes", self, checkable=True)
        self.panes_switch.setChecked(settings.state("layout/panes hidden").isEmpty())
        self._left = splitter("source and panes", (source, 1), (panes, 0), vertical=True)
        self._whole = splitter("source and pages", (self._left, 1), (pages, 1))
        for part in (source, panes, pages):
            part.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        stacked(self._whole, into=self)
        for split in (self._left, self._whole):
            split.setChildrenCollapsible(False)
        self.remember_splitters(self)
        panes.close_wanted.connect(self.panes_switch.trigger)
        self.panes_switch.toggled.connect(self._save_panes)
        for signal in (source.reshaped, panes.changed, theme.notifier().changed):
            signal.connect(self._arrange)
        for switch in (self.source_switch, self.panes_switch):
            switch.toggled.connect(self._arrange)

    def remember_splitters(self, inside: QWidget) -> None:
        for split in inside.findChildren(QSplitter):
            if split.objectName():
                split.restoreState(self._settings.state(_key(split)))
                split.splitterMoved.connect(self._save_splitter)

    def reset(self) -> None:
        self._settings.forget_layout()
        for switch in (self.source_switch, self.panes_switch):
            switch.setChecked(True)
        self._arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        is_on = self.source_switch.isChecked()
        has_source = is_on and bool(self._source.sources.texts)
        has_panes = is_on and self.panes_switch.isChecked() and not self._panes.is_empty
        self._source.setVisible(has_source)
        self._panes.setVisible(has_panes)
        self._left.setVisible(has_source or has_panes)
        width, height, wanted = self.width(), self.height(), self._source.wanted_size
        left = min(max(wanted.width(), width * SOURCE_SHARE), width * MOST_SOURCE_SHARE)
        self._share(self._whole, left if has_source else width * PANES_ALONE_SHARE, width)
        lower = max(min(height * PANES_SHARE, height - wanted.height() - 1), LOWEST_PANES)
        self._share(self._left, height - lower, height)

    def _share(self, split: QSplitter, first: float, total: int) -> None:
        if self._settings.state(_key(split)).isEmpty():
            split.setSizes([round(first), total - round(first) - split.handleWidth()])

    def _save_splitter(self) -> None:
        split = self.sender()
        assert isinstance(split, QSplitter)
        self._settings.set_state(_key(split), split.saveState())

    def _save_panes(self, shown: bool) -> None:
        self._settings.set_state("layout/panes hidden", QByteArray(b"" if shown else b"yes"))


def _key(split: QSplitter) -> str:
    return f"layout/{split.objectName()}"
