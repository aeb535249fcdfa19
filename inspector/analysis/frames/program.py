"""The functions of some objects, archives or executables, with names resolved as a linker would."""

import re
from bisect import bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from inspector.analysis.frames.bolt import Instrumentation
from inspector.analysis.frames.pointers import Pointers, trace_pointers
from inspector.analysis.frames.steps import InstructionSet, Steps
from inspector.analysis.frames.unnamed import functions_in
from inspector.analysis.frames.walk import Walk
from inspector.elf.archives import elf_files
from inspector.elf.dwarf.debug_info import DebugInfo
from inspector.elf.dynamic import binds_lazily, dynamic_symbols, needed_libraries
from inspector.elf.file import STB_GLOBAL, STB_LOCAL, STT_FUNC, STT_GNU_IFUNC, STT_OBJECT, Elf, Symbol
from inspector.elf.image import Image, unnamed_function

_COLD_PART = re.compile(r"(.+)\.cold(?:\.\d+)?")
_PLT_ENTRY_BYTES = 32
_LIBRARY_MARKS = ("_IO_2_1_stdout_", "_ZN9__gnu_cxx27__verbose_terminate_handlerEv")
# The loader's and the unwinder's tables. Code that takes an address from the GOT shows that itself.
_NOT_THE_PROGRAMS_POINTERS = (
    ".got",
    ".init_array",
    ".fini_array",
    ".preinit_array",
    ".dyn",
    ".rela",
    ".eh_frame",
    ".bolt.org.eh_frame",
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

    def pointers(self, walk: Walk | None = None) -> Pointers:
        return trace_pointers(walk or self.walk(), self.module.machine, self.module.image)


Callee = Function | str  # a name stands for code that is not here


class Module:
    """One ELF file."""

    def __init__(self, elf: Elf) -> None:
        self.machine = _instruction_set(elf)
        self.image = Image(elf)
        self.debug_info = DebugInfo(self.image.placement)
        self.functions: dict[int, Function] = {}
        self.bolt = Instrumentation.of(self.image)
        self._pieces: dict[int, tuple[Symbol, Function]] = {}  # functions and their cold parts
        symbols = [*self.image.functions, *(self.bolt.runtime_functions() if self.bolt else [])]
        owners = {symbol.address: self._owner(symbol) for symbol in symbols}
        for symbol in sorted(symbols, key=lambda symbol: owners[symbol.address] is not None):
            function = self.functions.get(owners[symbol.address] or -1)
            if function:
                function.cold_parts.append(symbol)
            else:
                function = Function(symbol, self)
                if symbol.type != STT_GNU_IFUNC:
                    self.functions[symbol.address] = function
            self._pieces[symbol.address] = symbol, function
        self._starts = sorted(self._pieces)

    def walk(self, parts: list[Symbol]) -> Walk:
        addresses, steps = [], []
        for part in parts:
            more_addresses, more_steps = self._decode(self.image.read(part.address, part.size), part.address)
            addresses += more_addresses
            steps += more_steps
        return Walk(self.machine, addresses, steps, self.image.constant_at)

    def function_around(self, address: int) -> Function | None:
        """An ifunc's resolver too."""
        if index := bisect_right(self._starts, address):
            symbol, function = self._pieces[self._starts[index - 1]]
            return function if address < symbol.address + symbol.size else None
        return None

    def discover(self, addresses: Iterable[int]) -> list[Function]:
        """Adds functions for the code at these addresses that is part of none, and for what that calls."""
        gaps = defaultdict[int, list[int]](list)
        for address in sorted(set(addresses) - self._pieces.keys()):
            if self.is_code(address) and not self.function_around(address):
                gaps[self._gap_around(address).stop].append(address)
        found = []
        for end, entered in gaps.items():
            start = self._gap_around(entered[0]).start
            # Data or padding before the first entry may put the decoding out of step.
            for first in dict.fromkeys([start, entered[0]]):
                spans = list(functions_in(self._decode, self.image.read(first, end - first), first, entered))
                if any(span.start == entered[0] for span in spans):
                    break
            found += [Function(unnamed_function(span.start, len(span)), self) for span in spans]
        for function in found:
            self.functions[function.symbol.address] = function
            self._pieces[function.symbol.address] = function.symbol, function
            insort(self._starts, function.symbol.address)
        return found

    def is_code(self, address: int) -> bool:
        section = self.image.section_at(address)
        return section is not None and section.executable and "plt" not in section.name

    def is_bound_lazily(self, address: int) -> bool:
        """Whether the first call to this address goes through the loader."""
        section = self.image.section_at(address) if self._binds_lazily else None
        return section is not None and section.name in (".plt", ".plt.sec")

    @cached_property
    def resolvers(self) -> dict[str, int]:
        """By the names of its ifuncs."""
        named = {each.name: each.address for each in self.image.symbols if each.type == STT_GNU_IFUNC}
        return {name: at for name, at in (named | self.image.placement.resolvers).items() if self.is_code(at)}

    @cached_property
    def uses_glibc(self) -> bool:
        return "libc.so.6" in needed_libraries(self.image.elf) or self.holds_the_library

    @cached_property
    def holds_the_library(self) -> bool:
        """Whether glibc or libstdc++ is part of it."""
        return any(each.section and each.name in _LIBRARY_MARKS for each in self.image.symbols)

    @cached_property
    def has_classes(self) -> bool:
        return any(each.name.startswith(("_Z", "__gxx_")) for each in self.image.symbols)

    @cached_property
    def exported(self) -> set[int]:
        """The addresses that code in other files can name."""
        elf = self.image.elf
        symbols = self.image.symbols if elf.is_object else dynamic_symbols(elf)
        return {each.address for each in symbols if each.section and each.binding != STB_LOCAL}

    def _decode(self, code: bytes, address: int) -> tuple[list[int], list[Steps]]:
        addresses, steps = self.machine.decode(code, address)
        if self.bolt:
            self.bolt.untangle(code, addresses, steps)
        return addresses, steps

    def _owner(self, symbol: Symbol) -> int | None:
        """The function of which it is a cold part."""
        cold = _COLD_PART.fullmatch(symbol.name) if ".cold" in symbol.name else None
        if cold and self._namesakes[cold[1]] == 1 and (self._is_from_bolt or self.is_from_gcc(symbol)):
            return self.image.addresses[cold[1]]
        return self.image.owners.get(symbol.address) if cold or not symbol.section else None

    def _gap_around(self, address: int) -> range:
        section, index = self.image.section_at(address), bisect_right(self._starts, address)
        assert section
        before = [self._pieces[start][0] for start in self._starts[max(index - 1, 0) : index]]
        start = max([section.address, *(symbol.address + symbol.size for symbol in before)])
        return range(start, min([section.address + len(section.data), *self._starts[index : index + 1]]))

    @cached_property
    def _namesakes(self) -> Counter[str]:
        return Counter(symbol.name for symbol in self.image.symbols)

    @cached_property
    def _is_from_bolt(self) -> bool:
        return self.image.elf.section(".note.bolt_info") is not None

    @cached_property
    def _binds_lazily(self) -> bool:
        return binds_lazily(self.image.elf)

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
        if section is None or "plt" not in section.name or not section.executable:
            return address
        calls = self.walk([Symbol("", address, _PLT_ENTRY_BYTES, 0, 0, 0)]).calls
        return calls[0].target if calls and calls[0].target is not None else address

    @cached_property
    def stored_pointers(self) -> dict[int, int]:
        """The words of its data that may be addresses, by their own address."""
        image = self.image
        low = min(image.placement.bases.values(), default=0)
        return {
            place: value
            for section in image.sections
            if not section.executable and not section.name.startswith(_NOT_THE_PROGRAMS_POINTERS)
            for place, value in image.possible_pointers(section)
            if value and (low <= value <= image.end or value in image.names)
        }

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
        self.callee_at, self.pointer_to = cache(self._find_callee), cache(self._find_pointee)
        self._link()
        everything = (function for module in self.modules for function in module.functions.values())
        self.functions = [function for function in everything if function not in self._replaced]

    @cached_property
    def is_whole(self) -> bool:
        """Whether it is a program, which other code does not call, and looks up no function by its name."""
        imports = {name for module in self.modules for name in module.image.placement.stubs}
        return ("main" in self._globals or "__libc_start_main" in imports) and "dlsym" not in imports

    def is_open(self, function: Function) -> bool:
        """Whether code that is not here may call it by name."""
        return not self.is_whole and function.symbol.address in function.module.exported

    def _find_pointee(self, module: Module, address: int) -> Callee | None:
        """The function that a pointer with this value calls."""
        return self.function_at(module, module.through_plt(address))

    def discover(self, module: Module, addresses: Iterable[int]) -> None:
        if found := module.discover(addresses):
            self.functions += found
            self.callee_at.cache_clear()
            self.pointer_to.cache_clear()

    def _find_callee(self, module: Module, address: int) -> Callee:
        target = module.through_plt(address)
        if callee := self.function_at(module, target):
            return callee
        around = module.function_around(target)  # hand-written code shares its tails
        if around and around.symbol.type != STT_GNU_IFUNC:
            return self._replaced.get(around, around)
        return module.image.names.get(target) or f"code at {address:#x}"

    def function_at(self, module: Module, address: int) -> Callee | None:
        """None for a variable. An undefined symbol may be either, and counts as a function."""
        if function := module.functions.get(address):
            return self._replaced.get(function, function)
        name = module.image.names.get(address)
        if name and module.resolvers.get(name) == address:
            return name
        if name is None or module.image.placement.stubs.get(name) != address or name in self._variables:
            return None
        return name if name in module.resolvers else self._globals.get(name, name)

    def _link(self) -> None:
        visible = [
            (symbol, module) for module in self.modules for symbol in module.image.symbols if symbol.section
        ]
        for module in self.modules:  # a linked file knows the types of its imports
            self._variables |= {
                each.name for each in module.image.symbols if each.type == STT_OBJECT and not each.section
            }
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
