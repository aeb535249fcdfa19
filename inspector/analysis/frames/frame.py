"""All that one function's own code says, before anything is known of its callees' stacks."""

from collections.abc import Iterator

from msgspec import Struct

from inspector.analysis.frames.inflation import find_inflations
from inspector.analysis.frames.layout import Layout
from inspector.analysis.frames.pointers import Pointers
from inspector.analysis.frames.program import Function, Program
from inspector.analysis.frames.report import Inflation, Part
from inspector.analysis.frames.sizes import reported_size
from inspector.analysis.frames.steps import ADD, STACK_POINTER, STORE, InstructionSet
from inspector.analysis.frames.walk import SMALLEST_ADDRESS, Call, Walk
from inspector.model.location import Location
from inspector.model.outlined import is_outlined

_REDUCES = frozenset({"__kmpc_reduce", "__kmpc_reduce_nowait", "GOMP_atomic_start"})
_LARGEST_SETTER = 128


class Frame(Struct, frozen=True, gc=False):
    location: Location  # the ELF file itself, without debug information
    reported_size: int
    size: int  # all that it takes from the stack
    is_dynamic: bool
    is_readable: bool
    calls: list[Call]
    mentioned: list[int]  # the addresses that the code makes or loads, once for each time
    written: set[int]  # the fixed addresses
    pointers: Pointers | None  # if it makes an indirect call or a function's address, or may be a setter
    parts: tuple[Part, ...]
    inflations: list[Inflation]


def read_frame(program: Program, function: Function) -> Frame:
    module, address, walk = function.module, function.symbol.address, function.walk()
    elf = module.image.elf
    entry = module.debug_info.function_at(address)
    layout = Layout(walk, module.machine, entry, function.name)
    direct = (
        (call.index, program.callee_at(module, call.target)) for call in walk.calls if call.target is not None
    )
    names = {index: callee if isinstance(callee, str) else callee.name for index, callee in direct}
    place = module.debug_info.declared(entry) if entry else Location()
    if entry and not place.line:  # GCC gives an outlined region no line
        place = module.debug_info.locate(address)
    mentions = _without_plain_numbers(walk, module.machine) if elf.is_position_independent else walk.mentions
    mentioned = [value for index, value in mentions if (index, value) not in walk.accesses]
    has_pointers = any(call.target is None for call in walk.calls) or any(
        program.pointer_to(module, value) for value in mentioned
    )
    is_traced = has_pointers or (
        is_short_and_open(program, function)
        and any(step.kind == STORE and step.first != STACK_POINTER for steps in walk.steps for step in steps)
    )
    return Frame(
        Location(place.file, place.line, function.name)
        if place.file
        else Location(elf.name, 0, function.name),
        reported_size(walk, module.machine, is_from_gcc=module.is_from_gcc(function.symbol)),
        layout.size,
        walk.is_dynamic and (elf.is_object or address != elf.entry),  # `_start` only aligns its stack
        walk.is_readable,
        walk.calls,
        mentioned,
        {address for (_, address), writes in walk.accesses.items() if writes},
        function.pointers(walk) if is_traced else None,
        layout.parts(reduces=is_outlined(function.name) and not _REDUCES.isdisjoint(names.values())),
        list(find_inflations(function, walk, layout, names)),
    )


def is_short_and_open(program: Program, function: Function) -> bool:
    """As a setter is, through which a library's user installs a callback."""
    return function.symbol.size <= _LARGEST_SETTER and program.is_open(function)


def _without_plain_numbers(walk: Walk, machine: InstructionSet) -> Iterator[tuple[int, int]]:
    """In position-independent code, 4096 is a size, even if a function happens to lie there."""
    numbers, addresses = set[int](), set[int]()
    for index, value in walk.mentions:
        for step in walk.steps[index]:
            if step.kind != ADD or step.second or step.is_relative:
                continue
            start = value - step.number
            is_number = start in numbers or (abs(start) <= SMALLEST_ADDRESS and not machine.builds_addresses)
            if (is_number and start not in addresses) if step.first else not start:
                numbers.add(value)
                break
        else:
            addresses.add(value)
            yield index, value
