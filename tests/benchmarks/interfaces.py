"""Each feature through the window, the command line and the Python API, as its input grows tenfold.

Each interface meets a program that the build cache has not seen, and takes the features in the same order.
"""

import gc
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import inspector
from inspector.ui.tabs import Page
from tests.benchmarks.figures import INSPECTOR, Figure, best_seconds, command_seconds
from tests.benchmarks.window import Stage, perform, play
from tests.oracles import libomp_flags, run_tool

SMALL = 8  # parallel regions, each in a function of its own
SCHEDULES = 4
OPTIONS = inspector.BuildOptions(mcount=True)
FUNCTION = """
static double smooth{0}(double *a) {{
  double sum = 0;
#pragma omp parallel reduction(+ : sum)
  for (int step = 0; step < 20; step++) {{
#pragma omp for
    for (int i = 0; i < 256; i++) sum += a[i] = a[i] / 2 + {0};
  }}
  return sum;
}}
"""


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        binaries = {size: folder / f"real{size}" for size in (SMALL, 10 * SMALL)}
        for size, binary in binaries.items():
            run_tool("clang-22", "-g", "-fopenmp", write_program(folder, size), *libomp_flags(), "-o", binary)
        through_api(write_program(folder, 1), binaries[SMALL])  # imports, and builds what all programs share
        for interface, play_through in (
            ("Python", through_api),
            ("command line", through_commands),
            ("window", lambda source, binary: play(folder, "features", source, binary, module=__name__)),
        ):
            small, large = (play_through(write_program(folder, size), binaries[size]) for size in binaries)
            for feature, seconds in large.items():
                title = f"{feature.capitalize()}, {interface}"
                yield Figure(title, seconds, "s", "at most 10x", "a tenth of the input", small[feature])


def write_program(folder, count):
    salt = time.time_ns()
    calls = "".join(f"  sum += smooth{salt % 10**9 + number}(a);\n" for number in range(count))
    functions = "".join(FUNCTION.format(salt % 10**9 + number) for number in range(count))
    path = folder / f"program{salt}.c"
    path.write_text(
        f"{functions}int main(void) {{\n  static double a[256], sum;\n{calls}  return sum < 0;\n}}\n"
    )
    return path


def through_api(source, binary):
    saved, exported, paths = source.with_suffix(".irtrace"), source.with_suffix(".json"), [source]
    features = {
        "instrument": lambda: inspector.build(paths, OPTIONS),
        "prologue": lambda: inspector.prologue(paths, OPTIONS, "main"),
        "stack": lambda: inspector.stack(paths, OPTIONS),
        "run": lambda: inspector.report(inspector.run(paths, OPTIONS)),
        "check": lambda: inspector.report(inspector.check(paths, OPTIONS)),
        "explore": lambda: inspector.explore(
            inspector.build_for_exploring(paths, OPTIONS), schedules=SCHEDULES
        ),
        "record": lambda: inspector.record([str(binary)], saved),
        "report": lambda: inspector.report(inspector.open(saved)),
        "export": lambda: inspector.export(inspector.open(saved), "chrome", exported),
    }
    seconds = {}
    for feature, action in features.items():
        gc.collect()  # or one feature pays for another's garbage
        seconds[feature] = best_seconds(action, 1)
    return seconds


def through_commands(source, binary):
    saved, program = source.with_suffix(".irtrace"), (source, "--mcount")
    features = {
        "instrument": program,
        "prologue": (*program, "--function", "main"),
        "stack": program,
        "run": program,
        "check": program,
        "explore": (*program, "--schedules", SCHEDULES),
        "record": ("-o", saved, "--", binary),
        "report": (saved,),
        "export": (saved, "--format", "chrome", "-o", source.with_suffix(".json")),
    }
    return {name: command_seconds(*INSPECTOR, name, *rest, repeats=1) for name, rest in features.items()}


class Tour(Stage):
    def features(self, source, binary):
        """Each is timed until every view has caught up."""
        from inspector.jobs.record import Recording
        from inspector.ui.widgets import dialogs

        session, bench, saved = self.session, self.window.bench, Path(source).with_suffix(".irtrace")
        dialogs.ask_destination = lambda *_: saved.with_suffix(".json")

        def explore():
            bench.show_page(Page.EXPLORE)
            bench.view().count.setValue(SCHEDULES)
            bench.view().start.click()

        features = {
            "instrument": partial(session.open, [source], (OPTIONS, inspector.RunOptions())),
            "prologue": partial(bench.show_page, Page.PROLOGUE),
            "stack": partial(bench.show_page, Page.FRAMES),
            "run": session.run,
            "check": partial(session.run, check=True),
            "explore": explore,
            "record": partial(session.record, Recording([binary], saved), saved.name),
            "report": partial(session.open, [saved]),
            "export": partial(self.window.documents.export_trace, "chrome"),
        }
        self.warm_up()
        return {name: best_seconds(lambda: (act(), self.settle()), 1) for name, act in features.items()}  # noqa: B023


if __name__ == "__main__":
    perform(Tour(), *sys.argv[1:])
