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
    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        with _writing(path), path.open("wb") as file:
            yield file
        return
    with draft_of(path) as draft:
        yield draft
        draft.flush()
        os.fsync(draft.fileno())
        Path(draft.name).replace(os.path.realpath(path))


@contextmanager
def draft_of(path: Path) -> Iterator[BinaryIO]:
    """A new file beside `path`, with its permissions. It is deleted unless it has been renamed."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")
    with _writing(path), draft.open("x+b") as file:
        try:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            yield file
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def refuse_overwriting(output: Path, inputs: Iterable[str | Path]) -> None:
    for name in inputs if output.is_file() else ():
        with suppress(OSError):
            if output.samefile(name):
                raise InputError(f"writing {output} would overwrite an input")
