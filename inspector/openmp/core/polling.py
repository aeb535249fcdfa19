"""Slows down a thread that polls through the runtime, which would cost a trap for every few ticks."""

from inspector.machine.guest import Delay, Routine
from inspector.openmp.core.state import Thread

_LONGEST_GAP = 400  # ticks between two calls of one spin loop
_FREE_POLLS = 64
_LONGEST_DELAY = 100_000


def back_off(thread: Thread, result: int = 0) -> Routine | int:
    """For a call that found nothing to do. The call gives `result`."""
    thread.polls = thread.polls + 1 if thread.clock - thread.polled_at <= _LONGEST_GAP else 0
    thread.polled_at = thread.clock
    return _pause(thread, result) if thread.polls > _FREE_POLLS else result


def _pause(thread: Thread, result: int) -> Routine:
    yield Delay(min(thread.polls, _LONGEST_DELAY))
    thread.polled_at = thread.clock
    return result
