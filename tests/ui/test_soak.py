"""The soak has a process of its own, so that the memory which it measures is the window's alone."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

CYCLES = int(os.environ.get("SOAK_CYCLES", "45"))
# Nothing else may grow at all. One object or half a kilobyte a cycle exceeds the second.
SLACK = {
    "in all": {"Python objects": 1000, "bytes from malloc": 600_000, "resident bytes": 2_000_000},
    "in every third": {"Python objects": 40, "bytes from malloc": 25_000, "resident bytes": 400_000},
}


@pytest.mark.timeout(300 + 5 * CYCLES)
def test_nothing_piles_up(tmp_path, record_property):
    soak = subprocess.run(
        [sys.executable, "-m", "tests.ui.soak", str(CYCLES)],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"XDG_CONFIG_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert soak.returncode == 0 and "Traceback" not in soak.stderr, soak.stderr[-3000:]
    growth = json.loads(soak.stdout)
    record_property("growth", growth)
    for period, slack in SLACK.items():
        assert not {name: grown for name, grown in growth[period].items() if grown > slack.get(name, 0)}, (
            growth
        )
