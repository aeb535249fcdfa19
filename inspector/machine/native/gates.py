"""The instructions of the gates that passes/race_probes/gates.py leaves in x86-64 assembly."""

import re

from inspector.machine.probe_codes import GATE, LINE_BITS, LONGEST_ACCESS

READ_GATE, WRITE_GATE = "inspector_read", "inspector_write"
_STATEMENT = re.compile(rf"#APP\s+# {GATE} (\d+);(\d+);([^;\n]+);([^;\n]+)(?:;(%\w+))?\s+#NO_APP")
# `struct gate` of race_gates.c follows the call.
_MACROS = rf"""
.macro inspector_is_unlogged address
leaq \address, %r11
subq __inspector_unlogged(%rip), %r11
cmpq __inspector_unlogged+8(%rip), %r11
.endm
.macro inspector_log address, how, name, back
leaq \address, %r11
pushq %rax
movq .Lstate\@(%rip), %rax
movq %r11, (%rax)
addq $8, %rax
movq %rax, .Lstate\@(%rip)
testb %al, %al
popq %rax
jnz \back
call __inspector_pass_gate
.byte 0xe9
.long \back - . - 4, \how, .Lstate\@ - .
.ifc \name,0
.long 0
.else
.long \name - .
.endif
.pushsection inspector_races, "aw", @progbits
.balign 8
.Lstate\@: .quad __inspector_no_list + 248, 0
.popsection
.endm
.macro {WRITE_GATE} address, how, last, name, gates
inspector_is_unlogged "\address"
jae .Lshut\@
.Lpast\@:
.subsection 1
.Lshut\@: inspector_log "\address", \how, "\name", .Lpast\@
.subsection 0
.endm
.macro inspector_is_quiet address, offset, gates, shut
leal \address, %r11d
.if \offset
addl $\offset, %r11d
.endif
shrl ${LINE_BITS}, %r11d
cmpb $0, (\gates,%r11)
je \shut
.endm
.macro {READ_GATE} address, how, last, name, gates
.irp offset, {", ".join(map(str, range(0, LONGEST_ACCESS, 1 << LINE_BITS)))}
.if \offset < \last
inspector_is_quiet "\address", \offset, \gates, .Lshut\@
.endif
.endr
inspector_is_quiet "\address", \last, \gates, .Lshut\@
.Lpast\@:
.subsection 1
.Lshut\@: inspector_is_unlogged "\address"
jb .Lpast\@
inspector_log "\address", \how, "\name", .Lpast\@
.subsection 0
.endm
"""


def with_gates(assembly: str) -> str:
    """Each becomes one line, which the stack and tick probes take for an ordinary instruction."""

    def invoke(statement: re.Match[str]) -> str:
        how, last, address, name, gates = statement.groups()
        return f'{READ_GATE if gates else WRITE_GATE} "{address}", {how}, {last}, "{name}", {gates or 0}'

    edited, count = _STATEMENT.subn(invoke, assembly)
    return _MACROS + edited if count else assembly
