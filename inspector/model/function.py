"""A function as the window lists it."""

from msgspec import Struct

from inspector.model.location import Location


class FunctionEntry(Struct, frozen=True, gc=False):
    name: str  # the symbol
    label: str  # demangled and shortened
    location: Location | None = None
    calls: int | None = None
    seconds: float | None = None  # a profiler's samples
