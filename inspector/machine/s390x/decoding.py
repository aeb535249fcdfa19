"""The length, the fields and the spelling of an s390x instruction."""

from functools import cache
from typing import Any

_TWO_BYTE_OPCODES = (0xB2, 0xB3, 0xB9, 0xE5)
_SPLIT_OPCODES = (0xE3, 0xE6, 0xE7, 0xEB, 0xEC, 0xED)
_CONDITIONS = ("", "o", "h", "nle", "l", "nhe", "lh", "ne", "e", "nlh", "he", "nl", "le", "nh", "no", "")
# What came with z15, which Capstone does not know.
BITWISE = {
    0xB9F5: "ncrk", 0xB974: "nnrk", 0xB976: "nork", 0xB977: "nxrk", 0xB975: "ocrk",
    0xB9E5: "ncgrk", 0xB964: "nngrk", 0xB966: "nogrk", 0xB967: "nxgrk", 0xB965: "ocgrk",
}  # fmt: skip
_SELECTS = {0xB9F0: "selr", 0xB9E3: "selgr", 0xB9C0: "selfhr"}
_REVERSED_ELEMENT = {
    0xE601: "vlebrh", 0xE603: "vlebrf", 0xE602: "vlebrg",
    0xE609: "vstebrh", 0xE60B: "vstebrf", 0xE60A: "vstebrg",
}  # fmt: skip
_REVERSED = {
    0xE604: "vllebrz",
    0xE605: "vlbrrep",
    0xE606: "vlbr",
    0xE607: "vler",
    0xE60E: "vstbr",
    0xE60F: "vster",
}
_SIZES = {0: "b", 1: "h", 2: "f", 3: "g", 4: "q", 6: "e"}
_DOUBLE_SHIFTS = {0xE786: "vsld", 0xE787: "vsrd"}
_SHORT_CONVERSIONS = {0xE7C3: "cefb", 0xE7C1: "celfb", 0xE7C2: "cfeb", 0xE7C0: "clfeb"}
_TAKE_ALIGNMENT_HINTS = (0xE706, 0xE70E, 0xE736, 0xE73E)  # VL, VST, VLM, VSTM


def instruction_length(first_byte: int) -> int:
    return (2, 4, 4, 6)[first_byte >> 6]


def opcode_of(code: bytes) -> int:
    if code[0] in _TWO_BYTE_OPCODES:
        return code[0] << 8 | code[1]
    return code[0] << 8 | code[5] if code[0] in _SPLIT_OPCODES else code[0]


class Fields:
    """Nearly all are four bits wide, so they go by their place among the instruction's hexadecimal digits."""

    def __init__(self, code: bytes) -> None:
        self.code = code
        self.opcode = opcode_of(code)

    def __getitem__(self, digit: int) -> int:
        return self.code[digit // 2] >> (0 if digit % 2 else 4) & 15

    def vector(self, digit: int) -> int:
        """The fifth bits of all vector registers' numbers stand together."""
        return self[digit] | self[9] << {2: 1, 3: 2, 4: 3, 8: 4}[digit] & 16

    @property
    def displacement(self) -> int:
        high = int.from_bytes(self.code[4:5], signed=True) if self.code[0] == 0xE3 else 0
        return high << 12 | self[5] << 8 | self.code[3]

    def address(self, beyond: int = 0) -> str:
        """An operand with an index and a base."""
        return _address(self.displacement + beyond, self[3], self[4])

    def based(self, digit: int) -> str:
        """An operand with a base alone."""
        return _address(self[digit + 1] << 8 | self.code[digit // 2 + 1], 0, self[digit])


def _address(displacement: int, index: int, base: int) -> str:
    if index:
        return f"{displacement}(%r{index},{f'%r{base}' if base else 0})"
    return f"{displacement}(%r{base})" if base else str(displacement)


def disassembled(code: bytes) -> tuple[str, str] | None:
    """The mnemonic and the operands of one instruction."""
    fields = Fields(code)
    if later := _of_z15(fields):
        return str(later[0]), ", ".join(map(str, later[1:]))
    hint = fields[8] if fields.opcode in _TAKE_ALIGNMENT_HINTS else 0
    if hint:
        code = bytes([*code[:4], fields[9], code[5]])
    found = next(_capstone().disasm_lite(code, 0, 1), None)
    return found and (found[2], f"{found[3]}, {hint}" if hint else found[3])


def _of_z15(fields: Fields) -> tuple[object, ...] | None:
    opcode = fields.opcode
    if fields.code[0] == 0xB9:
        registers = f"%r{fields[6]}", f"%r{fields[7]}", f"%r{fields[4]}"
        if opcode in _SELECTS:
            condition = _CONDITIONS[fields[5]]
            return _SELECTS[opcode] + condition, *registers, *([] if condition else [fields[5]])
        if opcode == 0xB9E1 and fields[4]:
            return "popcnt", *registers[:2], fields[4]
        return (BITWISE[opcode], *registers) if opcode in BITWISE else None
    if opcode == 0xE50A:
        return "mvcrl", fields.based(4), fields.based(8)
    if fields.code[0] not in (0xE6, 0xE7):
        return None
    first, second, third, fourth = (f"%v{fields.vector(digit)}" for digit in (2, 3, 4, 8))
    if opcode in _REVERSED_ELEMENT:
        return _REVERSED_ELEMENT[opcode], first, fields.address(), fields[8]
    if opcode in _REVERSED and fields[8] in _SIZES:
        return _REVERSED[opcode] + _SIZES[fields[8]], first, fields.address()
    if opcode in _DOUBLE_SHIFTS:
        return _DOUBLE_SHIFTS[opcode], first, second, third, fields.code[3]
    if opcode in _SHORT_CONVERSIONS and fields[8] == 2:
        return "vw"[fields[7] >> 3] + _SHORT_CONVERSIONS[opcode], first, second, fields[7] & 7, fields[6]
    if opcode == 0xE78B:
        return "vstrs", first, second, third, fourth, fields[5], fields[6]
    return None


@cache
def _capstone() -> Any:
    import capstone

    return capstone.Cs(capstone.CS_ARCH_SYSZ, capstone.CS_MODE_BIG_ENDIAN)
