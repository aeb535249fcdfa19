"""Names the memory of a race as its owner does: the variable or heap block, and the element or member in it.

The kernel runs behind the program, so most of this goes by what the kernel noted and by debug information.
Bounds that only the run knows, and the pointers that lead to a block, need a `Scene`.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from inspector.elf.dwarf.data import Datum, leads_on, variable_in
from inspector.elf.dwarf.debug_info import DAMAGE
from inspector.elf.dwarf.expressions import Context
from inspector.elf.dwarf.types import Type
from inspector.elf.dwarf.units import Tag
from inspector.machine.guest import Host
from inspector.model.location import Location
from inspector.races.allocations import Allocation, Allocations
from inspector.races.arena import Arena, Rows
from inspector.races.call_stacks import CallStacks
from inspector.races.scene import Block, Scene, Variable, variables_of_frame
from inspector.races.source_text import SourceText

_LONGEST_CHAIN = 4  # of pointers, from a variable to a block
_POINTERS_TRIED = 16


@dataclass(frozen=True)
class RacedMemory:
    address: int  # the first byte that both accesses touch
    whole: range = range(0)  # the variable or block; empty if it is not known
    origin: Location | None = None  # where that was declared or allocated
    is_allocated: bool = False
    owner: Datum | None = None  # holds the address
    name: str = ""  # of the whole, if there is no owner
    is_exact: bool = True  # else the owner's expression lacks a subscript

    @cached_property
    def part(self) -> Datum | None:
        """The element or member."""
        return self.owner and self.owner.part_at(self.address)

    @property
    def is_array(self) -> bool:
        return bool(part.index) if (part := self.part) else self.is_allocated

    @property
    def scalar(self) -> Datum | None:
        """Its `type.value` reads the bytes at its `address`."""
        return self.owner and self.owner.scalar_at(self.address)


class _Route(NamedTuple):
    """To a block, from a pointer, container or descriptor."""

    pointer: Datum
    is_exact: bool


class Elements:
    def __init__(self, host: Host, arena: Arena, stacks: CallStacks, source: SourceText) -> None:
        self._host, self._arena, self._stacks, self._source = host, arena, stacks, source
        self._frames: dict[tuple[int, int, int], list[Variable]] = {}
        self._allocations: dict[int, Allocation | None] = {}
        self._best_routes: dict[tuple[Block, int], _Route] = {}  # for the race in hand

    def raced(self, number: int, callers: set[Location], scene: Scene | None = None) -> RacedMemory:
        """Of a row of `arena.races`. `callers` are the frames of both accesses."""
        race, row = self._arena.races[number], self._arena.race_blocks[number]
        address = int(race["address"])
        if (original := self._host.original_of(address)) != address:
            return self.at(original, callers, scene)
        with suppress(*DAMAGE):
            if row["serial"]:
                return self.in_block(address, Block.of(row, not race["later_blocks"]), callers, scene)
            if scene and (variable := scene.variable_at(address)):
                return self._in_variable(address, variable)
            holders = [each for each in self._candidates(number) if address in each.span]
            if len({(each.datum.expression, each.span) for each in holders}) == 1:
                return self._in_variable(address, holders[0])
        return RacedMemory(address)

    def at(self, address: int, callers: set[Location], scene: Scene | None) -> RacedMemory:
        """What lies there now."""
        with suppress(*DAMAGE):
            if scene and (block := scene.block_at(address)):
                return self.in_block(address, block, callers, scene)
            statics = (each for each in self._statics if address in each.span)
            if variable := (scene and scene.variable_at(address)) or next(statics, None):
                return self._in_variable(address, variable)
        return RacedMemory(address)

    def copied(self, number: int, name: str) -> RacedMemory | None:
        """GCC moves a shared scalar into a record beside it in the frame, for the time of the region."""
        race = self._arena.races[number]
        with suppress(*DAMAGE):
            (variable,) = (each for each in self._candidates(number) if each.datum.expression == name)
            address, size = int(race["address"]), len(variable.span)
            if race["thread_of_stack"] >= 0 and variable.datum.type.tag in (Tag.BASE, Tag.POINTER):
                start = address - address % size
                moved = replace(variable.datum, address=start)
                return self._in_variable(address, Variable(variable.entry, moved, moved.span()))
        return None

    def _candidates(self, number: int) -> list[Variable]:
        race, (callee, frame) = (
            self._arena.races[number],
            self._arena.race_frames[2 * number : 2 * number + 2],
        )
        if race["thread_of_stack"] < 0:
            return self._statics if self._host.symbol_at(int(race["address"])) else []
        call = self._call_from(frame, callee)
        key = int(frame["function"]), int(frame["stack_pointer"]), call
        if key not in self._frames:
            self._frames[key] = variables_of_frame(self._host, Context(), frame, call)
        return self._frames[key]

    def _call_from(self, frame: Rows, callee: Rows) -> int:
        """Where the frame's function stands, or 0."""
        code, caller, _ = self._arena.stacks[callee["stack"]].item()
        return int(callee["call"]) if callee["function"] else code if caller == frame["stack"] else 0

    @cached_property
    def _statics(self) -> list[Variable]:
        context = Context(bias=self._host.bias)
        found = ((entry, variable_in(context, entry)) for entry in self._host.debug_info.static_variables)
        return [Variable(entry, datum, datum.span()) for entry, datum in found if datum]

    def _in_variable(self, address: int, variable: Variable) -> RacedMemory:
        declared = self._host.debug_info.declared(variable.entry)
        return RacedMemory(address, variable.span, declared if declared.line else None, owner=variable.datum)

    def in_block(
        self, address: int, block: Block, callers: set[Location], scene: Scene | None
    ) -> RacedMemory:
        allocation = self._allocation(block)
        place = allocation.frame.place if allocation and allocation.frame.place.line else None
        memory = RacedMemory(address, block.span, place and Location(place.file, place.line), True)
        scene = scene if scene and scene.holds(block) else None
        if scene and (variable := scene.variable_at(address)):  # an allocatable or automatic array
            return replace(memory, owner=variable.datum)
        self._best_routes.clear()
        routes = [*self._routes(block, callers, scene, _LONGEST_CHAIN)]
        for route in routes:
            with suppress(*DAMAGE):
                return replace(memory, owner=self._follow(route, block, address), is_exact=route.is_exact)
        return replace(memory, name=routes[0].pointer.expression if routes else "")

    def _follow(self, route: _Route, block: Block, address: int) -> Datum:
        allocation, pointer = self._allocation(block), route.pointer
        span = allocation.elements(block.span, pointer.type.target) if allocation else block.span
        return pointer.target_at(span, address)

    def _routes(
        self, block: Block, callers: set[Location], scene: Scene | None, depth: int
    ) -> Iterator[_Route]:
        """The best first. The allocation's own name is, while its function runs and nothing belies it."""
        allocation = self._allocation(block)
        named: list[_Route] = []
        if allocation and allocation.owner:
            is_running = allocation.is_in_scope(callers)
            if not allocation.is_local or (is_running and block.is_latest):
                named.append(_Route(allocation.owner, allocation.is_exact))
            if (
                is_running
                and allocation.is_exact
                and not (scene and scene.has_variable_of(str(allocation.owner)))
            ):
                yield from named
        seen = [*self._seen_routes(block, callers, scene, depth)] if scene and depth else []
        seen.sort(key=lambda route: not allocation or str(route.pointer) != str(allocation.owner))
        yield from seen
        yield from named

    def _seen_routes(
        self, block: Block, callers: set[Location], scene: Scene, depth: int
    ) -> Iterator[_Route]:
        for address, holder in scene.pointers_to(block)[:_POINTERS_TRIED]:
            with suppress(*DAMAGE):
                if isinstance(holder, Variable):
                    route = _Route(holder.datum, True)
                else:
                    route = self._best_route(holder, callers, scene, depth - 1)
                    route = route._replace(pointer=self._follow(route, holder, address))
                pointer = route.pointer.part_at(address)
                if pointer.address == address and leads_on(pointer.type):
                    context = pointer.context if pointer.context.function else scene.context
                    yield route._replace(pointer=replace(pointer, context=context))

    def _best_route(self, block: Block, callers: set[Location], scene: Scene, depth: int) -> _Route:
        """Many chains of pointers pass one block."""
        if (block, depth) not in self._best_routes:
            self._best_routes[block, depth] = next(self._routes(block, callers, scene, depth), _NOWHERE)
        return self._best_routes[block, depth]

    def _allocation(self, block: Block) -> Allocation | None:
        if block.stack not in self._allocations:
            finder = Allocations(self._host.debug_info, self._source)
            self._allocations[block.stack] = finder.made_by(self._stacks.frames(block.stack))
        return self._allocations[block.stack]


_NOWHERE = _Route(Datum("", Type(), 0, Context()), False)
