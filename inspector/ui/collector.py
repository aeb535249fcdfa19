"""Frees memory between events, on the UI thread.

Left to itself Python's cycle collector may start on any thread, or inside a Qt call that holds a lock.
Destroying a widget at such a moment crashes or deadlocks.
"""

import ctypes
import gc
import platform

from PySide6.QtCore import QObject, QTimer

INTERVAL_MS = 200
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def keep_one_heap() -> None:
    """Call it before any thread starts. The heaps that glibc makes for threads never shrink on request."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def collect_everything() -> None:
    """glibc keeps what is freed in the middle of its heap, unless it is asked to give that back."""
    gc.collect()
    if _GLIBC:
        _GLIBC.malloc_trim(0)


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
        if self._everything:
            self._everything = False
            collect_everything()
        elif due:
            gc.collect(due[-1])
