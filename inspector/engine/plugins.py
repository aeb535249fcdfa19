"""The libraries of a project that are loaded later. resources/guest/plugins.c is the other half."""

from bisect import bisect
from collections import defaultdict
from functools import cache

from inspector.machine.base import Machine
from inspector.machine.guest import Call, Entry, GuestThread, Host, Routine
from inspector.machine.modules import marker_of
from inspector.model.build import Build, needs_first
from inspector.model.directive import Directive
from inspector.model.location import Location
from inspector.model.verdict import Gap

UNFORESEEN = (
    "A library of the project ran outside the simulator. Unless a note says that it cannot be built, its "
    "place was not known beforehand. That is now remembered: run the command again."
)
_TOOK_TURNS = Gap(
    "Several threads of the host called the project's libraries. Their calls took turns, and were not "
    "compared with each other."
)


class Plugins:
    def __init__(self, build: Build, machine: Machine, host: Host) -> None:
        self._build, self._machine, self._host = build, machine, host
        modules = [*enumerate(build.modules)]
        self._numbers = {
            name: number for number, each in modules[::-1] for name in (each.identity, *each.names)
        }
        self._exports = cache(lambda number: {*build.modules[number].exports})
        self._loaded = {number for number, each in modules if not each.is_plugin}
        # By module: where each lies in its table, and the function.
        self._constructors = defaultdict[int, list[tuple[int, int]]](list)
        self._destructors = defaultdict[int, list[tuple[int, int]]](list)
        self.entries = {
            "__inspector_open_module": Entry("pi", self._open),
            "__inspector_module_symbol": Entry("pp", self._symbol),
            "__inspector_own_path": Entry("", self._own_path),
            "__inspector_unforeseen_module": Entry("p", self._note_unforeseen),
        }

    def hold_back(self) -> None:
        """Takes their constructors and destructors out of the guest's tables."""
        machine, memory = self._machine, self._machine.memory
        markers = {
            f"__inspector_text_{marker_of(number)}": number for number in range(len(self._build.modules))
        }
        starts = sorted(
            (at, number) for name, number in markers.items() if (at := self._host.address_of(name))
        )
        for table, held in (("constructors", self._constructors), ("destructors", self._destructors)):
            first, end = (machine.symbol(f"__inspector_{table}{edge}") for edge in ("", "_end"))
            for slot in range(first, end, 8) if starts else ():
                if starts[0][0] < (function := memory.word(slot)) < machine.unprobed_code.start:
                    held[starts[bisect(starts, (function,)) - 1][1]].append((slot, function))
                    memory.write(slot, 0)

    def directives(self) -> list[Directive]:
        """Without those of the libraries that were never loaded."""
        units = self._build.units if self._build.modules else []
        idle = {unit.path for unit in units} - {unit.path for unit in units if unit.module in self._loaded}
        return [each for each in self._build.directives if each.location.file not in idle]

    def gaps(self, is_check: bool) -> list[Gap]:
        had_threads = self._build.is_hosted and self._machine.word_at("__inspector_has_had_other_threads")
        return [_TOOK_TURNS] if is_check and had_threads else []

    def _open(self, thread: GuestThread, name: int, is_only_asking: int) -> Routine:
        number = self._numbers.get(self._text(name))
        if number is None or (is_only_asking and number not in self._loaded):
            return 0
        for each in needs_first(self._build.modules, [number]):
            if each not in self._loaded:
                self._loaded.add(each)
                for slot, function in self._destructors[each]:
                    self._machine.memory.write(slot, function)
                for _, function in self._constructors[each]:
                    yield Call(function, (0, 0, 0))
        return number + 1

    def _symbol(self, thread: GuestThread, handle: int, name: int) -> int:
        text, modules = self._text(name), self._build.modules
        for number in needs_first(modules, [handle - 1])[::-1]:
            if text in self._exports(number):
                return self._host.address_of(self._machine.program.renamed[number].get(text, text)) or 0
        return (text.startswith("omp_") and self._host.address_of(text)) or 0

    def _own_path(self, thread: GuestThread) -> int:
        return 0 if self._build.is_hosted else self._machine.memory.new_string(self._build.modules[0].path)

    def _note_unforeseen(self, thread: GuestThread, path: int) -> None:
        self._host.note_gap(Gap(UNFORESEEN, (Location(self._text(path)),), incomplete=True))

    def _text(self, address: int) -> str:
        return self._machine.memory.string(address)
