"""What a benchmark reports, and how it takes a time."""

import subprocess
import sys
import time
from dataclasses import dataclass

INSPECTOR = [sys.executable, "-m", "inspector"]


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    target: str = ""  # in words, such as "at most 0.5x"
    peer: str = ""
    peer_value: float | None = None  # in the same unit, from the same run

    def row(self):
        peer = ratio = ""
        if self.peer_value:
            peer = f"{self.peer}: {_rounded(self.peer_value)} {self.unit}"
            ratio = f"{self.value / self.peer_value:.2f}x"
        return f"| {self.name} | {_rounded(self.value)} {self.unit} | {peer} | {ratio} | {self.target} |"


def _rounded(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def best_seconds(action, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def command_seconds(*command, repeats=3, statuses=(0,), **options):
    def run():
        result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
        assert result.returncode in statuses, f"{command} failed:\n{result.stderr}"

    return best_seconds(run, repeats)
