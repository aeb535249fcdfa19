"""What a user sets in the debugger: the thread-count override table, and breakpoints.

Both name a place as `FILE[:FIRST[-[LAST]]][@FUNCTION]`, where `*` or nothing stands for any.
"""

import re
from collections.abc import Sequence
from enum import StrEnum
from pathlib import PurePath
from typing import NamedTuple

from inspector.ir.names import demangle
from inspector.model.errors import InputError
from inspector.model.location import Location

MOST_THREADS = 32768  # the events keep a team's size in 16 bits

_PLACE = re.compile(
    r"(?P<file>[^:@]*)(?::(?P<first>\d{1,9})(?P<range>-(?P<last>\d{0,9}))?)?(?:@(?P<function>.*))?"
)


class Place(NamedTuple):
    file: str = ""  # the end of a path, with shell wildcards
    function: str = ""
    first_line: int = 0
    last_line: int = 0  # 0 is unbounded

    def holds(self, location: Location) -> bool:
        return (
            (not self.file or PurePath(location.file).match(self.file))
            and (not self.function or self.function in _names_of(location.function))
            and self.first_line <= location.line <= (self.last_line or location.line)
        )

    def __str__(self) -> str:
        text = self.file or "*"
        if self.first_line or self.last_line:
            text += f":{self.first_line}"
            if self.last_line != self.first_line:
                text += f"-{self.last_line or ''}"
        return f"{text}@{self.function}" if self.function else text


class Override(NamedTuple):
    place: Place
    threads: int  # 0 is no change

    def __str__(self) -> str:
        return f"{self.place}={self.threads}"


class Trigger(StrEnum):
    REGION = "region"  # a parallel region begins
    BARRIER = "barrier"  # the first thread reaches a barrier
    CALL = "call"  # any thread calls the runtime


class Breakpoint(NamedTuple):
    trigger: Trigger
    place: Place

    def __str__(self) -> str:
        return f"{self.trigger} {self.place}"


def parse_override(row: str) -> Override:
    """`PLACE=THREADS`, such as `solve.c:10-40@relax=4`."""
    place, equals, threads = (part.strip() for part in row.rpartition("="))
    if not (equals and threads.isdecimal() and len(threads) < 10 and int(threads) <= MOST_THREADS):
        raise InputError(f"override {row!r}: expected a place, '=' and 0 to {MOST_THREADS} threads")
    return Override(_parse_place(place), int(threads))


def parse_breakpoint(row: str) -> Breakpoint:
    """`[region|barrier|call] [PLACE]`, such as `barrier solve.c:12`. A place alone means `call`."""
    word, _, place = row.strip().partition(" ")
    if word.lower() in set(Trigger):
        return Breakpoint(Trigger(word.lower()), _parse_place(place))
    return Breakpoint(Trigger.CALL, _parse_place(row))


def overriding_size(table: Sequence[Override], region: Location) -> int:
    """The last row that matches wins. 0 is no change."""
    return next((row.threads for row in reversed(table) if row.place.holds(region)), 0)


def _parse_place(text: str) -> Place:
    match = _PLACE.fullmatch(text.strip())
    if match is None:
        raise InputError(f"{text!r} is not a place: expected FILE[:FIRST[-LAST]][@FUNCTION]")
    first = int(match["first"] or 0)
    last = int(match["last"] or 0) if match["range"] else first
    if 0 < last < first:
        raise InputError(f"{text!r}: the line range ends before it begins")
    file, function = (match["file"].strip(), (match["function"] or "").strip())
    return Place("" if file in ("*", ".") else file, "" if function == "*" else function, first, last)


def _names_of(symbol: str) -> tuple[str, ...]:
    """An outlined region goes by the name of its function, with or without the scope."""
    function = symbol.partition(".")[0]
    qualified = demangle(function).partition("(")[0]
    return symbol, function, qualified, qualified.rpartition("::")[2]
