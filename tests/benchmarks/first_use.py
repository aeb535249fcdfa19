"""A command with an empty cache, beside the same command later. The package must be set up, as by pip."""

import os
import tempfile
from pathlib import Path

from inspector.resource_files import resource_path
from tests.benchmarks.figures import INSPECTOR, Figure, command_seconds

CXX = """#include <iostream>
#include <vector>
int main() {
  std::vector<int> squares(100);
#pragma omp parallel for
  for (int i = 0; i < 100; i++) squares[i] = i * i;
  std::cout << squares.back() << "\\n";
}
"""


def measure():
    with tempfile.TemporaryDirectory() as folder:
        sources = {"C": resource_path("examples", "race.c"), "C++": Path(folder, "squares.cpp")}
        sources["C++"].write_text(CXX)
        for language, source in sources.items():
            for command in ("check", "run"):
                home = tempfile.mkdtemp(dir=folder)
                environment = os.environ | {"HOME": home, "XDG_CACHE_HOME": home, "INSPECTOR_CACHE": ""}
                first, *later = (processor_seconds(command, source, environment) for _ in range(4))
                target = "at most 15x" if (command, language) == ("check", "C") else ""
                yield Figure(f"First `{command}`, {language}", first, "s", target, "warm cache", min(later))


def processor_seconds(command, source, environment):
    """With all the processes that the command starts."""
    before = sum(os.times()[2:4])
    command_seconds(*INSPECTOR, command, source, repeats=1, statuses=(0, 1), env=environment)
    return sum(os.times()[2:4]) - before
