"""The real tools that tests compare against."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parent / "samples"


def missing(what):
    """A missing oracle skips the test on a user's machine, and fails it in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def tool(name):
    return shutil.which(name) or missing(name)


def run_tool(name, *arguments, check=True, **options):
    command = [tool(str(name)), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, **{"timeout": 300, **options})
    assert not (check and result.returncode), f"{command} failed:\n{result.stderr}"
    return result


def libomp_flags():
    """What clang-22 and GCC need to link against Debian's libomp."""
    folder = run_tool("llvm-config-22", "--libdir").stdout.strip()
    if not Path(folder, "libomp.so").exists():
        missing("libomp-22-dev")
    return [f"-L{folder}", f"-Wl,-rpath,{folder}"]
