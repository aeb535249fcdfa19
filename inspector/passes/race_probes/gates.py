"""On x86-64, turns the probes of single accesses into gates, which call out only for what must be logged.

A gate is one statement of inline assembly, so that it costs the compiler no blocks and the program no spills.
machine/native/gates.py gives it its instructions.
"""

from inspector.ir.module import Function
from inspector.machine.probe_codes import GATE, UNALIGNED, WRITES
from inspector.passes.editor import Editor
from inspector.passes.race_probes.hoisting import plain_probes

_GATES = "@__inspector_gates"
_CLOBBERS = "~{r11},~{flags}"


def add_gates(editor: Editor, function: Function) -> None:
    # A gate may push, and its address must not lean on a segment register.
    editor.set_attributes(function, function.attributes.changed(add=["noredzone", '"indirect-tls-seg-refs"']))
    for instruction, (address, code, name) in plain_probes(function.instructions):
        how = int(code) & ~UNALIGNED
        size = how >> 8
        if name[0] == "%":
            continue
        operands = [f"ptr elementtype(i8) {address}", f"ptr {name}"]
        last_byte = size - 1 if int(code) & UNALIGNED or size not in (1, 2, 4, 8) else 0
        text, constraints = f"# {GATE} {how};{last_byte};$0;${{1:c}}", "*m,i"
        if not how & WRITES:
            editor.define(_GATES, f"{_GATES} = external hidden global i8")
            text, constraints = f"{text};$2", f"{constraints},r"
            operands.append(f"ptr {_GATES}")
        call = f'call void asm sideeffect "{text}", "{constraints},{_CLOBBERS}"({", ".join(operands)})'
        group = editor.attribute_group("nomerge nounwind")
        editor.replace(instruction, f"  {call} {group}{editor.debug_suffix(function, instruction)}")
