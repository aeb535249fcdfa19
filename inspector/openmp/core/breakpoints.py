"""Pausing the run at the user's breakpoints."""

from functools import cache

from inspector.machine.guest import Entry
from inspector.openmp.core.state import Process, Thread
from inspector.openmp.debugger import Trigger


class Breakpoints:
    def __init__(self, process: Process) -> None:
        self._host = process.host
        self._rows = process.settings.breakpoints
        self._is_set = cache(self._look_up)

    def reach(self, trigger: Trigger, return_address: int) -> None:
        if self._is_set(trigger, return_address):
            self._host.pause()

    def watch(self, entry: Entry) -> Entry:
        """The same entry, pausing at calls from a line that has a breakpoint."""

        def handler(thread: Thread, *arguments: int) -> object:
            self.reach(Trigger.CALL, thread.return_address)
            return entry.handler(thread, *arguments)

        return Entry(entry.signature, handler)  # type: ignore[arg-type]

    def _look_up(self, trigger: Trigger, return_address: int) -> bool:
        location = self._host.locate(return_address)
        return any(row.trigger is trigger and row.place.holds(location) for row in self._rows)
