"""A function as the window lists it."""

from msgspec import Struct

from inspector.model.location import Location


class FunctionEntry(Struct, frozen=True, gc=False):
    name: str  # the symbol
    label: str  # demangled and shortened
    location: Location | None = None
    calls: int | None = None
    seconds: float | None = None  # a profiler's samples
    inlined_in: str = ""  # a symbol that holds its code, if it has none of its own
    owner: str = ""  # of an OpenMP construct: the label of the function that it is written in
    last_line: int = 0  # of such a construct

    @property
    def symbol(self) -> str:
        """Where its code is."""
        return self.inlined_in or self.name
