"""A table of the functions that the runtime serves."""

from collections.abc import Callable
from typing import Any, TypeVar

from inspector.machine.guest import Entry

Handler = TypeVar("Handler", bound=Callable[..., Any])


class EntryTable(dict[str, Entry]):
    def serve(
        self, names: str, signature: str = "", for_all: Callable[..., bool] | None = None
    ) -> Callable[[Handler], Handler]:
        """Registers a handler under each of the space-separated names.

        A signature may stop before the last argument: the rest are not read.
        """

        def register(handler: Handler) -> Handler:
            self.update(dict.fromkeys(names.split(), Entry(signature, handler, for_all)))
            return handler

        return register

    def constant(self, names: str, result: int | float = 0) -> None:
        """For calls that change nothing in a simulated machine, and always give the same answer."""
        self.serve(names)(lambda thread: result)
