"""x86-64 instructions as steps."""

import re
from functools import cache, lru_cache
from typing import Any

from msgspec.structs import replace

from inspector.algorithms.integers import signed
from inspector.analysis.frames import steps as do
from inspector.analysis.frames.steps import NONE, SCRATCH, STACK_POINTER, InstructionSet, Step, Steps, jump

_FAMILIES = {
    **{f"r{letter}x": f"e{letter}x {letter}x {letter}l {letter}h" for letter in "abcd"},
    **{f"r{name}": f"e{name} {name} {name}l" for name in ("si", "di", "bp")},
    **{f"r{number}": f"r{number}d r{number}w r{number}b" for number in range(8, 16)},
}
_WHOLE = {name: name for name in _FAMILIES} | {"rsp": STACK_POINTER}
_LOW_HALF = {parts.split()[0]: name for name, parts in _FAMILIES.items()}  # writing it clears the rest
_PART = _WHOLE | {part: name for name, parts in _FAMILIES.items() for part in parts.split()}
_MEMORY = re.compile(
    r"(\w+:)?\[(?:([a-z]\w+)(?![\w*]))?(?:(?: \+ )?([a-z]\w+)(?:\*\d)?)?(?: ?([-+]?) ?(\w+))?\]"
)
_KEEPS_FIRST_OPERAND = ("cmp", "test", "bt")
_ALSO_WRITES = {
    **dict.fromkeys(("mul", "imul", "div", "idiv", "rdtsc"), ("rax", "rdx")),
    "cqo": ("rdx",),
    "cdq": ("rdx",),
    "cdqe": ("rax",),
    "cmpxchg": ("rax",),
    **dict.fromkeys(("movsb", "movsq", "stosb", "stosd", "stosq"), ("rdi", "rsi", "rcx")),
}
_TRAPS = frozenset({"ud2", "hlt", "int3", "ud1"})
_PUSH, _POP = (Step(do.ADD, STACK_POINTER, STACK_POINTER, change) for change in (-8, 8))


def decode(code: bytes, address: int) -> tuple[list[int], list[Steps]]:
    instructions = list(_disassembler().disasm_lite(code, address))
    steps: list[Steps] = []
    for index, (at, size, mnemonic, operands) in enumerate(instructions):
        if mnemonic == "notrack jmp" or (mnemonic == "jmp" and _is_switch(operands, instructions, index)):
            steps.append(do.THROUGH_A_TABLE)
        else:
            steps.append(_steps(mnemonic, operands, at + size if "rip" in operands else 0))
    return [instruction[0] for instruction in instructions], steps


@cache
def _disassembler() -> Any:
    import capstone

    disassembler = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    disassembler.skipdata = True
    return disassembler


def _is_switch(operand: str, instructions: list[tuple[int, int, str, str]], index: int) -> bool:
    """Position-independent code adds a table's entry to the table's address; a tail call never adds."""
    if operand not in _WHOLE:
        return False
    for _, _, mnemonic, operands in reversed(instructions[max(index - 12, 0) : index]):
        if operands.startswith(f"{operand},") and mnemonic not in _KEEPS_FIRST_OPERAND:
            place = _memory(operands, 0) if mnemonic == "lea" else None
            return mnemonic == "add" or bool(place and place.first and place.second)
    return False


@lru_cache(1 << 17)
def _steps(prefixed: str, text: str, next_address: int) -> Steps:
    mnemonic, operands = prefixed.rpartition(" ")[2], text.split(", ")
    if mnemonic == "call" or mnemonic[0] == "j" or mnemonic.startswith("loop"):
        return _transfer(mnemonic, text, next_address)
    if mnemonic.startswith(("ret", "iret")):
        return Step(do.RETURN), Step(do.END)
    if mnemonic in _TRAPS:
        return (Step(do.END),)
    if mnemonic in ("nop", "endbr64"):
        return ()
    if mnemonic == ".byte":
        return (Step(do.UNREADABLE),)
    if mnemonic == "syscall":
        return Step(do.SYSTEM_CALL, NONE, "rax"), *(Step(do.FORGET, name) for name in ("rax", "rcx", "r11"))
    memory = _memory(text, next_address)
    if known := _on_stack(mnemonic, text, memory) or _arithmetic(mnemonic, operands, memory):
        return known
    written = operands[:2] if mnemonic in ("xchg", "xadd", "mulx") else operands[:1]
    registers = [_PART[name] for name in written if name in _PART and mnemonic not in _KEEPS_FIRST_OPERAND]
    implied = () if mnemonic == "imul" and len(operands) > 1 else _ALSO_WRITES.get(mnemonic, ())
    forgotten = (Step(do.FORGET, name) for name in (*registers, *implied))
    if memory and (mnemonic in ("cmp", "test") or "[" not in operands[0]) and mnemonic not in ("xchg", "lea"):
        memory = replace(memory, register=do.ONLY_READS)
    return (*([memory] if memory else []), *forgotten)


