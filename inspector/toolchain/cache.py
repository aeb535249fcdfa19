"""Keeps the results of the compiler and the linker on disk, by the content of what went in.

An entry is one file that appears by an atomic rename, so any number of processes may share the folder.
Its seal is an empty file that is named after it and its checksum. A power cut or a copy that ran out of room
can leave an entry cut short, and one that has no seal for its present content counts as missing.
"""

import fcntl
import functools
import hashlib
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from msgspec import msgpack
from platformdirs import user_cache_path
from xxhash import xxh3_64_hexdigest

from inspector.model.errors import InputError

_Value = TypeVar("_Value")

SIZE_LIMIT = 1 << 30
_POLL_SECONDS = 0.05
_PRUNE_INTERVAL_SECONDS = 600
_IN_USE_SECONDS = 1200  # a running job may still hold the path of an entry this young


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("INSPECTOR_CACHE") or user_cache_path("ir-inspector"), name).absolute()
    try:
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(folder, error) from None
    return folder


def digest(*parts: object) -> str:
    """Large parts should be `str` or `bytes`; any other counts by its `repr`."""
    hasher = hashlib.sha256()
    for part in parts:
        text = part if isinstance(part, str | bytes) else repr(part)
        data = text if isinstance(text, bytes) else text.encode(errors="surrogateescape")
        hasher.update(len(data).to_bytes(8, "little"))
        hasher.update(data)
    return hasher.hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def file_stamp(path: str | Path) -> str:
    """Stands in for the content of an installed tool, header or library, which is too large to hash."""
    status = os.stat(path)  # noqa: PTH116
    return f"{path}:{status.st_size}:{status.st_mtime_ns}"


@functools.cache
def code_stamp(*folders: str) -> str:
    """Stands in for the folders of this package whose code makes an entry."""
    package = Path(__file__).parents[1]
    files = sorted(file for folder in folders for file in (package / folder).rglob("*.py"))
    return digest(*map(file_stamp, (Path(sys.executable), *files)))


def find(name: str) -> Path | None:
    entry = cache_folder("builds") / name
    try:
        _seal(name, entry).stat()
        os.utime(entry)  # the time of last use decides what is pruned
    except OSError:
        return None
    return entry


def keep(file: Path, name: str) -> Path:
    """Moves a file out of a `scratch_folder` into the cache."""
    entry = cache_folder("builds") / name
    try:
        _seal(name, file).touch()
        file.replace(entry)
    except OSError as error:
        raise _unwritable(entry.parent, error) from None
    _prune_now_and_then(entry.parent)
    return entry


def cached(key: tuple[object, ...], suffix: str, produce: Callable[[Path], object]) -> Path:
    """The entry for `key`. If it is missing, `produce` writes it to a path in a folder of its own."""
    name = digest(*key) + suffix
    if entry := find(name):
        return entry
    with scratch_folder() as folder:
        output = folder / f"output{suffix}"
        produce(output)
        return keep(output, name)


def cached_value(
    key: tuple[object, ...], suffix: str, value_type: type[_Value], compute: Callable[[], _Value]
) -> _Value:
    """As `cached`, for a value and not a file."""
    entry = cached(key, suffix, lambda output: output.write_bytes(msgpack.encode(compute())))
    return msgpack.decode(entry.read_bytes(), type=value_type)


def is_entry(path: Path) -> bool:
    return path.parent == cache_folder("builds")


@contextmanager
def exclusively(name: str, while_waiting: Callable[[], object]) -> Iterator[None]:
    """For slow work, which only one of several processes that start together should do."""
    with (cache_folder("locks") / name).open("w") as lock:
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            while_waiting()  # it may cancel
            time.sleep(_POLL_SECONDS)
        yield


@contextmanager
def scratch_folder() -> Iterator[Path]:
    parent = cache_folder("builds")
    try:
        scratch = TemporaryDirectory(dir=parent, prefix="scratch-", ignore_cleanup_errors=True)
    except OSError as error:
        raise _unwritable(parent, error) from None
    with scratch as name:
        yield Path(name)


def prune(folder: Path, limit: int = SIZE_LIMIT) -> None:
    """Removes the entries that were used longest ago, until the rest fit `limit`."""
    entries = []
    for path in folder.iterdir():
        with suppress(FileNotFoundError):  # another process prunes too
            status = path.stat()
            entries.append((status.st_mtime, status.st_size, path))
    excess = sum(size for _, size, _ in entries) - limit
    for used, size, path in sorted(entries):
        if used > time.time() - _IN_USE_SECONDS:
            break
        if path.is_dir():  # the scratch folder of a process that was killed
            shutil.rmtree(path, ignore_errors=True)
        elif excess > 0:
            path.unlink(missing_ok=True)
            excess -= size
    for seal in cache_folder("seals").iterdir():
        with suppress(FileNotFoundError):
            if not (folder / seal.stem).exists() and seal.stat().st_mtime < time.time() - _IN_USE_SECONDS:
                seal.unlink()


def _seal(name: str, content: Path) -> Path:
    return cache_folder("seals") / f"{name}.{xxh3_64_hexdigest(content.read_bytes())}"


def _prune_now_and_then(folder: Path) -> None:
    marker = folder.with_name("pruned")
    if not marker.exists() or marker.stat().st_mtime < time.time() - _PRUNE_INTERVAL_SECONDS:
        marker.touch()
        prune(folder)


def _unwritable(folder: Path, error: OSError) -> InputError:
    return InputError(
        f"cannot write the build cache in {folder} ({error.strerror}); set INSPECTOR_CACHE to another folder"
    )
