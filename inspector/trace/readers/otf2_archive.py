"""Recognises an OTF2 archive, and has a child read it: the OTF2 library can crash on a damaged one."""

import os
import subprocess
from contextlib import suppress
from tempfile import TemporaryFile

from inspector.model.errors import InputError
from inspector.model.progress import no_progress
from inspector.processes.children import Child, child_command
from inspector.processes.lifeline import Lifeline
from inspector.trace import irtrace
from inspector.trace.readers.source import Source
from inspector.trace.trace import Trace

_POLL_SECONDS = 0.05
_LONGEST_REASON = 1 << 16


def recognises(head: bytes) -> bool:
    return head[:1] == b"\x03" and head[2:7] == b"OTF2\0"


def read(source: Source) -> Trace:
    """The files between the two processes have no names, so a kill leaves neither behind."""
    with TemporaryFile() as result, TemporaryFile() as status:
        shared, lifeline = (result.fileno(), status.fileno()), Lifeline()
        command = child_command(Child.OTF2, str(source.path.absolute()), *map(str, shared))
        silence = subprocess.DEVNULL  # the library warns about files that it reads well
        with lifeline.start(command, shared, stdin=silence, stdout=silence, stderr=silence) as child:
            try:
                while child.poll() is None:
                    percent = os.pread(status.fileno(), 1, 0)
                    source.progress(f"Reading {source.path.name}", percent[0] / 100 if percent else None)
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(_POLL_SECONDS)
            finally:
                child.kill()
                lifeline.cut()
        if child.returncode:
            reason = os.pread(status.fileno(), _LONGEST_REASON, 1).decode(errors="replace")
            raise InputError(reason or "the OTF2 library failed on this archive")
        return irtrace.read_mapped(result, no_progress)
