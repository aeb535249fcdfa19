"""Open, run and stop, again and again. `SOAK_CYCLES=200` makes it the full soak."""

import gc
import os
from collections import Counter
from pathlib import Path

import pytest
from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QApplication, QLabel, QTreeWidgetItem

from inspector.model.build import Build
from inspector.trace.trace import Trace
from inspector.ui.tasks import Task
from tests.support import child_processes

CYCLES = int(os.environ.get("SOAK_CYCLES", "3"))
TABS = ("Threads", "Stack", "Events", "Code", "Prologue", "Frames", "Compare")
ALLOCATOR_SLACK = 16 << 20  # what malloc keeps varies by this much with how far each run got


def cycle(user, tabs):
    user.drop(Path(__file__).parent / "programs" / "endless.c")
    user.click("Run", wait=False)
    user.wait(lambda: user.workspace.trace and len(user.workspace.trace.events))
    user.click("Stop")
    for title in tabs:
        user.tab(title)
    user.session.close()
    user.wait()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()


def holdings(user):
    """Qt makes a label's text objects when it first needs them, so those are left out."""
    parts = {
        id(part): part for label in user.window.findChildren(QLabel) for part in label.findChildren(QObject)
    }
    held = Counter(type(each).__name__ for each in user.window.findChildren(QObject) if id(each) not in parts)
    held["builds and jobs"] = sum(type(each) in (Build, Task) for each in gc.get_objects())
    held["tree items"] = sum(issubclass(type(each), QTreeWidgetItem) for each in gc.get_objects())
    held["open files"] = len(list(Path("/proc/self/fd").iterdir())) - 2 * len(child_processes())
    return held


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.timeout(300 + 10 * CYCLES)
def test_nothing_piles_up(user, record_property):
    others = [each for each in gc.get_objects() if type(each) is Trace]
    for _ in range(2):
        cycle(user, TABS)
    held, resident = holdings(user), resident_bytes()
    for number in range(CYCLES):
        cycle(user, [TABS[number % len(TABS)]])
    assert not [each for each in gc.get_objects() if type(each) is Trace and each not in others]
    growth = resident_bytes() - resident
    record_property("growth_bytes", growth)
    assert not holdings(user) - held
    assert growth < ALLOCATOR_SLACK
