"""Tells glibc's code from the program's, in a static executable or beside its archive."""

import re
from collections.abc import Mapping

from inspector.algorithms.graphs import reachable
from inspector.analysis.frames.frame import Frame
from inspector.analysis.frames.library import allowance
from inspector.analysis.frames.program import Callee, Function, Module, Program
from inspector.elf.dwarf.debug_info import RangeIndex
from inspector.elf.dynamic import needed_libraries

_MARK = "_IO_2_1_stdout_"
_INNER = re.compile(r"_IO_|_dl_|_nl_|_nss_|__(gconv|nss|libc|res|wcsmbs)_(?!start_main|current_sigrt)")
_CXX = ("_Z", "__cxa_", "_Unwind_")
_OLD_MACROS = ("_IO_getc", "_IO_putc")


class Glibc:
    """Both sets are empty if its code is not here."""

    def __init__(self, program: Program, frames: Mapping[Function, Frame]) -> None:
        self._program, self._frames = program, frames
        self.functions: set[Function] = set()
        self.shared: set[Callee] = set()  # all whose address the program's own code can have
        holders = [
            each for each in program.modules if each.holds_the_library and _MARK in each.image.addresses
        ]
        archives = {_archive_of(module) for module in holders if module.image.elf.is_object}
        members = {module for module in program.modules if _archive_of(module) in archives}
        if members:
            self.functions = {function for function in frames if function.module in members}
        elif any(program.is_whole and not needed_libraries(module.image.elf) for module in holders):
            self.functions = self._linked_in()
        for module in program.modules if self.functions else ():
            if module not in members:
                self._share(module)

    def _linked_in(self) -> set[Function]:
        """Those with its names, those that use its inner functions, and all that they call."""
        inner = {each for each in self._frames if all(map(_is_inner, _names(each)))}
        used = {function: self._used_by(function) for function in self._frames}
        known = [
            function
            for function in self._frames
            if not inner.isdisjoint(used[function]) or any(map(_is_glibcs, _names(function)))
        ]
        mains = {each for each in self._frames if each.name == "main"}
        static = {
            each for each in known if not any(map(_is_glibcs, _names(each))) and not each.symbol.binding
        }
        known += (function for function in self._frames if not static.isdisjoint(used[function]))
        return reachable(known, lambda each: used.get(each, ()), avoiding=mains)

    def _share(self, module: Module) -> None:
        ours, glibcs = set[int](), set[int]()
        for function in filter(self._frames.__contains__, module.functions.values()):
            (glibcs if function in self.functions else ours).update(self._frames[function].mentioned)
        self.shared.update(filter(None, (self._program.pointer_to(module, at) for at in ours)))
        its_data = RangeIndex(
            (each.address, each.address + each.size, each)
            for each in module.image.symbols
            if _is_inner(each.name) or (each.address in glibcs and each.address not in ours)
        )
        for place, word in module.stored_pointers.items():
            callee, section = self._program.pointer_to(module, word), module.image.section_at(place)
            is_glibcs = its_data.find(place) or (section and section.name.startswith("__libc_"))
            if callee and not is_glibcs and self._has_name(callee):
                self.shared.add(callee)

    def _has_name(self, callee: Callee) -> bool:
        """Whether the program's tables can name it."""
        if not isinstance(callee, Function) or callee not in self.functions:
            return True
        is_public = callee.symbol.binding and any(name[0] != "_" for name in _names(callee))
        return bool(is_public) or any(map(allowance, _names(callee)))

    def _used_by(self, function: Function) -> list[Function]:
        program, module, frame = self._program, function.module, self._frames[function]
        called = (program.callee_at(module, call.target) for call in frame.calls if call.target is not None)
        taken = (program.pointer_to(module, address) for address in frame.mentioned)
        return [each for each in (*called, *taken) if isinstance(each, Function)]


def _archive_of(module: Module) -> str:
    return module.image.elf.name.rpartition("(")[0] or module.image.elf.name


def _names(function: Function) -> tuple[str, ...]:
    return function.name, *function.aliases


def _is_inner(name: str) -> bool:
    return bool(_INNER.match(name)) and name not in _OLD_MACROS


def _is_glibcs(name: str) -> bool:
    return _is_inner(name) or (not name.startswith(_CXX) and allowance(name) is not None)
