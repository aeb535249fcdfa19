"""How many functions of shared libraries get a bound, and how long that takes.

python -m tests.benchmarks library_bounds -- LIBRARY...
"""

import json
import subprocess
import time
from pathlib import Path

from tests.benchmarks.figures import INSPECTOR, Figure


def measure(*libraries):
    bounded = total = 0
    for path in map(Path, libraries):
        start = time.perf_counter()
        printed = subprocess.run(
            [*INSPECTOR, "stack", path, "--json"], capture_output=True, check=True
        ).stdout
        seconds, functions = time.perf_counter() - start, json.loads(printed)["functions"]
        count = sum(each["stack_bound"] is not None for each in functions)
        bounded, total = bounded + count, total + len(functions)
        yield Figure(
            f"{path.name}: of {len(functions):,} functions, bounded", 100 * count / len(functions), "%"
        )
        yield Figure(f"{path.name}: `stack --json`", seconds, "s")
    if total:
        yield Figure(f"Of all {total:,} functions, bounded", 100 * bounded / total, "%")
