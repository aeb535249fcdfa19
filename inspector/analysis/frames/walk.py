"""Follows the stack pointer through one function, visiting each instruction once.

A register holds a plain number, an address on the stack, or a guess; the kinds are far apart, so that one
addition serves all three. A guess is a number that held on one of several ways into a block: good enough to
notice that an address is used, but never to size a frame or to resolve a call.
"""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from inspector.analysis.frames import steps as do
from inspector.analysis.frames.steps import NONE, SCRATCH, STACK_POINTER, InstructionSet, Step, Steps

PROBE_BYTES = 4096
SMALLEST_ADDRESS = 1 << 9

_TOP = 1 << 80  # the caller's stack pointer, before its call
_GUESS = 1 << 90
_SPAN = 1 << 72  # of each kind, to either side
_STACK_LOW, _STACK_HIGH, _GUESS_LOW = _TOP - _SPAN, _TOP + _SPAN, _GUESS - _SPAN
_MOST_REMEMBERED_SLOTS = 32

_State = dict[str | int, int]  # by register, and by the address of a slot that holds a stack address


class Call(Struct, frozen=True, gc=False):
    index: int
    target: int | None  # None if it is indirect
    depth: int  # what the callee's own bytes are added to
    arguments: tuple[int | None, ...]  # those that are certain


class Use(Struct, frozen=True, gc=False):
    index: int
    offset: int  # from the caller's stack pointer, so negative inside the frame
    is_object: bool  # its address is passed on, or it is indexed


class Lowering(NamedTuple):
    at: int  # the instruction's index
    before: int
    after: int


