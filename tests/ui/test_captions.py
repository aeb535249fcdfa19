"""The names on the timeline's bars."""

from PySide6.QtGui import QPainter

import inspector
from inspector.ui.threads.view import ThreadsView
from tests.support import write
from tests.ui.support import settle

PHASES = """#define PHASE(name, laps) \\
  __attribute__((noinline)) void name(void) { for (volatile int i = 0; i < laps; i++) {} }
PHASE(short_first, 20000) PHASE(long_second, 60000) PHASE(short_third, 20000)
int main(void) {
#pragma omp parallel num_threads(2)
  short_first();
#pragma omp parallel num_threads(2)
  long_second();
#pragma omp parallel num_threads(2)
  short_third();
}
"""


def test_each_region_has_its_own_name_though_the_waits_between_are_too_short_to_show(
    qtbot, show, workspace, tmp_path, monkeypatch
):
    drawn, draw = {}, QPainter.drawText

    def note(painter, box, *arguments):
        if arguments[-1].startswith(("short_", "long_")):
            drawn.setdefault(box.top(), {})[box.left()] = arguments[-1]
        draw(painter, box, *arguments)

    view = show(ThreadsView(workspace))
    monkeypatch.setattr(QPainter, "drawText", note)
    workspace.set_trace(inspector.run([write(tmp_path, "phases.c", PHASES)]))
    settle(qtbot, workspace)
    view.grab()
    rows = [[row[left] for left in sorted(row)] for row in drawn.values()]
    assert rows == [["short_first", "long_second", "short_third"]] * 2
