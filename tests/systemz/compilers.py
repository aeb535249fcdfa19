"""Real compilers' s390x code, and what they themselves say about its frames."""

import re
from pathlib import Path

from inspector.systemz.abi import PRESERVED_REGISTERS
from inspector.systemz.code import assembled
from inspector.systemz.roles import Role
from tests.oracles import run_tool

PROGRAMS = Path(__file__).parent / "programs"
GCC = "s390x-linux-gnu-gcc"
DWARF_FLOAT_REGISTERS = dict(enumerate((0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15), 16))


def compile_s390x(compiler, source, output, *flags):
    target = ["--target=s390x-linux-gnu"] if "clang" in compiler else []
    run_tool(compiler, *target, "-w", *flags, source, "-o", output)
    return output


def functions_of(compiler, source, folder, *flags):
    assembly = compile_s390x(compiler, source, folder / "unit.s", "-S", *flags).read_text()
    return {function.name: function for function in assembled(assembly).functions()}


def disagreements(compiler, source, folder, *flags):
    """Checks each function against its call frame information and -fstack-usage. Gives faults and a count."""
    functions = functions_of(
        compiler, source, folder, "-fstack-usage", "-fasynchronous-unwind-tables", *flags
    )
    lines = (folder / "unit.s").read_text().split("\n")
    usage = [row.split("\t") for row in (folder / "unit.su").read_text().splitlines()]
    in_order = sorted(functions.values(), key=lambda function: function.line(function.instructions[0]))
    assert len(usage) == len(in_order)
    faults = []
    for function, (_, size, kind) in zip(in_order, usage, strict=True):
        annotation = function.annotation
        found = [*_against_cfi(function, lines), *_unrestored(function)]
        if (annotation.frame_bytes, annotation.is_dynamic) != (int(size), "dynamic" in kind):
            found.append(f"frame {annotation.frame_bytes} {annotation.is_dynamic}, not {size} {kind}")
        faults += [f"{function.name}: {fault}" for fault in found]
    return faults, len(functions)


def _against_cfi(function, lines):
    annotation = function.annotation
    described = set()
    for at, instruction in enumerate(function.instructions):
        number = function.line(instruction)
        directives = []
        while number and re.match(r"\s*(\.cfi|\.loc|#|\.L(CFI|VL|tmp))", lines[number]):
            directives.append(lines[number].strip())
            number += 1
        for match in filter(None, (re.match(r"\.cfi_offset %?(\w+), *(-?\d+)", each) for each in directives)):
            described.add((_register(match[1]), int(match[2]) + 160))
        # GCC may describe a save some instructions late, but never a change of the frame's address.
        changes_frame = any(each.startswith(".cfi_def_cfa") for each in directives)
        text = function.text(instruction)
        if (changes_frame or re.match(r"br %r14", text)) and at not in annotation.purposes:
            yield f"{text} has no role"
    saves = {
        (register, slot)
        for slot, (role, register) in annotation.slots.items()
        if role in (Role.SAVE_REGISTERS, Role.SAVE_FLOAT)
    }
    # A store multiple also saves the registers between those that the compiler describes.
    if described - saves or any(register[0] == "f" for register, _ in saves - described):
        yield f"saves {sorted(saves)}, not {sorted(described)}"


def _register(name):
    if not name.isdigit():
        return name
    return f"r{name}" if int(name) < 16 else f"f{DWARF_FLOAT_REGISTERS[int(name)]}"


def _unrestored(function):
    for at, state in function.paths.exits.items():
        lost = [
            name for name in PRESERVED_REGISTERS if not (name in state and state[name].is_entry_value(name))
        ]
        if lost:
            yield f"{function.text(function.instructions[at])} leaves {lost} unrestored"
