"""Turns the instructions that compilers really emit into a program that exercises each one."""

import re
from collections import defaultdict
from random import Random

from tests.machine.later_instructions import TAKES_NANS, compared_float_control
from tests.oracles import run_tool

_LISTED = re.compile(r"^ *\w+:\t([0-9a-f ]+?) *\t([a-z]\w*)\t?(\S*)", re.MULTILINE)
_ADDRESS = re.compile(r"(-?\d+)\((?:(?:%r(\d+)|\d*),)?%r(\d+)\)")
# Those that branch, trap, loop, need aligned or relative addresses, or touch state that a sample can't set.
_LEFT_OUT = re.compile(
    r"[bj].*|c.*[ri][jb].*|cl?g?[ri]?t([nehl].*)?|l.*at|.*rl|ex|svc|nop.*|d(l?g?|sgf?)r?|la[ye]?|la[anox]l?g?|cd?s[gy]?"
    r"|lpq|stpq|srst.*|clst|mvst|mvcl.*|clcl.*|tr.*|cu\d+|km.*|stck.*|stfle|.*fpc|srnm.*|t(begin|end|abort).*|ppa|pfpo"
    r"|etnd|ecag|vgef|vgeg|vsce.|lcbb|vlbb|.*[dx]tr.?|t[dg][cg].t|sl.t|sr.t|cv[bd].*|.*p|lra|ssm|vs[lr][al]?"
)
_CONVERTS_TO_INTEGER = re.compile(
    r"cl?[fg][dex]bra?"
)  # the emulator differs for NaN, where C has no result either
_TAKES_NO_ADDRESS = re.compile(r"s[lr][lad]+[gk]?|rllg?|v(es[lr][la]?|erll|l[gv][vg])[bhfg]?|tc[edx]b")


def _can_run_alone(mnemonic, operands):
    if _LEFT_OUT.fullmatch(mnemonic) or _CONVERTS_TO_INTEGER.fullmatch(mnemonic):
        return False
    if "%r15" in operands or "%a" in operands or re.match("(l|st)m", mnemonic):
        return False
    addresses = _ADDRESS.findall(operands)
    in_reach = all(
        abs(int(offset)) < 4096 and operands.count(f"%r{base}") == 1 for offset, _, base in addresses
    )
    return in_reach and operands.count("(") == len(addresses) <= 1


def collect(binaries, per_mnemonic):
    """Encodings with their text, a few for each mnemonic."""
    found = defaultdict(set)
    listing = run_tool("s390x-linux-gnu-objdump", "-d", *binaries).stdout
    for code, mnemonic, operands in _LISTED.findall(listing):
        if _can_run_alone(mnemonic, operands):
            found[mnemonic].add((code, f"{mnemonic} {operands}"))
    random = Random(1)
    groups = (sorted(found[mnemonic]) for mnemonic in sorted(found))
    return [sample for group in groups for sample in random.sample(group, min(per_mnemonic, len(group)))]


def as_bytes(encoding):
    return ".byte " + ",".join(f"0x{byte}" for byte in encoding.split())


def assembly(samples):
    """The table that instruction_harness.c runs, of pairs of assembly and the instruction in it."""
    code, table = (
        [".machine z15", ".text"],
        [".data", ".balign 8", ".globl samples, sample_count", "samples:"],
    )
    for number, (written, text) in enumerate(samples):
        address = None if _TAKES_NO_ADDRESS.fullmatch(text.split()[0]) else _ADDRESS.search(text)
        displacement, index, base = (int(part or 0) for part in address.groups()) if address else (0, 0, 0)
        floats = f"{bool(TAKES_NANS.fullmatch(text)):d}, {compared_float_control(text)}"
        table.append(f".quad sample{number}, {base}, {index}, {displacement}, {floats}")
        code += [
            f".type sample{number},@function\nsample{number}:",
            "stmg %r2,%r15,16(%r15); lay %r15,-512(%r15); vstm %v8,%v15,160(%r15)",
            "vlm %v0,%v15,128(%r2); vlm %v16,%v31,384(%r2); l %r0,124(%r2); spm %r0; lfpc 120(%r2)",
            "lmg %r0,%r14,0(%r2)",
            written,
            "stmg %r0,%r14,288(%r15)\nipm %r0\nlg %r2,528(%r15); mvc 0(120,%r2),288(%r15); st %r0,124(%r2)",
            "stfpc 120(%r2); lhi %r0,0; sfpc %r0",
            "vstm %v0,%v15,128(%r2); vstm %v16,%v31,384(%r2); vlm %v8,%v15,160(%r15)",
            "lmg %r6,%r15,560(%r15); br %r14",
            f".size sample{number}, .-sample{number}",
        ]
    return "\n".join([*code, *table, f"sample_count: .quad {len(samples)}", ""])
