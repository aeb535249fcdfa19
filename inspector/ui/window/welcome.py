"""Ways to start, recent files, and the examples."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from inspector.ui import theme
from inspector.ui.session.examples import Example, load_examples
from inspector.ui.session.names import name_of_files
from inspector.ui.widgets.icons import application_icon
from inspector.ui.widgets.text import heading, plain_label, plain_tooltip
from inspector.ui.window.documents import Documents

SIDE_WIDTH = 290
EXAMPLES_WIDTH = 860
CARDS_ACROSS = 3
RECENT_SHOWN = 6


class Card(QPushButton):
    def __init__(self, title: str, summary: str, action: Callable[[], object], *, wrap: bool = True) -> None:
        super().__init__(autoDefault=True)
        self.setObjectName("card")
        self.setAccessibleName(title)
        self.setAccessibleDescription(summary)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(12, 8, 12, 8)
        layout.setSpacing(2)
        layout.addWidget(heading(title))
        layout.addWidget(plain_label(summary, muted=True, wrap=wrap), 1, Qt.AlignmentFlag.AlignTop)
        self._lines = 3 if wrap else 2
        self.clicked.connect(lambda: action())

    def sizeHint(self) -> QSize:
        return QSize(SIDE_WIDTH, self._lines * self.fontMetrics().lineSpacing() + 22)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()


class WelcomePage(QScrollArea):
    def __init__(self, documents: Documents) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName("Welcome")
        self.setBackgroundRole(QPalette.ColorRole.Window)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._documents = documents
        self._recent, self._recent_layout = _column()
        page = QWidget()
        grid = QGridLayout(page)
        grid.setContentsMargins(24, 8, 24, 8)
        grid.setHorizontalSpacing(32)
        grid.setVerticalSpacing(theme.MARGIN)
        grid.addLayout(_masthead(), 1, 1, 1, 2)
        grid.addWidget(self._start_column(), 2, 1)
        grid.addWidget(self._example_column(), 2, 2)
        for column, stretch in ((0, 1), (2, 1000), (3, 1)):
            grid.setColumnStretch(column, stretch)
        grid.setRowStretch(0, 1)
        grid.setRowStretch(3, 2)
        self.setWidget(page)
        documents.recent_changed.connect(self._list_recent)
        self._list_recent()

    def _start_column(self) -> QWidget:
        column, layout = _column()
        column.setFixedWidth(SIDE_WIDTH)
        layout.addWidget(_section("Start"))
        summary = "C, C++, Fortran, LLVM IR, a binary or a trace. Or drop files on this window."
        layout.addWidget(Card("Open…", summary, self._documents.choose_and_open))
        summary = "Build a folder with its own make, CMake or pip, and check its tests."
        layout.addWidget(Card("Open Project…", summary, self._documents.choose_project))
        summary = "Trace a real program on the real OpenMP runtime, unmodified."
        layout.addWidget(Card("Record…", summary, self._documents.record))
        layout.addWidget(_section("Recent"))
        layout.addWidget(self._recent)
        layout.addStretch(1)
        return column

    def _example_column(self) -> QWidget:
        column, layout = _column()
        column.setMaximumWidth(EXAMPLES_WIDTH)
        examples = load_examples()
        for title, chosen in (
            ("The main views", [each for each in examples if each.core]),
            ("Examples", [each for each in examples if not each.core and not each.build.faults]),
            ("Five faults from LLVM, before and after", [each for each in examples if each.build.faults]),
        ):
            layout.addWidget(_section(title))
            layout.addLayout(self._cards(chosen))
        layout.addStretch(1)
        return column

    def _cards(self, examples: Sequence[Example]) -> QGridLayout:
        grid = QGridLayout()
        for number, example in enumerate(examples):
            card = Card(example.title, example.summary, partial(self._documents.open_example, example))
            grid.addWidget(card, *divmod(number, CARDS_ACROSS))
        return grid

    def _list_recent(self) -> None:
        for widget in self._recent.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly):
            widget.hide()
            widget.deleteLater()
        entries = self._documents.recent[:RECENT_SHOWN]
        for entry in entries:
            folder = str(Path(entry.files[0]).parent)
            short = self.fontMetrics().elidedText(folder, Qt.TextElideMode.ElideLeft, SIDE_WIDTH - 28)
            card = Card(
                name_of_files(entry.files), short, partial(self._documents.open, entry.files), wrap=False
            )
            card.setToolTip(plain_tooltip("\n".join(entry.files)))
            self._recent_layout.addWidget(card)
        if not entries:
            self._recent_layout.addWidget(plain_label("Files that you open are listed here.", muted=True))


def _masthead() -> QHBoxLayout:
    logo = QLabel()
    logo.setPixmap(application_icon().pixmap(56, 56))
    words = QVBoxLayout()
    words.setSpacing(0)
    words.addWidget(heading("IR Inspector", 2))
    words.addWidget(
        plain_label("Instrument a program, run it on a simulated OpenMP runtime, and watch.", muted=True)
    )
    row = QHBoxLayout()
    row.setSpacing(12)
    row.addWidget(logo)
    row.addLayout(words, 1)
    return row


def _column() -> tuple[QWidget, QVBoxLayout]:
    column = QWidget()
    layout = QVBoxLayout(column)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(theme.MARGIN)
    return column, layout


def _section(title: str) -> QLabel:
    label = heading(title, 1.15)
    label.setContentsMargins(0, 4, 0, 0)
    return label
