"""Calls whose accesses the back end would expand in line, out of the runtime's sight."""

import re

from inspector.ir.calls import call_attributes
from inspector.ir.instructions import Argument, Call, Instruction
from inspector.ir.module import Function
from inspector.passes.editor import Editor
from inspector.passes.tsan.runtime import OTHER_ADDRESS_SPACE, runtime_call

MEMORY_INTRINSIC = re.compile(r"@llvm\.(memset|memcpy|memmove)\.(?!element)")

_EXPANDED = re.compile(
    r"@(?:bcmp|mem(?:chr|cmp|cpy|move|pcpy|set)|stpcpy|str(?:cmp|cpy|len|nlen)|"
    r"(?:acos|asin|atan2?|ceil|copysign|cosh?|exp10|exp2|fabs|floor|fmax|fmin|ldexp|log2|nearbyint|rint|round|"
    r"sinh?|sqrt|tanh?|trunc)[fl]?|__sqrt[fl]?_finite)"
)
_ONLY_ON_LINUX = ("@bcmp", "@exp10", "@__sqrt")
_REPLACED = "the back end might expand it where the runtime cannot see the accesses"


def replace_memory_intrinsic(
    editor: Editor, function: Function, instruction: Instruction, call: Call, name: str
) -> None:
    target, source, length = call.arguments[:3]
    if target.type != "ptr" or source.type.startswith("ptr "):
        editor.remark(function, instruction, f"{name} not replaced", OTHER_ADDRESS_SPACE)
        return
    lines: list[str] = []

    def widened(argument: Argument, wanted: str) -> tuple[str, str]:
        if argument.type == wanted:
            return wanted, argument.value
        bits, wanted_bits = int(argument.type[1:]), int(wanted[1:])
        if argument.value.lstrip("-").isdecimal():
            return wanted, str(int(argument.value) % 2 ** min(bits, wanted_bits))
        value, cast = editor.fresh("tsan"), "zext" if bits < wanted_bits else "trunc"
        lines.append(f"{value} = {cast} {argument.type} {argument.value} to {wanted}")
        return wanted, value

    second = widened(source, "i32") if name == "memset" else ("ptr", source.value)
    size = widened(length, function.module.layout.pointer_integer)
    hook = runtime_call(editor, name, ("ptr", target.value), second, size, result="ptr")
    suffix = editor.debug_suffix(function, instruction)
    editor.replace(
        instruction, *(f"  {line}{suffix}" for line in [*lines, f"{editor.fresh('tsan')} = {hook}"])
    )
    editor.remark(function, instruction, f"{name} replaced", _REPLACED, f"__tsan_{name}: {_REPLACED}")


def keep_library_call(editor: Editor, function: Function, instruction: Instruction, call: Call) -> None:
    """Marks a call such as `strlen` nobuiltin, so that it reaches the runtime's interceptor."""
    module = function.module
    callee = module.callables.get(call.target)
    if not callee or not _EXPANDED.fullmatch(call.target) or "nobuiltin" in call_attributes(module, call)[0]:
        return
    if callee.attributes.get("memory") == "none" or re.search(r"\b(?:internal|private) ", callee.head):
        return
    if call.target.startswith(_ONLY_ON_LINUX) and "linux" not in module.triple:
        return
    group = re.match(r"(?: (#\d+))?", call.trailer)
    assert group
    attributes = module.attribute_group(group[1] or "").changed(["nobuiltin"])
    trailer = f" {editor.attribute_group(str(attributes))}{call.trailer[group.end() :]}"
    start = module.lines[instruction.first].removesuffix(call.trailer + instruction.attachments)
    editor.replace(instruction, start + trailer + instruction.attachments)
    editor.remark(function, instruction, "call marked nobuiltin", _REPLACED, f"{call.callee}: {_REPLACED}")
