"""Calls that no compiler would make, but hand-written code or damaged IR may. Each crashes the guest."""

from typing import NoReturn

from inspector.machine.memory import GuestFault


class UnmatchedCall(GuestFault):
    def __init__(self, construct: str) -> None:
        Exception.__init__(self, f"unmatched call: no {construct} has begun")


def unmatched(construct: str) -> NoReturn:
    raise UnmatchedCall(construct)
