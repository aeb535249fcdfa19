"""Relabels IR for another target.

IR is not portable: sizes, calling conventions and constants stay as the first target's front end chose them.
The result shows what the back end does with such a function, not what the other target's compiler would emit.
"""

import re

from msgspec import Struct

from inspector.ir.canonical import canonical
from inspector.ir.cut import declaration_of, declaration_of_alias
from inspector.ir.module import Function, Module, parse
from inspector.ir.syntax import GLOBAL, LOCAL, split_operands
from inspector.ir.triples import architecture, is_linux
from inspector.model.errors import InputError

_SYSTEMZ_LAYOUT = "E-m:e-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64"

_TARGET_ATTRIBUTES = (
    *("target-cpu", "target-features", "tune-cpu", "min-legal-vector-width", "prefer-vector-width"),
    *("fentry-call", "mnop-mcount", "mrecord-mcount", "patchable-function-entry", "split-stack"),
)
_RETARGETED = '"retargeted"'  # labels the code, and keeps a group from becoming empty
_TARGET_INTRINSIC = "x86|aarch64|arm|riscv|ppc|amdgcn|nvvm|wasm|mips|loongarch|hexagon|s390|bpf"
_PORTABLE_CONSTRAINTS = r"(?:[=+*,rmi\d]|~\{\w+\})*+"
_OBSTACLES = [
    (re.compile(pattern), reason)
    for pattern, reason in [
        (rf'\b(asm) [a-z ]*"(?!", "{_PORTABLE_CONSTRAINTS}")', "it holds inline assembly for {origin}"),
        (rf"@(llvm\.(?:{_TARGET_INTRINSIC})\.[\w.]+)", "it calls {0}, which only {origin} has"),
        (r"(?<![-\w.%@])(x86_fp80|ppc_fp128|x86_amx|bfloat)\b", "it uses the type {0}, which {target} lacks"),
        (r"<(vscale) x ", "it uses scalable vectors, which {target} lacks"),
        (r" ((?:x86|arm|aarch64|riscv)_\w*(?:cc|pcs)|win64cc) ", "it uses the calling convention {0}"),
        (r"@llvm\.(va_start|va_copy)\b", "its va_list has the layout of {origin}"),
        (r" = (catchswitch|cleanuppad) ", "it uses Windows exception handling"),
        (r"@llvm\.((?:read|write)_(?:volatile_)?register)\b", "it names a register of {origin}"),
    ]
]
_X86_CLOBBERS = re.compile(r",?~\{(?:dirflag|fpsr|flags)\}")
_ALLOCA_AT_16 = re.compile(r" = alloca (.*), align (16)\b")


class Retargeted(Struct, frozen=True):
    ir: str
    refused: dict[str, str]  # why, by function name. These are declarations in `ir`.


def retarget(module: Module, triple: str) -> Retargeted:
    """A module with no triple is taken to be written for the new one."""
    origin = module.triple or triple
    foreign = architecture(origin) != architecture(triple) or ("zos" in origin) != ("zos" in triple)
    refused = {f.name: why for f in module.functions if foreign and (why := _obstacle(f, triple))}
    lines: list[str | None] = [*module.lines]
    for function in module.functions:
        if function.name in refused:
            lines[function.first : function.last + 1] = [None] * (function.last + 1 - function.first)
            lines[function.first] = declaration_of(function)
    settings = [f'target datalayout = "{_data_layout(triple)}"', f'target triple = "{triple}"']
    dropped = ("target ", "module asm ") if foreign else ("target ",)
    kept = [
        _for_new_target(module, line, refused, triple) if foreign else line
        for line in lines
        if line is not None and not line.startswith(dropped)
    ]
    start = next((n + 1 for n, line in enumerate(kept) if line.startswith("source_filename")), 0)
    return Retargeted("\n".join([*kept[:start], *settings, *kept[start:]]), refused)


def _obstacle(function: Function, triple: str) -> str | None:
    """Why the function cannot be compiled for another architecture; None if it can."""
    module = function.module
    lines = module.lines[function.first : function.last + 1]
    text = "\n".join(line for line in lines if not line.lstrip().startswith(";"))
    types = {name: module.named_types.get(name, "") for name in LOCAL.findall(text)}
    for pattern, reason in _OBSTACLES:
        if found := pattern.search(text + "".join(types.values())):
            return reason.format(found[1], origin=architecture(module.triple), target=architecture(triple))
    return None


def _data_layout(triple: str) -> str:
    if architecture(triple) == "s390x" and is_linux(triple):
        return _SYSTEMZ_LAYOUT
    layout = parse(canonical(f'target triple = "{triple}"').ir).data_layout
    if not layout:
        raise InputError(f"LLVM has no target named {triple}")
    return layout


def _for_new_target(module: Module, line: str, refused: dict[str, str], triple: str) -> str:
    if line.startswith("attributes "):
        group = line.split()[1]
        attributes = module.attribute_group(group).changed(remove=_TARGET_ATTRIBUTES)
        return f"attributes {group} = {{ {attributes.changed([_RETARGETED])} }}"
    if refused and (name := GLOBAL.match(line)) and (alias := module.variables.get(name[0])):
        aliasee = module.callables.get(alias.rest.rpartition(" ")[2])
        if alias.kind in ("alias", "ifunc") and aliasee and aliasee.name in refused:
            return declaration_of_alias(name[0], alias)
    if " asm " in line:
        return _X86_CLOBBERS.sub("", line)
    slot = _ALLOCA_AT_16.search(line)
    if slot and architecture(triple) == "s390x" and _abi_aligns_to_16(module, slot[1]):
        # SystemZ's ABI and stack stop at 8, so 16 would cost a dynamic frame that no s390x build has.
        return f"{line[: slot.start(2)]}8{line[slot.end(2) :]}"
    return line


def _abi_aligns_to_16(module: Module, allocated: str) -> bool:
    """Arrays, and types that hold an i128 or a vector. Anything else has 16 because its source asked."""
    value_type, *count = split_operands(allocated)
    return bool(count) or value_type.startswith("[") or module.layout.alignment(value_type) == 16
