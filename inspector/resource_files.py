"""Finds the files that ship with the program."""

from functools import cache
from importlib.resources import files
from pathlib import Path

PREBUILT = Path(__file__).parent / "compiled" / "prebuilt"  # filled when the package is built or set up


@cache
def resource_path(*parts: str) -> Path:
    return Path(str(files("inspector.resources"))).joinpath(*parts)
