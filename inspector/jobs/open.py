"""Opens a trace of any format. Nothing in the file is executed."""

from collections.abc import Sequence
from pathlib import Path

from inspector.model.errors import InputError
from inspector.model.progress import Progress, no_progress
from inspector.trace import irtrace
from inspector.trace.trace import Trace


def is_trace(path: Path | str) -> bool:
    """Judged by the file's content."""
    try:
        with Path(path).open("rb") as file:
            return file.read(len(irtrace.MAGIC)) == irtrace.MAGIC
    except OSError:
        return False


def open_trace(
    path: Path | str, progress: Progress = no_progress, symbols: Sequence[Path | str] = ()
) -> Trace:
    """`symbols` are the traced program's binary and `.su` files, which give names, lines and bytes."""
    try:
        return irtrace.load(path, progress)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
