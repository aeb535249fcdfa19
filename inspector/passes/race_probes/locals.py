"""How a function of unoptimised IR uses its stack variables."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from inspector.ir.instructions import Instruction, parse_call
from inspector.ir.module import Function
from inspector.ir.syntax import LOCAL
from inspector.passes.captures import Captures
from inspector.passes.race_probes.flow import Flow

# These take a variable's address and hand it to no other thread.
_NOCAPTURE_CALLS = ("@llvm.lifetime.", "@__inspector_", "_static_init_", "@__kmpc_dispatch_next_")
_REDUCE = re.compile(r"@__kmpc_reduce(?:_nowait)?\(")


class Locals:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.captures = Captures(function)

    @cached_property
    def flow(self) -> Flow:
        return Flow(self.function)

    @cached_property
    def allocas(self) -> dict[str, Instruction]:
        return {i.result: i for i in self.function.instructions if i.opcode == "alloca" and i.result}

    @cached_property
    def scalars(self) -> set[str]:
        """The variables that are only loaded and stored whole, as if they were registers."""
        scalars = set(self.allocas)
        for instruction in self.function.instructions:
            if access := self.function.accesses.get(instruction.first):
                if instruction.first not in self._reduction_listings:
                    scalars.discard(access.value)
            elif "ptr" in instruction.operands and not is_nocapture_call(instruction):
                scalars.difference_update(LOCAL.findall(instruction.operands))
        return scalars

    @cached_property
    def reduction_copies(self) -> set[str]:
        return self.scalars.intersection(self._reduction_listings.values())

    @cached_property
    def _reduction_listings(self) -> dict[int, str]:
        """The stores that list a private copy for the runtime. In a Check, it never reads that list."""
        instructions = self.function.instructions
        calls = (parse_call(i) for i in instructions if i.opcode == "call" and _REDUCE.search(i.operands))
        lists = {call.arguments[4].value for call in calls}
        accesses = self.function.accesses.items() if lists else ()
        return {line: a.value for line, a in accesses if self.captures.alloca_of(a.pointer) in lists}

    def is_unshared(self, pointer: str) -> bool:
        return pointer in self.scalars or self.captures.private_alloca(pointer)

    def pointers(self, blocks: Iterable[str], opcode: str) -> Iterator[str]:
        """Of the loads, or the stores, in these blocks."""
        accesses = self.function.accesses
        return (accesses[i.first].pointer for i in self.flow.instructions(blocks) if i.opcode == opcode)


def is_nocapture_call(instruction: Instruction) -> bool:
    return instruction.opcode == "call" and any(name in instruction.operands for name in _NOCAPTURE_CALLS)


def begun_by(instruction: Instruction) -> list[str]:
    """The variable whose lifetime the instruction starts, if any."""
    return LOCAL.findall(instruction.operands) if "@llvm.lifetime.start" in instruction.operands else []
