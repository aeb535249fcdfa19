"""A copy of the working folder for one run, so that the runs of a campaign do not disturb each other."""

import shutil
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from inspector.model.errors import InputError
from inspector.model.location import Location

MOST_BYTES = 32 << 20
MOST_ENTRIES = 1000
_PREFIX = "inspector-scratch-"


@contextmanager
def scratch_copy(folder: Path) -> Iterator[Path]:
    """Gives the root of a tree in which the copy has the folder's own path, so that `..` leads where it did.

    All else in that tree is a link to the original. So is what is too large to copy.
    """
    with TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name:
        root = Path(name).resolve()
        try:
            inside(root, folder).mkdir(parents=True, exist_ok=True)
            for ancestor in folder.parents:
                for entry in _entries(ancestor):
                    with suppress(FileExistsError):
                        inside(root, entry).symlink_to(entry)
            _copy(folder, root)
        except OSError as error:
            raise InputError(f"cannot copy this folder: {error.strerror}", Location(str(folder))) from None
        yield root


def inside(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")


def _copy(folder: Path, root: Path) -> None:
    """What lies nearest comes first."""
    waiting, entries, room = deque(_entries(folder)), MOST_ENTRIES, MOST_BYTES
    while waiting:
        entry = waiting.popleft()
        copy, entries = inside(root, entry), entries - 1
        with suppress(FileNotFoundError, PermissionError):
            if entry.is_symlink():
                target = entry.readlink()
                copy.symlink_to(inside(root, target) if target.is_relative_to(folder) else target)
            elif entries >= 0 and entry.is_file() and (size := entry.stat().st_size) <= room:
                shutil.copy2(entry, copy)
                room -= size
            elif entry.is_dir() and not entry.name.startswith("."):
                inner = _entries(entry)
                if len(waiting) + len(inner) <= entries:
                    copy.mkdir()
                    waiting += inner
        with suppress(FileExistsError):
            copy.symlink_to(entry)


def _entries(folder: Path) -> list[Path]:
    """Other runs' copies may lie in it."""
    with suppress(PermissionError):
        return sorted(entry for entry in folder.iterdir() if not entry.name.startswith(_PREFIX))
    return []
