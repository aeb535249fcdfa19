"""Spreads work that waits on child processes over the cores."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

from inspector.model.errors import Cancelled
from inspector.model.progress import Progress

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_POLL_SECONDS = 0.05


def usable_cores() -> int:
    """Only Linux can confine a process to some of them."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_with_progress(
    work: Callable[[_Item, Progress], _Result], items: Sequence[_Item], progress: Progress
) -> list[_Result]:
    """`progress` is called only on this thread. The first item's error wins, and stops the rest."""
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

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        futures = [pool.submit(work, item, note) for item in items]
        try:
            for finished, future in enumerate(futures):
                progress(latest, finished / len(futures))
                while wait([future], _POLL_SECONDS).not_done:
                    progress(latest, finished / len(futures))
                future.result()
        finally:
            stopping = True
            pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]
