"""The kernel's stacks in the user's terms: through forks, without the compiler's or a library's frames."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby, starmap, zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from inspector.elf.dwarf.units import Entry
from inspector.ir.names import short_name
from inspector.machine.guest import Host
from inspector.model.directive import Directive
from inspector.model.location import Location
from inspector.model.outlined import is_generated, outlined_noun
from inspector.races.arena import Arena
from inspector.races.records import ANCHOR
from inspector.toolchain.headers import is_system_file

_OTHER_STANDARD_LIBRARY = re.compile(r"/include/c\+\+/|/libcxx/include/")
_ABI_TAG = re.compile(r"\[abi:\w+\]")
_MODULE = re.compile(r"__(\w+?)_MOD_|_QM([a-z0-9_]+)P")


class Frame(NamedTuple):
    place: Location  # its function is a symbol
    function: Entry | None

    @property
    def is_librarys(self) -> bool:
        file = self.place.file
        if not file:
            return self.name.startswith("std::")
        return is_system_file(file) or bool(_OTHER_STANDARD_LIBRARY.search(file))

    @property
    def is_generated(self) -> bool:
        return is_generated(self.place.function)

    @property
    def name(self) -> str:
        if not (self.function and self.function.unit.is_fortran):
            return _ABI_TAG.sub("", short_name(self.place.function))
        module = _MODULE.match(self.place.function)
        return f"{module[1] or module[2]}::{self.function.name()}" if module else self.function.name()


class Stack(NamedTuple):
    places: tuple[Location, ...]  # innermost first; never empty
    place: Location  # the innermost one in the user's own code
    construct: object  # the innermost that it runs in, or else the function that its thread began in
    compiled: tuple[Location, ...]  # every frame, under the linker's name


class CallStacks:
    def __init__(self, host: Host, arena: Arena, directives: Sequence[Directive]) -> None:
        self._host, self._arena = host, arena
        self._directives = [each for each in directives if each.noun]
        self.readable = cache(self._find_readable)
        self._frames_at = cache(self._find_frames)
        self._construct_at = cache(self._find_construct)

    def frames(self, stack: int, code: int = 0) -> list[Frame]:
        """As the compiler made them, innermost first."""
        return [frame for part in self._parts(code, stack) for frame in part]

    def _find_readable(self, code: int, stack: int) -> Stack:
        parts = self._parts(code, stack)
        places: list[tuple[Location, bool]] = []
        constructs: list[object] = []
        for number, part in enumerate(parts):
            fork = next((frame.place for later in parts[number + 1 :] for frame in later), None)
            for frame in _folded(part):
                construct = self._construct_at(frame.place, number > 0 and frame is part[0])
                name = _construct_name(frame, construct, fork) if frame.is_generated else frame.name
                name = name if frame.place.line else frame.place.function  # nothing else tells two apart
                if (
                    frame.is_generated
                    and places
                    and places[-1][0].function == name
                    and number > 0
                    and frame is part[0]
                ):
                    continue  # a combined construct forks more than once
                places.append((replace(frame.place, function=name), frame.is_librarys))
                if not number and (construct or frame.is_generated):
                    constructs.append(construct or name)
        places = places or [(Location(), False)]
        own = next((place for place, is_librarys in places if not is_librarys), places[0][0])
        root = next((frame.place.function for frame in reversed(parts[0]) if not frame.is_librarys), "")
        compiled = tuple(frame.place for part in parts for frame in part)
        return Stack(
            tuple(place for place, _ in places), own, constructs[0] if constructs else root, compiled
        )

    def _parts(self, code: int, stack: int) -> list[list[Frame]]:
        """The frames of each fiber, from the one that made the access to the initial thread."""
        parts = [[*self._frames_at(code)] if code else []]
        while stack:
            code, stack, is_fork = self._arena.stacks[stack].item()
            frames = self._frames_at(code)
            if is_fork:
                # The body of an undeferred task or a serialised region is called from the fork's own place.
                if frames and _lines(parts[-1][-len(frames) :]) == _lines(frames):
                    del parts[-1][-len(frames) :]
                parts.append([])
            parts[-1] += frames
        return parts

    def _find_frames(self, code: int) -> list[Frame]:
        host = self._host
        address = (host.address_of(ANCHOR) or 0) + code
        places = host.frames_at(address)
        functions = host.debug_info.functions_at(address - 1 - host.bias)[-len(places) :]
        frames = starmap(Frame, zip_longest(places, functions))
        return [frame for frame in frames if frame.place.function]

    def _find_construct(self, place: Location, is_fork: bool) -> Directive | None:
        """A fork lies outside the construct that it begins."""
        around = (
            each
            for each in self._directives
            if each.lines.file == place.file and each.lines.first + is_fork <= place.line <= each.lines.last
        )
        return max(around, key=lambda each: each.lines.first, default=None)


def _lines(frames: Sequence[Frame]) -> list[tuple[str, int]]:
    return [(frame.place.function, frame.place.line) for frame in frames]


def _folded(part: list[Frame]) -> Iterator[Frame]:
    """Of a library's frames, the one that the user's code called. Of a construct's, the innermost."""
    # gfortran's `main` only calls the program.
    if len(part) > 1 and part[-1].place.function == "main" and part[-2].place.function == "MAIN__":
        part = part[:-1]
    runs = [[*run] for _, run in groupby(part, lambda frame: (frame.is_librarys, frame.is_generated))]
    for run in runs:
        if run[0].is_generated:
            yield next((frame for frame in run if frame.place.line), run[0])
        elif not run[0].is_librarys:
            yield from run
        elif run is not runs[-1] or len(runs) == 1:  # the others start a std::thread
            yield run[-1]


def _construct_name(frame: Frame, construct: Directive | None, fork: Location | None) -> str:
    if construct:
        return f"the {construct.noun} at {construct.location}"
    noun = outlined_noun(frame.place.function)
    return f"the {noun} at {fork if fork and fork.line else frame.place}"
