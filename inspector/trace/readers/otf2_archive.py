"""Recognises an OTF2 archive, and has a child read it: the OTF2 library can crash on a damaged one."""

import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from inspector.model.children import child_command
from inspector.model.errors import InputError
from inspector.trace import irtrace
from inspector.trace.readers.source import Source
from inspector.trace.trace import Trace

_POLL_SECONDS = 0.05


def recognises(head: bytes) -> bool:
    return head[:1] == b"\x03" and head[2:7] == b"OTF2\0"


def read(source: Source) -> Trace:
    with TemporaryDirectory(prefix="ir-inspector-") as folder:
        result, status = Path(folder, "result"), Path(folder, "status")
        Path(folder, "archive.otf2").write_bytes(source.head())
        command = child_command("otf2", str(source.path.absolute()), folder)
        silence = subprocess.DEVNULL  # the library warns about files that it reads well
        with subprocess.Popen(command, stdin=silence, stdout=silence, stderr=silence) as child:
            try:
                while child.poll() is None:
                    source.progress(f"Reading {source.path.name}", _fraction(status))
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(_POLL_SECONDS)
            finally:
                child.kill()
        if child.returncode:
            raise InputError(
                result.read_text() if result.exists() else "the OTF2 library failed on this archive"
            )
        return irtrace.load(result)


def _fraction(status: Path) -> float | None:
    with suppress(OSError, ValueError):
        return float(status.read_text())
    return None
