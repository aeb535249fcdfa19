"""Which functions the program puts in each place: at an offset in a structure, in a variable or in a table.

This takes a pointer to be called from the place where it was put, so it serves only where nothing surer does.
A function that is put where nothing calls it must have been copied, and so is a stray, which may be anywhere.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property

from inspector.algorithms.graphs import reachable
from inspector.analysis.frames.frame import Frame
from inspector.analysis.frames.pointers import From, Source
from inspector.analysis.frames.program import Callee, Function, Module, Program
from inspector.analysis.frames.targets import Reach, Targets

_LARGEST_SETTER = 128


@dataclass(slots=True)
class _Uses:
    """What one function does with a pointer."""

    offsets: set[int] = field(default_factory=set)  # at which it stores it
    onward: list[tuple[Function, Source]] = field(default_factory=list)
    is_used: bool = False
    is_lost: bool = False


class Places:
    def __init__(
        self,
        program: Program,
        targets: Targets,
        frames: Mapping[Function, Frame],
        read: Collection[tuple[Module, Source]],
    ) -> None:
        """`frames` are of the code that may put them there. `read` are the places that calls go through."""
        self._program, self._targets, self._frames, self._read = program, targets, frames, read
        self._offsets = {source.number for _, source in read if source.kind is From.FIELD}
        self._fields = defaultdict[int, dict[Callee, None]](dict)
        self._given: set[int] = set()  # the offsets at which an outside caller's argument is stored
        self.strays: dict[Callee, None] = {}
        self._uses = cache(self._find_uses)
        for module in dict.fromkeys(function.module for function in frames):
            self._place_data(module)
        for function, frame in frames.items():
            for address in dict.fromkeys(frame.mentioned):
                if callee := program.pointer_to(function.module, address):
                    self._place(callee, function, address)

    def at(self, function: Function, source: Source) -> Reach:
        """Without the strays."""
        module, (kind, number) = function.module, source
        if kind is From.FIELD:
            return Reach(
                self._fields[number], is_foreign=number in self._given or number in self._set_by_callers
            )
        data, section = self._targets.data(module), module.image.section_at(number)
        if kind is From.TABLE:
            callees = (self._program.pointer_to(module, each) for each in data.table(number).values())
            return Reach(
                dict.fromkeys(filter(None, callees)), is_unknown=not (section and section.is_constant)
            )
        reach = Reach(is_unknown=data.is_shared(number))
        for owner, sources in self._targets.values_of(function, number):
            found = self._targets.of(owner, sources)
            reach.callees |= found.callees
            reach.is_foreign |= found.is_foreign
            reach.is_unknown |= found.is_unknown or bool(found.places)
        return reach

    def _place_data(self, module: Module) -> None:
        data = self._targets.data(module)
        own = [source for each, source in self._read if each is module]
        indexed = {at for kind, number in own if kind is From.TABLE for at in data.table(number)}
        for address, word in module.stored_pointers.items():
            if callee := self._program.pointer_to(module, word):
                index = bisect_right(data.referred_to, address)
                offset = address - data.referred_to[index - 1] if index else -1
                if address in indexed:
                    continue
                if offset in self._offsets:
                    self._fields[offset][callee] = None
                elif Source(From.VARIABLE, address) not in own:
                    self.strays[callee] = None

    def _place(self, callee: Callee, function: Function, address: int) -> None:
        """Follows a function's address from where it is made, into the functions that it is passed to."""
        start = function, Source(From.NUMBER, address)
        uses = [
            self._uses(*each) for each in reachable([start], lambda each: self._uses(*each).onward, set())
        ]
        for offset in {offset for each in uses for offset in each.offsets}:
            self._fields[offset][callee] = None
        if any(each.is_lost for each in uses) or not any(each.is_used for each in uses):
            self.strays[callee] = None

    def _find_uses(self, function: Function, source: Source) -> _Uses:
        pointers, uses = self._targets.pointers(function), _Uses()
        uses.is_used = any(source in sources for sources in pointers.targets.values())
        for base, offset, value in (each for each in pointers.stores.values() if source in each.value):
            uses.is_used = True
            if all(each.kind is From.NUMBER for each in base):
                variables = ((function.module, Source(From.VARIABLE, each.number + offset)) for each in base)
                uses.is_lost |= any(each not in self._read for each in variables)
                continue
            uses.offsets.add(offset)
            uses.is_lost |= offset not in self._offsets or any(each.kind > From.UNKNOWN for each in base)
            has_argument = source.kind is From.NUMBER and any(each.kind is From.ARGUMENT for each in value)
            if has_argument and self._targets.is_open(function):
                self._given.add(offset)
        for call in self._frames[function].calls:
            passed = [at for at, each in enumerate(pointers.arguments.get(call.index, ())) if source in each]
            if passed and call.target is not None:
                receiver = self._program.callee_at(function.module, call.target)
                if isinstance(receiver, Function) and receiver in self._frames:
                    uses.onward += [(receiver, Source(From.ARGUMENT, position)) for position in passed]
                else:
                    uses.is_used = True
        return uses

    @cached_property
    def _set_by_callers(self) -> set[int]:
        """The offsets that a short exported function sets to one of its arguments."""
        setters = (
            each
            for each in self._frames
            if each.symbol.size <= _LARGEST_SETTER and self._targets.is_open(each)
        )
        return {
            offset
            for setter in setters
            for _, offset, value in self._targets.pointers(setter).stores.values()
            if any(each.kind is From.ARGUMENT for each in value)
        }
