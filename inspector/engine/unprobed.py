"""Tells which of the user's OpenMP code ran in a Check without race probes, or outside the simulator."""

import re
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path

from inspector.elf.file import Elf
from inspector.engine.symbolizer import Symbolizer
from inspector.machine.base import Machine
from inspector.machine.native.got_hooks import GotHook, imported_slots
from inspector.model.build import Build, Language
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.outlined import is_outlined
from inspector.model.verdict import Gap
from inspector.races.coverage import unprobed_functions
from inspector.toolchain.cache import is_entry
from inspector.toolchain.libraries import is_system_library

# What constructs call. GCC's static loops only ask for the team's size; a timer or a setting is no construct.
_CONSTRUCT = re.compile(r"(?:__kmpc_(?!global_thread_num)|GOMP_|__tgt_|omp_get_num_threads)")
_RUNTIME = re.compile(r"lib[gi]?omp|libarcher")


class UnprobedCode:
    def __init__(self, build: Build, machine: Machine, symbolizer: Symbolizer) -> None:
        self._build, self._machine, self._symbolizer = build, machine, symbolizer
        self._libraries: dict[Path, GotHook | bool] = {}  # whether its OpenMP code ran
        self._watched: set[tuple[Path, int]] = set()
        self._hooks: list[GotHook] = []
        self._linked: set[Path] | None = None

    def watch_libraries(self, in_time: bool = True) -> None:
        """After each load. The code of a library that is seen too late counts as having run."""
        for path, bias in {*self._machine.libraries()} - self._watched:
            self._watched.add((path, bias))
            if not (_RUNTIME.match(path.name) or is_entry(path)):  # such as a stand-in
                self._libraries[path] = self._libraries.get(path) or (
                    not is_system_library(path) and self._watch(path, bias, in_time)
                )
        self._linked = set(self._libraries) if self._linked is None else self._linked

    def _watch(self, path: Path, bias: int, in_time: bool) -> GotHook | bool:
        with suppress(InputError):
            library = Elf.open(path)
            if any(symbol.section and _CONSTRUCT.match(symbol.name) for symbol in library.symbols):
                return True  # it brings its own runtime
            slots = imported_slots(library, _CONSTRUCT.match)
            if not (slots and in_time):
                return bool(slots)
            self._hooks.append(GotHook([bias + slot for slot in slots]))
            return self._hooks[-1]
        return True

    def gaps(self, tools: Container[Path]) -> Iterator[Gap]:
        known = {*self._libraries}  # the others were loaded by libraries, as MPI loads its dozens of plugins
        self.watch_libraries(in_time=False)
        for path, ran in sorted(self._libraries.items()):
            if path in tools:
                continue
            place = (Location(str(path)),)
            if ran:
                cure = "Build it with `inspector build`, or give its sources in place of the library."
                yield Gap(f"The OpenMP code of {path.name} ran outside the simulator. {cure}", place, True)
            elif path not in (self._linked or ()) and (path in known or not is_system_library(path)):
                yield Gap(f"{path.name}, which the program loaded, is not checked for races.", place)
        yield from self._objects()

    def _objects(self) -> Iterator[Gap]:
        machine, symbolizer = self._machine, self._symbolizer
        homes = unprobed_functions(self._build)
        ran: dict[str, dict[Location, None]] = {}
        for address, entry in machine.runtime_crossings().items() if homes else ():
            symbol = symbolizer.symbol_at(address - 1)
            language = Language.BINARY if address in machine.unprobed_code else Language.ASSEMBLY
            # An object may have been stripped of its local names.
            names = [(language, symbol[0])] if symbol else (name for name in homes if name[0] is language)
            home = next(map(homes.get, names), None)
            if home and (_CONSTRUCT.match(entry) if entry else not symbol or is_outlined(symbol[0])):
                place = next(iter(symbolizer.frames_at(address)), Location())
                place = place if place.line else Location(home, function=place.function)
                ran.setdefault(home, {})[place] = None
        for home, locations in ran.items():
            cure = "Give its source, or compile it with -fsanitize=thread."
            yield Gap(
                f"The OpenMP code of {Path(home).name} ran with no probes. {cure}", tuple(locations), True
            )
