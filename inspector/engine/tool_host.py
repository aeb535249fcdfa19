"""The engine as it hosts an OMPT tool: `machine.guest.ToolHost`."""

import re
from collections.abc import Callable
from pathlib import Path

from inspector.elf.file import Elf
from inspector.engine.libc import CLOCK_READERS
from inspector.engine.scheduler import Scheduler
from inspector.machine.base import Machine
from inspector.machine.event_log import EventLog
from inspector.machine.guest import GuestThread
from inspector.machine.layout import Control, Thread
from inspector.model.build import Build

_CONSTRUCT = re.compile(r"__kmpc_fork_call|GOMP_parallel")
_STARTS_THREAD = re.compile(r"pthread_create|thrd_create|_ZNSt6thread15_M_start_thread")
_POLLING = "__inspector_polling_"
_TIME = (*CLOCK_READERS, "sleep", "usleep", "nanosleep", "sched_yield")


class Tools:
    def __init__(self, build: Build, machine: Machine, scheduler: Scheduler, events: EventLog) -> None:
        self._build, self._machine, self._events = build, machine, events
        self.add_deputy = scheduler.add_deputy
        self.adopted: set[Path] = set()  # they are no part of the program

    def definition_of(self, function: str) -> int:
        machine = self._machine
        homes = [module for module in self._build.modules if function in module.exports]
        if function in machine.program.symbols:  # a project's plugin is there even if nothing loads it
            return 0 if homes and all(module.is_plugin for module in homes) else machine.symbol(function)
        address = machine.library_function(function)
        symbols = Elf.open(library[0]).symbols if (library := self._library_at(address)) else ()
        return 0 if any(each.section and _CONSTRUCT.match(each.name) for each in symbols) else address

    def adopt_library(self, address: int) -> str:
        """Only guest threads can trap, so a library that starts threads keeps the real clocks and locks."""
        if not (library := self._library_at(address)):
            return ""
        from inspector.machine.native.got_hooks import imported_slots, rebind

        machine, (path, bias) = self._machine, library
        slots = imported_slots(Elf.open(path), bool)
        if any(map(_CONSTRUCT.match, slots.values())):  # its regions run on a real runtime
            return str(path)
        self.adopted.add(path)
        has_threads = any(map(_STARTS_THREAD.match, slots.values()))
        for slot, name in slots.items():
            own = name if name.startswith("omp_") or name in _TIME else _POLLING + name
            if own in machine.program.symbols and (name.startswith("omp_") or not has_threads):
                rebind(bias + slot, machine.symbol(own))
        return str(path)

    def _library_at(self, address: int) -> tuple[Path, int] | None:
        machine = self._machine
        if not address or address in machine.user_code:
            return None
        below = (library for library in machine.libraries() if library[1] <= address)
        return max(below, key=lambda library: library[1], default=None)

    def begin(self, observer: Callable[..., bool]) -> None:
        self._events.observer, self._events.is_observed = observer, True
        self._machine.memory.write(self._machine.control + Control.HOSTS_TOOL, True)

    def end(self) -> None:
        self._machine.memory.write(self._machine.control + Control.HOSTS_TOOL, False)

    def entry_served(self, thread: GuestThread) -> str:
        trap = thread.memory.read(thread.context + Thread.LAST_TRAP)
        return self._machine.program.entries[trap] if trap >= 0 else ""

    def callers_frame(self, thread: GuestThread) -> int:
        """Code without probes has only its stack pointer to show."""
        frames = self.is_probed(thread.return_address) and self._machine.frames(thread.context, 1)
        return self._machine.frame_address(frames[0]) if frames else thread.stack_pointer()

    def is_probed(self, address: int) -> bool:
        return address in self._machine.user_code and address not in self._machine.unprobed_code

    def address_at(self, site: int) -> int:
        return int(self._machine.site_addresses[site])
