"""Spreads busy Python over the cores, in copies of this process, which need no input sent to them.

Each copy has a pipe of its own, so its death is the end of that pipe. A pool's shared queue would hang.
"""

import multiprocessing
import signal
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from itertools import cycle
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import TypeVar

from inspector.model.errors import InputError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_ITEMS_PER_MESSAGE = 128


def forked_map(
    work: Callable[[_Item], _Result], items: Sequence[_Item], processes: int
) -> Generator[_Result, None, None]:
    """The results in order."""
    if processes < 2 or multiprocessing.current_process().daemon:  # a pool's worker may start no process
        yield from map(work, items)
        return
    chunks = [items[start : start + _ITEMS_PER_MESSAGE] for start in range(0, len(items), _ITEMS_PER_MESSAGE)]
    copies: dict[Connection, BaseProcess] = {}

    def serve(number: int, results: Connection, readers: list[Connection]) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its copies
        for reader in readers:  # or the pipes would outlive the parent
            reader.close()
        with suppress(BrokenPipeError):
            try:
                for chunk in chunks[number::processes]:
                    results.send(list(map(work, chunk)))
            except Exception as error:
                results.send(error)

    with ExitStack() as cleanup:
        for number in range(processes):
            ours, theirs = multiprocessing.Pipe(duplex=False)
            with theirs:
                arguments = number, theirs, [*copies, cleanup.enter_context(ours)]
                copy = multiprocessing.get_context("fork").Process(target=serve, args=arguments, daemon=True)
                copy.start()
            cleanup.callback(copy.join)
            cleanup.callback(copy.kill)
            copies[ours] = copy
        for _, pipe in zip(chunks, cycle(copies)):
            try:
                results = pipe.recv()
            except (EOFError, OSError):
                raise _death(copies[pipe]) from None
            if isinstance(results, Exception):
                raise results
            yield from results


def _death(copy: BaseProcess) -> InputError:
    copy.join()
    status = copy.exitcode or 0
    cause = signal.strsignal(-status) if status < 0 else f"status {status}"
    return InputError(f"a process that was reading frames died ({cause}); memory may have run out")
