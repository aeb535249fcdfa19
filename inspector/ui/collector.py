"""Runs Python's cycle collector between events, on the UI thread.

Left to itself it may start on any thread, or inside a Qt call that holds a lock. Destroying a widget at
such a moment crashes or deadlocks.
"""

import gc

from PySide6.QtCore import QObject, QTimer

INTERVAL_MS = 200


class Collector(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._everything = False
        gc.disable()
        timer = QTimer(self, interval=INTERVAL_MS)
        timer.timeout.connect(self._collect)
        timer.start()

    def collect_everything_soon(self) -> None:
        """For when something large has been dropped."""
        self._everything = True

    def _collect(self) -> None:
        counts = zip(gc.get_count(), gc.get_threshold(), strict=True)
        due = [generation for generation, (count, limit) in enumerate(counts) if count > limit]
        if due or self._everything:
            gc.collect(2 if self._everything else due[-1])
            self._everything = False
