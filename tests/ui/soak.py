"""Opens, runs and stops again and again, then prints what grew: `python -m tests.ui.soak CYCLES`."""

import ctypes
import gc
import json
import linecache
import math
import operator
import os
import sys
from collections import Counter
from functools import reduce
from itertools import pairwise
from pathlib import Path
from statistics import median

import numpy as np
from pyqtgraph import GraphicsItem
from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QPixmapCache
from PySide6.QtWidgets import QApplication, QLabel, QTreeWidgetItem
from pytestqt.qt_compat import qt_api
from pytestqt.qtbot import QtBot

from inspector.model.build import Build
from inspector.trace.trace import Trace
from inspector.ui.collector import collect_everything, keep_one_heap
from inspector.ui.tabs import Page
from inspector.ui.tasks import Task
from tests.support import child_processes
from tests.ui.user import User

TABS = (Page.THREADS, Page.STACK, Page.EVENTS, Page.CODE, Page.PROLOGUE, Page.FRAMES, Page.COMPARE)


class MallocInfo(ctypes.Structure):
    _fields_ = (
        ("_before", ctypes.c_size_t * 4),
        ("mapped", ctypes.c_size_t),
        ("_between", ctypes.c_size_t * 2),
        ("in_heaps", ctypes.c_size_t),
        ("_after", ctypes.c_size_t * 2),
    )


mallinfo2 = ctypes.CDLL(None).mallinfo2
mallinfo2.restype = MallocInfo


def cycle(user, tabs):
    user.drop(Path(__file__).parent / "programs" / "endless.c")
    user.click("Run", wait=False)
    user.wait(lambda: user.workspace.trace and len(user.workspace.trace.events))
    user.click("Stop")
    for title in tabs:
        user.page(title)
    user.session.close()
    user.wait()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    collect_everything()  # as the application does when a trace is dropped


def holdings(user):
    """Qt makes a label's text objects when it first needs them, so those are left out."""
    parts = {
        id(part): part for label in user.window.findChildren(QLabel) for part in label.findChildren(QObject)
    }
    held = Counter(type(each).__name__ for each in user.window.findChildren(QObject) if id(each) not in parts)
    held["builds, traces and jobs"] = sum(type(each) in (Build, Trace, Task) for each in gc.get_objects())
    held["tree items"] = sum(issubclass(type(each), QTreeWidgetItem) for each in gc.get_objects())
    held["open files"] = len(list(Path("/proc/self/fd").iterdir())) - 2 * len(child_processes())
    return held


def memory():
    # These caches are bounded, but take hundreds of cycles to fill.
    QPixmapCache.clear()
    linecache.clearcache()
    sys._clear_type_cache()
    for size in range(1, 1024):  # NumPy's cannot be emptied, but it can be filled
        [np.empty(size, np.uint8) for _ in range(8)]
    GraphicsItem._pixelVectorGlobalCache.clear()
    info, pages = mallinfo2(), int(Path("/proc/self/statm").read_text().split()[1])
    return {
        "Python objects": sys.getallocatedblocks(),
        "bytes from malloc": info.in_heaps + info.mapped,
        "resident bytes": pages * os.sysconf("SC_PAGE_SIZE"),
    }


def memory_after(user, cycles):
    """The median of the last round of tabs, as what a cycle leaves varies with how far its run got."""
    samples = []
    for left in range(cycles, 0, -1):
        cycle(user, [TABS[left % len(TABS)]])
        if left <= len(TABS):
            samples.append(memory())
    return Counter({name: median(each[name] for each in samples) for name in samples[0]})


def growth(user, cycles):
    """In all, and the least in any third of the cycles: only a leak grows in each."""
    for _ in range(2):
        cycle(user, TABS)
    gc.freeze()  # as the application does once it has loaded
    held = holdings(user)
    marks = [memory_after(user, count) for count in (len(TABS), *[math.ceil((cycles - len(TABS)) / 3)] * 3)]
    return {
        "in all": (marks[-1] - marks[0]) + (holdings(user) - held),
        "in every third": reduce(operator.and_, (after - before for before, after in pairwise(marks))),
    }


if __name__ == "__main__":
    keep_one_heap()
    qt_api.set_qt_api("pyside6")
    application = QApplication([])
    gc.disable()
    user = User(QtBot(None), check_models=lambda widget: None)
    try:
        sys.stdout.write(json.dumps(growth(user, int(sys.argv[1]))))
    finally:
        user.quit()
