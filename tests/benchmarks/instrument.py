"""Reading, instrumenting and writing IR beside opt; the Code tab's first screen; cutting a function out."""

import os
import tempfile
import time
from pathlib import Path

from inspector.ir.cut import cut_functions
from inspector.ir.module import Module
from tests.benchmarks.figures import INSPECTOR, Figure, best_seconds, command_seconds
from tests.oracles import run_tool

PROGRAMS = Path(__file__).parents[1] / "passes" / "programs"
KERNEL = """
struct Grid{n} {{ double *cells; int width, height; struct Grid{n} *next; }};
int steps{n};
double relax{n}(struct Grid{n} *grid, const double *weights, int rounds) {{
  double error = 0, row[{size}];
  for (; grid; grid = grid->next)
    for (int y = 1; y + 1 < grid->height; y++) {{
      for (int x = 0; x < {size}; x++)
        row[x] = weights[x % 3] * grid->cells[y * grid->width + x] + grid->cells[(y - 1) * grid->width + x];
      if (rounds-- > {n})
        report(row, steps{n}++);
      error += row[y % {size}];
    }}
  return error;
}}
"""
UNINSTRUMENTED = ["-w", "-fsanitize=thread", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"]


def c_module(path, functions, *flags):
    kernels = (KERNEL.format(n=n, size=8 + n % 50) for n in range(functions))
    run_tool(
        "clang-22",
        *UNINSTRUMENTED,
        *flags,
        "-xc",
        "-",
        "-o",
        path,
        input="void report(double *, int);" + "".join(kernels),
    )
    return path


def cxx_module(path):
    run_tool("clang++-22", *UNINSTRUMENTED, "-g", PROGRAMS / "library.cpp", "-o", path)
    return path


def first_screen_seconds(path):
    """From being told of the file, with the window up, to coloured text on the screen."""
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtWidgets import QApplication

    from inspector.ui.code.view import CodeView
    from inspector.ui.workspace import Workspace

    application = QApplication.instance() or QApplication([])
    workspace = Workspace()
    start = time.perf_counter()
    workspace.paths = (str(path),)
    view = CodeView(workspace)
    view.resize(1600, 900)
    view.show()
    application.processEvents()
    view.grab()
    seconds = time.perf_counter() - start
    assert len(view.ir.document.lines) > 100_000
    view.close()
    workspace.jobs.close()
    return seconds


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Without debug information nearly every line is an instruction, which is the most work for each line.
        large = c_module(folder / "large.ll", 2_130)
        inputs = [
            ("C", c_module(folder / "small.ll", 20)),
            ("C++ with -g", cxx_module(folder / "cxx.ll")),
            ("C with -g", c_module(folder / "debug.ll", 1_235, "-g")),
            ("C", large),
            ("C", c_module(folder / "huge.ll", 8_520)),
        ]
        for kind, path in inputs:
            lines, output = path.read_text().count("\n"), folder / "out.ll"
            repeats = 1 if lines > 1_000_000 else 3
            ours = command_seconds(*INSPECTOR, "instrument", path, "-o", output, repeats=repeats)
            theirs = command_seconds("opt-22", "-passes=tsan", "-S", path, "-o", output, repeats=repeats)
            target = "at most 1x" if lines > 250_000 else ""
            yield Figure(
                f"`instrument`, {lines:,} lines from {kind}", ours, "s", target, "opt-22 -passes=tsan", theirs
            )
        plain = c_module(folder / "plain.ll", 1_235, "-g", "-fno-sanitize=thread")
        hooked = c_module(folder / "hooked.ll", 1_235, "-g", "-fno-sanitize=thread", "-finstrument-functions")
        profiled = c_module(folder / "profiled.ll", 1_235, "-g", "-fno-sanitize=thread", "-pg")
        for name, path, flags, passes in (
            ("entry and exit hooks", hooked, [], "ee-instrument"),
            ("`mcount`", profiled, [], "ee-instrument<post-inline>"),
            ("counters", plain, ["--counters"], "pgo-instr-gen,instrprof"),
        ):
            ours = command_seconds(*INSPECTOR, "instrument", path, *flags, "-o", output)
            theirs = command_seconds("opt-22", f"-passes={passes}", "-S", path, "-o", output)
            yield Figure(f"{name}, C with -g", ours, "s", "at most 1x", f"opt-22 -passes={passes}", theirs)
        yield Figure(
            "First coloured screen of 300,000 lines of IR", first_screen_seconds(large), "s", "0.3 s"
        )
        text = large.read_text()
        yield Figure(
            "Cut a first function out of them",
            1000 * best_seconds(lambda: cut_functions(Module(text), ["relax7"])),
            "ms",
        )
        module = Module(text)
        yield Figure(
            "Cut a further function", 1000 * best_seconds(lambda: cut_functions(module, ["relax1000"])), "ms"
        )
