"""The marks that a Check puts into a copy of the source, since GCC's code does not show its constructs.

A mark is a few stores to a volatile array. Unlike a call, those keep nothing from being optimised, and
ThreadSanitizer's pass puts a call before each. A line marker gives them a file name that says what they mean,
by which they are found again in the assembly. A last store, which gets no call, leads back to the real file.
"""

import re
from enum import StrEnum, auto
from typing import NamedTuple

from inspector.model.location import Location

MOST_VALUES = 4
# For a profile: a dynamic loop with one of these chunk sizes is a static one. The size's last four digits are
# the loop's own chunk size, and the four before them number the loop.
MOST_ANNOUNCED = 10_000
ANNOUNCED = range(2_000_000_000, 2_000_000_000 + MOST_ANNOUNCED**2)
ASSEMBLY_HEADER = "# __inspector_marked\n"
_SEPARATOR = "?inspector?"
_UNMARKED = "# inspector.unmarked "


class MarkKind(StrEnum):
    """resources/guest/race_marks.c says what each does."""

    VALUE = auto()  # only stores what the next one needs
    ITERATION = auto()
    SIMD_LANE = auto()
    SHARE = auto()
    END_ITERATIONS = auto()
    END_SIMD_LANES = auto()
    END_OF_TEAM = auto()
    TAKE_TURN = auto()
    PASS_TURN = auto()
    BEGIN_SINGLE = auto()
    END_SINGLE = auto()


class Mark(NamedTuple):
    kind: MarkKind
    values: tuple[str, ...] = ()  # expressions, in the source's language
    names: tuple[str, ...] = ()  # of the loop's variables, which are the last values

    def file_name(self, file: str) -> str:
        return _SEPARATOR.join((file, self.kind, "-".join(self.names)))


def read_file_name(name: str) -> tuple[str, Mark | None]:
    file, *rest = name.split(_SEPARATOR)
    return file, Mark(MarkKind(rest[0]), (), tuple(filter(None, rest[1].split("-")))) if rest else None


def is_marked(assembly: str) -> bool:
    return assembly.startswith(ASSEMBLY_HEADER)


def unmarked_note(place: Location) -> str:
    """A comment for the assembly's end, on a construct that lacks its marks."""
    return f"{_UNMARKED}{place.line} {place.file}\n"


def unmarked_places(assembly: str) -> list[Location]:
    notes = re.findall(rf"{_UNMARKED}(\d+) (.*)", assembly) if is_marked(assembly) else []
    return [Location(file, int(line)) for line, file in notes]
