"""Spreads work that waits on child processes over the cores."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from inspector.model.errors import Cancelled
from inspector.model.progress import Progress

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_POLL_SECONDS = 0.05
_SWITCH_SECONDS = 0.0002


def usable_cores() -> int:
    """Only Linux can confine a process to some of them."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def quick_switches() -> Iterator[None]:
    """While one thread computes, each system call of another waits this long for the interpreter."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(min(usual, _SWITCH_SECONDS))
    try:
        yield
    finally:
        sys.setswitchinterval(max(usual, sys.getswitchinterval()))


def map_with_progress(
    work: Callable[[_Item, Progress], _Result],
    items: Sequence[_Item],
    progress: Progress,
    size: Callable[[_Item], int] = lambda item: 0,
) -> list[_Result]:
    """`progress` is called only on this thread. The first item's error wins, and stops the rest.

    The largest items start first, so that none is left to keep one core busy at the end.
    """
    if len(items) <= 1:
        return [work(item, progress) for item in items]
    from concurrent.futures import ThreadPoolExecutor, wait

    latest = "Starting"
    stopping = False

    def note(activity: str, fraction: float | None = None) -> None:
        nonlocal latest
        if stopping:
            raise Cancelled
        latest = activity

    with quick_switches(), ThreadPoolExecutor(usable_cores()) as pool:
        order = sorted(range(len(items)), key=lambda index: -size(items[index]))
        started = {index: pool.submit(work, items[index], note) for index in order}
        futures = [started[index] for index in range(len(items))]
        try:
            for future in futures:
                while True:
                    progress(latest, sum(each.done() for each in futures) / len(futures))
                    if wait([future], _POLL_SECONDS).done:
                        break
                future.result()
        finally:
            stopping = True
            pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]
