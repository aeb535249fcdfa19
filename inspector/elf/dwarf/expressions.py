"""Evaluates the expressions for a variable's place or an array's bounds (DWARF 5, sections 2.5, 2.6)."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from inspector.algorithms.integers import signed
from inspector.elf.dwarf.forms import Cursor
from inspector.elf.dwarf.units import At, Entry

_ADDRESS, _DEREF, _UNSIGNED, _SIGNED, _DUPLICATE, _DROP, _OVER, _PICK = 0x03, 0x06, *range(0x10, 0x16)
_SWAP, _ROTATE, _ADD_CONSTANT, _SHIFT_RIGHT, _BRANCH, _SKIP = 0x16, 0x17, 0x23, 0x25, 0x28, 0x2F
_FIXED_CONSTANTS, _LITERALS = range(0x08, 0x10), range(0x30, 0x50)
_REGISTERS, _BASED = range(0x50, 0x70), range(0x70, 0x90)
_ANY_REGISTER, _FRAME_BASED, _ANY_BASED, _PIECE, _DEREF_SIZE, _NOTHING, _OBJECT = (
    *range(0x90, 0x95),
    0x96,
    0x97,
)
_CALL_FRAME, _IMPLICIT_VALUE, _STACK_VALUE, _CONVERT = 0x9C, 0x9E, 0x9F, 0xA8
_CONSTANT_INDICES = (0xA2, 0xFC)
_ADDRESSES = (_ADDRESS, 0xA1, 0xFB)  # in place, by index, and by index before DWARF 5
_THREAD_LOCAL = (0x9B, 0xE0)
_SIGNED_ENCODINGS, _UNSIGNED_ENCODINGS = (5, 6), (2, 7, 8)
_MOST_STEPS = 10_000
_FIRST_FLOAT_REGISTER = 16  # on the one big-endian machine, where a float fills its high bytes
RIGHT_HALF = 1 << 10  # added to such a register's number, for the rest of the vector register that holds it


def truncated(dividend: int, divisor: int) -> int:
    """The quotient as C has it."""
    return abs(dividend) // abs(divisor) * (-1 if (dividend < 0) != (divisor < 0) else 1)


_UNARY: dict[int, Callable[[int], int]] = {0x19: abs, 0x1F: operator.neg, 0x20: operator.invert}
_BINARY: dict[int, Callable[[int, int], int]] = {
    0x1A: operator.and_,
    0x1B: truncated,
    0x1C: operator.sub,
    0x1D: lambda left, right: left % 2**64 % (right % 2**64),
    0x1E: operator.mul,
    0x21: operator.or_,
    0x22: operator.add,
    0x24: lambda left, right: left << min(right, 64),
    _SHIFT_RIGHT: lambda left, right: left % 2**64 >> right,
    0x26: operator.rshift,
    0x27: operator.xor,
    **dict(enumerate((operator.eq, operator.ge, operator.gt, operator.le, operator.lt, operator.ne), 0x29)),
}

Order = Literal["big", "little"]
Held = tuple[int | None, ...]  # the bytes of a value that has no address; None for each that is lost


class Unknown(LookupError):
    """The debug information, or what is known of the program's state, does not tell."""


