"""The examples that ship with the program, and playing one."""

from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from inspector.model.options import BuildOptions, RunOptions
from inspector.resource_files import resource_path
from inspector.ui.session.names import baseline_of
from inspector.ui.session.session import Session
from inspector.ui.tabs import Page
from inspector.ui.workspace import Workspace

BEFORE_THE_FIX = "Before the fix"
AFTER_THE_FIX = "After the fix"


class Example(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One whose build has a fault is shown beside the same build without it."""

    title: str
    summary: str
    explanation: str
    file: str
    page: str  # the name of a `Page`
    core: bool = False  # one of the main views, which the welcome page offers first
    action: Literal["build", "run", "check"] = "run"
    function: str | None = None
    moment: float | None = None  # where the cursor goes after the run, as a share of it
    build: BuildOptions = BuildOptions()
    run: RunOptions = RunOptions()

    @property
    def path(self) -> Path:
        return resource_path("examples", self.file)


@cache
def load_examples() -> list[Example]:
    catalogue = resource_path("examples", "examples.toml").read_bytes()
    return msgspec.toml.decode(catalogue, type=dict[str, list[Example]])["example"]


def is_example_file(path: Path) -> bool:
    return path.parent == resource_path("examples")


class ExamplePlayer(QObject):
    changed = Signal()
    comparison_requested = Signal(object)  # the Page to show twice

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.current: Example | None = None
        self.is_playing = False  # its first run is being started
        self._session, workspace = session, session.workspace
        self._cured = Session(Workspace(self, workspace.jobs))
        self._cured.workspace.build_changed.connect(self._offer_cured)
        self._cured.runner.finished.connect(self._offer_cured)
        session.opened.connect(self._leave)
        session.runner.failed.connect(self._end_play)
        session.findings.analysed.connect(self._end_play)

    def play(self, example: Example) -> None:
        workspace = self._session.workspace
        _start(self._session, example, example.build)
        self.current, self.is_playing = example, example.action != "build"
        workspace.set_baseline(None)
        workspace.select_function(example.function)
        if example.build.faults:
            _start(self._cured, example, replace(example.build, faults=()))
            self.comparison_requested.emit(Page[example.page])
        else:
            workspace.view_requested.emit(Page[example.page])
        self.changed.emit()

    def _offer_cured(self) -> None:
        cured = self._cured.workspace
        if self.current and cured.build:
            trace = None if cured.live else cured.trace
            self._session.workspace.set_baseline(baseline_of(AFTER_THE_FIX, cured.build, trace))

    def _end_play(self) -> None:
        workspace = self._session.workspace
        if self.is_playing and self.current and self.current.moment is not None:
            workspace.set_time(round(self.current.moment * workspace.end_time))
        self.is_playing = False

    def _leave(self) -> None:
        if self.current:
            self.current, self.is_playing = None, False
            self._cured.close()
            self._session.workspace.set_baseline(None)
            self.changed.emit()


def _start(session: Session, example: Example, options: BuildOptions) -> None:
    session.open_program((str(example.path),), (options, example.run))
    if example.action != "build":
        session.run(check=example.action == "check")
