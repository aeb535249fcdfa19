"""The tables under the variables: one variable in all threads, its writes, and the visits of a line."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from inspector.jobs.replay import Replay
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.values import Moment, Variable, Visit
from inspector.trace.times import format_time
from inspector.ui import theme
from inspector.ui.values.debugger import Debugger, Sight
from inspector.ui.widgets.controls import described
from inspector.ui.widgets.table import Column, DataTable
from inspector.ui.widgets.text import plain_label
from inspector.ui.widgets.view import control_bar, stacked
from inspector.ui.workspace import Workspace
from inspector.values.syntax import split_list
from inspector.wording import counted, sentence

MOST_ROWS = 10_000
MOST_EXPRESSIONS = 8
Pages = Callable[[Replay], Iterable[list[Visit]]]


class VisitList(QWidget):
    """It fills as the replay goes on. Choosing a row goes to its moment."""

    _grew = Signal(int, object)

    def __init__(
        self, name: str, workspace: Workspace, debugger: Debugger, values: int, *controls: QWidget
    ) -> None:
        super().__init__()
        self._workspace, self._debugger = workspace, debugger
        self._fixed: list[Column[Visit]] = [
            Column("Thread", lambda visit: visit.moment.thread, numeric=True),
            Column("Time", lambda visit: visit.moment.time, spell=self._spell_time),
            Column("Line", lambda visit: str(visit.location), tooltip=lambda visit: visit.location.function),
        ]
        self.table = DataTable(name, [*self._fixed, *(_value_column("", index) for index in range(values))])
        self.note = plain_label(muted=True, wrap=True)
        bars = [control_bar(*controls, stretch=controls[0])] if controls else []
        stacked(*bars, control_bar(self.note, stretch=self.note), self.table, into=self)
        self._rows: list[Visit] = []
        self._number, self._subject = 0, object()
        self._marked: Moment | None = None
        self._grew.connect(self._add)
        self.table.row_selected.connect(self._go)

    def say(self, note: str) -> None:
        """In place of rows."""
        self._debugger.drop_question()
        self.forget()
        self._rows = []
        self.table.set_rows([])
        self.note.setText(note)

    def forget(self) -> None:
        """So that the same thing is listed afresh when next it is asked for."""
        self._number, self._subject = self._number + 1, object()

    def mark(self, moment: Moment) -> None:
        self._marked = moment
        self.table.select_where(lambda visit: visit.moment == moment)

    def _list(self, subject: object, titles: Sequence[str], pages: Pages, tell: Callable[[int], str]) -> None:
        if subject == self._subject:
            return
        self.say("Replaying…")
        self._subject, number, model = subject, self._number, self.table.model
        count = len(model.columns) - len(self._fixed)
        model.columns = [*self._fixed, *map(_value_column, [*titles, *[""] * count][:count], range(count))]
        for index in range(count):
            self.table.view.setColumnHidden(len(self._fixed) + index, index >= len(titles))

        def gather(replay: Replay) -> int:
            total = 0
            for page in pages(replay):
                self._grew.emit(number, page[: MOST_ROWS - total])
                if (total := total + len(page)) > MOST_ROWS:
                    break
            return total

        def finish(total: int) -> None:
            self.note.setText(tell(total) if total <= MOST_ROWS else f"These are the first {MOST_ROWS:,}.")

        self._debugger.ask(gather, finish, self._fail)

    def _add(self, number: int, page: list[Visit]) -> None:
        if number == self._number and page:
            self._rows, is_first = [*self._rows, *page], not self._rows
            self.table.set_rows(self._rows, refit=is_first)
            if self._marked:
                self.mark(self._marked)

    def _fail(self, error: InputError) -> None:
        self.note.setText(sentence(error.message))

    def _go(self, visit: Visit) -> None:
        self._debugger.jump(lambda replay, _: visit.moment, "It is not in this run")

    def _spell_time(self, time: int) -> str:
        return format_time(self._workspace.trace.clock, time) if self._workspace.trace else ""


def _value_column(title: str, index: int) -> Column[Visit]:
    def value(visit: Visit) -> Any:
        found = visit.values[index].value if index < len(visit.values) else None
        return None if found is None else (isinstance(found, str), found)

    return Column(
        title,
        value,
        text=lambda visit: visit.values[index].text if index < len(visit.values) else "",
        colour=lambda visit: (
            theme.colours().muted if any(each.error for each in visit.values[index:][:1]) else None
        ),
        code=True,
    )


class ThreadValues(VisitList):
    def __init__(self, workspace: Workspace, debugger: Debugger) -> None:
        super().__init__("Values in all threads", workspace, debugger, 1)

    def show_variable(self, sight: Sight, variable: Variable | None) -> None:
        if variable is None:
            self.say("Choose a variable, to see what each thread has in it.")
        elif not any(row.moment == sight.moment for row in self._rows) or self._subject != (
            variable.expression,
            sight.frame,
        ):
            self.forget()
            self._list(
                (variable.expression, sight.frame),
                [variable.expression],
                lambda replay: [replay.across_threads(sight.moment, variable.expression, sight.frame)],
                lambda count: f"{counted(count, 'thread')} in the program's own functions at this time.",
            )
        self.mark(sight.moment)


class Writes(VisitList):
    def __init__(self, workspace: Workspace, debugger: Debugger) -> None:
        super().__init__("Writes", workspace, debugger, 1)
        self._again: Callable[[], None] = partial(self.say, "Choose a variable, and press Who wrote this?")

    def follow(self, sight: Sight, variable: Variable) -> None:
        """The list stays as the moment changes."""
        name = variable.expression
        self._again = partial(
            self._list,
            (sight.moment, sight.frame, name),
            [f"{name} afterwards"],
            lambda replay: replay.write_pages(sight.moment, name, sight.frame),
            lambda count: f"{counted(count, 'write')} to {name}.",
        )

    def reset(self) -> None:
        self._again = partial(self.say, "Choose a variable, and press Who wrote this?")

    def show_variable(self, sight: Sight, variable: Variable | None) -> None:
        self._again()
        self.mark(sight.moment)


class Visits(VisitList):
    changed = Signal()

    def __init__(self, workspace: Workspace, debugger: Debugger) -> None:
        self.place: Location | None = None
        self.expressions = described(
            QLineEdit(placeholderText="Expressions for each visit, such as: i, a[i]"),
            "Expressions for each visit",
        )
        self.from_now = described(
            QCheckBox("From now on"), "From now on", "Leave out the visits before this moment"
        )
        super().__init__("Visits", workspace, debugger, MOST_EXPRESSIONS, self.expressions, self.from_now)
        self.table.view.setColumnHidden(len(self._fixed) - 1, True)
        self._typed: list[str] = []
        self._since: Moment | None = None
        self.expressions.returnPressed.connect(self._take_wishes)
        self.from_now.toggled.connect(self._take_wishes)

    def choose_line(self, place: Location | None) -> None:
        self.place = place
        self._take_wishes()

    def show_variable(self, sight: Sight, variable: Variable | None) -> None:
        place, typed, since = self.place, self._typed, self._since
        if place is None:
            self.say("Click a line of the source, to list its visits.")
        elif len(typed) > MOST_EXPRESSIONS:
            self.say(f"Give at most {MOST_EXPRESSIONS} expressions.")
        else:
            self._list(
                (place, typed, since),
                typed,
                lambda replay: replay.visit_pages(place, typed, since),
                lambda count: f"{counted(count, 'visit')} of {place}, each before the line runs.",
            )
            self.mark(sight.moment)

    def _take_wishes(self) -> None:
        sight = self._debugger.sight
        self._typed = split_list(self.expressions.text())
        self._since = sight.moment if sight and self.from_now.isChecked() else None
        self.changed.emit()
