"""The Threads and Events tabs, the debugger's view and the trace analyses, on small and huge traces."""

import os
import statistics
import tempfile
import time
from pathlib import Path

from inspector.analysis.findings import trace_findings
from inspector.analysis.teams.debugger import debugger_view
from inspector.jobs.open import open_trace
from inspector.trace import irtrace
from tests.benchmarks.figures import Figure, best_seconds
from tests.teams.synthetic import barrier_rounds

SHAPES = ((8, 3_000), (8, 1_562_500), (1024, 12_208))  # threads and barriers: four events an arrival
WINDOW = (1330, 640)


def measure():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    for threads, rounds in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "run.irtrace")
            irtrace.save(barrier_rounds(threads, rounds), path)
            trace = open_trace(path)
            size = f"{len(trace.events) / 1e6:.3g} million events, {threads:,} threads"
            yield from _window(trace, size)
            fresh = trace.snapshot()
            yield Figure(f"All findings, {size}", best_seconds(lambda: trace_findings(fresh), 1), "s")  # noqa: B023
            moments = [trace.end_time * part // 7 for part in range(1, 7)]
            times = [best_seconds(lambda: debugger_view(trace, moment), 1) for moment in moments]  # noqa: B023
            yield Figure(f"Debugger's view at any time, {size}", statistics.median(times) * 1000, "ms")


def _window(trace, size):
    from PySide6.QtCore import Qt
    from PySide6.QtWidgets import QApplication

    from inspector.ui import theme
    from inspector.ui.events.model import HEADINGS
    from inspector.ui.events.view import EventsView
    from inspector.ui.threads.view import ThreadsView
    from inspector.ui.widgets.time_axis import pan, zoom
    from inspector.ui.workspace import Workspace

    application = QApplication.instance() or QApplication([])
    theme.apply(dark=False)
    workspace = Workspace()

    def settle():
        """Returns the longest stall of the event loop."""
        longest, quiet = 0, 0
        while quiet < 3:
            longest = max(longest, best_seconds(application.processEvents, 1))
            quiet = 0 if workspace.jobs.busy else quiet + 1
            time.sleep(0.001)
        return longest

    def show(view):
        view.resize(*WINDOW)
        view.show()
        view.grab()

    workspace.set_trace(trace)
    threads = ThreadsView(workspace)
    yield Figure(f"First timeline, {size}", best_seconds(lambda: show(threads), 1), "s", "at most 1 s")
    settle()
    frames = []
    for _ in range(12):
        zoom(workspace, 0.4, trace.end_time // 2)
        for _ in range(4):
            pan(workspace, 0.05)
            frames.append(best_seconds(threads.top.timeline.viewport().repaint, 1))
    slow = statistics.quantiles(frames, n=10)[-1]
    yield Figure(f"Timeline frame, 90th percentile, {size}", slow * 1000, "ms", "at most 33 ms")
    stalls = []
    for tab in range(threads.tabs.count()):
        threads.tabs.setCurrentIndex(tab)
        for part in (1, 2, 3):
            workspace.set_time(trace.end_time * part // 4 + 550_000 - 100_000 * part)
            stalls.append(settle())
    yield Figure(f"Longest stall as the cursor moves, {size}", max(stalls) * 1000, "ms", "at most 100 ms")
    threads.close()
    events = EventsView(workspace)
    yield Figure(f"First Events table, {size}", best_seconds(lambda: (show(events), settle()), 1), "s")
    yield Figure(
        f"Filter events by a word, {size}",
        best_seconds(lambda: (events.search.setText("sync_end"), settle()), 1),
        "s",
    )
    events.search.clear()
    source, upwards = HEADINGS.index("Source"), Qt.SortOrder.AscendingOrder
    seconds = best_seconds(lambda: (events.table.sortByColumn(source, upwards), settle()), 1)
    yield Figure(f"Sort events by source, {size}", seconds, "s")
    events.close()
    workspace.set_trace(None)
    workspace.jobs.close()
