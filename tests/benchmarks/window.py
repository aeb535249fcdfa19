"""The window: how soon it answers, and how long its event loop stalls.

Each scene plays in a process of its own, as `python -m tests.benchmarks.window SCENE ARGUMENT`.
The scene `program FILE... -DNAME... -- ARGUMENT...` gives the stalls with a program of your own.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from inspector.ui.tabs import Page
from tests.benchmarks.figures import Figure

PROGRAMS = Path(__file__).parents[1] / "ui" / "programs"
HEAT = Path(__file__).parents[2] / "resources" / "examples" / "heat.c"
RUN_TABS = (Page.THREADS, Page.STACK, Page.EVENTS, Page.CODE)


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        play(folder, "first_use", HEAT)  # fills the caches
        rounds = [play(folder, "first_use", HEAT) for _ in range(3)]
        best = {key: min(figures[key] for figures in rounds) for key in rounds[0]}
        yield Figure("Window up", best["up"], "s", "at most 1.5 s")
        yield Figure("Small C file to its prologue", best["prologue"], "s", "at most 1 s")
        yield Figure("Run to the first events", best["run"], "s", "at most 2 s")
        yield Figure("Check to the first events", best["check"], "s")

        for threads in (8, 1024):
            figures = play(folder, "live_run", threads)
            title = f"Longest stall in a run of {threads:,} threads, through four tabs"
            yield Figure(title, figures["stall"] * 1000, "ms", "at most 50 ms")
            yield Figure(f"Stop, {threads:,} threads", figures["stop"], "s", "at most 0.2 s")

        stall = min(play(folder, "switch_theme", HEAT)["stall"] for _ in range(3))
        yield Figure("Longest stall in a change of theme, on every tab", stall * 1000, "ms", "at most 100 ms")
        for title, path in (
            ("100 functions", many_functions(folder, 100)),
            ("1,000 functions", many_functions(folder, 1000)),
            ("a 20 MB Chrome trace", chrome_trace(folder, 200_000)),
            ("a 200 MB Chrome trace", chrome_trace(folder, 2_000_000)),
        ):
            figures = play(folder, "tour", path)
            yield Figure(f"Open {title}", figures["open"], "s")
            yield Figure(f"Every tab of {title}", figures["tabs"], "s")
            if path.suffix == ".json":
                yield Figure(f"Drag a range over {title}, to its call counts", figures["range"], "s")
            yield Figure(f"Longest stall with {title}", figures["stall"] * 1000, "ms", "at most 100 ms")


def many_functions(folder, count):
    body = (
        "double f{0}(double *a, int n) {{ double s = 0; while (n--) s += a[n] * {0}; a[0] = s; return s; }}\n"
    )
    path = folder / f"functions{count}.c"
    path.write_text("".join(body.format(number) for number in range(count)) + "int main(void) {}\n")
    return path


def chrome_trace(folder, count):
    row = '{{"name":"function number {}","cat":"compute","ph":"X","ts":{},"dur":{},"pid":1,"tid":{}}}'
    rows = (row.format(n % 997, n // 32 * 100 + n % 4, 90 - 10 * (n % 4), n // 4 % 8) for n in range(count))
    path = folder / f"trace{count}.json"
    path.write_text("[" + ",\n".join(rows) + "]")
    return path


def play(folder, scene, *arguments, module=__name__):
    """Under Xvfb where there is one, as drawing to a real display costs more."""
    display = ["xvfb-run", "-a", "-s", "-screen 0 1600x900x24"] if shutil.which("xvfb-run") else []
    settings = {
        "QT_QPA_PLATFORM": "xcb" if display else "offscreen",
        "XDG_CONFIG_HOME": tempfile.mkdtemp(dir=folder),
    }
    started = ["sh", "-c", 'STARTED=$(date +%s.%N) exec "$@"', "sh"]
    command = [*display, *started, sys.executable, "-m", module, scene, *map(str, arguments)]
    result = subprocess.run(command, env=os.environ | settings, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(result.stdout.splitlines()[-1])


class Stage:
    """The real window, with a timer that notes the longest gap between turns of the event loop."""

    def __init__(self):
        from PySide6.QtCore import Qt, QTimer
        from PySide6.QtWidgets import QApplication

        from inspector.ui.application import start
        from inspector.ui.collector import keep_one_heap

        keep_one_heap()
        self.application = QApplication([])
        self.window = start([])
        self.session, self.workspace = self.window.session, self.window.workspace
        self.until(self.window.windowHandle().isExposed)
        self.up = time.time() - float(os.environ.get("STARTED", "nan"))
        self.pulse = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        self.pulse.timeout.connect(self._beat)
        self.pulse.start()
        self.reset_stall()

    def warm_up(self):
        """The moment that a person takes to choose a file."""
        self.settle()
        self.rest(1)

    def reset_stall(self):
        self.stall, self._last_beat = 0, time.perf_counter()

    def _beat(self):
        now = time.perf_counter()
        self.stall, self._last_beat = max(self.stall, now - self._last_beat), now

    def until(self, condition):
        """The seconds that it took."""
        from PySide6.QtCore import QEventLoop, QTimer

        start, loop, timer = time.perf_counter(), QEventLoop(), QTimer(interval=5)
        timer.timeout.connect(lambda: (self.session.problem or condition()) and loop.quit())
        timer.start()
        loop.exec()
        timer.stop()
        assert not self.session.problem, self.session.problem
        return time.perf_counter() - start

    def rest(self, seconds):
        end = time.perf_counter() + seconds
        self.until(lambda: time.perf_counter() > end)

    def settle(self):
        busy = []
        return self.until(lambda: busy.append(self.workspace.jobs.busy) or busy[-3:] == [False] * 3)

    def run_to_first_events(self, check=False):
        earlier = self.workspace.trace
        self.session.run(check)
        return self.until(lambda: self.workspace.trace is not earlier and len(self.workspace.trace.events))

    def first_use(self, path):
        self.warm_up()
        start = time.perf_counter()
        self.window.documents.open([path])
        self.until(lambda: self.session.title)
        self.window.bench.show_page(Page.PROLOGUE)
        self.until(lambda: self.window.bench.view().comparison)
        figures = {"up": self.up, "prologue": time.perf_counter() - start}
        for name in ("run", "check"):
            self.settle()
            figures[name] = self.run_to_first_events(name == "check")
        return figures

    def live_run(self, threads):
        from inspector.model.options import RunOptions

        self.warm_up()
        self.window.documents.open([str(PROGRAMS / "endless.c")])
        self.settle()
        self.workspace.set_options(run=RunOptions(threads=int(threads)))
        self.reset_stall()
        self.run_to_first_events()
        for title in RUN_TABS:
            self.window.bench.show_page(title)
            self.rest(1)
        stall = self.stall
        self.session.stop()
        return {"stall": stall, "stop": self.until(lambda: not self.session.running)}

    def switch_theme(self, path):
        from inspector.ui.theme import Scheme
        from inspector.ui.window.pages import VIEWS

        self.warm_up()
        self.window.documents.open([path])
        self.settle()
        self.run_to_first_events()
        longest = 0
        for title in VIEWS:
            self.window.bench.show_page(title)
            self.settle()
            self.reset_stall()
            for scheme in (Scheme.DARK, Scheme.LIGHT):
                self.window.set_scheme(scheme)
                self.rest(0.4)
            longest = max(longest, self.stall)
        return {"stall": longest}

    def tour(self, path):
        from inspector.ui.window.pages import VIEWS

        self.warm_up()
        self.reset_stall()
        self.window.documents.open([path])
        figures = {"open": self.until(lambda: self.workspace.build or self.workspace.trace), "tabs": 0}
        for title in VIEWS:
            self.window.bench.show_page(title)
            figures["tabs"] += self.settle()
        self.window.bench.show_page(Page.STACK)
        start = time.perf_counter()
        for step in range(1, 21):  # as a drag does
            self.workspace.select_range((0, self.workspace.end_time * step // 40 + 1))
            self.rest(0.01)
        self.settle()
        return figures | {"range": time.perf_counter() - start, "stall": self.stall}

    def program(self, *words):
        """The longest stall at each step, in milliseconds."""
        from inspector.model.options import BuildOptions, RunOptions
        from inspector.ui.window.pages import VIEWS

        given, arguments = words[: words.index("--")], words[words.index("--") + 1 :]
        defines = tuple(word[2:] for word in given if word.startswith("-D"))
        files = [word for word in given if not word.startswith("-D")]
        stalls, workspace = {}, self.workspace

        def note(step):
            self.settle()
            stalls[step] = round(self.stall * 1000)
            self.reset_stall()

        self.warm_up()
        self.reset_stall()
        self.session.open(files, (BuildOptions(defines=defines), RunOptions(arguments=arguments)))
        note("open")
        for name in ("check", "run"):
            self.session.run(name == "check")
            note(name)
        for page in VIEWS:
            self.window.bench.show_page(page)
            note(page)
            for step in range(1, 11):
                workspace.set_time(workspace.end_time * step // 11)
                self.rest(0.03)
            note(f"{page}, as the cursor moves")
        self.window.bench.source.edit_button.click()
        note("edit")
        return stalls


def perform(stage, scene, *arguments):
    try:
        print(json.dumps(getattr(stage, scene)(*arguments)))
    finally:
        stage.workspace.jobs.close()


if __name__ == "__main__":
    perform(Stage(), *sys.argv[1:])
