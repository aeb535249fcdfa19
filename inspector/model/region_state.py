"""What a parallel region left behind, so that two runs can be compared."""

from msgspec import Struct

from inspector.model.location import Location

FACT = "region_states"  # of a trace, which holds them as JSON


class RegionState(Struct, frozen=True):
    location: Location
    changed: dict[str, int]  # a checksum of each variable that it changed, by its description
    times: tuple[int, int]  # of the fork and the join
    printed: tuple[int, int] = (0, 0)  # the bytes of standard output by those times
