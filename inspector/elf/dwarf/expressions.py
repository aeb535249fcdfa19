"""Evaluates the expressions that give a variable's address or an array's bounds (DWARF 5, section 2.5)."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from inspector.algorithms.integers import signed
from inspector.elf.dwarf.forms import Cursor
from inspector.elf.dwarf.units import At, Entry

_ADDRESS, _DEREF, _UNSIGNED, _SIGNED, _DUPLICATE, _ADD_CONSTANT = 0x03, 0x06, 0x10, 0x11, 0x12, 0x23
_FIXED_CONSTANTS, _LITERALS = range(0x08, 0x10), range(0x30, 0x50)
_REGISTERS, _BASED = range(0x50, 0x70), range(0x70, 0x90)
_FRAME_BASED, _DEREF_SIZE, _OBJECT, _CALL_FRAME = 0x91, 0x94, 0x97, 0x9C
_ADDRESSES = (_ADDRESS, 0xA1, 0xFB)  # in place, by index, and by index before DWARF 5
_BINARY = {0x1A: operator.and_, 0x1C: operator.sub, 0x1E: operator.mul, 0x22: operator.add}


class Unknown(LookupError):
    """The debug information, or what is known of the program's state, does not tell."""


@dataclass(frozen=True)
class Context:
    """What is known of the program's state. By default, nothing."""

    read: Callable[[int, int], bytes] = lambda address, size: b""  # fewer bytes where it cannot
    bias: int = 0  # added to the linker's addresses
    function: Entry | None = None  # whose frame the next two describe
    registers: Mapping[int, int] = field(default_factory=dict)  # by DWARF's numbers
    call_frame: int | None = None  # the canonical frame address

    def integer(self, entry: Entry, address: int, size: int = 8) -> int:
        """In the byte order of the entry's file."""
        if address < 0 or len(data := self.read(address, size)) < size:
            raise Unknown
        return int.from_bytes(data, entry.unit.sections.order)

    def evaluate(self, entry: Entry, name: int, of_object: int | None = None) -> int:
        """An attribute's expression. A value that lies in a register, or moves about, has no address."""
        expression = entry.get(name)
        if not isinstance(expression, bytes) or not expression:
            raise Unknown
        cursor, stack = Cursor(expression, 0, entry.unit.sections.order), list[int]()
        while cursor.at < len(expression):
            opcode = cursor.byte()
            if opcode in _BINARY:
                stack[-2:] = [_BINARY[opcode](*stack[-2:])]
            elif opcode in (_DEREF, _DEREF_SIZE):
                stack.append(self.integer(entry, stack.pop(), 8 if opcode == _DEREF else cursor.byte()))
            elif opcode == _ADD_CONSTANT:
                stack[-1] += cursor.unsigned()
            elif opcode == _DUPLICATE:
                stack.append(stack[-1])
            elif opcode == _OBJECT and of_object is not None:
                stack.append(of_object)
            elif opcode in _REGISTERS and name == At.FRAME_BASE:
                stack.append(self.registers[opcode - _REGISTERS.start])
            else:
                stack.append(self._operand(entry, opcode, cursor))
        return signed(stack[-1], 64)

    def _operand(self, entry: Entry, opcode: int, cursor: Cursor) -> int:
        if opcode in _ADDRESSES:
            linked = cursor.integer(8) if opcode == _ADDRESS else entry.unit.address(cursor.unsigned())
            return self.bias + linked
        if opcode in _LITERALS:
            return opcode - _LITERALS.start
        if opcode in _FIXED_CONSTANTS:
            size = 1 << (opcode - _FIXED_CONSTANTS.start) // 2
            return signed(cursor.integer(size), 8 * size) if opcode & 1 else cursor.integer(size)
        if opcode in (_UNSIGNED, _SIGNED):
            return cursor.unsigned() if opcode == _UNSIGNED else cursor.signed()
        if opcode in _BASED:
            return self.registers[opcode - _BASED.start] + cursor.signed()
        if opcode == _FRAME_BASED and self.function:
            return self.evaluate(self.function, At.FRAME_BASE) + cursor.signed()
        if opcode == _CALL_FRAME and self.call_frame is not None:
            return self.call_frame
        raise Unknown


def is_static(variable: Entry) -> bool:
    location = variable.get(At.LOCATION)
    return isinstance(location, bytes) and any(opcode in _ADDRESSES for opcode in location[:1])


def is_register_based(variable: Entry) -> bool:
    location = variable.get(At.LOCATION)
    return isinstance(location, bytes) and any(opcode in _BASED for opcode in location[:1])
