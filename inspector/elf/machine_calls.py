"""The direct calls in a linked program, found by their bytes.

Other bytes hardly ever point at the start of a function, so nothing needs disassembling.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from inspector.elf.file import SHF_EXECINSTR, SHT_RELA, STT_FUNC, Elf

# Four bytes of distance follow each opcode. The second group is that of a tail call.
_OPCODES = {"x86_64": rb"(?=(\xe8|\xff\x15)|(\xe9|\xff\x25))", "s390x": rb"(?=(\xc0\xe5)|(\xc0\xf4))"}
_PLT_JUMP = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?\xf2?\xff\x25(....)", re.DOTALL)
_LONGEST_CALL, _LONGEST_PLT_JUMP = 6, 11
# What may set a call's first argument: `larl`; and `lea`, or `mov` of a constant or of another register.
_SETS_R2 = re.compile(rb"(?=\xc0\x20(....))", re.DOTALL)
_SETS_RDI = re.compile(
    rb"(?=\x48\x8d\x3d(....)|\xbf(....)|([\x48\x4c])\x89([\xc7\xcf\xd7\xdf\xe7\xef\xf7\xff]))", re.DOTALL
)


class MachineCall(NamedTuple):
    end: int
    callee: str
    target: int
    is_tail_call: bool


class MachineCalls:
    def __init__(self, elf: Elf) -> None:
        self._elf = elf

    def within(self, low: int, high: int) -> Iterator[MachineCall]:
        code, is_s390x = self._code(low, high), self._elf.architecture == "s390x"
        for found in re.finditer(_OPCODES.get(self._elf.architecture, b"(?!)"), code):
            end = max(found.end(1), found.end(2)) + 4
            distance = self._signed(code[end - 4 : end])
            target = low + (found.start() + 2 * distance if is_s390x else end + distance)
            if end <= len(code) and (callee := self._callee_at(target)):
                yield MachineCall(low + end, callee, target, found[2] is not None)

    def ending_at(self, end: int) -> MachineCall | None:
        return next((call for call in self.within(end - _LONGEST_CALL, end) if call.end == end), None)

    def functions_passed(self, low: int, end: int) -> Iterator[int]:
        """What the code from `low` on may have made the first argument of a call, the latest first."""
        code = self._code(low, end)
        if self._elf.architecture == "s390x":
            addresses = [low + each.start() + 2 * self._signed(each[1]) for each in _SETS_R2.finditer(code)]
        else:
            addresses = [self._x86_address(code, low, each) for each in _SETS_RDI.finditer(code)]
        return (address for address in reversed(addresses) if address in self._functions)

    def _x86_address(self, code: bytes, low: int, setting: re.Match[bytes]) -> int:
        if setting[2]:
            return self._signed(setting[2])
        end = setting.end(1)
        if setting[3]:
            lea = code.rfind(setting[3] + bytes([0x8D, setting[4][0] & 0x38 | 5]), 0, setting.start())
            end = lea + 7 if lea >= 0 else 0
        return end and low + end + self._signed(code[end - 4 : end])

    def _callee_at(self, address: int) -> str | None:
        if address in self._functions:
            return self._functions[address]
        if jump := _PLT_JUMP.match(self._code(address, address + _LONGEST_PLT_JUMP)):
            address += jump.end() + self._signed(jump[1])
        return self._imports.get(address)

    def _signed(self, data: bytes) -> int:
        return int.from_bytes(data, self._elf.byte_order, signed=True)

    def _code(self, low: int, high: int) -> bytes:
        for section in self._elf.sections:
            if section.flags & SHF_EXECINSTR and section.address <= low < section.address + section.size:
                start = section.offset + low - section.address
                return self._elf.data[start : start + high - low]
        return b""

    @cached_property
    def _functions(self) -> dict[int, str]:
        """Of several names for one address, the shortest."""
        symbols = sorted(self._elf.symbols, key=lambda symbol: -len(symbol.name))
        return {each.address: each.name for each in symbols if each.section and each.type == STT_FUNC}

    @cached_property
    def _imports(self) -> dict[int, str]:
        """By the address of their slot in the GOT."""
        elf, names = self._elf, dict[int, str]()
        for table in (section for section in elf.sections if section.type == SHT_RELA and section.address):
            symbols = elf.symbols_of(elf.linked(table)) if table.link else []
            names |= {
                each.offset: symbols[each.symbol].name for each in elf.relocations(table) if each.symbol
            }
        return names
