"""BI jumps to an address in memory. z13 can only jump through a register, which must then be given back.

So a landing that does that is put ahead of each label whose address is taken. For any other target BI traps.
"""

import re
from collections.abc import Sequence

from inspector.machine.dialect import Function

_TAKEN = re.compile(r"\s*(?:\.quad\s|larl\s.*,)\s*(\.L\w+)\s*(?:#.*)?")
_MARK = 0x6B1D7  # ends a landing, as the distance of a jump that is never taken
_GIVE_BACK = "\n".join(
    f"ear %r{number}, %a{keeper + 1}\nsllg %r{number}, %r{number}, 32\near %r{number}, %a{keeper}"
    for number, keeper in ((1, 5), (2, 7))
)
_LANDING_BYTES = 34
_JUMP = f"""\
sar %a5, %r1
rllg %r1, %r1, 32
sar %a6, %r1
rllg %r1, %r1, 32
lg %r1, {{operand}}
sar %a7, %r2
srlg %r2, %r2, 32
sar %a8, %r2
lgf %r2, -4(%r1)
lay %r2, -{_MARK}(%r2)
lay %r1, -{_LANDING_BYTES}(%r1)
cgibe %r2, 0, 0(%r1)
{_GIVE_BACK}
bi {{operand}}"""


def with_landings(functions: Sequence[Function], lines: Sequence[str]) -> dict[int, str]:
    """By line, the text that replaces it."""
    jumps = [
        (function, jump)
        for function in functions
        for jump in map(function.instructions.__getitem__, function.jumps)
        if jump.mnemonic == "bi"
    ]
    replaced = {jump.line: _JUMP.format(operand=jump.operands) for _, jump in jumps}
    taken = _taken_labels(lines) if jumps else set()
    for function in {function.name: function for function, _ in jumps}.values():
        for label in taken & function.labels.keys():
            if (line := function.labels[label][0]) > function.entry_line:
                replaced[line] = f"j {label}\n{_GIVE_BACK}\n.short 0xc004\n.long {_MARK}\n{label}:"
    return replaced


def _taken_labels(lines: Sequence[str]) -> set[str]:
    taken = set()
    for line in lines:
        if ".debug_" in line and ".section" in line:
            break
        if found := _TAKEN.fullmatch(line):
            taken.add(found[1])
    return taken
