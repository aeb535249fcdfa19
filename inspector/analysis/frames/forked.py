"""Spreads busy Python over the cores, in copies of this process, which need no input sent to them."""

import multiprocessing
import signal
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_ITEMS_PER_MESSAGE = 128

_job: tuple[Callable[[Any], Any], Sequence[Any]]  # set only in a copy


def forked_map(
    work: Callable[[_Item], _Result], items: Sequence[_Item], processes: int
) -> Generator[_Result, None, None]:
    """The results in order."""
    if processes < 2 or multiprocessing.current_process().daemon:  # a pool's worker may start no process
        yield from map(work, items)
        return
    with multiprocessing.get_context("fork").Pool(processes, _take_job, (work, items)) as pool:
        yield from pool.imap(_do, range(len(items)), _ITEMS_PER_MESSAGE)


def _take_job(work: Callable[[Any], Any], items: Sequence[Any]) -> None:
    global _job
    _job = work, items
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the pool


def _do(index: int) -> Any:
    work, items = _job
    return work(items[index])
