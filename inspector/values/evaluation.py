"""Gives an expression's value. Nothing of the program is called or changed."""

import operator
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from inspector.algorithms.integers import signed
from inspector.elf.dwarf.expressions import truncated
from inspector.elf.dwarf.types import Type
from inspector.elf.dwarf.units import Tag
from inspector.model.errors import InputError
from inspector.values.containers import leads_elsewhere, resolved, string_of
from inspector.values.objects import Absent, Array, Data, Number, Object, Pointer, Storage
from inspector.values.syntax import Node, parse

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_OF_INTEGERS: dict[str, Callable[[int, int], int]] = {
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "/": truncated,
    "%": lambda left, right: left - right * truncated(left, right),
    "<<": lambda left, right: left << right % 64,
    ">>": lambda left, right: left >> right % 64,
    "**": lambda left, right: signed(pow(left, right, 2**64)) if right >= 0 else int(left**right),
}
_INTEGER_BITS = {"char": 8, "short": 16, "long": 64, "size_t": 64}


class Names(Protocol):
    is_fortran: bool
    storage: Storage

    def find(self, name: str) -> Object:
        """Raises `InputError` for an unknown one, and `LookupError` if it was optimised out."""

    def base_type(self, words: str) -> Type: ...


class Evaluation:
    """`operands` gathers the scalars that it reads on the way, such as pointers and subscripts."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self.operands: list[Data] = []

    def of(self, text: str) -> Object:
        with np.errstate(all="ignore"):
            return self._value(parse(text, self._names.is_fortran))

    def _value(self, node: Node) -> Object:
        value = self._unresolved(node)
        if isinstance(value, Data) and leads_elsewhere(value):
            self.operands.append(value)
        return resolved(value)

    def _unresolved(self, node: Node) -> Object:
        match node:
            case "number", number:
                return number  # type: ignore[no-any-return]
            case "name", name:
                return self._names.find(name)
            case "member", owner, name:
                return self._member(self._value(owner), name)
            case "index", owner, subscript:
                return self._subscripted(self._value(owner), [subscript])
            case "call", callee, *arguments:
                return self._call(callee, arguments)
            case "unary", symbol, operand:
                return self._unary(symbol, operand)
            case "binary", symbol, left, right:
                return self._binary(symbol, left, right)
            case "cast", words, operand:
                return self._cast(words, self._scalar(self._value(operand)))
            case "?", condition, chosen, other:
                return self._value(chosen if self._number(condition) else other)
        raise InputError("a section needs an array or a pointer before it")

    def _member(self, owner: Object, name: str) -> Data:
        if isinstance(owner, Pointer) or (isinstance(owner, Data) and owner.type.tag == Tag.POINTER):
            owner = resolved(self._pointer(owner).data())
        if isinstance(owner, Array) and owner.whole and owner.whole.is_record:
            owner = owner.whole
        if not (isinstance(owner, Data) and owner.is_record):
            raise InputError(f"only a structure has members such as {name}")
        if member := owner.member(name):
            return member
        raise InputError(f"{owner.type.name or 'the structure'} has no member {name}")

    def _subscripted(self, owner: Object, subscripts: list[Node]) -> Object:
        if (
            isinstance(owner, Data)
            and (text := string_of(owner)) is not None
            and subscripts[0][0] != "section"
        ):
            index = self._integer(subscripts[0])
            return text[index] if 0 <= index < len(text) else 0
        if not isinstance(owner, Array):
            pointer = self._pointer(owner)
            if subscripts[0][0] != "section":
                return pointer.moved(self._integer(subscripts[0])).data()
            _, first, length = subscripts[0]
            if length is None:
                raise InputError("a pointer's section needs a length, as in p[0:n]")
            return pointer.moved(self._integer(first) if first else 0).array(self._integer(length))
        if self._names.is_fortran and len(subscripts) != len(owner.dimensions):
            raise InputError(f"the array has {len(owner.dimensions)} dimensions, and not {len(subscripts)}")
        part: Array | Data = owner
        for position, subscript in reversed([*enumerate(subscripts)]):
            assert isinstance(part, Array)
            part = self._part(part, position, subscript)
        return part

    def _part(self, array: Array, position: int, subscript: Node) -> Array | Data:
        """C's sections give a length, as OpenMP's do, and Fortran's give the last index."""
        if subscript[0] != "section":
            return array.at(position, self._integer(subscript))
        dimension, (_, start, end) = array.dimensions[position], subscript
        first = self._integer(start) if start else dimension.first
        if end is None:
            return array.section(position, first, dimension.first + (dimension.length or 0) - first)
        return array.section(
            position, first, self._integer(end) + (1 - first if self._names.is_fortran else 0)
        )

    def _call(self, callee: Node, arguments: list[Node]) -> Object:
        match callee, arguments:
            case ("member", owner, "size" | "length" | "empty" as name), []:
                size = self._size(self._value(owner))
                return not size if name == "empty" else size
            case ("member", owner, "data" | "get"), []:
                return self._pointer(self._value(owner))
            case ("member", owner, "at"), [_] if not self._names.is_fortran:
                return self._subscripted(self._value(owner), arguments)
            case ("name", "sizeof"), [operand]:
                if isinstance(value := self._unresolved(operand), Data | Array):
                    return value.size() if isinstance(value, Data) else len(value.span())
            case ("name", "size"), [operand]:
                return self._size(self._value(operand))
            case ("name", "mod"), [left, right]:
                return self._binary("%", left, right)
            case ("name", "abs" | "fabs"), [operand]:
                return abs(self._number(operand))  # type: ignore[return-value]
        if self._names.is_fortran and arguments and isinstance(array := self._value(callee), Array):
            return self._subscripted(array, arguments)
        raise InputError("a replay cannot call functions")

    def _size(self, value: Object) -> int:
        if isinstance(value, Array):
            return int(np.prod(value.shape)) if self._names.is_fortran else value.shape[0]
        if isinstance(value, Data) and (text := string_of(value)) is not None:
            return len(text)
        raise InputError("only an array or a string has a size")

    def _unary(self, symbol: str, operand: Node) -> Object:
        if symbol == "*":
            return self._pointer(self._value(operand)).data()
        if symbol == "&":
            value = self._value(operand)
            data = (value.whole or value.first) if isinstance(value, Array) else value
            if not isinstance(data, Data) or data.storage.held is not None:
                raise InputError("it has no address")
            return Pointer(data.type, data.address, data.storage)
        if symbol == "~":
            return ~self._integer(operand)
        number = self._number(operand)
        return not number if symbol == "!" else -number if symbol == "-" else number

    def _binary(self, symbol: str, first: Node, second: Node) -> Object:
        if symbol in ("&&", "||"):
            is_settled = bool(self._number(first)) == (symbol == "||")
            return symbol == "||" if is_settled else bool(self._number(second))
        if symbol == "@":
            if not isinstance(element := self._unresolved(first), Data):
                raise InputError("@ follows an element, as in p[0]@n")
            return Pointer(element.type, element.address, element.storage).array(self._integer(second))
        left, right = self._scalar(self._value(first)), self._scalar(self._value(second))
        if symbol in "+-" and isinstance(left, Pointer) and isinstance(right, int):
            return left.moved(right if symbol == "+" else -right)
        if symbol == "+" and isinstance(right, Pointer) and isinstance(left, int):
            return right.moved(left)
        if symbol == "-" and isinstance(left, Pointer) and isinstance(right, Pointer):
            return (left.address - right.address) // (left.moved(1).address - left.address)
        return _arithmetic(symbol, _plain(left), _plain(right))

    def _cast(self, words: str, value: Number | Pointer) -> Object:
        number, names = _plain(value), words.split()
        if isinstance(number, complex):
            number = np.float64(number.real)
        if "*" in names:
            return Pointer(self._names.base_type(words.removesuffix(" *")), int(number), self._names.storage)
        if "float" in names or "double" in names:
            return np.float32(number) if "float" in names else np.float64(number)
        if not np.isfinite(float(number)):
            raise InputError(f"{number} is no integer")
        bits = next((bits for name, bits in _INTEGER_BITS.items() if name in names), 32)
        return int(number) % (1 << bits) if {"unsigned", "size_t"} & {*names} else signed(int(number), bits)

    def _scalar(self, value: Object) -> Number | Pointer:
        if isinstance(value, Array):
            if self._names.is_fortran:
                raise InputError("an array takes no part in arithmetic here; give an element")
            if len(value.dimensions) > 1:
                raise InputError("an array of several dimensions takes no part in arithmetic here")
            return Pointer(value.first.type, value.first.address, value.first.storage)
        if not isinstance(value, Data):
            return value
        self.operands.append(value)
        if value.type.tag == Tag.POINTER:
            return value.pointer()
        if value.type.tag in (Tag.BASE, Tag.ENUMERATION):
            return value.number()
        raise InputError(f"{value.type.name or 'it'} is no number, pointer or array")

    def _pointer(self, value: Object) -> Pointer:
        if not isinstance(pointer := self._scalar(value), Pointer):
            raise InputError("a number is no pointer or array")
        return pointer

    def _number(self, node: Node) -> Number:
        return _plain(self._scalar(self._value(node)))

    def _integer(self, node: Node) -> int:
        if not isinstance(number := self._number(node), int):
            raise InputError(f"{number} is no integer")
        return number


def _plain(value: Number | Pointer) -> Number:
    return value.address if isinstance(value, Pointer) else value


def _arithmetic(symbol: str, left: Number, right: Number) -> Number:
    """Integers do not overflow."""
    is_whole = isinstance(left, int) and isinstance(right, int)
    function: Any = _OF_INTEGERS[symbol] if is_whole and symbol in _OF_INTEGERS else _OPERATORS.get(symbol)
    if function is None:
        raise InputError(f"{symbol} takes integers")
    try:
        result: Number = function(left, right)
    except (ZeroDivisionError, OverflowError, TypeError):
        raise Absent(f"{left} {symbol} {right} has no value") from None
    return bool(result) if isinstance(result, np.bool) else result
