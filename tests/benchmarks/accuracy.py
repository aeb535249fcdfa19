"""The verdicts of `inspector check` on programs that are labelled as DataRaceBench labels them.

Each argument is a pattern of files and then options: "micro-benchmarks/DRB*.c* --cc gcc". A name that ends in
`-yes` has a race, and one in `-no` has none.
"""

import json
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from glob import glob
from pathlib import Path

from tests.benchmarks.figures import INSPECTOR, Figure

SECONDS = 120  # some of them never end


def _has_race(path, options):
    """None if it was not built."""
    helpers = [*path.parent.glob("utilities/*polybench.c")] if "polybench/" in path.read_text() else []
    helpers += ["-DPOLYBENCH_TIME"] * bool(helpers)  # as the suite's own script builds those
    command = ["timeout", str(SECONDS), *INSPECTOR, "check", path, *helpers, *options, "--json"]
    with tempfile.TemporaryDirectory() as folder:
        result = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, cwd=folder)
    if result.returncode == 2:
        print(result.stderr.strip(), file=sys.stderr)
        return None
    return any(finding["kind"] == "data-race" for finding in json.loads(result.stdout)["findings"])


def measure(*suites):
    for suite in suites:
        pattern, *options = shlex.split(suite)
        outcomes = defaultdict(list)
        for path in map(Path, sorted(glob(pattern))):  # noqa: PTH207
            is_racy, found = path.stem.endswith("-yes"), _has_race(path.absolute(), options)
            outcomes[is_racy, found].append(path.stem)
            if found != is_racy:
                print(
                    f"{path.name}: {'not built' if found is None else 'wrong'}", file=sys.stderr, flush=True
                )
        right, missed, false = (len(outcomes[key]) for key in ((True, True), (True, False), (False, True)))
        yield Figure(f"{suite}: races found, of {right + missed}", right, "")
        yield Figure("False alarms", false, "", "none")
        yield Figure("Not built", len(outcomes[True, None] + outcomes[False, None]), "")
        yield Figure("F1", 2 * right / max(1, 2 * right + missed + false), "")
