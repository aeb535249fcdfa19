"""An engine that takes the place of a program which some other process has started.

It keeps that program's process id, streams, descriptors and environment, and ends as the program does. So a
test runner or an MPI launcher sees no difference.
"""

import os
import resource
import signal
from pathlib import Path
from typing import NoReturn

from inspector.trace.records import Ending, Outcome

CANNOT_RUN = 126  # as a shell has it


def restore_surroundings() -> None:
    """Undoes what starting Python did."""
    _tunable, *entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    os.environb.clear()
    os.environb.update(entry.partition(b"=")[::2] for entry in reversed(entries) if entry.find(b"=") > 0)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def end_as(outcome: Outcome) -> NoReturn:
    """A program that hung, or was stopped, counts as killed."""
    if outcome.ending is Ending.EXITED:
        os._exit(outcome.exit_code or 0)
    number = (outcome.exit_code or 0) - 128 if outcome.ending is Ending.CRASHED else signal.SIGKILL
    if number in signal.valid_signals() - {signal.SIGKILL}:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # it would be the simulator's
        signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
        os.kill(os.getpid(), number)
    os.kill(os.getpid(), signal.SIGKILL)
    raise AssertionError
