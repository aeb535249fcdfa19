"""One function's list of passes beside compiling its file, and the window while it draws a large graph.

Arguments are `FILE:FUNCTION`, for files that compile without flags.
"""

import os
import random
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.figures import INSPECTOR, Figure, command_seconds
from tests.oracles import tool

BLOCKS = 500


def branching_function(blocks):
    """Loops, conditions and switches, with now and then a jump to a common end."""
    choose, lines = random.Random(1).choice, ["void g(int);", "int f(int *p, int n) {"]
    shapes = [
        (3, "if (p[{0}] > n) g({0}); else g(-{0});"),
        (6, "for (int i = 0; i < n; i++) if (p[i] == {0}) g(i);"),
        (4, "switch (p[{0}]) {{ case 1: g({0}); break; case 2: g(n); case 5: n++; }}"),
        (2, "if (p[{0}] < 0) goto fail;"),
    ]
    while blocks > 0:
        size, shape = choose(shapes)
        lines.append(shape.format(len(lines)))
        blocks -= size
    return "\n".join([*lines, "return 0;", "fail: return n; }"])


def graph_seconds(path):
    """The blocks, the time until they are drawn, and the longest turn of the event loop."""
    from PySide6.QtWidgets import QApplication

    from inspector.jobs.build import build
    from inspector.ui.graph.view import GraphView
    from inspector.ui.workspace import Workspace

    application = QApplication.instance() or QApplication([])
    workspace = Workspace()
    workspace.set_build(build(path, optimisation=0, counters=True))
    view = GraphView(workspace)
    view.resize(1280, 720)
    view.show()
    application.processEvents()
    turns = []

    def turn(action=lambda: None):
        began = time.perf_counter()
        action()
        application.processEvents()
        turns.append(time.perf_counter() - began)

    began = time.perf_counter()
    turn(lambda: workspace.select_function("f"))
    while view.graph is None:
        time.sleep(0.001)
        turn()
        assert not view.hint_text.startswith("No "), view.hint_text
    turn()
    drawn = time.perf_counter() - began
    for block in range(0, BLOCKS, 25):
        turn(lambda block=block: view.canvas.select(block))
    for _ in range(20):
        turn(lambda: view.canvas.zoom_by(-1))
    workspace.jobs.close()
    view.close()
    return len(view.graph.blocks), drawn, max(turns)


def list_and_compile_seconds(path, function, cache):
    """Taken in turns. The cache holds nothing of the file."""
    environment = {**os.environ, "INSPECTOR_CACHE": str(cache)}
    ours = [*INSPECTOR, "passes", path, "--function", function, "--brief"]
    plain = [tool("clang-22"), "-O2", "-g", "-c", path, "-o", os.devnull]
    times = []
    for _ in range(3):
        shutil.rmtree(cache, ignore_errors=True)
        command_seconds(*INSPECTOR, "passes", cache.with_name("tiny.c"), repeats=1, env=environment)
        times += [command_seconds(*command, repeats=1, env=environment) for command in (ours, plain)]
    return min(times[::2]), min(times[1::2])


def measure(*programs):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with TemporaryDirectory() as folder:
        Path(folder, "tiny.c").write_text("void f(void) {}")
        for program in programs:
            path, _, function = program.partition(":")
            name = f"`{function}` of {Path(path).name}, {Path(path).read_text().count(chr(10)):,} lines"
            cold, plain = list_and_compile_seconds(path, function, Path(folder, "cache"))
            yield Figure(name, cold, "s", "at most 2x", "`clang-22 -O2 -g -c`", plain)
        (path := Path(folder, "large.c")).write_text(branching_function(BLOCKS))
        blocks, drawn, longest = graph_seconds(path)
        yield Figure(f"A graph of {blocks} blocks appears", drawn, "s")
        yield Figure("The window's longest pause then, and in scrolling and zooming", longest * 1000, "ms")
