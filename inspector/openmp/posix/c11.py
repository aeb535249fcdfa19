"""C11's threads, which are POSIX's with other results."""

from collections.abc import Callable
from errno import EBUSY, ETIMEDOUT
from functools import partial
from types import GeneratorType
from typing import Any

from inspector.machine.guest import PENDING, Routine
from inspector.openmp.core.state import Thread
from inspector.openmp.posix import mutexes, threads, timers, waits
from inspector.openmp.table import EntryTable

ENTRIES = EntryTable()
serve = ENTRIES.serve

_RESULTS = {0: 0, EBUSY: 1, ETIMEDOUT: 4}
_ERROR = 2
_RECURSIVE = 1  # a bit of C11's type, and POSIX's whole type
_POSIX = threads.ENTRIES | mutexes.ENTRIES | waits.ENTRIES | timers.ENTRIES
_ALIKE = {
    "thrd_current": "pthread_self",
    "thrd_equal": "pthread_equal",
    "thrd_yield": "sched_yield",
    "tss_create": "pthread_key_create",
    "tss_delete": "pthread_key_delete",
    "tss_get": "pthread_getspecific",
    "mtx_destroy": "pthread_mutex_destroy",
    **{f"cnd_{verb}": f"pthread_cond_{verb}" for verb in ("init", "destroy", "signal", "broadcast")},
}
_WITH_ERRORS = {
    "thrd_detach": "pthread_detach",
    "tss_set": "pthread_setspecific",
    **{f"mtx_{verb}": f"pthread_mutex_{verb}" for verb in ("lock", "trylock", "timedlock", "unlock")},
    **{f"cnd_{verb}": f"pthread_cond_{verb}" for verb in ("wait", "timedwait")},
}


def _translated(handler: Callable[..., Any], thread: Thread, *arguments: int) -> Routine:
    error = handler(thread, *arguments)
    if type(error) is GeneratorType:
        error = yield from error
    else:
        yield PENDING
    return _RESULTS.get(error or 0, _ERROR)


ENTRIES.update({name: _POSIX[posix] for name, posix in _ALIKE.items()})
for _name, _posix in _WITH_ERRORS.items():
    serve(_name, _POSIX[_posix].signature)(partial(_translated, _POSIX[_posix].handler))
serve("thrd_join", "pp")(partial(_translated, partial(threads.join, result_bytes=4)))


@serve("thrd_create", "ppp")
def create(thread: Thread, handle: int, function: int, argument: int) -> None:
    threads.create(thread, handle, 0, function, argument)


@serve("mtx_init", "pi")
def init_mutex(thread: Thread, address: int, kind: int) -> None:
    mutexes.init_as(thread, address, kind & _RECURSIVE)
