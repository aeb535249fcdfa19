"""An item as the source writes it, for messages."""

import re
from typing import NamedTuple

from inspector.ir.syntax import split_operands
from inspector.machine.memory import Memory
from inspector.model.location import Location
from inspector.offload import items
from inspector.offload.items import Item, Use

_TYPES = ("alloc", "to", "from", "tofrom")
_MOVING = ("map", "to", "from")
_MODIFIERS = re.compile(r"(?:[\w\s,]|\([^()]*\))*:(?!:)")
_FORTRAN_FILE = re.compile(r"(?i)\.f(?:or|tn|\d\d)?$")
_ROOT = re.compile(r"[\s*(&]*(?:this->)?(\w*)")


class MapClause(NamedTuple):
    item: str  # such as `a[0:n]`; empty if nothing tells
    map_type: str
    use: Use
    is_written: bool  # else the compiler or a mapper has added it

    @property
    def variable(self) -> str:
        return root_of(self.item)

    @property
    def place(self) -> Location:
        return self.use.construct.place

    @property
    def is_call(self) -> bool:
        return self.use.construct.name.startswith("omp_")

    def spelled(self, map_type: str = "") -> str:
        map_type, item = map_type or self.map_type, self.item or "..."
        return (
            f"`{map_type}({item})`"
            if self.use.construct.name == "target update"
            else f"`map({map_type}: {item})`"
        )

    def __str__(self) -> str:
        construct = self.use.construct
        if construct.name == "declare target":
            return "`declare target`"
        if self.is_call:
            return f"`{construct.name}` at {construct.place}"
        if self.use.item.flags & items.PRIVATE:
            return f"the private copy that the region at {construct.place} gets"
        if self.use.item.flags & items.OF_MAPPER:
            return f"the mapper's {self.spelled()}, for the construct at {construct.place}"
        implicit = "the implicit " * (not self.is_written and bool(self.use.item.flags & items.IMPLICIT))
        return f"{implicit}{self.spelled()} at {construct.place}"


def _plain(item: str) -> str:
    return item.replace(" ", "").replace("this->", "").lower()


def root_of(expression: str) -> str:
    return found[1] if (found := _ROOT.match(expression)) else ""


def name_of(item: Item, memory: Memory) -> str:
    """Empty if the compiler gave none. flang puts the file first."""
    fields = memory.string(item.name).split(";") if item.name else ["", ""]
    name = fields[2 if _FORTRAN_FILE.search(fields[1]) and "/" in fields[1] else 1]
    return "" if name == "unknown" else name.replace(".template ", ".")


def clause_of(use: Use, memory: Memory, expression: str) -> MapClause:
    """`expression` names some of its memory. GCC gives the runtime no names, so the item is found by that."""
    flags, directive = use.item.flags, use.construct.directive
    map_type = "delete" if flags & items.DELETE else _TYPES[flags & (items.TO | items.FROM)]
    if map_type == "alloc" and use.construct.name == "target exit data":
        map_type = "release"
    given = name_of(use.item, memory)
    written = [
        (modifiers[0].lower() if modifiers else name if name != "map" else "tofrom", item.strip())
        for name, arguments in (directive.clauses if directive else ())
        if name in _MOVING
        for modifiers in [_MODIFIERS.match(arguments)]
        for item in split_operands(re.sub(r",\s*", ", ", arguments[modifiers.end() if modifiers else 0 :]))
    ]
    fitting = [item for modifiers, item in written if map_type in re.findall(r"\w+", modifiers)]
    named = [item for _, item in written if root_of(item).lower() == root_of(expression).lower()]
    named = [item for item in named if item in fitting] or named
    same = [item for _, item in written if _plain(item) == _plain(given)]
    if len(candidates := same if given else named or ([] if flags & items.IMPLICIT else fitting)) == 1:
        return MapClause(candidates[0], map_type, use, True)
    return MapClause(given or root_of(expression), map_type, use, bool(candidates or (given and fitting)))
