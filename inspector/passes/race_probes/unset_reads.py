"""Finds the reads of a function's variables that may come before any write, in unoptimised IR.

A read is *sure* if no write can precede its first execution, so that to reach it is a fault. Any other needs
a look at its value. To copy unset bytes is no fault, unless the program stores a variable that it never set.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cache, cached_property
from typing import NamedTuple

from inspector.ir.instructions import CALLS, Call, Instruction, parse_call
from inspector.ir.module import Function
from inspector.ir.syntax import LOCAL
from inspector.library_calls.table import library_call
from inspector.passes.captures import pointer_sources
from inspector.passes.race_probes.flow import closure
from inspector.passes.race_probes.locals import Locals, begun_by
from inspector.passes.race_probes.places import COPIES, ModulePlaces, Place, Places

_PRINTED = re.compile(r"reads\(\D*(\d)")  # Fortran passes by reference what C passes by value
_COMPILERS_MEMORY = re.compile(r"@(?:__kmpc_\w*alloc|malloc)\(")


class Watched(NamedTuple):
    name: str
    slot: str  # its alloca
    size: int | None = None
    is_private: bool = False  # a construct's copy. Only those are followed once their address is taken
    is_record: bool = False
    is_indirect: bool = False  # the slot holds its address


class UnsetRead(NamedTuple):
    variable: Watched
    function: Function
    instruction: Instruction  # a load, or a call of a library
    is_sure: bool
    call: Instruction | None = None  # that lends the variable. A read beneath it is sure only there


class _Use(Enum):
    BEGINS = auto()
    SETS = auto()  # all of it
    MAY_SET = auto()
    READS = auto()
    LENDS = auto()  # to a function that only reads it


class _Event(NamedTuple):
    use: _Use
    variable: Watched
    instruction: Instruction


class UnsetReads:
    """For one module."""

    def __init__(self, places: ModulePlaces) -> None:
        self.places = places
        self._lent: dict[str, dict[Place, dict[int, tuple[Function, Instruction]]]] = {}
        self.users = cache(_users)

    def of(self, function: Function, variables: Sequence[Watched]) -> tuple[set[Watched], list[UnsetRead]]:
        """Also gives the variables whose unset bytes may be read or copied."""
        search = _Search(self, function, variables)
        reads = [*search.reads()]
        return search.exposed, reads

    def beneath(self, caller: Places, call: Call) -> Iterator[tuple[Place, Function, Instruction]]:
        """The loads that the call makes of its caller's memory, other than copies."""
        if callee := self.places.callee(call):
            inner = self.places.of(callee)
            for place, loads in [*self._loads_for_callers(inner).items()]:
                for seen in caller.seen_by_caller(place, inner, call):
                    yield from ((seen, *load) for load in [*loads.values()])

    def _loads_for_callers(self, places: Places) -> dict[Place, dict[int, tuple[Function, Instruction]]]:
        function = places.function
        if function.name not in self._lent:
            found = self._lent[function.name] = defaultdict(dict)
            for each in function.instructions:
                loads: list[tuple[Place, Function, Instruction]] = []
                if each.opcode == "load" and each.access and not _is_copy(each, self.users(function), True):
                    loads = [(place, function, each) for place in places.of(each.access.pointer)]
                elif each.opcode in CALLS and "ptr" in each.operands:
                    loads = [*self.beneath(places, parse_call(each))]
                for place, owner, load in loads:
                    if place[0] in places.positions:
                        found[place][load.first] = owner, load
        return self._lent[function.name]


def _users(function: Function) -> dict[str, list[Instruction]]:
    users = defaultdict(list)
    for each in function.instructions:
        for value in LOCAL.findall(each.operands):
            users[value].append(each)
    return users


def _is_copy(load: Instruction, users: dict[str, list[Instruction]], may_be_member: bool) -> bool:
    """A record is passed and returned as numbers, and to set a bit-field reads its neighbours."""
    passing = ("call", "invoke", "ret", "and", "insertvalue") if may_be_member else ()
    return all(
        (each.opcode == "store" and each.access and each.access.pointer != load.result)
        or "@__kmpc_fork_" in each.operands
        or (each.opcode in passing and not re.search(r"\.\.\.\)|@llvm\.|@_Fortran", each.operands))
        for each in users.get(load.result or "", ())
    )


