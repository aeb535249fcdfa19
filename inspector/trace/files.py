"""Writes a file whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from inspector.model.errors import InputError


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """What was at `path` stays there until the new contents are complete and on the disk."""
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
            with path.open("wb") as file:
                yield file
            return
        target = path.resolve()
        draft = draft_path(target)
        try:
            with draft.open("xb") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def draft_path(target: Path) -> Path:
    """An unused name in the folder of `target`, from which a rename can replace it."""
    return target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")


def refuse_overwriting(output: Path, inputs: Iterable[str | Path]) -> None:
    for name in inputs if output.is_file() else ():
        with suppress(OSError):
            if output.samefile(name):
                raise InputError(f"writing {output} would overwrite an input")
