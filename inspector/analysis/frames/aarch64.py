"""AArch64 instructions as steps."""

import re
from functools import cache, lru_cache
from struct import iter_unpack
from typing import Any

from inspector.algorithms.integers import signed
from inspector.analysis.frames import steps as do
from inspector.analysis.frames.steps import NONE, SCRATCH, STACK_POINTER, InstructionSet, Step, Steps, jump

_ALIASES = {"fp": "x29", "lr": "x30", "ip0": "x16", "ip1": "x17", "xzr": NONE, "wzr": NONE}
_ADDRESS = re.compile(r"\[(\w+)(?:, (?:#(-?\w+)|(\w+))[^\]]*)?\](!)?(?:, #(-?\w+))?")
_REGISTER_BYTES = {"x": 8, "d": 8, "f": 8, "l": 8, "w": 4, "s": 4, "q": 16}
_WRITES_NOTHING = ("cmp", "cmn", "tst", "ccm", "fcm", "prfm", "msr")
_PAGE = -1 << 12
_B_NE, _B_PL, _CBNZ = 0x54000001, 0x54000005, 0x35000000
_BR, _BR_MASK = 0xD61F0000, 0xFFFFFC1F
_ADD_REGISTER, _ADD_MASK = 0x8B000000, 0xFF00001F


def decode(code: bytes, address: int) -> tuple[list[int], list[Steps]]:
    words = [word for (word,) in iter_unpack("<I", code[: len(code) & -4])]
    steps: list[Steps] = []
    for index, word in enumerate(words):
        if word & _BR_MASK == _BR and _is_switch(words[max(index - 6, 0) : index], word >> 5 & 31):
            steps.append(do.THROUGH_A_TABLE)
        else:
            steps.append(_relative(word, address + 4 * index) or _steps(word))
    return list(range(address, address + 4 * len(words), 4)), steps


def _is_switch(before: list[int], register: int) -> bool:
    """A table's entry is added to a base; a tail call loads its target."""
    last = next((word for word in reversed(before) if word & 31 == register), 0)
    return last & _ADD_MASK == _ADD_REGISTER | register


def _relative(word: int, address: int) -> Steps:
    if word & 0x7C000000 == 0x14000000:
        target = address + 4 * signed(word, 26)
        return (Step(do.CALL, NONE, NONE, target),) if word >> 31 else jump(NONE, target)
    if word & 0xFF000000 == 0x54000000 or word & 0x7E000000 == 0x34000000:  # b.cond, cbz
        is_usual = word & 0xFF00000F in (_B_NE, _B_PL) or word & 0x7F000000 == _CBNZ
        return (Step(do.GO, do.USUALLY if is_usual else NONE, NONE, address + 4 * signed(word >> 5, 19)),)
    if word & 0x7E000000 == 0x36000000:  # tbz
        is_usual = word & 0x01F80000 == 0x00F80000  # the sign bit is clear
        return (Step(do.GO, do.USUALLY if is_usual else NONE, NONE, address + 4 * signed(word >> 5, 14)),)
    if word & 0x1F000000 == 0x10000000:  # adr, adrp
        distance = signed(word >> 5, 19) << 2 | word >> 29 & 3
        value = (address & _PAGE) + (distance << 12) if word >> 31 else address + distance
        return (Step(do.ADD, f"x{word & 31}", NONE, value, is_relative=True),)
    return ()


@cache
def _disassembler() -> Any:
    import capstone

    return capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)


