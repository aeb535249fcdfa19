"""Writes a file whole or not at all, and leaves nothing behind if the process is killed."""

import fcntl
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedRandom, FileIO
from pathlib import Path
from typing import BinaryIO

import xxhash

from inspector.model.errors import InputError

_DESCRIPTORS = Path("/proc/self/fd")


class Draft(BufferedRandom):
    """A new file for `target`. Where the file system allows, it has no name, and so ends with its process."""

    def __init__(self, target: Path) -> None:
        self._target, self._published = target, False
        stem = f".{xxhash.xxh32_hexdigest(os.fsencode(target.name))}"  # the name itself may be too long
        for other in target.parent.glob(f"{stem}.*.part"):
            _remove_if_abandoned(other)
        self._part = target.with_name(f"{stem}.{secrets.token_hex(4)}.part")
        unnamed = _unnamed_file(target.parent)
        self._has_name = unnamed is None
        super().__init__(unnamed or FileIO(self._part, "x+"))
        with suppress(OSError):  # without locks, no draft counts as abandoned
            fcntl.flock(self, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def publish(self) -> None:
        """Takes the target's place. It can still be written to, and a second call does nothing."""
        if self._published:
            return
        if not self._has_name:  # a link cannot replace a file
            # Only when given a descriptor does Python call `linkat`, which follows the link in /proc.
            os.link(_DESCRIPTORS / str(self.fileno()), self._part, src_dir_fd=self.fileno())
        self._part.replace(self._target)
        self._published = True

    def discard(self) -> None:
        """Leaves a published file alone."""
        self._part.unlink(missing_ok=True)


def _unnamed_file(folder: Path) -> FileIO | None:
    """NFS, for one, has no such files."""
    with suppress(OSError):
        if hasattr(os, "O_TMPFILE") and _DESCRIPTORS.is_dir():
            return FileIO(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "r+")
    return None


def _remove_if_abandoned(draft: Path) -> None:
    """Its writer holds a lock on it for as long as it lives."""
    with suppress(OSError), draft.open("r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        draft.unlink()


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
        draft.publish()


@contextmanager
def draft_of(path: Path) -> Iterator[Draft]:
    """A new file beside `path`, with its permissions. It is deleted unless it has been published."""
    with _writing(path), Draft(Path(os.path.realpath(path))) as draft:
        try:
            if path.exists():
                os.fchmod(draft.fileno(), path.stat().st_mode)
            yield draft
        finally:
            draft.discard()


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
