"""Every colour and font. Hues come from the Okabe-Ito set, which colour-blind users can tell apart."""

from enum import StrEnum
from functools import cache
from string import Template

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication, QWidget
from shiboken6 import isValid

from inspector.model.finding import Severity
from inspector.resource_files import resource_path
from inspector.trace.events import State


class Scheme(StrEnum):
    SYSTEM = "system"
    LIGHT = "light"
    DARK = "dark"


class Colours:
    """Read them when painting: `theme.colours().muted`. Copy one before changing its alpha."""

    def __init__(self, dark: bool) -> None:
        def pick(on_light: str, on_dark: str) -> QColor:
            return QColor(on_dark if dark else on_light)

        self.dark = dark
        # Surfaces and text
        self.window = pick("#f3f4f6", "#24272d")  # toolbars, headers, gutters
        self.base = pick("#ffffff", "#1a1c21")  # behind code, tables and plots
        self.stripe = pick("#f8f9fb", "#1f2227")  # every other row
        self.border = pick("#d3d7de", "#3b4048")
        self.grid = pick("#e8eaee", "#2c3037")
        self.text = pick("#1c2128", "#dfe3e8")
        self.muted = pick("#626b77", "#98a1ad")
        self.accent = pick("#0069a8", "#56b4e9")
        self.selection = pick(
            "#cfe5f7", "#24476a"
        )  # behind the selected row or line; `text` stays readable on it
        # Verdicts, readable as text on `base`
        self.error = pick("#b93c00", "#ff8f5e")
        self.warning = pick("#8a5d00", "#f0b840")
        self.good = pick("#00785a", "#43cba2")
        # Washes behind text
        self.inserted = pick("#dcf4ea", "#173a30")  # what instrumentation added
        self.linked = pick("#e6f1fb", "#1f3247")  # lines that belong to the line selected in another pane
        self.match = pick("#faf0a0", "#5c5416")  # search hits
        self.faulty = pick("#fde5d9", "#4a2718")
        self.heat = pick("#f2b45a", "#8f5a12")  # the hottest count; scale its alpha for the others
        # The time axis
        self.cursor = pick("#1c2128", "#ffffff")
        self.mark = pick("#a8487f", "#e59ac4")
        # Syntax
        self.keyword = pick("#8a2f9e", "#d5a0ee")
        self.type = pick("#00707d", "#5ccbd6")
        self.function = pick("#0059a3", "#79bdf5")
        self.variable = pick("#7d4a00", "#e6c286")
        self.number = pick("#b04000", "#f5a271")
        self.string = pick("#1d7032", "#98d19a")
        self.comment = pick("#6b7480", "#8a93a0")


_STATES = {
    State.ABSENT: ("#ffffff", "#1a1c21"),
    State.WORKING: ("#2f8fcb", "#3d9bd6"),
    State.BARRIER: ("#f0b030", "#e6a820"),
    State.LOCK: ("#c44a00", "#d9560a"),
    State.IDLE: ("#d9dde3", "#3d424b"),
    State.TASK_WAIT: ("#dc9cc0", "#d491b7"),
    State.BLOCKED: ("#5b3f94", "#7a5cc0"),
}
_SERIES = (
    ("#0072b2", "#56b4e9"),
    ("#d98e00", "#f0b030"),
    ("#009e73", "#2fc79c"),
    ("#c2609a", "#e59ac4"),
    ("#d55e00", "#f57c3a"),
    ("#45a8e0", "#8f9bff"),
    ("#8a7f00", "#f0e442"),
    ("#555d68", "#c2c8d0"),
)
MARGIN = 8  # around a view's controls, and between them
_ZOOMS = range(-3, 16)
_POLISHED_AT_ONCE = 300
_POLISHING_PAUSE_MS = 30


