"""Keeps the engine's file descriptors apart from the guest's, though both live in one process.

As in Valgrind, ours lie above the limit that the guest is told. It cannot open or duplicate onto them, and
the stub's `close` passes them over.
"""

import fcntl
import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager

_COUNT = 32
_HIGHEST_START = 1 << 16  # the kernel's table reaches up to the highest descriptor


def _reserved() -> range:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    start = min(limit for limit in (soft, hard - _COUNT, _HIGHEST_START) if limit > 0)
    return range(start, start + _COUNT)


RESERVED = _reserved()


def set_aside(descriptor: int) -> int:
    """Moves it out of the guest's reach, and gives its new number."""
    with _limit_raised():
        moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, RESERVED.start)
    os.close(descriptor)
    return moved


@contextmanager
def _limit_raised() -> Iterator[None]:
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (RESERVED.stop, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (RESERVED.start, hard))
