"""Ties a child process to its parent's life."""

import fcntl
import os
import signal
import subprocess
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any


class Lifeline:
    """A pipe to one child. When our end closes, even by our dying, Linux kills the child."""

    def start(
        self, command: Sequence[str | Path], pass_fds: Sequence[int] = (), **options: Any
    ) -> "subprocess.Popen[Any]":
        """Takes `Popen`'s options. With `process_group=0`, what the child starts dies with it."""
        theirs, ours = os.pipe()
        self.cut = weakref.finalize(self, os.close, ours)
        try:
            child = subprocess.Popen(command, pass_fds=(*pass_fds, theirs), **options)
            if hasattr(fcntl, "F_SETSIG"):
                fcntl.fcntl(theirs, fcntl.F_SETOWN, -child.pid if "process_group" in options else child.pid)
                fcntl.fcntl(theirs, fcntl.F_SETSIG, signal.SIGKILL)
                fcntl.fcntl(theirs, fcntl.F_SETFL, os.O_ASYNC)
        finally:
            os.close(theirs)
        return child
