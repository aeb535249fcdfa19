"""A place in the user's code."""

from pathlib import PurePath

from msgspec import Struct


class Location(Struct, frozen=True):
    """Lines and columns count from 1. Whatever is unknown is empty or 0."""

    file: str = ""
    line: int = 0
    function: str = ""
    column: int = 0

    def __str__(self) -> str:
        """The short form for messages: `hang.c:8`, or the function when the line is unknown."""
        if self.line:
            return f"{PurePath(self.file).name}:{self.line}"
        return self.function or PurePath(self.file).name or "an unknown place"
