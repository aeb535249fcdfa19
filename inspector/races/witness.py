"""Tells in the user's terms where a thread stands and what an address is, for findings that are no race."""

from collections.abc import Sequence

from inspector.machine.guest import GuestThread, Host
from inspector.model.directive import Directive
from inspector.races.call_stacks import CallStacks, Stack
from inspector.races.elements import Elements, RacedMemory
from inspector.races.journal import Journal
from inspector.races.records import ANCHOR
from inspector.races.scene import Scene
from inspector.races.source_text import SourceText


class Witness:
    def __init__(self, host: Host, journal: Journal, directives: Sequence[Directive]) -> None:
        self._host, self._journal, self._arena = host, journal, journal.arena
        self._stacks = CallStacks(host, journal.arena, directives)
        self._elements = Elements(host, journal.arena, self._stacks, SourceText())

    def stack(self, thread: GuestThread) -> Stack:
        """Up to `main`, from the call being served."""
        self._journal.catch_up()
        stack = int(self._arena.frames[self._arena.threads[thread.id]["frame"]]["stack"])
        return self._stacks.readable(thread.return_address - (self._host.address_of(ANCHOR) or 0), stack)

    def memory(self, address: int, stack: Stack, owners: Sequence[GuestThread]) -> RacedMemory:
        """After `stack`. The variables in these threads' frames may name it."""
        found = RacedMemory(address)
        for thread in owners:
            scene = Scene(self._host, self._arena, thread.id, thread.return_address)
            if (found := self._elements.at(address, {*stack.places}, scene)).owner:
                break
        return found
