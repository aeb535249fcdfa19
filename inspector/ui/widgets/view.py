"""What every page and pane is built on."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QSize, Qt, QTimer, SignalInstance
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QScrollArea,
    QSplitter,
    QStackedLayout,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from inspector.ui import theme
from inspector.ui.widgets.controls import OfferButton, described
from inspector.ui.widgets.text import heading, plain_label, unquoted
from inspector.ui.workspace import Workspace

ANY_SIZE = (1 << 24) - 1  # as a maximum
_LOW = 400


class View(QWidget):
    """Lay the view out in `self.body`. A hint takes its place while there is nothing to show."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.body = QWidget()
        self.hint = EmptyHint()
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.body)
        self._pages.addWidget(self.hint)
        workspace.cleared.connect(self._let_go)

    def refresh_on(self, refresh: Callable[[], object], *signals: SignalInstance) -> None:
        """Calls `refresh` when first shown, then once after each burst of `signals`, never while hidden."""
        Refresher(self, refresh, signals)

    def show_hint(self, title: str, advice: str = "", *, offer_run: bool = False) -> None:
        """Says what is missing, and what to do about it."""
        self.hint.set_text(title, advice)
        self.hint.button.offer("Run" if offer_run and self.workspace.can_run else "", self._request_run)
        self._pages.setCurrentWidget(self.hint)

    def show_body(self) -> None:
        self._pages.setCurrentWidget(self.body)

    @property
    def is_low(self) -> bool:
        """As above another view in Compare, on a small screen. It then shows one thing at a time."""
        return self.height() < _LOW

    @property
    def hint_text(self) -> str:
        """Empty while the body shows."""
        return self.hint.text() if self._pages.currentWidget() is self.hint else ""

    def _let_go(self) -> None:
        """A hidden view would keep the closed trace in memory until it was next shown."""
        for refresher in self.findChildren(Refresher):
            refresher.catch_up_if_used()

    def _request_run(self) -> None:
        if self.workspace.confirm_options():
            self.workspace.run_requested.emit(False)


class Refresher(QObject):
    """`View.refresh_on`, for any widget."""

    def __init__(
        self, widget: QWidget, refresh: Callable[[], object], signals: tuple[SignalInstance, ...]
    ) -> None:
        super().__init__(widget)
        self._widget, self._refresh = widget, refresh
        self._stale, self._used = True, False
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._catch_up)
        widget.installEventFilter(self)
        for signal in signals:
            signal.connect(self._note_change)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show:
            self._catch_up()
        return False

    def catch_up_if_used(self) -> None:
        """Even while hidden. It then stays stale, as a refresh may count on being seen."""
        if self._stale and self._used:
            self._used = self._widget.isVisible()
            self._stale = not self._used
            self._refresh()

    def _note_change(self) -> None:
        self._stale = True
        self._timer.start()

    def _catch_up(self) -> None:
        if self._stale and self._widget.isVisible():
            self._stale, self._used = False, True
            self._refresh()


class EmptyHint(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._title = heading("", 1.25)
        self._advice = plain_label(muted=True)
        self._advice.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.button = OfferButton()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2 * theme.MARGIN, 0, 2 * theme.MARGIN, 0)
        layout.addStretch(2)
        for label in (self._title, self._advice):
            label.setWordWrap(True)
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
            layout.addWidget(label)
        layout.addWidget(self.button, alignment=Qt.AlignmentFlag.AlignCenter)
        layout.addStretch(3)

    def set_text(self, title: str, advice: str = "") -> None:
        self._title.setText(title)
        self._advice.setText(unquoted(advice))

    def text(self) -> str:
        return f"{self._title.text()}\n{self._advice.text()}".strip()


def control_bar(*widgets: QWidget | None, stretch: QWidget | None = None) -> QWidget:
    """A row of controls above a view or pane. None takes the spare width, or else `stretch` does."""
    bar = QWidget()
    layout = QHBoxLayout(bar)
    layout.setContentsMargins(theme.MARGIN, theme.MARGIN // 2, theme.MARGIN, theme.MARGIN // 2)
    layout.setSpacing(theme.MARGIN)
    for widget in widgets:
        if widget is None:
            layout.addStretch()
        else:
            layout.addWidget(widget, int(widget is stretch))
    return bar


def stacked(
    *widgets: QWidget, into: QWidget | None = None, across: bool = False, stretch: QWidget | None = None
) -> QWidget:
    """With no gaps. `stretch`, or else the last, takes the spare height. `across`, all are equally wide."""
    box = into or QWidget()
    layout = QHBoxLayout(box) if across else QVBoxLayout(box)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    for widget in widgets:
        layout.addWidget(widget, stretch=int(across or widget is (stretch or widgets[-1])))
    return box


def title_bar(title: str, *controls: QWidget | None) -> QWidget:
    """All have one height, whatever they hold, so that the panes' lines are level."""
    bar = control_bar(heading(title), *controls)
    bar.setFixedHeight(bar.fontMetrics().height() + 2 * theme.MARGIN)
    return bar


def scrolled(content: QWidget) -> QScrollArea:
    area = described(QScrollArea(widgetResizable=True), content.accessibleName())
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidget(content)
    return area


def pane(title: str, content: QWidget, *controls: QWidget) -> QWidget:
    """`content` under a heading, with `controls` at the heading's right."""
    return stacked(control_bar(heading(title), None, *controls), content)


def tabbed(name: str, pages: dict[str, QWidget]) -> QTabWidget:
    """`pages` by title. Compare turns the namesake on its other side to the same page."""
    tabs = QTabWidget(documentMode=True)
    tabs.setFocusProxy(None)  # type: ignore[arg-type]
    tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # or the Tab key would stop at its bar twice
    for widget in (tabs, tabs.tabBar()):
        widget.setAccessibleName(name)
    for title, page in pages.items():
        tabs.addTab(page, title)
    return tabs


class _Splitter(QSplitter):
    def __init__(self, shares: list[int], least_width: int) -> None:
        super().__init__()
        self._shares, self._least_width = shares, least_width

    def turn(self, vertical: bool) -> None:
        self.setOrientation(Qt.Orientation.Vertical if vertical else Qt.Orientation.Horizontal)
        self.setSizes([share * 1000 for share in self._shares])

    def minimumSizeHint(self) -> QSize:
        """Or it could never become narrow enough to turn."""
        return QSize(0, 0) if self._least_width else super().minimumSizeHint()

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_narrow = self.width() < self._least_width
        if self._least_width and is_narrow != (self.orientation() == Qt.Orientation.Vertical):
            self.turn(is_narrow)
        super().resizeEvent(event)


def splitter(
    name: str, *shares: tuple[QWidget, int], vertical: bool = False, least_width: int = 0
) -> QSplitter:
    """The window remembers its sizes by its `name`. Below `least_width` it turns vertical."""
    split = _Splitter([share for _, share in shares], least_width)
    split.setObjectName(name)
    for index, (widget, share) in enumerate(shares):
        split.addWidget(widget)
        split.setStretchFactor(index, share)
    split.turn(vertical)
    return split
