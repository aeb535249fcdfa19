"""A thread's frames in the user's code, found as they are needed."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from inspector.elf.dwarf.debug_info import DAMAGE
from inspector.elf.dwarf.expressions import Context
from inspector.elf.dwarf.units import Entry
from inspector.elf.dwarf.unwinding import Unwinder
from inspector.machine.stops import Place
from inspector.model.location import Location
from inspector.model.outlined import is_generated
from inspector.values.code import Code

MOST_FRAMES = 1000


class Frame(NamedTuple):
    thread: int
    place: Location  # its function is a symbol
    scope: Entry | None  # the function, or its inlined copy
    address: int  # the linker's, of an instruction of its line
    inlined: int  # how many frames further out share its context
    context: Context
    part: int  # how many calls of the runtime lie further in
    calls_runtime: bool

    @property
    def is_outlined(self) -> bool:
        return is_generated(self.place.function)


class Stack:
    def __init__(
        self,
        thread: int,
        code: Code,
        unwinder_at: Callable[[int], tuple[Unwinder, int]],
        memory: Context,
        parts: Iterable[Iterable[Place]],
        runtime: range,
        follows_write: bool = False,
    ) -> None:
        """Each part runs out to the runtime, and comes with the places from which to try unwinding it."""
        self._thread, self._code, self._unwinder_at, self._memory = thread, code, unwinder_at, memory
        self._runtime, self._follows_write = runtime, follows_write
        self._found: list[Frame] = []
        self._rest = islice(self._walk(parts), MOST_FRAMES)

    def __iter__(self) -> Iterator[Frame]:
        """Innermost first."""
        for index in range(MOST_FRAMES):
            self._found += islice(self._rest, int(index == len(self._found)))
            if index == len(self._found):
                return
            yield self._found[index]

    @cached_property
    def frames(self) -> list[Frame]:
        return [*self]

    def _walk(self, parts: Iterable[Iterable[Place]]) -> Iterator[Frame]:
        for part, attempts in enumerate(parts):
            for place in attempts:
                inner: Frame | None = None
                for frame in self._part(place, part):
                    if not (inner and _wraps(frame, inner)):
                        yield frame._replace(calls_runtime=True) if place.is_in_call and not inner else frame
                    inner = frame
                if inner:
                    break

    def _part(self, place: Place, part: int) -> Iterator[Frame]:
        code, (address, registers, is_in_call) = self._code, place
        is_after = is_in_call or (self._follows_write and not part)
        with suppress(*DAMAGE):
            for _ in range(MOST_FRAMES):
                unwinder, bias = self._unwinder_at(address)
                linked, own = address - bias - is_in_call, address - bias - is_after
                scopes = code.scopes_at(own) if bias == self._memory.bias else []
                function = scopes[-1][1] if scopes else None
                rules = unwinder.rules_at(linked)
                context = replace(self._memory, function=function, registers=registers, code=linked)
                context = replace(context, call_frame=unwinder.frame_address(rules, context))
                if function and (
                    is_in_call or not function.ranges()[0][0] <= linked < code.body_start(function)
                ):
                    for index, (where, scope) in enumerate(scopes):
                        if where.file and not code.is_librarys(where.file):
                            yield Frame(
                                self._thread, where, scope, own, len(scopes) - 1 - index, context, part, False
                            )
                address, registers = unwinder.caller(rules, context)
                if address in self._runtime:
                    return
                is_in_call = is_after = True


def _wraps(outer: Frame, inner: Frame) -> bool:
    """A construct's body has wrappers, and a Fortran compiler's `main` only calls the program."""
    is_program = inner.place.function in ("MAIN__", "_QQmain")
    return (inner.is_outlined and outer.is_outlined) or (is_program and outer.place.function == "main")