class _Theme(QObject):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.dark = False
        self.zoom = 0  # points added to the font of code
        self.unpolished: list[QWidget] = []  # the visible ones last

    def polish_some(self) -> None:
        """Qt reads a style sheet's colours only then. Most widgets are hidden, and can wait a turn."""
        for widget in filter(isValid, self.unpolished[-_POLISHED_AT_ONCE:]):
            if widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished):
                widget.style().polish(widget)
        del self.unpolished[-_POLISHED_AT_ONCE:]
        if self.unpolished:
            QTimer.singleShot(_POLISHING_PAUSE_MS, self, self.polish_some)


@cache
def notifier() -> _Theme:
    """Connect a method of a widget to its `changed` if that widget keeps colours, as pyqtgraph does."""
    return _Theme()


_colours = cache(Colours)


def colours() -> Colours:
    return _colours(notifier().dark)


def state_colour(state: State) -> QColor:
    return QColor(_STATES[state][notifier().dark])


def series_colour(index: int) -> QColor:
    """For threads, frames and other things that only need telling apart."""
    return QColor(_SERIES[index % len(_SERIES)][notifier().dark])


def severity_colour(severity: Severity) -> QColor:
    now = colours()
    return {Severity.ERROR: now.error, Severity.WARNING: now.warning, Severity.NOTE: now.muted}[severity]


def wash(colour: QColor, strength: float = 0.22) -> QColor:
    """`colour` mixed into the background, so that ordinary text is readable on it."""
    base = colours().base
    pairs = ((colour.red(), base.red()), (colour.green(), base.green()), (colour.blue(), base.blue()))
    red, green, blue = (round(top * strength + bottom * (1 - strength)) for top, bottom in pairs)
    return QColor(red, green, blue)


def text_on(fill: QColor) -> QColor:
    """Black or white, whichever is readable on `fill`."""
    brightness = 0.299 * fill.redF() + 0.587 * fill.greenF() + 0.114 * fill.blueF()
    return QColor("#11151a" if brightness > 0.52 else "#ffffff")


def code_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setStyleHint(QFont.StyleHint.Monospace)
    font.setPointSizeF(QApplication.font().pointSizeF() + notifier().zoom)
    return font


def set_zoom(points: int) -> None:
    if points in _ZOOMS and points != notifier().zoom:
        notifier().zoom = points
        notifier().changed.emit()


def heading_font(scale: float = 1.0) -> QFont:
    font = small_font(scale)
    font.setWeight(QFont.Weight.DemiBold)
    return font


def small_font(scale: float = 0.9) -> QFont:
    """For axes and legends."""
    font = QApplication.font()
    font.setPointSizeF(font.pointSizeF() * scale)
    return font


def apply(dark: bool) -> None:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    notifier().dark = dark
    application.setAttribute(Qt.ApplicationAttribute.AA_UseStyleSheetPropagationInWidgetStyles)
    if application.style().name() != "fusion":
        application.setStyle("Fusion")
    application.setPalette(_palette(colours()))
    notifier().unpolished = sorted(application.allWidgets(), key=QWidget.isVisible)
    notifier().polish_some()
    notifier().changed.emit()


def style_sheet() -> str:
    """For the main window. Set on the application, it would make each view slow to build."""
    return Template(resource_path("window.qss").read_text()).substitute(
        icons=resource_path("icons").as_posix()
    )


def _palette(now: Colours) -> QPalette:
    palette = QPalette(now.window, now.window)
    role = QPalette.ColorRole
    for roles, colour in (
        ((role.Base, role.ToolTipBase), now.base),
        ((role.AlternateBase,), now.stripe),
        ((role.Text, role.WindowText, role.ButtonText, role.ToolTipText, role.HighlightedText), now.text),
        ((role.PlaceholderText,), now.muted),
        ((role.Highlight,), now.selection),
        ((role.Link, role.Accent), now.accent),
        ((role.Mid,), now.border),
        ((role.Midlight,), now.grid),
    ):
        for each in roles:
            palette.setColor(each, colour)
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, wash(now.muted, 0.65))
    return palette
