"""The views, under two rows of titles: a tab for each of the user's questions, and the tab's pages."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QTabBar, QWidget

from inspector.ui import theme
from inspector.ui.lazy_views import SINGLE_VIEWS, LazyView, MakeView
from inspector.ui.tabs import TABS, Page, Tab
from inspector.ui.widgets.controls import described
from inspector.ui.widgets.icons import severity_icon
from inspector.ui.widgets.time_axis import TimeNavigation
from inspector.ui.widgets.view import View, stacked
from inspector.ui.workspace import Workspace

if TYPE_CHECKING:
    import inspector.ui.compare.view
    import inspector.ui.explore.view
    import inspector.ui.fix.view
    import inspector.ui.values.view
else:
    from inspector.late import package as inspector

VIEWS: dict[Page, MakeView] = {
    **SINGLE_VIEWS,
    Page.EXPLORE: inspector.ui.explore.view.ExploreView,
    Page.FIX: inspector.ui.fix.view.FixView,
    Page.VARIABLES: inspector.ui.values.view.VariablesView,
    Page.COMPARE: inspector.ui.compare.view.CompareView,
}
MAKING_PAUSE_MS = 30


class Pages(QWidget):
    changed = Signal()
    chosen = Signal()  # by the user
    made = Signal(QWidget)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._workspace = workspace
        self.tabs = described(QTabBar(expanding=False, iconSize=QSize(14, 14)), "Tabs")
        self.page_bars: list[QTabBar] = []  # by tab
        self._lazy: dict[Page, LazyView] = {}
        self._stack = QStackedWidget()
        for index, tab in enumerate(TABS):
            self.tabs.setTabToolTip(self.tabs.addTab(tab.title), f"{tab.question} (Ctrl+{index + 1})")
            bar = described(QTabBar(expanding=False), f"Pages of {tab.title}")
            bar.setObjectName("pages")
            self.page_bars.append(bar)
            for page in tab.pages:
                bar.addTab(page)
                self._lazy[page] = LazyView(VIEWS[page], workspace)
                self._lazy[page].made.connect(self.made)
                self._stack.addWidget(self._lazy[page])
        stacked(self.tabs, *self.page_bars, self._stack, into=self)
        for bar in (self.tabs, *self.page_bars):
            bar.currentChanged.connect(self._turn)
            bar.tabBarClicked.connect(self.chosen)
        for signal in (workspace.findings_changed, theme.notifier().changed):
            signal.connect(self._count_findings)
        self._turn()

    @property
    def page(self) -> Page:
        index = self.tabs.currentIndex()
        return TABS[index].pages[self.page_bars[index].currentIndex()]

    def view(self, page: Page | None = None) -> View:
        """The default is the one in front."""
        return self._lazy[page or self.page].view

    def make_views(self) -> None:
        """One at each turn of the event loop, so that none has to be made during a run."""
        if unmade := [page for page in self._lazy.values() if not page.is_made]:
            unmade[0].view.ensurePolished()
            QTimer.singleShot(MAKING_PAUSE_MS, self, self.make_views)

    def show_page(self, page: Page) -> None:
        index = next(index for index, tab in enumerate(TABS) if page in tab.pages)
        self.page_bars[index].setCurrentIndex(TABS[index].pages.index(page))
        self.tabs.setCurrentIndex(index)

    def choose_tab(self, tab: Tab) -> None:
        """If it is in front already, its next page."""
        index = TABS.index(tab)
        step = self.isVisible() and index == self.tabs.currentIndex()
        self.choose_page(tab.pages[(self.page_bars[index].currentIndex() + step) % len(tab.pages)])

    def choose_page(self, page: Page) -> None:
        self.chosen.emit()
        self.show_page(page)
        self.take_focus()

    def take_focus(self) -> None:
        """Where the arrow keys move the cursor: in what is drawn against time, or else in the page itself."""
        page = self._lazy[self.page]
        charts = (each.parent() for each in page.findChildren(TimeNavigation))
        shown = [each for each in charts if isinstance(each, QWidget) and each.isVisible()]
        max(shown, key=QWidget.height, default=page).setFocus(Qt.FocusReason.ShortcutFocusReason)

    def _turn(self) -> None:
        for index, bar in enumerate(self.page_bars):
            bar.setVisible(index == self.tabs.currentIndex() and bar.count() > 1)
        self._stack.setCurrentWidget(self._lazy[self.page])
        self.changed.emit()

    def _count_findings(self) -> None:
        findings = self._workspace.findings
        self.tabs.setTabText(0, TABS[0].title + f" ({len(findings):,})" * bool(findings))
        self.tabs.setTabIcon(0, severity_icon(findings[0].severity) if findings else QIcon())
