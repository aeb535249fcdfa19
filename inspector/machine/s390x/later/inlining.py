"""Expands later instructions where they stand in assembly, which costs no jump."""

import re
from collections.abc import Sequence
from functools import cache

from inspector.machine.dialect import INLINE_ASSEMBLY, Function
from inspector.machine.s390x.decoding import Fields
from inspector.machine.s390x.later.expansion import encodings, expansion
from inspector.machine.s390x.later.floats import EXTENDED, FUSED
from inspector.machine.s390x.stub_stack import from_stub_stack, on_stub_stack

# The assembler tells which of these really are. Whatever is missed here gets a trampoline.
_MAY_BE_LATER = re.compile(
    r"[asm]gh|mg(rk)?|msg?(rk)?c|(n[cnox]|oc)g?rk|sel\w+|locfhr\w*|popcnt|mvcrl|notg?r|l[de]rv|st[de]rv"
    r"|[vw]f\w+|[vw]c\w*f\w*|vpopct\w*|v(l|st)\w*(br|er|rl|lf)\w*|vs[lr]d"
)
_NAMES_NO_SYMBOL = re.compile(r"(%[rfv]\d+|-?\d+\b|[(), ])+")
_READS_CONDITION = re.compile(rf"(j|b|loc|stoc|sel|ipm|alc|slb|ex|epsw|\.insn|{INLINE_ASSEMBLY})\w*")
_ONLY_JUMPS = re.compile(r"jg?|brct[gh]?|brx\w+|cl?g?[ri]j\w*")
_SETS_CONDITION = re.compile(
    r"[as]l?g?f?(r|rk|hi|hik|i|y)?|[nox]g?(r|rk|y)?|[nox]i[hl][fhl]|cl?g?f?(r|hi|i|y|rl)?|lt(g?f?r?|[edx]br)|tm\w*"
    r"|[asck][edx]br?|wf[ck][sdx]b|msg?(rk)?c|(n[cnox]|oc)g?rk|s[lr]a[gk]?|risbgz?|cliy?|clc"
)


def inlined(functions: Sequence[Function], spare_vectors: Sequence[int]) -> dict[int, str]:
    """By line, the text that replaces it."""
    may_be_later = cache(_MAY_BE_LATER.fullmatch)
    found = [
        (function, index, f"{instruction.mnemonic} {instruction.operands}")
        for function in functions
        for index, instruction in enumerate(function.instructions)
        if may_be_later(instruction.mnemonic) and _NAMES_NO_SYMBOL.fullmatch(instruction.operands)
    ]
    texts = sorted({text for _, _, text in found})
    codes = dict(zip(texts, encodings(texts), strict=True))
    expansions = {}
    for function, index, text in found:
        line = function.instructions[index].line
        tag, is_read = f".Linspector_later{line}", _condition_is_read(function, index + 1)
        code = expansion(codes[text], tag, is_read, spare_vectors)
        if code := code or _fused_by_the_stub(codes[text], text, tag, is_read):
            expansions[line] = code
    return expansions


def _fused_by_the_stub(code: bytes, text: str, tag: str, condition_is_read: bool) -> str:
    """For 128-bit floats. Where the stub gives up, the instruction itself follows, and traps."""
    fields = Fields(code)
    if fields.opcode not in FUSED or fields[5] != EXTENDED:
        return ""
    subtracts, negates = FUSED[fields.opcode]
    stores = (f"vst %v{fields.vector(digit)}, {16 * index}(%r2)" for index, digit in enumerate((3, 4, 8)))
    call = (
        f"lghi %r2, {subtracts + 2 * negates}\nbrasl %r14, __inspector_fuse_quads\ncgije %r2, 0, {tag}_rare"
    )
    body = "\n".join(["larl %r2, __inspector_quads", *stores, call, f"vl %v{fields.vector(2)}, 0(%r2)"])
    usual, way_back = on_stub_stack(body, condition_is_read), from_stub_stack(condition_is_read)
    return f"{usual}\nj {tag}\n{tag}_rare:\n{way_back}\n{text}\n{tag}:"


def _condition_is_read(function: Function, start: int) -> bool:
    """Whether some path from there may test the condition code before it is set again."""
    pending, seen = [start], set()
    while pending:
        index = pending.pop()
        if index in seen or index in function.calls:
            continue
        if index >= len(function.instructions):
            return True
        seen.add(index)
        _, mnemonic, operands = function.instructions[index]
        if _ONLY_JUMPS.fullmatch(mnemonic) and (label := function.labels.get(function.jumps.get(index, ""))):
            pending += [label[1]] if mnemonic in ("j", "jg") else [label[1], index + 1]
        elif (mnemonic, operands) == ("br", "%r14") or _SETS_CONDITION.fullmatch(mnemonic):
            continue
        elif index in function.jumps or _READS_CONDITION.fullmatch(mnemonic):
            return True
        else:
            pending.append(index + 1)
    return False
