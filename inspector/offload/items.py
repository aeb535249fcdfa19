"""What a construct asks the runtime to map. GCC's kinds are translated to these, which are libomptarget's."""

from typing import NamedTuple

from inspector.model.directive import Directive
from inspector.model.location import Location

# Plain numbers, since each launch tests dozens.
TO = 0x1
FROM = 0x2
ALWAYS = 0x4
DELETE = 0x8
POINTER_AND_OBJECT = 0x10
PARAMETER = 0x20
RETURNED = 0x40  # `use_device_ptr` and `use_device_addr`
PRIVATE = 0x80
LITERAL = 0x100
IMPLICIT = 0x200
PRESENT = 0x1000
HOLD = 0x2000
ATTACH = 0x4000  # `base` is the address of a pointer, and `begin` lies in what it points to
NON_CONTIGUOUS = 1 << 44
MEMBER_OF = 0xFFFF << 48
# These are ours.
IF_PRESENT = 1 << 64  # it is copied if it is mapped, and is not mapped by this
OF_MAPPER = 1 << 65


class Item(NamedTuple):
    base: int  # the address from which the code reaches the section
    begin: int
    size: int
    flags: int
    name: int = 0  # the address of a text such as `;a[0:n];file.c;3;7;;`

    @property
    def has_storage(self) -> bool:
        return self.size > 0 and not self.flags & (LITERAL | PRIVATE | ATTACH)


class Construct(NamedTuple):
    place: Location
    name: str  # such as "target enter data"
    directive: Directive | None = None

    @property
    def stands_alone(self) -> bool:
        return self.name in ("target enter data", "target exit data", "target update")


class Use(NamedTuple):
    """An item of one execution of a construct."""

    item: Item
    construct: Construct
    thread: int
    time: int
