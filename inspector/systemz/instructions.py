"""Decodes s390x machine code."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from inspector.machine.s390x.decoding import disassembled, instruction_length


class Address(NamedTuple):
    displacement: int
    registers: tuple[str, ...]  # index and base


Operand = str | int | Address  # a register is its name without the percent sign


class Flow(Enum):
    NEXT = auto()
    NOP = auto()
    JUMP = auto()
    BRANCH = auto()  # conditional
    CALL = auto()


class Form(NamedTuple):
    """What an instruction's bytes say, wherever it stands."""

    mnemonic: str
    operands: tuple[Operand, ...]
    flow: Flow
    distance: int | None  # to the place that a relative instruction names
    written: tuple[str, ...]  # the general and floating-point registers that it overwrites
    spelling: str  # the operands as text


class Instruction(NamedTuple):
    address: int
    size: int
    form: Form

    @property
    def target(self) -> int | None:
        return None if self.form.distance is None else self.address + self.form.distance


_OPERAND = re.compile(r"(?:[^,(]|\([^)]*\))+")
_HEXADECIMAL = re.compile(r"0x[0-9a-f]+")
_REGISTER = re.compile(r"%(\w+)")
# Stores, tests and comparisons leave their first operand alone. Conversions also begin with "c".
_KEEPS_FIRST_OPERAND = re.compile(
    r"v?st|vsce|ntstg|tm|vtm|t[cd]|ex(rl)?$|k[edx]|w?[fv]f?[ck][sdx]?b$|ve?cl?[bhfg]$|pfd|nop|[bj](?!r[cx][thl]|as|ras)"
    r"|c(?!d?s[gy]?$|[dex]l?[fg][bt]?ra?$|l?[fg][dex][bt]?ra?$|psdr|ksm|vb)"
)
_WRITES_PAIR = re.compile(r"d(l|lg|sg|sgf)?r?$|m(l|lg|g)?r?$|mgrk|flogr|lpq|cds|mvcl|clcl")
_COMPARE_AND_JUMP = {0x44, 0x45, 0x64, 0x65, 0x76, 0x77, 0x7C, 0x7D, 0x7E, 0x7F}
_COMPARE_AND_BRANCH = {0xE4, 0xE5, 0xF6, 0xF7, 0xFC, 0xFD, 0xFE, 0xFF}


def decode(code: bytes, address: int) -> list[Instruction]:
    instructions = []
    at = 0
    while at < len(code):
        size = instruction_length(code[at])
        if at + size > len(code):
            break
        instructions.append(Instruction(address + at, size, _form(code[at : at + size])))
        at += size
    return instructions


@lru_cache(1 << 16)
def _form(raw: bytes) -> Form:
    decoded = disassembled(raw)
    if decoded is None:
        # Newer than the disassembler. Those that begin with B9 name their result in the same place.
        written: tuple[str, ...] = (f"r{raw[3] >> 4}",) if raw[0] == 0xB9 else ()
        return Form(".insn", (), Flow.NEXT, None, written, f"0x{raw.hex()}")
    mnemonic = decoded[0]
    spelling = _HEXADECIMAL.sub(lambda number: str(int(number[0], 16)), decoded[1])
    operands = tuple(_operand(text.strip()) for text in _OPERAND.findall(spelling))
    flow, distance = _flow(raw)
    return Form(mnemonic, operands, flow, distance, _written(mnemonic, operands), spelling)


def _operand(text: str) -> Operand:
    if text.startswith("%"):
        return text[1:]
    displacement, bracket, registers = text.partition("(")
    return Address(int(displacement), tuple(_REGISTER.findall(registers))) if bracket else int(text)


def _flow(raw: bytes) -> tuple[Flow, int | None]:
    """From the opcode, since each condition has a mnemonic of its own."""
    opcode, mask, low = raw[0], raw[1] >> 4, raw[1] & 15
    by_mask = Flow.JUMP if mask == 15 else Flow.BRANCH if mask else Flow.NOP
    near, far = (2 * int.from_bytes(raw[2:end], signed=True) for end in (4, 6))
    match opcode, low:
        case 0x07, 0:
            return (Flow.NEXT if mask else Flow.NOP), None  # with a mask it is a memory barrier
        case ((0x07 | 0x47), _):
            return by_mask, None
        case 0x0D, 0:
            return Flow.NEXT, None  # basr to %r0 only loads the next address
        case ((0x0D | 0x4D), _):
            return Flow.CALL, None
        case ((0xA7 | 0xC0), (4 | 5)):
            return (by_mask if low == 4 else Flow.CALL), (near if opcode == 0xA7 else far)
        case (0xA7, (6 | 7)) | ((0x84 | 0x85), _):
            return Flow.BRANCH, near
        case 0xCC, 6:
            return Flow.BRANCH, far
        case (0xC0, 0) | ((0xC4 | 0xC6), _):
            return Flow.NEXT, far
        case 0xEC, _ if raw[5] in _COMPARE_AND_JUMP:
            return Flow.BRANCH, near
        case 0xEC, _ if raw[5] in _COMPARE_AND_BRANCH:
            return Flow.BRANCH, None
        case 0xE3, _ if raw[5] == 0x47:
            return by_mask, None
    return Flow.NEXT, None


def _written(mnemonic: str, operands: tuple[Operand, ...]) -> tuple[str, ...]:
    first = operands[0] if operands else None
    if not isinstance(first, str) or first[0] not in "rfv" or _KEEPS_FIRST_OPERAND.match(mnemonic):
        return ()
    if mnemonic in ("lm", "lmy", "lmg"):
        return register_range(first, str(operands[1]))
    if _WRITES_PAIR.match(mnemonic) and first[0] == "r":
        return first, f"r{int(first[1:]) | 1}"
    return (first.replace("v", "f"),)  # the floating-point registers are part of the vector registers


def register_range(first: str, last: str) -> tuple[str, ...]:
    """The registers of a load or store multiple, which wraps from %r15 to %r0."""
    start, end = int(first[1:]), int(last[1:])
    return tuple(f"r{(start + step) % 16}" for step in range((end - start) % 16 + 1))
