"""Compiles the runtime and the race detector into the package. All else is in pyproject.toml."""

import os
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent
PLATFORM = "linux-x86_64"  # where programs run natively; elsewhere the wheel is pure Python
_FOR_THE_BUILD = ("llvmlite", "msgspec", "numba", "numpy", "platformdirs", "pycxxfilt", "xxhash", "ziglang")


class Precompile(build_py):
    def run(self) -> None:
        super().run()
        environment = os.environ | {"NUMBA_DISABLE_JIT": "0", "PYTHONSAFEPATH": ""}
        command = [sys.executable, "-B", "-m", "inspector.engine.precompile"]
        subprocess.run(
            command, cwd=ROOT if self.editable_mode else self.build_lib, env=environment, check=True
        )


if sysconfig.get_platform() == PLATFORM and sys.maxsize > 2**32:
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    setup(
        setup_requires=[each for each in dependencies if each.startswith(_FOR_THE_BUILD)],
        cmdclass={"build_py": Precompile},
        options={"bdist_wheel": {"plat_name": PLATFORM}},
    )
else:
    setup()
