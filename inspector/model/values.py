"""What a replay shows of the program at a moment."""

from enum import StrEnum

from msgspec import Struct

from inspector.model.finding import FindingKind, Value
from inspector.model.location import Location

OPTIMISED_OUT = "<optimised out>"
STOPPING_KINDS = (FindingKind.DATA_RACE, FindingKind.CRASH, FindingKind.DEADLOCK)  # they have an exact moment


class Moment(Struct, frozen=True):
    """A point in one thread's course. A tick may hold several, which the last two fields tell apart."""

    thread: int
    time: int
    code: int = 0  # the linker's address of the next instruction; 0 for wherever the thread is at that time
    depth: int = 0  # of its stack, in bytes
    follows_write: bool = False  # so its line is that of the instruction before


class Role(StrEnum):
    ARGUMENT = "argument"
    LOCAL = "local"
    GLOBAL = "global"


class Variable(Struct, frozen=True):
    """Or an element, a member, or the result of an expression."""

    name: str
    expression: str  # that gives it again
    type: str = ""
    value: Value = ""  # a number or a string as such, and anything else as text
    text: str = ""
    role: Role | None = None
    sharing: str = ""  # in a parallel region: "shared", "private", or the clause that makes it private
    parts: int = 0  # how many elements or members it expands to
    shape: tuple[int, ...] = ()  # of an array of numbers
    origin: tuple[int, ...] = ()  # its first index in each dimension
    is_in_memory: bool = False
    is_optimised_out: bool = False  # all of it, or a part
    error: str = ""  # why it has no value
    is_mistaken: bool = False  # the fault lies in the expression, and not in the program's state


class Sample(Struct, frozen=True):
    thread: int
    time: int
    location: Location
    expression: str
    value: Value
    text: str


class Visit(Struct, frozen=True):
    """A thread's arrival at a line, or a write."""

    moment: Moment
    location: Location
    values: tuple[Variable, ...] = ()

    def samples(self) -> list[Sample]:
        thread, time = self.moment.thread, self.moment.time
        return [
            Sample(thread, time, self.location, each.expression, each.value, each.text)
            for each in self.values
        ]
