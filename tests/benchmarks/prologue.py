"""From a file or a selection to its prologue, beside compiling the file with clang-22."""

import os
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from inspector.jobs.build import build
from inspector.model.options import BuildOptions
from tests.benchmarks.figures import INSPECTOR, Figure, command_seconds
from tests.benchmarks.instrument import c_module
from tests.oracles import SAMPLES, tool

S390X = "--target=s390x-linux-gnu"


def selection_seconds(path, options, count=8):
    """Until the view has drawn functions that it has not compiled before: the first, and the median."""
    from PySide6.QtWidgets import QApplication

    from inspector.ir.module import parse
    from inspector.ui.prologue.view import PrologueView
    from inspector.ui.workspace import Workspace

    application = QApplication.instance() or QApplication([])
    workspace = Workspace()
    workspace.paths = (str(path),)
    workspace.set_build(build(workspace.paths, options))
    functions = parse(workspace.build.units[0].stages[-1].ir).functions  # as the function list does
    view = PrologueView(workspace)
    view.resize(1600, 900)
    times = []
    for function in functions[:: max(len(functions) // count, 1)]:
        began = time.perf_counter()
        workspace.select_function(function.name)
        view.show()
        while not view.comparison or view.comparison.prologue.name != function.name:
            application.processEvents()
            time.sleep(0.001)
            assert not view.hint_text.startswith("No "), view.hint_text
        view.grab()
        times.append(time.perf_counter() - began)
    workspace.jobs.close()
    view.close()
    return times[0], statistics.median(times[1:])


def measure():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    clang, small = tool("clang-22"), SAMPLES / "programs" / "frames.c"
    seconds = command_seconds(*INSPECTOR, "prologue", small, "--mcount", "--json")
    yield Figure("`inspector prologue`, a small C file, warm cache", seconds, "s", "at most 1 s")
    with TemporaryDirectory() as folder, TemporaryDirectory() as cache:
        own_cache, os.environ["INSPECTOR_CACHE"] = os.environ.get("INSPECTOR_CACHE", ""), cache
        try:
            first, _ = selection_seconds(small, BuildOptions(mcount=True, tsan=True))
            yield Figure("First prologue in the window, a small C file", first, "s", "at most 1 s")
            for subject, functions, flag in (("s390x IR", 2130, S390X), ("x86-64 IR with -g", 1240, "-g")):
                module = c_module(Path(folder, "large.ll"), functions, flag)
                lines = module.read_text().count("\n")
                whole = (clang, S390X, "-w", "-O0", "-S", module, "-o", os.devnull)
                peer = command_seconds(*whole, repeats=1)
                times = selection_seconds(module, BuildOptions(mcount=True, tsan=True))
                for kind, seconds in zip(("First", "Each further"), times, strict=True):
                    name = f"{kind} function selected in {lines:,} lines of {subject}"
                    yield Figure(name, seconds, "s", "at most 0.3 s", "clang-22 -O0 -S", peer)
        finally:
            os.environ["INSPECTOR_CACHE"] = own_cache
