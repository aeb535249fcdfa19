"""Links a program and its shared libraries as one guest, with each name bound as the loader would bind it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from inspector.elf.archives import elf_files
from inspector.elf.file import STB_GLOBAL, STB_LOCAL, Elf, Symbol
from inspector.elf.symbol_edits import Edit, edited
from inspector.model.build import Module
from inspector.toolchain import cache

# The compiler's names, such as a critical section's, and ours mean one thing in all modules.
_SHARED_BY_ALL = (".", "__inspector", "DW.ref.")


class Scopes:
    """A later definition of a name gets the suffix `.N`, unless the earlier one replaces it."""

    def __init__(self, modules: Sequence[Module], files: Sequence[tuple[int, Path]]) -> None:
        """Each file comes with the number of its module."""
        self._modules = modules
        self._objects = {
            (number, path): members[0]
            for number, path in (files if len(modules) > 1 else ())
            if (members := elf_files(path)) and members[0].name == str(path) and members[0].is_object
        }
        self._exports = [set(module.exports) for module in modules]
        self._names: list[dict[str, str]] = [{} for _ in modules]  # of what each defines, in the guest
        self._replaced: list[set[str]] = [set() for _ in modules]
        taken = set[str]()
        for number, own in enumerate(self._names):
            scope = self._scope(number)
            elves = (elf for (module, _), elf in self._objects.items() if module == number)
            for name in {each.name for elf in elves for each in _globals(elf) if each.section}:
                if name in self._exports[number] and (earlier := self._offered(name, scope)):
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

    def _edits(self, number: int, elf: Elf) -> Iterator[tuple[str, Edit]]:
        own, scope = self._names[number], self._scope(number)
        for symbol in _globals(elf):
            name = symbol.name
            edit = Edit(
                own.get(name) or self._offered(name, scope) or name,
                is_undefined=name in self._replaced[number] and symbol.binding == STB_GLOBAL,
            )
            if edit != Edit(name):
                yield name, edit

    def _scope(self, number: int) -> list[int]:
        """The other modules whose exports it sees, in the order of the loader's search."""
        return [other for other in range(len(self._modules)) if other != number]

    def _offered(self, name: str, scope: Sequence[int]) -> str | None:
        offers = (self._names[each].get(name) for each in scope if name in self._exports[each])
        return next(filter(None, offers), None)


def _globals(elf: Elf) -> Iterator[Symbol]:
    return (
        each for each in elf.symbols if each.binding != STB_LOCAL and not each.name.startswith(_SHARED_BY_ALL)
    )
