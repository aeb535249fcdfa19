"""Where the panels stand around the views."""

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QWidget

from inspector.ui import theme
from inspector.ui.settings import Settings
from inspector.ui.tabs import Tab
from inspector.ui.widgets.controls import flat_button
from inspector.ui.widgets.icons import ThemedIcon
from inspector.ui.widgets.text import heading
from inspector.ui.widgets.view import control_bar
from inspector.ui.workspace import Workspace

Area = Qt.DockWidgetArea
_PLACES = {
    Tab.FUNCTIONS: Area.LeftDockWidgetArea,
    Tab.FINDINGS: Area.BottomDockWidgetArea,
    Tab.OUTPUT: Area.BottomDockWidgetArea,
    Tab.OPTIONS: Area.RightDockWidgetArea,
}
_LOW_LINES = 5  # of text: the height of the bottom panels while they are empty


class Dock(QDockWidget):
    def __init__(self, tab: Tab, panel: QWidget) -> None:
        super().__init__(tab)
        self.setObjectName(tab.name.title())  # in the saved layout
        self.setWidget(panel)
        self.heading = heading(tab)
        self._close = flat_button(f"Hide {tab}", "Hide. The View menu brings it back.")
        self._close.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._close.setFixedSize(16, 16)
        self._close.clicked.connect(self.toggleViewAction().trigger)
        self.setTitleBarWidget(control_bar(self.heading, None, self._close))
        ThemedIcon(self._close, "close")

    def paintEvent(self, event: QPaintEvent) -> None:
        """With a title bar of our own, a floating one gets no frame from the desktop."""
        if self.isFloating():
            with QPainter(self) as painter:
                painter.setPen(theme.colours().muted)
                painter.drawRect(self.rect().adjusted(0, 0, -1, -1))


class Docks(QObject):
    def __init__(
        self, window: QMainWindow, workspace: Workspace, settings: Settings, panels: dict[Tab, QWidget]
    ) -> None:
        super().__init__(window)
        self.by_tab = {tab: Dock(tab, panel) for tab, panel in panels.items()}
        self._window, self._workspace, self._settings = window, workspace, settings
        self._shown = False
        self._full_height: int | None = None  # to go back to, while the bottom panels are low
        for tab, dock in self.by_tab.items():
            window.addDockWidget(_PLACES[tab], dock)
            dock.hide()
        workspace.findings_changed.connect(self._count_findings)
        workspace.selected_range_changed.connect(self._count_findings)
        workspace.findings_changed.connect(self._fit_bottom)
        workspace.trace_changed.connect(self._fit_bottom)
        workspace.trace_grew.connect(self._fit_bottom)

    def show(self) -> None:
        """As the user last left them."""
        if not self._shown:
            self._shown = True
            if not self._window.restoreState(self._settings.state("layout")):
                self.reset()
            self._fit_bottom()

    def hide(self) -> None:
        if self._shown:
            self._shown = False
            self._raise_bottom()
            self._settle()
            self._settings.set_state("layout", self._window.saveState())
            for dock in self.by_tab.values():
                dock.hide()

    def reset(self) -> None:
        window, docks = self._window, self.by_tab
        window.setCorner(Qt.Corner.BottomRightCorner, Area.RightDockWidgetArea)
        for tab, dock in docks.items():
            dock.setFloating(False)
            window.addDockWidget(_PLACES[tab], dock)
            dock.setVisible(tab is not Tab.OPTIONS)
        width, across = window.width(), Qt.Orientation.Horizontal
        window.resizeDocks([docks[Tab.FUNCTIONS]], [max(190, width // 8)], across)
        window.resizeDocks([docks[Tab.FINDINGS], docks[Tab.OUTPUT]], [width * 3 // 4, width // 4], across)
        self._set_bottom_height(window.height() * 2 // 9)
        self._full_height = None
        self._fit_bottom()

    def _bottom(self) -> list[QDockWidget]:
        docks = (dock for dock in self.by_tab.values() if not dock.isHidden() and not dock.isFloating())
        return [dock for dock in docks if self._window.dockWidgetArea(dock) == Area.BottomDockWidgetArea]

    def _fit_bottom(self) -> None:
        """Until there is a finding or some output, the views have the room. A new run keeps the height."""
        workspace = self._workspace
        if not self._shown:
            return
        if workspace.findings or (workspace.trace and workspace.trace.output):
            self._raise_bottom()
        elif self._full_height is None and not workspace.earlier and (bottom := self._bottom()):
            self._settle()
            self._full_height = bottom[0].height()
            self._set_bottom_height(_LOW_LINES * self._window.fontMetrics().height())

    def _raise_bottom(self) -> None:
        if self._full_height is not None:
            self._set_bottom_height(self._full_height)
            self._full_height = None

    def _set_bottom_height(self, height: int) -> None:
        if bottom := self._bottom():
            self._window.resizeDocks(bottom[:1], [height], Qt.Orientation.Vertical)

    def _settle(self) -> None:
        if layout := self._window.layout():
            layout.activate()

    def _count_findings(self) -> None:
        shown, total = len(self._workspace.findings_in_range), len(self._workspace.findings)
        count = f"{total:,}" if shown == total else f"{shown:,} of {total:,}"
        self.by_tab[Tab.FINDINGS].heading.setText(f"{Tab.FINDINGS} ({count})" if total else Tab.FINDINGS)
