"""The functions of some objects, archives or executables, with names resolved as a linker would."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from struct import iter_unpack

from inspector.analysis.frames.steps import InstructionSet
from inspector.analysis.frames.walk import Walk
from inspector.elf.archives import elf_files
from inspector.elf.dwarf.debug_info import DebugInfo
from inspector.elf.file import STB_GLOBAL, STB_LOCAL, STT_FUNC, STT_GNU_IFUNC, STT_OBJECT, Elf, Symbol
from inspector.elf.image import Image

_COLD_PART = re.compile(r"(.+)\.cold(?:\.\d+)?")
_PLT_ENTRY_BYTES = 32
# The loader's and the unwinder's tables. Code that takes an address from the GOT shows that itself.
_NOT_THE_PROGRAMS_POINTERS = (
    ".got",
    ".init_array",
    ".fini_array",
    ".preinit_array",
    ".dyn",
    ".rela",
    ".eh_frame",
    "__mcount_loc",
    "__patchable",
)


@dataclass(eq=False, slots=True)
class Function:
    symbol: Symbol
    module: "Module"
    cold_parts: list[Symbol] = field(default_factory=list)  # code that GCC moved away, which shares the frame

    @property
    def name(self) -> str:
        return self.symbol.name

    @property
    def aliases(self) -> tuple[str, ...]:
        return tuple(name for name in self.module.names_at.get(self.symbol.address, ()) if name != self.name)

    def walk(self) -> Walk:
        return self.module.walk([self.symbol, *self.cold_parts])


Callee = Function | str  # a name stands for code that is not here


class Module:
    """One ELF file."""

    def __init__(self, elf: Elf) -> None:
        self.machine = _instruction_set(elf)
        self.image = Image(elf)
        self.debug_info = DebugInfo(self.image.placement)
        self.functions: dict[int, Function] = {}
        namesakes = Counter(symbol.name for symbol in self.image.symbols)
        for symbol in sorted(self.image.functions, key=lambda symbol: ".cold" in symbol.name):
            cold = _COLD_PART.fullmatch(symbol.name)
            is_part = cold and namesakes[cold[1]] == 1 and self.is_from_gcc(symbol)
            if cold and is_part and (owner := self.functions.get(self.image.addresses[cold[1]])):
                owner.cold_parts.append(symbol)
            elif symbol.type != STT_GNU_IFUNC:
                self.functions[symbol.address] = Function(symbol, self)

    def walk(self, parts: list[Symbol]) -> Walk:
        addresses, steps = [], []
        for part in parts:
            more_addresses, more_steps = self.machine.decode(
                self.image.read(part.address, part.size), part.address
            )
            addresses += more_addresses
            steps += more_steps
        return Walk(self.machine, addresses, steps, self.image.constant_at)

    @cached_property
    def names_at(self) -> dict[int, dict[str, None]]:
        """With their versions, and without."""
        names = defaultdict[int, dict[str, None]](dict)
        for symbol in self.image.symbols:
            if symbol.section and (symbol.type == STT_FUNC or symbol.binding != STB_LOCAL):
                names[symbol.address][symbol.name] = None
        for symbol in self.image.elf.symbols:
            if symbol.section and "@" in symbol.name:
                names[self.image.placement.address_of(symbol)][symbol.name] = None
        return names

    def is_from_gcc(self, symbol: Symbol) -> bool:
        """An executable that Clang made also holds GCC's start files."""
        if b"GCC" in self._producers and b"clang" in self._producers:
            return self.debug_info.producer_at(symbol.address).startswith("GNU")
        return b"GCC" in self._producers

    def through_plt(self, address: int) -> int:
        section = self.image.section_at(address)
        if section is None or "plt" not in section.name:
            return address
        calls = self.walk([Symbol("", address, _PLT_ENTRY_BYTES, 0, 0, 0)]).calls
        return calls[0].target if calls and calls[0].target is not None else address

    def stored_pointers(self) -> Iterator[int]:
        word = ">q" if self.image.elf.byte_order == "big" else "<q"
        for section in self.image.sections:
            if not section.executable and not section.name.startswith(_NOT_THE_PROGRAMS_POINTERS):
                data = section.data[-section.address % 8 :]
                words = {value for (value,) in iter_unpack(word, data[: len(data) & -8])}
                yield from sorted(words & self.image.names.keys() | words & self.functions.keys())

    @cached_property
    def _producers(self) -> bytes:
        comment = self.image.elf.section(".comment")
        return self.image.elf.contents(comment) if comment else b""


class Program:
    def __init__(self, files: Iterable[Elf]) -> None:
        self.modules = [Module(elf) for elf in files]
        for module in self.modules:
            if module.machine is not self.modules[0].machine:
                first = self.modules[0].image.elf
                raise module.image.elf.error(f"this is not {first.architecture} code, as {first.name} is")
        self._globals: dict[str, Function] = {}
        self._variables: set[str] = set()
        self._replaced: dict[Function, Function] = {}  # weak definitions that lose to another
        self.callee_at = cache(self._find_callee)
        self._link()
        everything = (function for module in self.modules for function in module.functions.values())
        self.functions = [function for function in everything if function not in self._replaced]

    @property
    def is_whole(self) -> bool:
        """Whether no other code can hand it a pointer to a function."""
        return "main" in self._globals

    def _find_callee(self, module: Module, address: int) -> Callee:
        target = module.through_plt(address)
        return self.function_at(module, target) or module.image.names.get(target) or f"code at {address:#x}"

    def function_at(self, module: Module, address: int) -> Callee | None:
        """None for a variable. An undefined symbol may be either, and counts as a function."""
        if function := module.functions.get(address):
            return self._replaced.get(function, function)
        name = module.image.names.get(address)
        if name is None or module.image.placement.stubs.get(name) != address or name in self._variables:
            return None
        return self._globals.get(name, name)

    def _link(self) -> None:
        visible = [
            (symbol, module) for module in self.modules for symbol in module.image.symbols if symbol.section
        ]
        reachable = set[Function]()  # by some name that is still its own
        for symbol, module in sorted(visible, key=lambda entry: entry[0].binding != STB_GLOBAL):
            is_local = symbol.binding == STB_LOCAL
            if symbol.type == STT_OBJECT and not is_local:
                self._variables.add(symbol.name)
            elif function := module.functions.get(symbol.address):
                winner = function if is_local else self._globals.setdefault(symbol.name, function)
                if winner is function or symbol.binding == STB_GLOBAL:
                    reachable.add(function)
                else:
                    self._replaced[function] = winner
        for function in reachable:
            self._replaced.pop(function, None)


def frame_sizes(path: Path) -> dict[str, int]:
    """The bytes that each function takes, its return address included, by each of its names."""
    sizes: dict[str, int] = {}
    for module in Program(elf_files(path)).modules:
        depths = {address: function.walk().depth for address, function in module.functions.items()}
        sizes |= {
            name: depths[address] for name, address in module.image.addresses.items() if address in depths
        }
    return sizes


def _instruction_set(elf: Elf) -> InstructionSet:
    match elf.architecture, elf.byte_order:
        case "x86_64", _:
            from inspector.analysis.frames.x86 import X86_64

            return X86_64
        case "aarch64", "little":
            from inspector.analysis.frames.aarch64 import AARCH64

            return AARCH64
        case "s390x", _:
            from inspector.analysis.frames.s390x import S390X

            return S390X
    raise elf.error(f"stack analysis reads s390x, x86-64 and AArch64 code, and this is {elf.architecture}")
