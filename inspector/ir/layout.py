"""The sizes of types under a module's data layout."""

import re
from collections.abc import Mapping
from functools import cache

from inspector.algorithms.integers import round_up
from inspector.ir.syntax import split_operands

_DEFAULTS = "p:64:64-i1:8-i8:8-i16:16-i32:32-i64:32-f16:16-f32:32-f64:64-f128:128-v64:64-v128:128"
_FLOAT_BITS = {
    "half": 16,
    "bfloat": 16,
    "float": 32,
    "double": 64,
    "x86_fp80": 80,
    "fp128": 128,
    "ppc_fp128": 128,
}
_SPECIFICATION = re.compile(r"([pifv])(\d*):(\d+)(?::(\d+))?.*")
_SEQUENCE = re.compile(r"[\[<](\d+) x (.*)[\]>]")


class UnsizedTypeError(Exception):
    """The type's size is not a constant."""


class Layout:
    def __init__(self, data_layout: str, named_types: Mapping[str, str]) -> None:
        code_space = re.search(r"(?:^|-)P([1-9]\d*)", data_layout)
        self.code_pointer = f"ptr addrspace({code_space[1]})" if code_space else "ptr"  # a function's type
        self._named_types = named_types
        self._pointers: dict[int, tuple[int, int]] = {}
        self._alignments: dict[str, dict[int, int]] = {"i": {}, "f": {}, "v": {}}
        self._shape = cache(self._measure)
        self._store_sizes: dict[str, int | None] = {}
        for part in f"{_DEFAULTS}-{data_layout}".split("-"):
            if found := _SPECIFICATION.fullmatch(part):
                if found[1] == "p":
                    self._pointers[int(found[2] or 0)] = int(found[3]), int(found[4] or 8) // 8
                else:
                    self._alignments[found[1]][int(found[2])] = int(found[3]) // 8

    @property
    def pointer_integer(self) -> str:
        """The integer type as wide as a pointer."""
        return f"i{self._pointers[0][0]}"

    def as_data_pointer(self, function: str) -> str:
        """A function's address as a plain `ptr`, also where code has an address space of its own."""
        return (
            function
            if self.code_pointer == "ptr"
            else f"addrspacecast ({self.code_pointer} {function} to ptr)"
        )

    def store_size(self, value_type: str) -> int | None:
        """The bytes that a store of this type writes; None if that is not a constant."""
        if value_type not in self._store_sizes:
            try:
                self._store_sizes[value_type] = _bytes(self._shape(value_type)[0])
            except UnsizedTypeError:
                self._store_sizes[value_type] = None
        return self._store_sizes[value_type]

    def allocation_size(self, value_type: str) -> int:
        """The store size with padding. Raises `UnsizedTypeError`."""
        bits, alignment = self._shape(value_type)
        return round_up(_bytes(bits), alignment)

    def alignment(self, value_type: str) -> int:
        """Raises `UnsizedTypeError`."""
        return self._shape(value_type)[1]

    def _measure(self, value_type: str) -> tuple[int, int]:
        """Size in bits, and alignment in bytes."""
        if value_type.startswith("ptr"):
            space = int(value_type.removeprefix("ptr addrspace(")[:-1]) if value_type != "ptr" else 0
            return self._pointers.get(space, self._pointers[0])
        if bits := _FLOAT_BITS.get(value_type):
            return bits, self._alignments["f"].get(bits, _power_of_two(_bytes(bits)))
        if value_type[0] == "i" and value_type[1:].isdecimal():
            bits, known = int(value_type[1:]), self._alignments["i"]
            return bits, known[min((width for width in known if width >= bits), default=max(known))]
        if value_type in self._named_types:
            return self._shape(self._named_types[value_type])
        if value_type.startswith(("{", "<{")):
            return self._measure_structure(value_type)
        sequence = _SEQUENCE.fullmatch(value_type)
        if not sequence:
            raise UnsizedTypeError(value_type)
        count, element = int(sequence[1]), sequence[2]
        if value_type[0] == "[":
            return 8 * count * self.allocation_size(element), self._shape(element)[1]
        bits = count * self._shape(element)[0]
        return bits, self._alignments["v"].get(bits, _power_of_two(_bytes(bits)))

    def _measure_structure(self, value_type: str) -> tuple[int, int]:
        packed = value_type[0] == "<"
        size, alignment = 0, 1
        for member in split_operands((value_type[2:-2] if packed else value_type[1:-1]).strip()):
            member_alignment = 1 if packed else self._shape(member)[1]
            size = round_up(size, member_alignment) + self.allocation_size(member)
            alignment = max(alignment, member_alignment)
        return 8 * round_up(size, alignment), alignment


def _bytes(bits: int) -> int:
    return (bits + 7) // 8


def _power_of_two(size: int) -> int:
    return 1 << (size - 1).bit_length()
