"""What a Check leaves for a further run to judge."""

from msgspec import Struct

from inspector.model.location import Location


class HandOver(Struct, frozen=True):
    """Two conflicting accesses that are ordered only because one thread had a lock first."""

    thread: int  # that one
    since: int  # a time before it asked for the lock
    until: int  # when the other had had it
    seen: int  # a time after both accesses
    can_be_luck: bool  # it is no routine of the program's, such as a queue, and it can be reversed
    locations: tuple[Location, ...]
