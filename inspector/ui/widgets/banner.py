"""A strip above the views: an error, an example's explanation, or a notice."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel

from inspector.model.finding import Severity
from inspector.ui import theme
from inspector.ui.widgets.controls import OfferButton, flat_button
from inspector.ui.widgets.icons import ThemedIcon, severity_icon
from inspector.ui.widgets.text import plain_label, plain_tooltip, unquoted

MOST_LINES = 5
MOST_CHARACTERS = 700


class Banner(QFrame):
    dismissed = Signal()

    def __init__(self, severity: Severity) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.setProperty("grave", severity is Severity.ERROR)
        self.text = ""
        self._severity = severity
        self._symbol = QLabel()
        self._label = plain_label(wrap=True)
        self._label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.button = OfferButton()
        self._close = flat_button("Dismiss", "Dismiss")
        ThemedIcon(self._close, "close")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(theme.MARGIN, 4, 4, 4)
        layout.setSpacing(theme.MARGIN)
        for widget in (self._symbol, self._label, self.button, self._close):
            layout.addWidget(widget, stretch=int(widget is self._label))
        self._close.clicked.connect(self.hide)
        self._close.clicked.connect(self.dismissed)
        theme.notifier().changed.connect(self._paint_symbol)
        self._paint_symbol()
        self.hide()

    def set_text(self, text: str) -> None:
        """Shows the first paragraph, or hides if it is empty. A dismissed text does not come back."""
        if text != self.text:
            self.text = text
            short = "\n".join(text.partition("\n\n")[0].splitlines()[:MOST_LINES])[:MOST_CHARACTERS]
            cut = len(short) < len(text.rstrip())
            self._label.setText(unquoted(f"{short} …" if cut else short))
            self._label.setToolTip(plain_tooltip(unquoted(text[: 10 * MOST_CHARACTERS])) if cut else "")
            self.setVisible(bool(text))

    def copy(self) -> None:
        QGuiApplication.clipboard().setText(self.text)

    def _paint_symbol(self) -> None:
        self._symbol.setPixmap(severity_icon(self._severity).pixmap(16, 16))