@dataclass(frozen=True)
class Context:
    """What is known of the program's state. By default, nothing."""

    read: Callable[[int, int], bytes] = lambda address, size: b""  # fewer bytes where it cannot
    bias: int = 0  # added to the linker's addresses
    function: Entry | None = None  # whose frame the next three describe
    registers: Mapping[int, int] = field(default_factory=dict)  # by DWARF's numbers
    call_frame: int | None = None  # the canonical frame address
    code: int | None = None  # the linker's address of its instruction
    thread_locals: int | None = None  # the address of the thread's block

    def integer(self, entry: Entry, address: int, size: int = 8) -> int:
        """In the byte order of the entry's file."""
        return self.word(address, size, entry.unit.sections.order)

    def word(self, address: int, size: int, order: Order) -> int:
        if address < 0 or len(data := self.read(address, size)) < size:
            raise Unknown
        return int.from_bytes(data, order)

    def evaluate(self, entry: Entry, name: int, of_object: int | None = None) -> int:
        """An attribute's expression. A value that lies in a register has no address."""
        run = _Run(self, self._expression(entry, name), entry.unit.sections.order, entry, of_object)
        run.follow()
        if run.register is not None and name == At.FRAME_BASE:
            return self.registers[run.register]
        if (
            run.register is not None
            or run.cursor.at < len(run.cursor.data)
            or (run.is_value and name == At.LOCATION)
        ):
            raise Unknown
        return run.stack[-1]

    def place(self, variable: Entry, size: int) -> int | Held:
        """Its address, or else its bytes."""
        order, constant = (
            variable.unit.sections.order,
            variable.holder(At.CONSTANT, At.LOCATION).get(At.CONSTANT),
        )
        if isinstance(constant, int):
            return tuple((constant % (1 << 8 * size)).to_bytes(size, order))
        if constant is not None:
            return tuple(constant.encode() + b"\0" if isinstance(constant, str) else constant)
        run = _Run(self, self._expression(variable.holder(At.LOCATION), At.LOCATION), order, variable)
        held: Held = ()
        while (piece := run.follow()) is not None:
            held += run.take(piece)
            if run.cursor.at == len(run.cursor.data):
                return held
        return run.stack[-1] if run.is_in_memory() else run.take(size)

    def contents(self, variable: Entry, size: int) -> int:
        """Of an integer variable, unsigned."""
        if isinstance(place := self.place(variable, size), int):
            return self.integer(variable, place, size)
        return int.from_bytes(known_bytes(place, 0, size), variable.unit.sections.order)

    def _expression(self, entry: Entry, name: int) -> bytes:
        expression = entry.get(name)
        if isinstance(expression, int) and self.code is not None:
            expression = next(
                (each for low, high, each in location_list(entry, expression) if low <= self.code < high),
                None,
            )
        if not isinstance(expression, bytes) or not expression:
            raise Unknown
        return expression


def known_bytes(held: Held, start: int, size: int) -> bytes:
    data = bytes(byte for byte in held[start : start + size] if byte is not None)
    if start < 0 or len(data) < size:
        raise Unknown
    return data


def run_expression(expression: bytes, context: Context, order: Order, *stack: int) -> int:
    """One that belongs to no entry."""
    run = _Run(context, expression, order)
    run.stack += stack
    run.follow()
    return run.stack[-1]


@lru_cache(maxsize=4096)
def location_list(entry: Entry, offset: int) -> list[tuple[int, int, bytes]]:
    return [*entry.unit.listed(offset, with_values=True)]


