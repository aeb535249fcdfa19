"""The files that a script names to a job."""

from collections.abc import Sequence
from pathlib import Path

Paths = str | Path | Sequence[str | Path]


def as_list(paths: Paths) -> list[str | Path]:
    """A string is a sequence too, but not of paths."""
    return [paths] if isinstance(paths, str | Path) else list(paths)
