"""Function attributes."""

import re
from collections.abc import Iterable, Iterator

from inspector.ir.syntax import quote, unquote

_ATTRIBUTE = re.compile(r'("[^"]*")(?:=("[^"]*"))?|(\w+)(?:\(((?:[^()]|\([^()]*\))*)\)|=(\w+))?')


class Attributes:
    """An unchanging set, such as `nounwind "frame-pointer"="all"`. Names are given without quotes."""

    def __init__(self, text: str = "") -> None:
        self._found = {unquote(found[1] or found[3]): found for found in _ATTRIBUTE.finditer(text)}

    def __contains__(self, name: str) -> bool:
        return name in self._found

    def __iter__(self) -> Iterator[str]:
        return iter(self._found)

    def __str__(self) -> str:
        return " ".join(self.spellings())

    def spellings(self) -> list[str]:
        return [found[0] for found in self._found.values()]

    def get(self, name: str) -> str:
        """The attribute's value or argument; empty if it has none or is absent."""
        found = self._found.get(name)
        return unquote(found[2] or found[4] or found[5] or "") if found else ""

    def keywords(self) -> list[str]:
        """The attributes that are not strings, as they are spelled."""
        return [found[0] for found in self._found.values() if found[3]]

    def changed(self, add: Iterable[str] = (), remove: Iterable[str] = ()) -> "Attributes":
        """`add` holds spellings, each of which replaces the attribute of its name; `remove` holds names."""
        removed = set(remove)
        kept = [found[0] for name, found in self._found.items() if name not in removed]
        return Attributes(" ".join([*kept, *add]))


def string_attribute(name: str, value: str = "") -> str:
    return f"{quote(name)}={quote(value)}" if value else quote(name)
