"""A place in the user's code."""

from pathlib import PurePath

from msgspec import Struct


class Location(Struct, frozen=True):
    """Lines and columns count from 1. Whatever is unknown is empty or 0."""

    file: str = ""
    line: int = 0
    function: str = ""
    column: int = 0
    other_lines: tuple[int, ...] = ()  # where it may be instead, if the optimiser made one call of several

    def __str__(self) -> str:
        """The short form for messages: `hang.c:8`, or the function when the line is unknown."""
        if self.line:
            return " or ".join(f"{PurePath(self.file).name}:{each.line}" for each in self.candidates())
        return self.function or PurePath(self.file).name or "an unknown place"

    def candidates(self) -> tuple["Location", ...]:
        """One for each line that it may be."""
        if not self.other_lines:
            return (self,)
        return tuple(Location(self.file, line, self.function) for line in (self.line, *self.other_lines))
