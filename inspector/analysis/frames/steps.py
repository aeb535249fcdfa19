"""The few things that an instruction can do to a stack, in terms that all instruction sets share."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

# Plain numbers, since the walk compares them millions of times.
FORGET = 0  # register = something unknown; if second is that register, either that or first
ADD = 1  # register = first + second + number
SUBTRACT = 2  # register = first - second
ALIGN = 3  # register = first, rounded down to a multiple of number
LOAD = 4  # register = the word at first + number
STORE = 5  # the word at first + number = register
TOUCH = 6  # any other access to first + number; if there is an index in second, to an array that starts there
PROBE = 7  # the stack pointer is compared with first, as at the end of a loop that probes a large frame
CALL = 8  # to first + number
GO = 9  # may jump to first + number; its register may be USUALLY
SWITCH = 10  # jumps through a table, to somewhere in this function
RETURN = 11  # may return
END = 12  # does not go on to the next instruction
SYSTEM_CALL = 13  # with its number in first
UNREADABLE = 14
BORROW = 15  # added code takes number bytes for a moment, and a call after it in the instruction is on top

STACK_POINTER = "sp"
SCRATCH = "scratch"  # holds what an instruction fetches for its own use
USUALLY = "usually"  # marks a branch on "not equal" or "not negative", which most often hold
ONLY_READS = "only reads"  # marks a touch that is known to write nothing
NONE = ""  # an absent register, which reads as 0


class Step(Struct, frozen=True, gc=False):
    kind: int
    register: str = NONE
    first: str = NONE
    number: int = 0
    second: str = NONE
    is_relative: bool = False  # an addition whose number was reckoned from the instruction's own address


Steps = tuple[Step, ...]
Decode = Callable[[bytes, int], tuple[list[int], list[Steps]]]  # each instruction's address and steps
THROUGH_A_TABLE = (Step(SWITCH), Step(END))


class InstructionSet(NamedTuple):
    decode: Decode
    arguments: tuple[str, ...]
    preserved: frozenset[str]  # by calls
    frame_pointer: str
    dwarf_registers: dict[int, str]
    exit_calls: frozenset[int]  # the numbers of the system calls that do not return
    alignment: int = 16
    builds_addresses: bool = False  # from a page and an offset, so some uses of a variable go unseen
    return_address_bytes: int = 0  # that a call pushes
    save_area_bytes: int = 0  # that a caller provides at the bottom of its frame


def either(register: str, first: str, second: str) -> Steps:
    """A conditional move."""
    if register in (first, second):
        return (Step(FORGET, register, second if register == first else first, 0, register),)
    return Step(ADD, register, second), Step(FORGET, register, first, 0, register)


def jump(first: str, number: int = 0) -> Steps:
    return Step(GO, NONE, first, number), Step(END)
