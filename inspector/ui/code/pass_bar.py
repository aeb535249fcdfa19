"""The list of passes, by which the user steps through the IR."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabBar

from inspector.model.build import Stage


class PassBar(QTabBar):
    def __init__(self) -> None:
        super().__init__(expanding=False, drawBase=False)
        self.setAccessibleName("Passes")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def set_stages(self, stages: Sequence[Stage]) -> None:
        """Selects the last, without a signal."""
        self.blockSignals(True)
        while self.count():
            self.removeTab(0)
        written = 0
        for stage in stages:
            added = len(stage.inserted_lines) - written if stage.anchors else 0
            written = len(stage.inserted_lines)
            title = stage.name.replace("&", "&&")
            tab = self.addTab(f"{title}  +{added:,}" if added > 0 else title)
            if stage.anchors:
                counts = f"{max(added, 0):,} new lines, {len(stage.remarks):,} remarks"
                self.setTabToolTip(tab, f"The IR after this pass: {counts}")
        self.setCurrentIndex(len(stages) - 1)
        self.blockSignals(False)