class _Search:
    def __init__(self, module: UnsetReads, function: Function, variables: Sequence[Watched]) -> None:
        self._module, self._function, self._stack = module, function, Locals(function)
        self._flow, self._variables = self._stack.flow, {each.slot: each for each in variables}
        self._are_scalars = self._variables.keys() <= self._stack.scalars
        self._events = {
            label: [event for each in block.instructions for event in self._events_of(each)]
            for label, block in self._flow.blocks.items()
        }
        self.exposed: set[Watched] = set()

    @cached_property
    def _places(self) -> Places:
        return self._module.places.of(self._function)

    def _in(self, place: Place) -> Watched | None:
        variable = self._variables.get(place[0])
        return variable if variable and len(place) == 2 + variable.is_indirect else None

    def _behind(self, pointer: str) -> list[Watched]:
        places = [(pointer, "")] if self._are_scalars else self._places.of(pointer)
        return [*{variable: None for variable in map(self._in, places) if variable}]

    def _events_of(self, instruction: Instruction) -> Iterator[_Event]:
        for use, pointer in self._uses(instruction):
            for variable in self._behind(pointer):
                is_whole = use is not _Use.SETS or self._is_whole(instruction, pointer, variable)
                yield _Event(use if is_whole else _Use.MAY_SET, variable, instruction)

    def _uses(self, instruction: Instruction) -> Iterator[tuple[_Use, str]]:
        access, opcode = instruction.access, instruction.opcode
        if access:
            is_plain = opcode in ("load", "store") and not access.ordering
            yield (
                (_Use.READS if opcode == "load" else _Use.SETS) if is_plain else _Use.MAY_SET,
                access.pointer,
            )
            if access.value and access.pointer not in self._stack.scalars:
                yield _Use.MAY_SET, access.value
        elif begun := begun_by(instruction):
            yield _Use.BEGINS, begun[0]
        elif opcode == "alloca":
            yield _Use.BEGINS, instruction.result or ""
        elif opcode in CALLS:
            yield from self._uses_by_call(instruction, parse_call(instruction))
        elif "ptr" in instruction.operands:
            derived = pointer_sources(instruction) if opcode == "getelementptr" else []
            others = (each for each in LOCAL.findall(instruction.operands) if each not in derived)
            yield from ((_Use.MAY_SET, each) for each in others)

    def _uses_by_call(self, instruction: Instruction, call: Call) -> Iterator[tuple[_Use, str]]:
        if "ptr" not in call.argument_text or call.callee.startswith("llvm.lifetime."):
            return
        known = library_call(call.callee) if call.callee.startswith("_gfortran_transfer") else None
        printed = _PRINTED.match(known.effects[0]) if known and known.effects else None
        for position, argument in enumerate(call.arguments):
            if printed and position == int(printed[1]) and "character" not in call.callee:
                yield _Use.READS, argument.value
            elif call.callee.startswith("llvm.mem") and not position:
                yield _Use.SETS, argument.value
            elif self._behind(argument.value) and not (
                COPIES.match(call.callee) or "byval(" in argument.attributes
            ):
                is_read_only = self._only_reads(instruction, call, argument.value)
                yield _Use.LENDS if is_read_only else _Use.MAY_SET, argument.value

    def _only_reads(self, instruction: Instruction, call: Call, pointer: str) -> bool:
        places, variables = self._module.places, self._behind(pointer)
        callee = places.callee(call) if all(each.is_private for each in variables) else None
        if not callee or places.of(callee).calls_unknown or "..." in callee.parameter_text:
            return False
        return not any(self._in(place) in variables for place in self._places.written_by(instruction))

    def _is_whole(self, instruction: Instruction, pointer: str, variable: Watched) -> bool:
        if instruction.access:
            size = self._function.module.layout.store_size(instruction.access.type)
        else:
            length = parse_call(instruction).arguments[2].value
            size = int(length) if length.isdecimal() else None
        return pointer in self._stack.scalars or bool(size and variable.size and size >= variable.size)

    def _unset_at(self) -> Iterator[tuple[str, Instruction, set[Watched], list[_Event]]]:
        """Each load and call, with what may be unset before it."""

        def step(unset: set[Watched], event: _Event) -> None:
            if event.use is _Use.BEGINS:
                unset.add(event.variable)
            elif event.use is _Use.SETS or (event.use is _Use.MAY_SET and not event.variable.is_private):
                unset.discard(event.variable)

        flow = self._flow
        entering = defaultdict[str, set[Watched]](
            set, {self._function.blocks[0].label: {*self._variables.values()}}
        )
        known = -1
        while known < (known := sum(map(len, entering.values()))):
            for label in flow.order:
                unset = {*entering[label]}
                for event in self._events[label]:
                    step(unset, event)
                for successor in flow.successors[label]:
                    entering[successor] |= unset
        for label in flow.order:
            unset, events = entering[label], defaultdict(list)
            for event in self._events[label]:
                events[event.instruction.first].append(event)
            for instruction in flow.blocks[label].instructions:
                if unset and instruction.opcode in ("load", *CALLS):
                    yield label, instruction, unset, events[instruction.first]
                for event in events[instruction.first]:
                    step(unset, event)

    def reads(self) -> Iterator[UnsetRead]:
        function = self._function
        for label, instruction, unset, events in self._unset_at():
            for use, variable, _ in events:
                if use is _Use.READS and variable in unset:
                    yield from self._read(label, instruction, variable)
            lent = {each for each in unset if each.is_private and each.slot not in self._stack.scalars}
            if lent and instruction.opcode in CALLS and "ptr" in instruction.operands:
                for place, owner, load in self._module.beneath(self._places, parse_call(instruction)):
                    if (watched := self._in(place)) and watched in lent and owner is not function:
                        self.exposed.add(watched)
                        yield UnsetRead(watched, owner, load, watched not in self._ever_set, instruction)

    def _read(self, label: str, load: Instruction, variable: Watched) -> Iterator[UnsetRead]:
        function, users = self._function, self._module.users(self._function)
        is_sure = self._is_sure(label, load, variable)
        if not load.access or not _is_copy(load, users, variable.is_record):
            self.exposed.add(variable)
            yield UnsetRead(variable, function, load, is_sure)
            return
        for store in users.get(load.result or "", ()):
            target = store.access.pointer if store.access else ""
            if target in self._stack.scalars:  # the copy is as unset
                is_only = sum(each.opcode == "store" for each in users[target]) == 1
                is_first = is_sure and is_only and variable not in self._ever_set and not variable.is_record
                for each in users[target]:
                    if each.opcode == "load" and not _is_copy(each, users, variable.is_record):
                        self.exposed.add(variable)
                        yield UnsetRead(variable, function, each, is_first)
            elif is_sure and not variable.is_record and "lastprivate" not in label and self._is_users(target):
                self.exposed.add(variable)
                yield UnsetRead(variable, function, load, True)

    def _is_users(self, pointer: str) -> bool:
        """Memory outside the frame, and none in which the compiler hands variables to a task."""
        definition = self._function.definitions.get(pointer)
        while definition and definition.opcode == "getelementptr":
            definition = self._function.definitions.get(pointer_sources(definition)[0])
        return not definition or not (
            definition.opcode == "alloca" or _COMPILERS_MEMORY.search(definition.operands)
        )

    @cached_property
    def _ever_set(self) -> set[Watched]:
        events = (event for each in self._events.values() for event in each)
        return {event.variable for event in events if event.use in (_Use.SETS, _Use.MAY_SET)}

    def _is_sure(self, label: str, read: Instruction, variable: Watched) -> bool:
        if read.access and not self._are_scalars and len(self._places.of(read.access.pointer)) != 1:
            return False
        flow, entry = self._flow, self._function.blocks[0].label
        setting = {
            block
            for block, events in self._events.items()
            for use, each, instruction in events
            if each == variable
            and use in (_Use.SETS, _Use.MAY_SET, _Use.LENDS)
            and (block != label or instruction.first < read.first)
        }
        if label in setting or not setting <= {*flow.order}:  # GCC's dump shows no way into a handler
            return False
        earlier = closure([entry], flow.successors, {label}) & setting
        return label not in closure(earlier, flow.successors, set())
