"""Recognises a file by its content, and hands it to its reader."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import BinaryIO

from inspector.model.errors import InputError
from inspector.trace import irtrace
from inspector.trace.readers import chrome, fdata, gmon, ompt_log, otf2_archive, spool, tsan_report
from inspector.trace.readers.source import Source, truncation
from inspector.trace.trace import Trace

Reader = Callable[[Source], Trace]

_OWN = (irtrace.MAGIC, spool.MAGIC)
_FOREIGN = (gmon, otf2_archive, chrome, ompt_log, tsan_report, fdata)
_BINARIES = (b"\x7fELF", b"!<arch>", b"BC\xc0\xde")  # which may hold any text
# Logs may begin with much of the program's output, and JSON with large tables.
_HEAD_SIZES = (0, 16 << 20)


def is_recording(source: Source) -> bool:
    return source.head().startswith(spool.MAGIC)


def is_known(source: Source) -> bool:
    return source.head().startswith(_OWN) or _foreign_reader(source) is not None


def read(source: Source) -> Trace:
    """Any format but an unfinished recording, whose addresses only a higher layer can name."""
    head = source.head()
    if not head:
        raise InputError("this file is cut before any of its data" if source.cut else "this file is empty")
    if irtrace.MAGIC.startswith(head[: len(irtrace.MAGIC)]):
        with seekable(source) as file:
            return irtrace.read_mapped(file, source.progress)
    if reader := _foreign_reader(source):
        trace = reader(source)
    elif head.lstrip()[:1] in (b"{", b"["):  # cut too early to be recognised, or JSON of another kind
        trace = chrome.read(source)
    else:
        raise InputError(
            "this is no trace of a known format: .irtrace, OMPT log, Chrome JSON, OTF2, "
            "ThreadSanitizer report, gmon.out or BOLT .fdata"
        )
    if source.cut:
        trace.reported.append(truncation("The gzip stream is cut; whatever the rest of it held is lost."))
    return trace


def _foreign_reader(source: Source) -> Reader | None:
    if not source.head().startswith(_BINARIES):
        for size in _HEAD_SIZES:
            head = source.head(size)
            for module in _FOREIGN:
                if module.recognises(head):
                    reader: Reader = module.read
                    return reader
    return None


@contextmanager
def seekable(source: Source) -> Iterator[BinaryIO]:
    """The file itself, or an unpacked copy."""
    if source.file.seekable() and not source.compressed:
        yield source.file
        return
    with TemporaryFile() as copy:
        shutil.copyfileobj(source, copy)
        copy.flush()
        yield copy