def _transfer(mnemonic: str, operand: str, next_address: int) -> Steps:
    fetch: Steps = ()
    if operand[0].isdigit():
        register, number = NONE, int(operand, 0)
    elif memory := _memory(operand, next_address):
        if memory.second and not memory.first and mnemonic == "jmp":
            # Code for a fixed address: a table of cases or of functions, as its first entry will tell.
            return Step(do.LOAD, SCRATCH, NONE, memory.number), Step(do.SWITCH, NONE, SCRATCH), Step(do.END)
        fetch, register, number = (_load(SCRATCH, memory),), SCRATCH, 0
    else:
        register, number = _WHOLE.get(operand, "unknown"), 0
    if mnemonic == "jmp":
        return *fetch, *jump(register, number)
    if mnemonic == "call":
        return *fetch, Step(do.CALL, NONE, register, number)
    return (Step(do.GO, do.USUALLY if mnemonic in ("jne", "jns") else NONE, register, number),)


def _on_stack(mnemonic: str, operand: str, memory: Step | None) -> Steps:
    if mnemonic.startswith("push"):
        store = Step(do.STORE, _WHOLE.get(operand, NONE), STACK_POINTER)
        return (memory, _PUSH, store) if memory else (_PUSH, store)
    if mnemonic.startswith("pop") and mnemonic != "popcnt":
        return Step(do.LOAD, _WHOLE.get(operand, SCRATCH), STACK_POINTER), _POP
    if mnemonic == "leave":
        return Step(do.ADD, STACK_POINTER, "rbp", 8), Step(do.FORGET, "rbp")
    return ()


def _arithmetic(mnemonic: str, operands: list[str], memory: Step | None) -> Steps:
    if len(operands) != 2:
        return ()
    left, right = _WHOLE.get(operands[0]), _WHOLE.get(operands[1])
    number = signed(int(operands[1], 0)) if operands[1][0] in "-0123456789" else None
    if mnemonic in ("mov", "movabs"):
        return _move(operands[0], right, number, memory)
    if mnemonic == "xor" and operands[0] == operands[1]:
        return _move(operands[0], None, 0, None)
    if left is None:
        return ()
    if mnemonic == "lea" and memory:
        if memory.second:
            return memory, Step(do.FORGET, left, SCRATCH)
        return (Step(do.ADD, left, memory.first, memory.number, is_relative=not memory.first),)
    if mnemonic.startswith("cmov") and right:
        return do.either(left, left, right)
    if mnemonic in ("add", "sub") and number is not None:
        return (Step(do.ADD, left, left, number if mnemonic == "add" else -number),)
    if mnemonic in ("add", "sub") and right:
        return (Step(do.ADD if mnemonic == "add" else do.SUBTRACT, left, left, 0, right),)
    if mnemonic == "and" and number is not None and number < 0 and (-number).bit_count() == 1:
        return (Step(do.ALIGN, left, left, -number),)
    if mnemonic == "cmp" and right and STACK_POINTER in (left, right):
        return (Step(do.PROBE, NONE, right if left == STACK_POINTER else left),)
    return ()


def _move(destination: str, source: str | None, number: int | None, memory: Step | None) -> Steps:
    whole = _WHOLE.get(destination)
    if number is not None and (register := whole or _LOW_HALF.get(destination)):
        return (Step(do.ADD, register, NONE, number),)
    if whole and (source or memory):
        return (_load(whole, memory),) if memory else (Step(do.ADD, whole, source or NONE),)
    if memory and number is not None:  # the number may be a function's address
        return Step(do.ADD, "stored", NONE, number), memory if memory.second else _store("stored", memory)
    if memory and source and not memory.second:
        return (_store(source, memory),)
    return ()


def _load(register: str, memory: Step) -> Step:
    return Step(do.LOAD, register, memory.first, memory.number, memory.second)


def _store(register: str, memory: Step) -> Step:
    return Step(do.STORE, register, memory.first, memory.number)


def _memory(text: str, next_address: int) -> Step | None:
    found = _MEMORY.search(text) if "[" in text else None
    if found is None:
        return None
    segment, base, index, sign, digits = found.groups()
    number = signed(int((sign or "") + digits, 0)) if digits else 0
    if segment in ("fs:", "gs:"):
        return Step(do.TOUCH, NONE, "thread")
    if base == "rip":
        return Step(do.TOUCH, NONE, NONE, next_address + number)
    return Step(do.TOUCH, NONE, _WHOLE.get(base, base or NONE), number, _WHOLE.get(index, index or NONE))


X86_64 = InstructionSet(
    decode,
    arguments=("rdi", "rsi", "rdx", "rcx", "r8", "r9"),
    preserved=frozenset({"rbx", "rbp", "r12", "r13", "r14", "r15"}),
    frame_pointer="rbp",
    dwarf_registers={3: "rbx", 6: "rbp", 7: STACK_POINTER},
    exit_calls=frozenset({60, 231}),
    return_address_bytes=8,
)
