"""The back end's options that change a prologue."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QPushButton

from inspector.systemz.abi import NEED_FENTRY

_FENTRY = "-mfentry"
_TITLES = {
    "-mbackchain": "Backchain",
    "-mpacked-stack": "Packed stack",
    "-fno-omit-frame-pointer": "Frame pointer",
    "-fstack-clash-protection": "Stack probes",
    "-fstack-protector-all": "Stack protector",
    _FENTRY: "Call __fentry__, not mcount",
    "-mnop-mcount": "A no-op in its place",
    "-mrecord-mcount": "Record its site",
}


class OptionsButton(QPushButton):
    """They hold for this page alone, since the run's own target may know none of them."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__("SystemZ flags")
        self.actions_by_flag: dict[str, QAction] = {}
        menu = QMenu(self)
        for flag, title in _TITLES.items():
            if flag == _FENTRY:
                menu.addSection("With mcount")
            action = self.actions_by_flag[flag] = menu.addAction(f"{title}\t{flag}")
            action.setCheckable(True)
            action.toggled.connect(self._note_change)
        self.setMenu(menu)

    def flags(self) -> tuple[str, ...]:
        """With those that the compiler demands beside the chosen ones."""
        chosen = [flag for flag, action in self.actions_by_flag.items() if action.isChecked()]
        if _FENTRY not in chosen and any(flag in chosen for flag in NEED_FENTRY):
            chosen.append(_FENTRY)
        if "-mbackchain" in chosen and "-mpacked-stack" in chosen:
            chosen.append("-msoft-float")
        return tuple(chosen)

    def clear(self) -> None:
        for action in self.actions_by_flag.values():
            action.setChecked(False)

    def _note_change(self) -> None:
        count = len(self.flags())
        self.setText(f"SystemZ flags ({count})" if count else "SystemZ flags")
        self.setToolTip(" ".join(self.flags()))
        self.changed.emit()
