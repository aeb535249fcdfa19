"""Follows every path through a function, and keeps what is known at each instruction."""

from collections.abc import Iterator
from functools import reduce
from heapq import heappop, heappush
from itertools import count

from inspector.systemz import abi
from inspector.systemz.detours import Detours
from inspector.systemz.image import SystemzImage
from inspector.systemz.instructions import Flow, Instruction
from inspector.systemz.values import (
    TABLE_ENTRY_BYTES,
    Effect,
    Evaluator,
    State,
    entry_state,
    join,
    stack_offset,
)

_ENDS_BLOCK = (Flow.JUMP, Flow.BRANCH, Flow.CALL)


class Paths:
    """Everything is keyed by position in `instructions`. Code that nothing reaches has no effect."""

    def __init__(self, image: SystemzImage, instructions: list[Instruction]) -> None:
        self.detours = Detours(image, instructions)
        self.instructions = instructions = self.detours.straightened
        self.effects: dict[int, Effect] = {}
        self.exits: dict[int, State] = {}  # returns and tail calls, with the state that they leave
        self.probe_loops: dict[int, int] = {}  # from the first instruction of each to its last
        self._image = image
        self.positions = {instruction.address: at for at, instruction in enumerate(instructions)}
        self._starts = {
            self.positions[instruction.target]
            for instruction in instructions
            if instruction.form.flow in (Flow.JUMP, Flow.BRANCH) and instruction.target in self.positions
        }
        self._states: dict[int, State] = {}
        self._pending: list[int] = []
        self._after_calls: dict[int, State] = {}
        self._doubtful: list[int] = []
        if instructions:
            self._enter(0, entry_state())
            self._settle()
            self._enter_landing_pads()
        self._states.clear()
        self._after_calls.clear()

    def _settle(self) -> None:
        while self._pending or self._doubtful:
            if self._pending:
                self._follow(heappop(self._pending))
                continue
            # A call may never return. If other paths reach the next block with another frame, it does not.
            at = heappop(self._doubtful)
            state, known = self._after_calls[at], self._states.get(at)
            if known is None or _stack_pointer(known) in (None, _stack_pointer(state)):
                self._enter(at, state)

    def _enter_landing_pads(self) -> None:
        """Only the unwinder reaches them, with the frame that the function has during its calls."""
        framed = [state for state in self._after_calls.values() if _stack_pointer(state) != 0]
        if not framed or len(self.effects) == len(self.instructions):
            return
        frame, unpatched = reduce(join, framed), {at for sled in self.detours.sleds for at in sled[1:]}
        for at, instruction in enumerate(self.instructions):
            if at not in self.effects and at not in unpatched and instruction.form.flow is not Flow.NOP:
                self._starts.add(at)
                self._enter(at, frame)
                self._settle()

    def _enter(self, at: int, state: State) -> None:
        known = self._states.get(at)
        merged = dict(state) if known is None else join(known, state)
        if merged != known:
            self._states[at] = merged
            if at not in self._pending:
                heappush(self._pending, at)

    def _follow(self, start: int) -> None:
        evaluator = Evaluator(self._image, dict(self._states[start]))
        state = evaluator.state
        for at in range(start, len(self.instructions)):
            if at != start and at in self._starts:
                self._enter(at, state)
                return
            instruction = self.instructions[at]
            self.effects[at] = evaluator.apply(instruction)
            flow = instruction.form.flow
            if flow not in _ENDS_BLOCK:
                continue
            if flow is Flow.CALL:
                self._after_calls[at + 1] = dict(state)
                if at + 1 in self._starts:
                    heappush(self._doubtful, at + 1)
                    return
            elif not self._close_probe_loop(start, at, state):
                self._jump(at, state)
                if flow is Flow.JUMP:
                    return

    def _jump(self, at: int, state: State) -> None:
        target, inputs = self.instructions[at].target, self.effects[at].inputs
        first, last = self.instructions[0], self.instructions[-1]
        if target is None and inputs and inputs[-1].base in TABLE_ENTRY_BYTES:
            if cases := list(self._cases(inputs[-1].offset, TABLE_ENTRY_BYTES[inputs[-1].base])):
                self._starts.update(cases)
                for case in cases:
                    self._enter(case, state)
                return
        elif target is not None and first.address < target < last.address + last.size:
            if target in self.positions:  # a jump into itself is how code traps
                self._enter(self.positions[target], state)
            return
        elif target == first.address:
            return  # a loop that begins with the function, or a tail call to itself
        self.exits[at] = dict(state)

    def _cases(self, table: int, width: int) -> Iterator[int]:
        """A table's length is not recorded, so it ends where the next one begins or entries make no sense."""
        others = {instruction.target for instruction in self.instructions} - {table}
        for address in count(table, width):
            entry = self._image.integer(address, width)
            if entry is None or address in others:
                return
            case = self.positions.get(entry, self.positions.get(table + entry))
            if case is not None:
                yield case
            elif self.instructions[-1].address + self.instructions[-1].size not in (entry, table + entry):
                return

    def _close_probe_loop(self, start: int, end: int, state: State) -> bool:
        """A block that lowers %r15 until it equals a known bound leaves it at that bound."""
        if self.instructions[end].target != self.instructions[start].address:
            return False
        for at in range(start, end + 1):
            operands, compared = self.instructions[at].form.operands, self.effects[at].inputs
            if len(compared) != 2 or operands[0] != abi.STACK_POINTER or not isinstance(operands[1], str):
                continue
            if (bound := stack_offset(compared[1])) is not None:
                state[abi.STACK_POINTER] = compared[1]
                self.effects[end].after = bound
                self.probe_loops[start] = end
                return True
        return False


def _stack_pointer(state: State) -> int | None:
    return stack_offset(state.get(abi.STACK_POINTER))
