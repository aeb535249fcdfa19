"""Back and forward through the places that the user has looked at."""

from dataclasses import dataclass, field

from PySide6.QtCore import QObject, QTimer, Signal

from inspector.model.location import Location
from inspector.ui.tabs import Page
from inspector.ui.window.pages import Pages
from inspector.ui.workspace import Range, Workspace

MOST_PLACES = 200


@dataclass(frozen=True)
class Place:
    """Moving in time changes a place; only the other fields make a new one."""

    page: Page
    function: str | None
    location: Location | None
    time: int = field(compare=False)
    zoom: Range = field(compare=False)


class History(QObject):
    changed = Signal()

    def __init__(self, workspace: Workspace, pages: Pages) -> None:
        super().__init__(pages)
        self._workspace, self._pages = workspace, pages
        self._places: list[Place] = []
        self._index = 0
        # One click may move the page, the function, the line and the time; that is one step.
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._record)
        for signal in (
            pages.changed,
            workspace.function_changed,
            workspace.location_changed,
            workspace.time_changed,
            workspace.visible_range_changed,
        ):
            signal.connect(self._note_move)

    def can_go_back(self) -> bool:
        return self._index > 0

    def can_go_forward(self) -> bool:
        return self._index < len(self._places) - 1

    def back(self) -> None:
        if self.can_go_back():
            self._go(self._index - 1)

    def forward(self) -> None:
        if self.can_go_forward():
            self._go(self._index + 1)

    def clear(self) -> None:
        self._places, self._index = [], 0
        self.changed.emit()

    def _note_move(self) -> None:
        self._timer.start()

    def _here(self) -> Place:
        workspace = self._workspace
        page = self._pages.page
        return Place(page, workspace.function, workspace.location, workspace.time, workspace.visible_range)

    def _record(self) -> None:
        here = self._here()
        last = self._places[self._index] if self._places else None
        # The first function and its line are chosen for the user, and are no step of theirs.
        is_first = last and last.location is None and last.function in (None, here.function)
        if last and (last == here or (is_first and last.page == here.page)):
            self._places[self._index] = here
        else:
            self._places = [*self._places[: self._index + 1], here][-MOST_PLACES:]
            self._index = len(self._places) - 1
            self.changed.emit()

    def _go(self, index: int) -> None:
        self._index, place, workspace = index, self._places[index], self._workspace
        self._workspace.view_requested.emit(place.page)
        workspace.select_location(place.location)
        workspace.select_function(place.function)
        if not workspace.live:
            workspace.set_visible_range(place.zoom)
            workspace.set_time(place.time)
        self._places[index] = self._here()
        self.changed.emit()
