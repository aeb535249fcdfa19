"""What the wrappers recorded in a program or a library, and its files as they were then."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.projects.section import read_section, split, unpacked
from inspector.toolchain import cache

_INCLUDE_BY_FULL_PATH = re.compile(rb'(#\s*include\s*["<])(/[^">\n]*)')


class Record(msgspec.Struct):
    """One compilation, or the link if it has no `source`."""

    compiler: str
    folder: str  # where the command ran
    words: list[str]
    files: dict[str, bytes]  # by absolute path
    source: str = ""


def is_ours(path: str | Path) -> bool:
    return os.path.isfile(path) and bool(read_section(str(path)))  # noqa: PTH113  # it raises no error


def packed_records(path: str | Path) -> list[bytes]:
    return list(dict.fromkeys(split(read_section(str(path)))))


def read_record(packed: bytes, holder: str) -> Record:
    try:
        return msgspec.convert(unpacked(packed), Record)
    except (zlib.error, ValueError, EOFError, TypeError):
        raise InputError("the record of its build is damaged; build it again", Location(holder)) from None


@contextmanager
def as_recorded(record: Record) -> Iterator[str]:
    """Gives what to put before a path to find the file as it was compiled: nothing, if none has changed."""
    if all(_holds(Path(name), content) for name, content in record.files.items()):
        yield ""
        return
    with cache.scratch_folder() as root:

        def moved(found: re.Match[bytes]) -> bytes:
            is_recorded = os.path.normpath(os.fsdecode(found[2])) in record.files
            return found[1] + bytes(root) * is_recorded + found[2]

        for name, content in record.files.items():
            copy = Path(f"{root}{os.path.normpath('/' + name.lstrip('/'))}")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content if name.endswith("mod") else _INCLUDE_BY_FULL_PATH.sub(moved, content))
        yield str(root)


def _holds(path: Path, content: bytes) -> bool:
    try:
        return path.stat().st_size == len(content) and path.read_bytes() == content
    except OSError:
        return False
