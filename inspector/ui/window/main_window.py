"""Puts the window together, and takes the events that belong to all of it."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import QMimeData, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget

from inspector.model.finding import Severity
from inspector.ui import theme
from inspector.ui.session.names import name_of_files
from inspector.ui.session.session import Session
from inspector.ui.settings import Settings
from inspector.ui.summary.findings import go_to_finding, go_to_next_finding
from inspector.ui.theme import Scheme
from inspector.ui.widgets import focus
from inspector.ui.widgets.banner import Banner
from inspector.ui.widgets.text import unquoted
from inspector.ui.widgets.time_axis import press_key
from inspector.ui.widgets.view import stacked
from inspector.ui.window.commands import Commands, title_of
from inspector.ui.window.documents import Documents
from inspector.ui.window.palette import Choice, Palette
from inspector.ui.window.status_bar import StatusBar
from inspector.ui.window.welcome import WelcomePage
from inspector.ui.window.workbench import Workbench
from inspector.ui.workspace import Workspace

FIRST_SIZE = QSize(1480, 900)


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.settings = Settings()
        theme.set_zoom(self.settings.zoom)
        self._follow_scheme()
        self.workspace = workspace = Workspace(self)
        self.session = session = Session(workspace)
        self.bench = Workbench(session, self.settings)
        self.documents = Documents(self, session, self.bench, self.settings)
        self.problem, self.note = Banner(Severity.ERROR), Banner(Severity.NOTE)
        self.welcome = WelcomePage(self.documents)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self.bench)
        self.setCentralWidget(stacked(self.problem, self.note, self._pages))

        self.status = StatusBar(session)
        self.setStatusBar(self.status)
        self.command_palette = Palette(self)
        self.commands = Commands(self, session, self.bench, self.documents, self.settings.scheme)
        self.focus_ring = focus.FocusRing(self)

        for banner in (self.problem, self.note):
            banner.button.offer("Copy", banner.copy)
        self.commands.search_wanted.connect(self.search)
        self.commands.palette_wanted.connect(self.show_palette)
        self.commands.next_panel_wanted.connect(self.focus_next_panel)
        self.commands.finding_wanted.connect(partial(go_to_next_finding, workspace))
        self.commands.scheme_chosen.connect(self.set_scheme)
        self.documents.noted.connect(self.note.set_text)
        for signal in (session.opened, self.note.dismissed):
            signal.connect(partial(self.note.set_text, ""))
        self.problem.dismissed.connect(partial(session.report, None))
        workspace.jobs.failed.connect(session.report)
        session.changed.connect(self._show_state)
        self.bench.functions.symbols_wanted.connect(self.documents.add_files)
        theme.notifier().changed.connect(self._save_zoom)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_scheme)
        if not self.restoreGeometry(self.settings.state("geometry")):
            room = self.screen().availableSize()
            self.resize(room.boundedTo(FIRST_SIZE))
            if room.boundedTo(FIRST_SIZE * 1.05) != FIRST_SIZE * 1.05:  # with its frame, it would not fit
                self.setWindowState(Qt.WindowState.WindowMaximized)
        self.setStyleSheet(theme.style_sheet())
        self._show_state()

    def set_scheme(self, scheme: Scheme) -> None:
        self.settings.set_scheme(scheme)
        self._follow_scheme()

    def search(self) -> None:
        if box := self.bench.nearest_search_box():
            box.setFocus(Qt.FocusReason.ShortcutFocusReason)
            box.selectAll()
        else:
            self.show_palette()

    def show_palette(self) -> None:
        self.command_palette.offer(list(self._choices()))

    def focus_next_panel(self) -> None:
        """Tab alone would take dozens of presses to cross a view."""
        bench = self.bench
        focus.enter_next(
            [self.commands.toolbar, bench.source, bench.panes, bench.pages, bench.options, bench.time_bar]
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not (self.workspace.trace and press_key(self.workspace, event)):
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.BackButton:
            self.bench.history.back()
        elif event.button() == Qt.MouseButton.ForwardButton:
            self.bench.history.forward()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(_local_files(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        # Afterwards, so that a question does not hold up the program that the files came from.
        QTimer.singleShot(0, self, partial(self.documents.open, _local_files(event.mimeData())))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.documents.may_discard():
            event.ignore()
            return
        self.settings.set_state("geometry", self.saveGeometry())
        self.hide()
        self.workspace.jobs.close()
        event.accept()

    def _choices(self) -> Iterator[Choice]:
        for action in self.commands.actions:
            if action.isEnabled():
                yield Choice(title_of(action), action.shortcut().toString(), action.trigger)
        for finding in self.workspace.findings:
            yield Choice(
                unquoted(finding.message), finding.kind, partial(go_to_finding, self.workspace, finding)
            )
        for entry in self.documents.recent:
            yield Choice(name_of_files(entry.files), "recent", partial(self.documents.open, entry.files))
        for function in self.bench.functions.entries:
            yield Choice(function.label, "function", partial(self.bench.functions.choose, function))

    def _save_zoom(self) -> None:
        self.settings.set_zoom(theme.notifier().zoom)

    def _follow_scheme(self) -> None:
        scheme, system = self.settings.scheme, QGuiApplication.styleHints().colorScheme()
        theme.apply(system == Qt.ColorScheme.Dark if scheme is Scheme.SYSTEM else scheme is Scheme.DARK)

    def _show_state(self) -> None:
        session = self.session
        self.setWindowTitle(f"{session.title}[*] - IR Inspector" if session.title else "IR Inspector[*]")
        self.setWindowModified(session.is_worth_saving and not self.documents.examples.current)
        self.problem.set_text(str(session.problem or ""))
        page = self.bench if session.title else self.welcome
        if page is not self._pages.currentWidget():
            self._pages.setCurrentWidget(page)
            if session.title:
                self.bench.pages.take_focus()
            else:
                focus.enter(page)


def _local_files(data: QMimeData) -> list[str]:
    return [url.toLocalFile() for url in data.urls() if url.isLocalFile()]
