"""A table of the functions that the runtime serves."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from inspector.compiled.functions import compiled
from inspector.machine.guest import Entry, GuestThread, as_word

Handler = TypeVar("Handler", bound=Callable[..., Any])


class EntryTable(dict[str, Entry]):
    def serve(self, names: str, signature: str = "") -> Callable[[Handler], Handler]:
        """Registers a handler under each of the space-separated names.

        A signature may stop before the last argument: the rest are not read.
        """

        def register(handler: Handler) -> Handler:
            self.update(dict.fromkeys(names.split(), Entry(signature, handler)))
            return handler

        return register

    def constant(self, names: str, result: int | float = 0) -> None:
        """For calls that change nothing in a simulated machine, and always give the same answer."""
        self.serve(names)(partial(_give, as_word(result)))


@compiled
def _give(result: int, thread: GuestThread) -> int:
    return result
