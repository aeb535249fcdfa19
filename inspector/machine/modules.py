"""Links a program and its shared libraries as one guest, with each name bound as the loader would bind it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from inspector.elf.archives import elf_files
from inspector.elf.file import STB_GLOBAL, STB_LOCAL, Elf, Symbol
from inspector.elf.symbol_edits import Edit, edited
from inspector.model.build import Module, needs_first
from inspector.toolchain import cache

# The compiler's names, such as a critical section's, and ours mean one thing in all modules.
_SHARED_BY_ALL = (".", "__inspector", "DW.ref.")


def marker_of(module: int) -> str:
    return f"module_{module}"


class Scopes:
    """A definition gets the suffix `.N` if its name means something else to another module."""

    def __init__(self, modules: Sequence[Module], files: Sequence[tuple[int, Path]]) -> None:
        """Each file comes with the number of its module."""
        self._modules = modules
        self._linked = [number for number, each in enumerate(modules) if not each.is_plugin]
        self._exports = [set(module.exports) for module in modules]
        self._names: list[dict[str, str]] = [{} for _ in modules]  # of what each defines, in the guest
        self._replaced: list[set[str]] = [set() for _ in modules]
        self._objects = {
            (number, path): members[0]
            for number, path in (files if len(modules) > 1 or any(each.is_plugin for each in modules) else ())
            if (members := elf_files(path)) and members[0].name == str(path) and members[0].is_object
        }
        symbols: list[list[Symbol]] = [[] for _ in modules]
        for (number, _), elf in self._objects.items():
            symbols[number] += _globals(elf)
        taken = {name for number, own in enumerate(symbols) for name in self._from_outside(number, own)}
        for number, own in enumerate(self._names):
            definitions = {each.name: each for each in symbols[number] if each.section}
            for name, symbol in definitions.items():
                # A plugin comes before what it needs, but must share their inline functions' variables.
                rivals = self._linked if symbol.binding == STB_GLOBAL else self._scopes[number]
                if name in self._exports[number] and (earlier := self._offered(name, rivals)):
                    own[name] = earlier
                    self._replaced[number].add(name)
                else:
                    own[name] = f"{name}.{number}" if name in taken else name
            taken.update(own)

    def bound(self, number: int, path: Path) -> Path:
        """The file, with the names that the guest knows."""
        elf = self._objects.get((number, path))
        if elf is None or not (edits := dict(self._edits(number, elf))):
            return path
        return cache.cached((elf.data, edits), ".o", lambda output: output.write_bytes(edited(elf, edits)))

    def renamed(self) -> list[dict[str, str]]:
        """For each module, the exports that have another name in the guest."""
        return [
            {name: known for name, known in names.items() if name != known and name in exports}
            for names, exports in zip(self._names, self._exports, strict=True)
        ]

    @cached_property
    def _scopes(self) -> list[list[int]]:
        """The modules whose exports each sees, in the order of the loader's search."""
        return [
            [*self._linked, *needs_first(self._modules, [each])[::-1]] for each in range(len(self._modules))
        ]

    def _from_outside(self, number: int, symbols: Sequence[Symbol]) -> set[str]:
        wanted = {each.name for each in symbols} - {each.name for each in symbols if each.section}
        return wanted.difference(
            self._modules[number].unresolved, *(self._exports[each] for each in self._scopes[number])
        )

    def _edits(self, number: int, elf: Elf) -> Iterator[tuple[str, Edit]]:
        unresolved, everyone = {*self._modules[number].unresolved}, range(len(self._modules))
        is_plugin = self._modules[number].is_plugin
        for symbol in _globals(elf):
            name = symbol.name
            known = self._names[number].get(name) or self._offered(name, self._scopes[number])
            if not known and name in unresolved:
                known = self._offered(name, everyone)
            edit = Edit(
                known or name,
                is_undefined=name in self._replaced[number] and symbol.binding == STB_GLOBAL,
                is_weak=not known and name in unresolved,  # the host may have it
                is_hidden=is_plugin and bool(symbol.section) and name not in self._replaced[number],
            )
            if edit != Edit(name):
                yield name, edit

    def _offered(self, name: str, scope: Sequence[int]) -> str | None:
        offers = (self._names[each].get(name) for each in scope if name in self._exports[each])
        return next(filter(None, offers), None)


def _globals(elf: Elf) -> Iterator[Symbol]:
    return (
        each for each in elf.symbols if each.binding != STB_LOCAL and not each.name.startswith(_SHARED_BY_ALL)
    )