class _Run:
    """The stack holds signed words."""

    def __init__(
        self,
        context: Context,
        code: bytes,
        order: Order,
        entry: Entry | None = None,
        of_object: int | None = None,
    ) -> None:
        self._context, self._entry, self._object = context, entry, of_object
        self.cursor = Cursor(code, 0, order)
        self._begin_piece()

    def _begin_piece(self) -> None:
        self.stack = list[int]()
        self.register: int | None = None
        self.is_value, self._implicit = False, b""

    def is_in_memory(self) -> bool:
        return self.register is None and not self.is_value

    def take(self, size: int) -> Held:
        """The bytes of the piece that has just ended."""
        order = self.cursor.order
        try:
            if self.is_in_memory():
                return tuple(self._context.word(self.stack[-1], size, order).to_bytes(size, order))
            if self._implicit:
                return tuple(self._implicit[:size])
            value = self.stack[-1] if self.register is None else self._context.registers[self.register]
            if order == "big" and (self.register or 0) >= _FIRST_FLOAT_REGISTER:
                rest = self._context.registers.get(RIGHT_HALF + (self.register or 0))
                return (*value.to_bytes(8), *(() if rest is None else rest.to_bytes(8)))[:size]
            return tuple((value % (1 << 8 * size)).to_bytes(size, order))
        except LookupError:
            return (None,) * size
        finally:
            self._begin_piece()

    def follow(self) -> int | None:
        """To the end, or to that of a piece, whose size it gives."""
        cursor, stack = self.cursor, self.stack
        for _ in range(_MOST_STEPS):
            if cursor.at == len(cursor.data):
                return None
            opcode = cursor.byte()
            if opcode == _PIECE:
                return cursor.unsigned()
            if opcode in _BINARY:
                stack[-2:] = [signed(_BINARY[opcode](stack[-2], stack[-1]))]
            elif opcode in (_DEREF, _DEREF_SIZE):
                size = 8 if opcode == _DEREF else cursor.byte()
                stack.append(signed(self._context.word(stack.pop(), size, cursor.order)))
            elif opcode == _ADD_CONSTANT:
                stack[-1] += cursor.unsigned()
            elif opcode in _REGISTERS or opcode == _ANY_REGISTER:
                self.register = cursor.unsigned() if opcode == _ANY_REGISTER else opcode - _REGISTERS.start
            elif (operand := self._operand(opcode)) is not None:
                stack.append(signed(operand))
            else:
                self._rarely(opcode)
        raise Unknown

    def _operand(self, opcode: int) -> int | None:
        context, cursor = self._context, self.cursor
        if opcode == _FRAME_BASED and context.function:
            return context.evaluate(context.function, At.FRAME_BASE) + cursor.signed()
        if opcode in _BASED or opcode == _ANY_BASED:
            number = cursor.unsigned() if opcode == _ANY_BASED else opcode - _BASED.start
            return context.registers[number] + cursor.signed()
        if opcode in _ADDRESSES and self._entry:
            linked = cursor.integer(8) if opcode == _ADDRESS else self._entry.unit.address(cursor.unsigned())
            return context.bias + linked
        if opcode in _CONSTANT_INDICES and self._entry:
            return self._entry.unit.address(cursor.unsigned())
        if opcode in _LITERALS:
            return opcode - _LITERALS.start
        if opcode in _FIXED_CONSTANTS:
            size = 1 << (opcode - _FIXED_CONSTANTS.start) // 2
            return signed(cursor.integer(size), 8 * size) if opcode & 1 else cursor.integer(size)
        if opcode in (_UNSIGNED, _SIGNED):
            return cursor.unsigned() if opcode == _UNSIGNED else cursor.signed()
        if opcode in (_DUPLICATE, _OVER, _PICK):
            return self.stack[-1 - (cursor.byte() if opcode == _PICK else opcode == _OVER)]
        return {_CALL_FRAME: context.call_frame, _OBJECT: self._object}.get(opcode)

    def _rarely(self, opcode: int) -> None:
        cursor, stack = self.cursor, self.stack
        if opcode in (_STACK_VALUE, _IMPLICIT_VALUE):
            self.is_value = True
            self._implicit = cursor.take(cursor.unsigned()) if opcode == _IMPLICIT_VALUE else b""
        elif opcode in _UNARY:
            stack[-1] = signed(_UNARY[opcode](stack[-1]))
        elif opcode in _THREAD_LOCAL and self._context.thread_locals is not None:
            stack[-1] += self._context.thread_locals
        elif opcode == _DROP:
            stack.pop()
        elif opcode in (_SWAP, _ROTATE):
            stack.insert(-1 if opcode == _SWAP else -2, stack.pop())
        elif opcode in (_SKIP, _BRANCH):
            distance = signed(cursor.integer(2), 16)
            cursor.at += distance if opcode == _SKIP or stack.pop() else 0
        elif opcode == _CONVERT and self._entry:
            unit = self._entry.unit
            if offset := cursor.unsigned():
                kind = unit.entry_at(unit.start + offset)
                encoding, bits = kind.number(At.ENCODING), min(8 * kind.number(At.BYTE_SIZE), 64)
                if encoding not in (*_SIGNED_ENCODINGS, *_UNSIGNED_ENCODINGS):
                    raise Unknown
                stack[-1] = (
                    signed(stack[-1], bits) if encoding in _SIGNED_ENCODINGS else stack[-1] % (1 << bits)
                )
        elif opcode != _NOTHING:
            raise Unknown


def is_static(variable: Entry) -> bool:
    location = variable.get(At.LOCATION)
    return isinstance(location, bytes) and any(opcode in _ADDRESSES for opcode in location[:1])


def is_thread_local(variable: Entry) -> bool:
    location = variable.get(At.LOCATION)
    is_offset = isinstance(location, bytes) and any(
        opcode in (0x0E, *_CONSTANT_INDICES) for opcode in location[:1]
    )
    return is_offset and isinstance(location, bytes) and location[-1] in _THREAD_LOCAL


def is_register_based(variable: Entry) -> bool:
    location = variable.get(At.LOCATION)
    return isinstance(location, bytes) and any(opcode in _BASED for opcode in location[:1])
