"""Spreads busy Python over the cores, in copies of this process, which need no input sent to them."""

import os
import pickle
import signal
from bisect import bisect_left
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack
from itertools import accumulate, pairwise
from typing import BinaryIO, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MOST_PROCESSES = 8


def forked_map(
    work: Callable[[_Item], _Result], items: Sequence[_Item], costs: Sequence[int], least_cost: int
) -> Generator[_Result, None, None]:
    """The results in order. A process is started only for a share that costs `least_cost` or more."""
    totals = list(accumulate(costs, initial=0))
    cores = min(os.cpu_count() or 1, _MOST_PROCESSES) if hasattr(os, "fork") else 1
    count = max(min(cores, totals[-1] // least_cost), 1)
    cuts = [bisect_left(totals, totals[-1] * share // count) for share in range(count)]
    own, *others = (items[start:end] for start, end in pairwise([*cuts, len(items)]))
    with ExitStack() as children:
        pipes = [_start(work, share, children) for share in others]
        yield from map(work, own)
        for share, pipe in zip(others, pipes, strict=True):
            try:
                results = pickle.load(pipe)
            except (EOFError, pickle.UnpicklingError):
                results = map(work, share)  # the child failed; here its error reaches the caller
            yield from results


def _start(work: Callable[[_Item], _Result], share: Sequence[_Item], children: ExitStack) -> BinaryIO:
    reading, writing = os.pipe()
    parent, child = os.getpid(), os.fork()
    if not child:
        try:
            os.close(reading)
            results = [work(item) for item in share if os.getppid() == parent]  # an orphan gives up
            with open(writing, "wb") as pipe:  # noqa: PTH123
                pickle.dump(results, pipe)
        finally:
            os._exit(0)
    os.close(writing)
    children.callback(os.waitpid, child, 0)
    children.callback(os.kill, child, signal.SIGKILL)
    return children.enter_context(open(reading, "rb"))  # noqa: PTH123