@lru_cache(1 << 17)
def _steps(word: int) -> Steps:
    decoded = next(_disassembler().disasm_lite(word.to_bytes(4, "little"), 0), None)
    if decoded is None:  # newer than the disassembler; nearly all name their result in the same bits
        return (Step(do.FORGET, f"x{word & 31}"),)
    mnemonic, text = decoded[2:]
    operands = text.split(", ")
    if mnemonic.startswith(("ret", "eret")):
        return Step(do.RETURN), Step(do.END)
    if mnemonic in ("brk", "udf", "hlt"):
        return (Step(do.END),)
    if mnemonic.startswith("blr"):
        return (Step(do.CALL, NONE, _register(operands[0])),)
    if mnemonic == "br" or mnemonic.startswith("bra"):
        return jump(_register(operands[0]))
    if mnemonic == "svc":
        return Step(do.SYSTEM_CALL, NONE, "x8"), Step(do.FORGET, "x0")
    if not text or mnemonic in ("nop", "bti", "hint"):
        return ()
    if address := _ADDRESS.search(text):
        return _access(mnemonic, text[: address.start()].split(", ")[:-1], address)
    if mnemonic == "cmp" and operands[0] == STACK_POINTER:
        return (Step(do.PROBE, NONE, _register(operands[1])),)
    if mnemonic == "csel" and all(each[0] == "x" and each != "xzr" for each in operands[:3]):
        return do.either(*map(_register, operands[:3]))
    if mnemonic.startswith(_WRITES_NOTHING):
        return (Step(do.FORGET, SCRATCH),)
    return (_arithmetic(mnemonic, operands) or Step(do.FORGET, _register(operands[0]) or SCRATCH),)


def _arithmetic(mnemonic: str, operands: list[str]) -> Step | None:
    if len(operands) < 2 or (operands[0][0] not in "xwfl" and operands[0] != STACK_POINTER):
        return None
    result, first = _register(operands[0]) or SCRATCH, _register(operands[1])
    shift = int(operands[-1][5:], 0) if operands[-1].startswith("lsl #") else 0
    immediate = next(
        (int(operand[1:], 0) << shift for operand in operands[1:3] if _is_integer(operand)), None
    )
    if mnemonic in ("mov", "movz"):
        if immediate is not None:
            return Step(do.ADD, result, NONE, immediate)
        return Step(do.ADD, result, first) if len(operands) == 2 else None
    if mnemonic == "movk" and immediate is not None:  # fills bits that the mov before it left zero
        return Step(do.ADD, result, result, immediate)
    if mnemonic in ("add", "sub") and immediate is not None:
        return Step(do.ADD, result, first, immediate if mnemonic == "add" else -immediate)
    if mnemonic in ("add", "sub") and len(operands) == 3:
        return Step(do.ADD if mnemonic == "add" else do.SUBTRACT, result, first, 0, _register(operands[2]))
    if mnemonic == "and" and immediate and (multiple := -immediate % (1 << 64)).bit_count() == 1:
        return Step(do.ALIGN, result, first, multiple)
    return None


def _access(mnemonic: str, registers: list[str], address: re.Match[str]) -> Steps:
    name, offset, index, is_updated, increment = address.groups()
    base, number, steps = _register(name), signed(int(offset or "0", 0)), []
    if is_updated:
        steps, number = [Step(do.ADD, base, base, number)], 0
    is_load = not mnemonic.startswith(("st", "prfm")) or mnemonic.startswith(("stxr", "stlxr"))
    is_plain = mnemonic in ("ldr", "ldur", "ldp", "str", "stur", "stp") and not index
    for position, register in enumerate(registers or [NONE]):
        size = _REGISTER_BYTES.get(register[:1], 1)
        at = number + position * size
        if is_plain and size == 8:
            # The first of a pair must not overwrite the base that the second needs.
            step = Step(do.LOAD if is_load else do.STORE, _register(register) or SCRATCH, base, at)
            steps.insert(
                len(steps) - position if is_load and _register(registers[0]) == base else len(steps), step
            )
        else:
            steps.append(Step(do.TOUCH, NONE, base, at, _register(index or NONE)))
            steps += [Step(do.FORGET, _register(register))] if is_load and _register(register) else []
    return (*steps, *([Step(do.ADD, base, base, signed(int(increment, 0)))] if increment else []))


def _register(name: str) -> str:
    return _ALIASES.get(name, f"x{name[1:]}" if name[:1] == "w" else name)


def _is_integer(operand: str) -> bool:
    return re.fullmatch(r"#-?(?:0x[0-9a-f]+|\d+)", operand) is not None


AARCH64 = InstructionSet(
    decode,
    arguments=tuple(f"x{number}" for number in range(8)),
    preserved=frozenset(
        [*(f"x{number}" for number in range(19, 31)), *(f"d{number}" for number in range(8, 16))]
    ),
    frame_pointer="x29",
    dwarf_registers={19: "x19", 29: "x29", 31: STACK_POINTER},
    exit_calls=frozenset({93, 94}),
    builds_addresses=True,
)
