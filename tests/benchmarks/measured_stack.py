"""The Stack tab on a long trace, beside pyqtgraph's own peak downsampling."""

import os
import statistics
import time

from inspector.trace.trace import Batch
from tests.benchmarks.figures import Figure
from tests.stack.traces import empty_trace, random_calls

SIZE = (1600, 900)


def frame_ms(application, show_range, end):
    """The median and the worst of a zoom from the whole trace into a few calls, panning at each step."""
    times = []
    for step in range(60):
        width = max(int(end / 1.25**step), 50)
        start = (end - width) * (step % 7) // 7
        began = time.perf_counter()
        show_range((start, start + width - 1))
        application.processEvents()
        times.append(1000 * (time.perf_counter() - began))
    return statistics.median(times), max(times)


def peer_ms(application, trace):
    import pyqtgraph

    plot = pyqtgraph.PlotWidget()
    for track in trace.tracks:
        curve = plot.plot(track.stack["time"].astype(float), track.stack["depth"].astype(float))
        curve.setDownsampling(auto=True, method="peak")
        curve.setClipToView(True)
    plot.resize(*SIZE)
    plot.show()
    application.processEvents()
    times = frame_ms(application, lambda span: plot.setXRange(*span, padding=0), trace.end_time)
    plot.close()
    return times


def measure():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtWidgets import QApplication, QStackedWidget

    from inspector.ui.stack.calls_view import CallsView
    from inspector.ui.stack.view import StackView
    from inspector.ui.workspace import Workspace

    application = QApplication.instance() or QApplication([])
    workspace = Workspace()
    view = QStackedWidget()
    for page in (StackView, CallsView):
        view.addWidget(page(workspace))
    view.resize(*SIZE)
    view.show()

    def settle():
        for _ in range(4):
            application.processEvents()
            while workspace.jobs.busy:
                time.sleep(0.001)
                application.processEvents()

    for points, threads in ((100_000, 8), (10_000_000, 1), (10_000_000, 8)):
        trace = empty_trace(threads, limit=4096)
        for thread in range(threads):
            rows = random_calls(points // threads, seed=thread)
            trace.extend(Batch(time=int(rows["time"][-1]), stacks={thread: rows.tobytes()}))
        subject = f"{points:,} points on {threads} thread{'s' * (threads > 1)}"
        view.setCurrentIndex(0)
        began = time.perf_counter()
        workspace.set_trace(trace)
        settle()
        yield Figure(f"First picture, {subject}", time.perf_counter() - began, "s")
        ours = frame_ms(application, workspace.set_visible_range, trace.end_time)
        for kind, value, peer in zip(("median", "worst"), ours, peer_ms(application, trace), strict=True):
            yield Figure(
                f"Depth, {kind} frame, {subject}", value, "ms", "at most 33 ms", "pyqtgraph alone", peer
            )
        view.setCurrentIndex(1)
        settle()
        _, worst = frame_ms(application, workspace.set_visible_range, trace.end_time)
        yield Figure(f"Calls over time, worst frame, {subject}", worst, "ms", "at most 33 ms")
    workspace.jobs.close()
    view.close()