class Walk:
    """Instructions are known by their index. Depths count from the caller's stack pointer."""

    def __init__(
        self,
        machine: InstructionSet,
        addresses: list[int],
        steps: list[Steps],
        constant_at: Callable[[int], int | None],
    ) -> None:
        self.addresses, self.steps = addresses, steps
        self.depth = machine.return_address_bytes  # the deepest that the stack pointer goes
        self.borrowed = 0  # the deepest that a profiler's added code goes
        self.is_dynamic = False
        self.is_readable = True
        self.calls: list[Call] = []  # tail calls too
        self.mentions: list[tuple[int, int]] = []  # each instruction that makes or reads an address, and that
        self.accesses: dict[tuple[int, int], bool] = {}  # by instruction and address: whether it may write
        self.uses: list[Use] = []
        self.read: set[int] = set()  # the offsets that are used other than by a plain store
        self.lowerings: list[Lowering] = []
        self.saved: dict[str, int] = {}  # the offset at which each register is first stored
        self.bases: dict[str, int] = {}  # the offsets that the frame and base pointers are first given
        self.addresses_made: set[tuple[str, int]] = set()  # each register that is given an offset, and that
        self.jumps: dict[int, int] = {}
        self.ends: set[int] = set()  # control does not pass to the next instruction
        self.exits: set[int] = set()  # may return, or make a tail call
        self.switches: list[int] = []
        self.orphans: list[int] = []  # only a table or the unwinder leads here
        self._machine, self._constant_at = machine, constant_at
        self._indices = dict(zip(addresses, range(len(addresses)), strict=True))
        self._joins = {
            self._indices.get(step.number)
            for each in steps
            for step in each
            if step.kind == do.GO and not step.first
        }
        self._entered: list[int | None] = [None] * len(steps)  # the stack pointer on the way in
        self._pending: list[tuple[int, _State]] = []
        self._doubtful: list[tuple[int, _State]] = []
        self._is_probing = False
        self._fixed_depth = _SPAN
        self._inside: _State = {NONE: 0, STACK_POINTER: _TOP - self.depth}
        self._frameless_switch: _State = {}
        if steps:
            self._settle(0, dict(self._inside))
            self._enter_orphans()
        if any(after - before == PROBE_BYTES for _, before, after in self.lowerings):
            probes = {lowering.at + 1 for lowering in self.lowerings}  # they touch the frame without using it
            self.uses = [use for use in self.uses if use.is_object or use.index not in probes]
        if self.is_dynamic:  # the loops that allocate or probe were walked once, which means nothing
            self.depth = max(min(self.depth, self._fixed_depth), machine.return_address_bytes)
            self.calls = [replace(call, depth=min(call.depth, self.depth)) for call in self.calls]

    def _enter_orphans(self) -> None:
        for index, steps in enumerate(self.steps):
            if self._entered[index] is None and steps and steps[0].kind != do.END:  # or it is padding
                self.orphans.append(index)
                is_outside = self._frameless_switch and self._has_no_frame(index)
                state = self._frameless_switch if is_outside else self._inside
                self._settle(index, self._joined(state), is_certain=False)

    def _has_no_frame(self, start: int) -> bool:
        """Whether the block makes a frame or leaves before it relies on one."""
        for index in range(start, len(self.steps)):
            if (known := self._entered[index]) is not None:
                return known == self._frameless_switch[STACK_POINTER]
            for step in self.steps[index]:
                kind, register, first, number = step.kind, step.register, step.first, step.number
                if kind == do.CALL or register == STACK_POINTER:
                    return kind == do.STORE or (kind == do.ADD and number < 0 and first == STACK_POINTER)
                if kind == do.GO and not first and (known := self._entered[self._indices.get(number, 0)]):
                    return known == self._frameless_switch[STACK_POINTER]
                if kind == do.END:
                    return True
        return True

    def _settle(self, index: int, state: _State, *, is_certain: bool = True) -> None:
        self._pending.append((index, state))
        while self._pending or self._doubtful:
            # A call may never return. If another path reaches the next block, that one knows better.
            is_doubtful = not self._pending
            index, state = (self._pending or self._doubtful).pop()
            known = self._entered[index]
            if known is None:
                self._follow(index, state)
            elif is_certain and self._has_grown(known, state[STACK_POINTER], follows_call=is_doubtful):
                self._note_dynamic(max(known, state[STACK_POINTER]))

    def _has_grown(self, known: int, now: int, *, follows_call: bool) -> bool:
        """A call that never returns leaves arguments or a frame behind. An alloca needs a frame pointer."""
        if known == now or not follows_call:
            return known != now
        outside = _TOP - self._machine.return_address_bytes
        pushes = (each.after for each in self.lowerings if self.steps[each.at][-1].kind == do.STORE)
        has_frame_pointer = self._machine.frame_pointer in self.bases
        return has_frame_pointer and outside not in (known, now) and _TOP - now not in pushes

    def _follow(self, start: int, state: _State) -> None:
        entered, joins, get = self._entered, self._joins, state.get
        for index in range(start, len(self.steps)):
            if index != start and (index in joins or entered[index] is not None):
                last = next((self.steps[at] for at in range(index - 1, start - 1, -1) if self.steps[at]), ())
                follows_call = any(step.kind == do.CALL for step in last)
                (self._doubtful if follows_call else self._pending).append((index, self._joined(state)))
                return
            entered[index] = state[STACK_POINTER]
            for step in self.steps[index]:
                kind, register = step.kind, step.register
                if kind == do.FORGET:
                    value = None
                elif kind == do.ADD:
                    value = get(step.first)
                    if value is not None and not step.second:
                        value += step.number
                        if SMALLEST_ADDRESS < abs(value) < _SPAN or value > _GUESS_LOW:
                            self._mention(index, value, register)
                    elif step.second:
                        value = self._sum(index, value, get(step.second), step.number)
                elif kind == do.LOAD:
                    value = self._load(index, step, state)
                elif kind <= do.ALIGN:
                    value = self._lowered(step, state)
                elif kind == do.END:
                    self.ends.add(index)
                    return
                else:
                    self._act(index, step, state)
                    continue
                if register == STACK_POINTER:
                    self._move_stack_pointer(index, value, state)
                elif value is None:
                    state.pop(register, None)
                else:
                    state[register] = value
                    if kind == do.ADD and _STACK_LOW < value < _STACK_HIGH:
                        self.addresses_made.add((register, value - _TOP))
                        if step.first == STACK_POINTER:
                            self.bases.setdefault(register, value - _TOP)

    def _move_stack_pointer(self, index: int, value: int | None, state: _State) -> None:
        if value is None or not _STACK_LOW < value < _STACK_HIGH:
            self._note_dynamic(state[STACK_POINTER])
            return
        if value < state[STACK_POINTER]:
            self.lowerings.append(Lowering(index, _TOP - state[STACK_POINTER], _TOP - value))
            self.depth = max(self.depth, _TOP - value)
        state[STACK_POINTER] = value

    def _note_dynamic(self, stack_pointer: int) -> None:
        self.is_dynamic = True
        self._fixed_depth = min(self._fixed_depth, _TOP - stack_pointer)

    def _sum(self, index: int, first: int | None, second: int | None, number: int) -> int | None:
        if first is not None and second is not None and min(first, second) < _SPAN:
            return first + second + number
        for value in (first, second):
            if value is not None and _STACK_LOW < value < _STACK_HIGH:
                self.uses.append(Use(index, value + number - _TOP, True))
        return None

    def _lowered(self, step: Step, state: _State) -> int | None:
        value, other = state.get(step.first), state.get(step.second)
        if value is None or other is None or other > _SPAN:
            return None
        if step.kind == do.SUBTRACT:
            return value - other
        if not _STACK_LOW < value < _STACK_HIGH:
            return None
        known = min(self._machine.alignment, step.number)  # the rest is lost in the worst case
        return (value & -known) - (step.number - known)

    def _load(self, index: int, step: Step, state: _State) -> int | None:
        address = self._touch(index, step, state)
        if address is None or step.second:
            return None
        if _STACK_LOW < address < _STACK_HIGH:
            return state.get(address)
        value = self._constant_at(address - _GUESS if address > _GUESS_LOW else address)
        if value is not None:
            self._mention(index, value, step.register)
        return value

    def _touch(self, index: int, step: Step, state: _State) -> int | None:
        address = state.get(step.first)
        if step.second and (address is None or address < _SPAN):  # either register may be the base
            address = state.get(step.second, address)
        if address is None:
            return None
        address += step.number
        if _STACK_LOW < address < _STACK_HIGH:
            self.uses.append(Use(index, address - _TOP, bool(step.second)))
            if step.kind != do.STORE:
                self.read.add(address - _TOP)
            return address
        if not step.first:
            self.mentions.append((index, step.number if step.second else address))
        if not step.second:
            fixed = address - _GUESS if address > _GUESS_LOW else address
            self.accesses[index, fixed] = step.kind != do.LOAD and step.register != do.ONLY_READS
        return address

    def _mention(self, index: int, value: int, register: str) -> None:
        if register != SCRATCH:
            self.mentions.append((index, value - _GUESS if value > _GUESS_LOW else value))

    def _act(self, index: int, step: Step, state: _State) -> None:
        kind = step.kind
        if kind == do.TOUCH:
            self._touch(index, step, state)
        elif kind == do.STORE:
            self._store(index, step, state)
        elif kind == do.GO:
            self._go(index, step, state)
        elif kind == do.CALL:
            before = self.steps[index][self.steps[index].index(step) - 1]
            pushed = before.number if before.kind == do.BORROW else 0
            self._call(index, step, state, _TOP - state[STACK_POINTER] + pushed)
            self._note_inside(state)
        elif kind == do.BORROW:
            self.borrowed = max(self.borrowed, _TOP - state[STACK_POINTER] + step.number)
        elif kind == do.RETURN:
            self.exits.add(index)
        elif kind == do.SWITCH:
            self._switch(index, step, state)
        elif kind == do.PROBE:
            bound = state.get(step.first, 0)
            if _STACK_LOW < bound <= state[STACK_POINTER]:
                self._move_stack_pointer(index, bound, state)
                self._is_probing = True
        elif kind == do.SYSTEM_CALL:
            self._pass_arguments(index, state)
            if state.get(step.first) in self._machine.exit_calls:
                self.ends.add(index)
        else:
            self.is_readable = False

    def _store(self, index: int, step: Step, state: _State) -> None:
        address, value = self._touch(index, step, state), state.get(step.register, 0)
        is_pointer = _STACK_LOW < value < _STACK_HIGH
        if is_pointer and step.register not in (STACK_POINTER, self._machine.frame_pointer):
            self.uses.append(Use(index, value - _TOP, True))
        if address is None or not _STACK_LOW < address < _STACK_HIGH or step.second:
            return
        if step.register in self._machine.preserved:
            self.saved.setdefault(step.register, address - _TOP)
        if is_pointer and len(state) < _MOST_REMEMBERED_SLOTS:
            state[address] = value
        else:
            state.pop(address, None)

    def _go(self, index: int, step: Step, state: _State) -> None:
        target = self._indices.get(step.number) if not step.first else None
        is_probing, self._is_probing = self._is_probing, False
        if target is not None:
            self.jumps[index] = target
            if not (is_probing and target <= index):
                self._pending.append((target, self._joined(state)))
        elif step.first or not self.addresses[index] < step.number < self.addresses[index] + 4:  # or it traps
            self.exits.add(index)
            depth = _TOP - state[STACK_POINTER] - self._machine.return_address_bytes
            self._call(index, step, dict(state), depth)

    def _switch(self, index: int, step: Step, state: _State) -> None:
        if step.first and state.get(step.first) not in self._indices:
            self._go(index, Step(do.GO, NONE, "unknown"), state)
            return
        self.switches.append(index)
        if state[STACK_POINTER] == _TOP - self._machine.return_address_bytes:
            self._frameless_switch = dict(state)
        self._note_inside(state)

    def _call(self, index: int, step: Step, state: _State, depth: int) -> None:
        base = state.get(step.first)
        target = base + step.number if base is not None and base < _SPAN and not step.second else None
        self.calls.append(Call(index, target, max(depth, 0), self._pass_arguments(index, state)))
        preserved = self._machine.preserved
        for key in [key for key in state if isinstance(key, str) and key not in preserved]:
            if key not in (NONE, STACK_POINTER):
                del state[key]

    def _pass_arguments(self, index: int, state: _State) -> tuple[int | None, ...]:
        values = [state.get(register) for register in self._machine.arguments]
        self.uses += [
            Use(index, value - _TOP, True) for value in values if value and _STACK_LOW < value < _STACK_HIGH
        ]
        return tuple(value if value is not None and value < _SPAN else None for value in values)

    def _note_inside(self, state: _State) -> None:
        """Keeps the state in which cases and landing pads start: a whole frame, no arguments pushed."""
        outside = _TOP - self._machine.return_address_bytes
        kept, now = self._inside[STACK_POINTER], state[STACK_POINTER]
        if kept == outside or kept < now < outside:
            self._inside = dict(state)

    @staticmethod
    def _joined(state: _State) -> _State:
        return {key: value + _GUESS if value < _SPAN and key else value for key, value in state.items()}
