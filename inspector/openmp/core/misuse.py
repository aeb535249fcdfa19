"""Calls that no compiler would make, but hand-written code or damaged IR may. Each crashes the guest."""

from enum import IntEnum, auto
from typing import NoReturn

from inspector.compiled.functions import interpreted
from inspector.machine.memory import GuestError


class Construct(IntEnum):
    PARALLEL_REGION = auto()
    LOOP = auto()
    DOACROSS_LOOP = auto()
    REDUCTION = auto()
    TASKGROUP = auto()
    UNDEFERRED_TASK = auto()


class UnmatchedCall(GuestError):
    def __init__(self, construct: Construct) -> None:
        Exception.__init__(self, f"unmatched call: no {construct.name.lower().replace('_', ' ')} has begun")


@interpreted
def unmatched(construct: int) -> NoReturn:
    raise UnmatchedCall(Construct(construct))
