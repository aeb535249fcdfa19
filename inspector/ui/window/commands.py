"""The menus and the toolbar."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QSizePolicy, QToolBar, QToolButton, QWidget

from inspector.ui import theme
from inspector.ui.panels.option_controls import OptionControls
from inspector.ui.session.examples import load_examples
from inspector.ui.session.names import name_of_files
from inspector.ui.session.session import Session
from inspector.ui.tabs import TABS
from inspector.ui.theme import Scheme
from inspector.ui.widgets import dialogs, time_axis
from inspector.ui.widgets.icons import ThemedIcon
from inspector.ui.widgets.text import plain_label
from inspector.ui.window.documents import TRACE_FORMATS, Documents
from inspector.ui.window.workbench import Workbench

Keys = QKeySequence.StandardKey
Condition = Callable[[], object]
_INKS = {"run": "good", "check": "accent", "stop": "error"}  # by symbol


def title_of(action: QAction) -> str:
    return action.text().replace("&", "").partition("\t")[0].removesuffix("…")


class Commands(QObject):
    # What only the whole window can do.
    search_wanted = Signal()
    palette_wanted = Signal()
    next_panel_wanted = Signal()
    finding_wanted = Signal(int)  # 1 for the next, -1 for the previous
    scheme_chosen = Signal(object)

    def __init__(
        self,
        window: QMainWindow,
        session: Session,
        bench: Workbench,
        documents: Documents,
        scheme: Scheme,
    ) -> None:
        super().__init__(window)
        self._window, self._session, self._workspace = window, session, session.workspace
        self._bench, self._documents, self._first_scheme = bench, documents, scheme
        self._conditions: dict[QAction, Condition] = {}
        self._by_symbol: dict[str, QAction] = {}  # those that have an icon, by its name
        self.actions: list[QAction] = []
        for fill in (self._file_menu, self._run_menu, self._go_menu, self._view_menu, self._help_menu):
            fill()
        self.toolbar = self._toolbar()
        for signal in (self._session.changed, self._workspace.findings_changed, self._bench.history.changed):
            signal.connect(self._update)
        self._workspace.baseline_changed.connect(self._update)
        self._workspace.trace_changed.connect(self._update)
        self._update()

    def _add(
        self,
        menu: QMenu,
        text: str,
        run: Callable[[], object],
        *keys: Keys | str,
        when: Condition | None = None,
        symbol: str = "",
        tip: str = "",
    ) -> QAction:
        action = menu.addAction(text)
        action.triggered.connect(lambda: run())
        shortcuts = [QKeySequence(key) for key in keys]
        action.setShortcuts(list({key.toString(): key for key in shortcuts if not key.isEmpty()}.values()))
        hint = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(f"{tip or title_of(action)} ({hint})" if hint else tip)
        self._register(action, when, symbol)
        return action

    def _register(self, action: QAction, when: Condition | None, symbol: str) -> None:
        self.actions.append(action)
        if when:
            self._conditions[action] = when
        if symbol:
            self._by_symbol[symbol] = action
            ThemedIcon(action, symbol, _INKS.get(symbol, "text"))

    def _with_options(self, run: Callable[[], object]) -> Callable[[], object]:
        """A key, a menu or a toolbar button leaves the focus in the field that is being typed in."""
        return lambda: self._workspace.confirm_options() and run()

    def _is_open(self) -> bool:
        return bool(self._session.title)

    def _can_run(self) -> bool:
        return self._workspace.can_run

    def _has_trace(self) -> bool:
        return self._workspace.trace is not None

    def _file_menu(self) -> None:
        window, documents, add = self._window, self._documents, self._add
        menu = window.menuBar().addMenu("&File")
        add(menu, "&Open…", documents.choose_and_open, Keys.Open, symbol="open")
        add(menu, "Open Pro&ject…", documents.choose_project, "Ctrl+Shift+O")
        self._recent = menu.addMenu("Open Re&cent")
        self._recent.aboutToShow.connect(self._list_recent)
        examples = menu.addMenu("Open E&xample")
        for example in load_examples():
            add(examples, example.title, partial(documents.open_example, example))
        add_files, reload = map(self._with_options, (documents.add_files, self._session.reload))
        add(
            menu,
            "&Add Files or Symbols…",
            add_files,
            when=lambda: self._session.files and not self._workspace.project,
        )
        add(menu, "Re&load", reload, "Ctrl+Shift+R", when=lambda: self._session.files)
        add(menu, "&Record…", documents.record, symbol="record")
        menu.addSeparator()
        tip = "Save your edits, or else the run"
        add(menu, "&Save…", documents.save, Keys.Save, when=self._is_open, symbol="save", tip=tip)
        self._export_menu(menu.addMenu("Ex&port"))
        menu.addSeparator()
        add(menu, "Clos&e", documents.close, "Ctrl+W", when=self._is_open)
        add(menu, "&Quit", window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)

    def _export_menu(self, menu: QMenu) -> None:
        documents, add = self._documents, self._add
        for name, (text, _) in TRACE_FORMATS.items():
            add(menu, f"Trace as {text}…", partial(documents.export_trace, name), when=self._has_trace)
        menu.addSeparator()
        add(menu, "Findings as &SARIF…", documents.export_findings, when=self._is_open)
        add(menu, "Program Output as &Text…", documents.export_output, when=self._has_trace)
        menu.addSeparator()
        add(menu, "View as &PNG…", partial(documents.export_picture, ".png"), when=self._is_open)
        add(menu, "View as S&VG…", partial(documents.export_picture, ".svg"), when=self._is_open)

    def _run_menu(self) -> None:
        session, workspace, start, add = self._session, self._workspace, self._documents.run, self._add
        run, step = self._with_options(start), self._with_options(session.step)
        check = self._with_options(partial(start, check=True))
        menu = self._window.menuBar().addMenu("&Run")
        add(menu, "B&uild Project", session.project.build, "Ctrl+Shift+B", when=lambda: workspace.project)
        add(menu, "&Run", run, "F5", "Ctrl+R", when=self._can_run, symbol="run", tip="Run the program")
        add(menu, "&Check", check, "F7", when=self._can_run, symbol="check", tip="Run it, checking for races")
        pause = add(menu, "&Pause", session.runner.toggle_pause, "F8", symbol="pause", tip="Pause or resume")
        pause.setCheckable(True)
        self._conditions[pause] = lambda: session.runner.execution and not workspace.project
        tip = "Go on to the next runtime event"
        add(menu, "S&tep", step, "F10", when=lambda: session.can_step, symbol="step", tip=tip)
        add(menu, "&Stop", session.stop, "Shift+F5", when=lambda: session.running, symbol="stop")
        menu.addSeparator()
        add(menu, "&Keep as Baseline", session.keep_as_baseline, "Ctrl+B", when=self._is_open)
        add(menu, "&Drop Baseline", partial(workspace.set_baseline, None), when=lambda: workspace.baseline)

    def _go_menu(self) -> None:
        window, workspace, add = self._window, self._workspace, self._add
        history, menu = self._bench.history, window.menuBar().addMenu("&Go")
        add(menu, "&Back", history.back, "Alt+Left", when=history.can_go_back, symbol="back")
        add(menu, "&Forward", history.forward, "Alt+Right", when=history.can_go_forward, symbol="forward")
        menu.addSeparator()
        add(menu, "&Search", self.search_wanted.emit, "/", Keys.Find, when=self._is_open)
        add(menu, "Command &Palette…", self.palette_wanted.emit, "Ctrl+Shift+P", "Ctrl+P")
        for text, step, key in (("&Next Finding", 1, "F4"), ("P&revious Finding", -1, "Shift+F4")):
            add(menu, text, partial(self.finding_wanted.emit, step), key, when=lambda: workspace.findings)
        add(menu, "Next Pane&l", self.next_panel_wanted.emit, "F6", when=self._is_open)
        menu.addSeparator()
        for text, forward, key in (("Next L&ine", True, "F11"), ("Pre&vious Line", False, "Shift+F11")):
            add(menu, text, partial(self._bench.step_line, forward), key, when=self._has_trace)
        add(menu, "Pla&y", self._bench.time_bar.play.toggle, "Ctrl+Space", when=self._has_trace)
        # These letters are no shortcuts, so that the widget with the focus may have them first.
        for text, key in (("Zoom In", "W"), ("Zoom Out", "S"), ("Fit", "F"), ("Mark", "M")):
            press = partial(time_axis.navigate, workspace, ord(key))
            add(menu, text, press, when=self._has_trace).setText(f"{text}\t{key}")

    def _view_menu(self) -> None:
        window, add = self._window, self._add
        menu = window.menuBar().addMenu("&View")
        bench, layout = self._bench, self._bench.arrangement
        for number, tab in enumerate(TABS, 1):
            add(menu, tab.title, partial(bench.pages.choose_tab, tab), f"Ctrl+{number}", when=self._is_open)
        pages = menu.addMenu("Pa&ge")
        for page in (page for tab in TABS for page in tab.pages):
            add(pages, page, partial(bench.pages.choose_page, page), when=self._is_open)
        menu.addSeparator()
        for switch, key in (
            (layout.source_switch, "F9"),
            (layout.panes_switch, "Shift+F9"),
            (bench.options_switch, "Ctrl+,"),
        ):
            switch.setShortcut(key)
            menu.addAction(switch)
            self._register(switch, self._is_open, "options" if switch is bench.options_switch else "")
        bench.options_switch.setToolTip("All build and run options (Ctrl+,)")
        add(menu, "Reset &Layout", layout.reset, when=self._is_open)
        menu.addSeparator()
        add(menu, "Larger Code", lambda: theme.set_zoom(theme.notifier().zoom + 1), "Ctrl++", "Ctrl+=")
        add(menu, "Smaller Code", lambda: theme.set_zoom(theme.notifier().zoom - 1), "Ctrl+-")
        add(menu, "Normal Size of Code", partial(theme.set_zoom, 0), "Ctrl+0")
        menu.addSeparator()
        schemes = QActionGroup(self)
        for scheme in Scheme:
            action = add(menu, f"{scheme.title()} Theme", partial(self.scheme_chosen.emit, scheme))
            action.setCheckable(True)
            action.setChecked(scheme is self._first_scheme)
            schemes.addAction(action)

    def _help_menu(self) -> None:
        menu = self._window.menuBar().addMenu("&Help")
        self._add(menu, "&Keys", self._show_keys, "F1")
        about = self._add(menu, "&About", partial(dialogs.show_about, self._window))
        about.setMenuRole(QAction.MenuRole.AboutRole)

    def _toolbar(self) -> QToolBar:
        bar = self._window.addToolBar("Toolbar")
        bar.setObjectName("toolbar")
        bar.setMovable(False)
        bar.setIconSize(QSize(16, 16))
        bar.toggleViewAction().setVisible(False)
        controls = OptionControls(self._workspace, self)
        spacer = QWidget()
        spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)

        def add_buttons(*symbols: str, labelled: bool) -> None:
            for symbol in symbols:
                bar.addAction(self._by_symbol[symbol])
                button = bar.widgetForAction(self._by_symbol[symbol])
                if labelled and isinstance(button, QToolButton):
                    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)

        add_buttons("open", "save", "back", "forward", labelled=False)
        bar.addSeparator()
        add_buttons("run", "check", "pause", "step", "stop", labelled=True)
        bar.addSeparator()
        widgets = (
            plain_label("Target", muted=True),
            controls.target(),
            controls.optimisation(),
            controls.switch("mcount", "mcount", "Call mcount from each function, as -pg does"),
            controls.switch("tsan", "TSan", "Run the ThreadSanitizer pass. Check finds races without it."),
            controls.switch("hooks", "Hooks", "Call entry and exit hooks, as -finstrument-functions does"),
            controls.switch("counters", "Counters", "Count edges and calls, as BOLT does"),
            plain_label("Threads", muted=True),
            controls.threads(),
        )
        self._option_actions = [bar.addWidget(widget) for widget in widgets]
        bar.addWidget(spacer)
        add_buttons("options", labelled=True)
        return bar

    def _update(self) -> None:
        for action, condition in self._conditions.items():
            action.setEnabled(bool(condition()))
        is_foreign = self._is_open() and not (self._workspace.can_run or self._workspace.build)
        for action in self._option_actions:
            # Another tool's trace does not say how it was built, and a project has its own flags.
            is_for_a_build = action not in self._option_actions[-2:]
            action.setVisible(not (is_foreign or (is_for_a_build and self._workspace.project)))
        self._by_symbol["pause"].setChecked(self._session.runner.paused)

    def _list_recent(self) -> None:
        documents = self._documents
        self._recent.clear()
        for entry in documents.recent:
            action = self._recent.addAction(name_of_files(entry.files).replace("&", "&&"))
            action.setStatusTip(entry.files[0])
            action.triggered.connect(lambda _, files=entry.files: documents.open(files))
        self._recent.addSeparator()
        self._recent.addAction("Clear List").triggered.connect(documents.forget_recent)

    def _show_keys(self) -> None:
        keys = [(title_of(action), QKeySequence.listToString(action.shortcuts())) for action in self.actions]
        dialogs.show_keys(self._window, [(title, text) for title, text in keys if text])
