"""The handlers of the MPI calls that are more than passed on to the library."""

from collections.abc import Callable, Sequence

from inspector.mpi.library import Calling
from inspector.mpi.transfers import Invocation, Transfers

Handler = Callable[[Invocation, Sequence[int]], Calling[int]]
HANDLERS: dict[str, Handler] = {}  # by name, without `MPI_`


def handles(names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(names.split(), handler))
        return handler

    return register


def touch_result(call: Invocation, address: int, size: int) -> Calling[None]:
    """Fortran's bindings pass copies of their own, in memory whose reuse is not seen."""
    if not call.is_fortran and address and size > 0:
        place = call._replace(caller=call.caller - 3)  # see `Levels._touch`
        yield from call.thread.process.part(Transfers).touch_bytes(place, address, size)
