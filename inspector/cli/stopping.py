"""Turns the signals that end a command into an orderly stop, so that what it has found is not lost."""

import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from inspector.model.errors import Cancelled
from inspector.model.progress import Progress

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def on_ending_signals(stop: Callable[[], object]) -> Iterator[None]:
    """One that is ignored, as under `nohup`, stays so."""
    heeded = [number for number in _ENDINGS if signal.getsignal(number) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, lambda *_: stop()) for number in heeded}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextmanager
def cancelled_by_signals(progress: Progress) -> Iterator[Progress]:
    """Gives a `Progress` that cancels its job after such a signal, and lets nothing else be interrupted.

    That begins with the job's first report. Until then it has nothing to lose, and may be waiting for input.
    """
    has_begun = is_signalled = False

    def note_signal() -> None:
        nonlocal is_signalled
        is_signalled = True

    def report(activity: str, fraction: float | None = None) -> None:
        nonlocal has_begun
        if not has_begun:
            has_begun = True
            handlers.enter_context(on_ending_signals(note_signal))
        progress(activity, fraction)
        if is_signalled:
            raise Cancelled

    with ExitStack() as handlers:
        yield report
