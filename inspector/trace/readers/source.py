"""A file's bytes, whether plain or gzipped, with progress. Text comes as UTF-8."""

import codecs
import gzip
import json
import os
import zlib
from collections.abc import Callable, Iterator
from io import BufferedReader, TextIOWrapper
from pathlib import Path

from inspector.model.errors import InputError
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.model.progress import Progress
from inspector.trace.readers.limits import FREE_EXPANSION, LONGEST_RECORD, MOST_EXPANSION, enforce

BLOCK = 1 << 18
_GZIP_MAGIC = b"\x1f\x8b"


class Source:
    def __init__(self, file: BufferedReader, progress: Progress) -> None:
        self.file = file
        self.path = Path(file.name)
        self.progress = progress
        self.compressed = file.peek(2).startswith(_GZIP_MAGIC)
        self.cut = False  # the gzip stream ended early
        self.partial_line = b""  # what `whole_lines` found after the last line end
        self._stream = gzip.GzipFile(fileobj=file) if self.compressed else file
        self._size = os.fstat(file.fileno()).st_size  # 0 for a pipe
        self._given = 0
        first = self._unpacked(BLOCK)
        self._recode = _recoder(first)
        self._ahead = self._recode(first).removeprefix(codecs.BOM_UTF8)

    def head(self, size: int = 0) -> bytes:
        """At least the first `size` bytes, if there are so many. `read` still gives them."""
        while len(self._ahead) < size and (more := self._read(max(size - len(self._ahead), BLOCK))):
            self._ahead += more
        return self._ahead

    def read(self, size: int = BLOCK) -> bytes:
        """About `size` bytes; none at the end."""
        data, self._ahead = self._ahead or self._read(size), b""
        return data

    def whole_lines(self) -> Iterator[bytes]:
        """Blocks that each end at the end of a line."""
        rest = b""
        while data := self.read(max(BLOCK, len(rest))):
            end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
            if end:
                yield rest + data[:end]
            rest = data[end:] if end else rest + data
            enforce(len(rest), LONGEST_RECORD, "bytes in a line")
        self.partial_line = rest.strip()

    def _read(self, size: int) -> bytes:
        return self._recode(self._unpacked(size))

    def _unpacked(self, size: int) -> bytes:
        parts = []
        try:
            while size > 0 and not self.cut and (part := self._stream.read1(size)):
                parts.append(part)
                size -= len(part)
        except EOFError:
            self.cut = True
        except (gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"its gzip data is damaged ({error})") from None
        data = b"".join(parts)
        self._given += len(data)
        taken = self.file.tell() if self._size else 0
        if self._size and self._given > FREE_EXPANSION:
            enforce(self._given // taken, MOST_EXPANSION, "times its size when unpacked")
        self.progress(f"Reading {self.path.name}", taken / self._size if self._size else None)
        return data


def _recoder(head: bytes) -> Callable[[bytes], bytes]:
    """PowerShell redirects output as UTF-16. A log that was emptied under its writer begins with zeros."""
    encoding = json.detect_encoding(head)
    if encoding.startswith("utf-8") or not any(head[:4]):
        return lambda data: data
    decode = codecs.getincrementaldecoder(encoding)(errors="replace").decode
    return lambda data: decode(data).encode()


def text_of(path: Path) -> str:
    """For a small file that goes with a trace."""
    with path.open("rb") as file:
        return TextIOWrapper(file, json.detect_encoding(file.peek(4)), errors="replace").read()


def truncation(message: str, severity: Severity = Severity.WARNING) -> Finding:
    return Finding(FindingKind.TRUNCATED_TRACE, severity, message)


def malformation(message: str, severity: Severity = Severity.WARNING) -> Finding:
    return Finding(FindingKind.MALFORMED_TRACE, severity, message)


def cut_record(data: bytes, what: str) -> Finding:
    shown = data[:60].decode(errors="replace").split("\n")[0]
    return truncation(
        f"The file is cut inside {what}. Its last {len(data):,} bytes ({shown}...) "
        "and whatever followed them are lost."
    )
