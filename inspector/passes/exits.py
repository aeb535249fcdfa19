"""The ways out of a function: returns, and the exceptions that pass through it."""

import re
from collections.abc import Iterator, Sequence

from inspector.ir.blocks import Block
from inspector.ir.calls import has_attribute
from inspector.ir.instructions import Instruction, parse_call
from inspector.ir.module import Function
from inspector.ir.syntax import FAST_MATH_FLAGS, NAME
from inspector.passes.editor import Editor

_PERSONALITY = re.compile(rf" personality [^@]*@({NAME})")
_FUNCLET_PERSONALITIES = (
    *("__CxxFrameHandler3", "_except_handler3", "_except_handler4", "__C_specific_handler"),
    *("ProcessCLRException", "__gxx_wasm_personality_v0"),
)
_INVOCABLE_INTRINSICS = (
    *("llvm.coro.resume", "llvm.coro.destroy", "llvm.coro.await.suspend", "llvm.seh."),
    *("llvm.experimental.patchpoint", "llvm.experimental.gc.statepoint"),
    *("llvm.wasm.throw", "llvm.wasm.rethrow"),
)
_CALL = re.compile(rf"(?:(?:no)?tail )?call {FAST_MATH_FLAGS}")
_HEADER_END = re.compile(r"(?: ![-\w.]+ !\d+)* \{$")


def exit_points(function: Function, terminators: Sequence[str]) -> Iterator[Instruction]:
    """The instructions before which a hook runs last: each such terminator, or its musttail call."""
    for block in function.blocks:
        last = block.instructions[-1]
        if last.opcode in terminators:
            yield next((i for i in block.instructions[-3:] if i.tail == "musttail"), last)


def uses_funclets(function: Function) -> bool:
    personality = _PERSONALITY.search(function.trailer)
    return personality is not None and (
        personality[1] in _FUNCLET_PERSONALITIES
        or any(instruction.opcode in ("catchswitch", "cleanuppad") for instruction in function.instructions)
    )


def route_exceptions(
    editor: Editor, function: Function, label: str, hooks: Sequence[str]
) -> list[Instruction]:
    """Turns the calls that may throw into invokes of a new block that runs `hooks`. Returns those calls."""
    routed = []
    cleanup = f"%{label}"
    if any(block.label == cleanup for block in function.blocks) or cleanup in function.definitions:
        cleanup = editor.fresh(label)
    moved_ends: dict[str, str] = {}
    for block in function.blocks:
        for instruction in block.instructions:
            if instruction.opcode == "call" and _may_throw(function, instruction):
                moved_ends[block.label] = _invoke(editor, instruction, cleanup)
                routed.append(instruction)
    if routed:
        for block in function.blocks:
            _rename_predecessors(editor, block, moved_ends)
        exception, suffix = editor.fresh("exception"), editor.debug_suffix(function)
        landing = [f"  {exception} = landingpad {{ ptr, i32 }}", "          cleanup"]
        resume = f"  resume {{ ptr, i32 }} {exception}"
        editor.insert_before(
            function.last, "", f"{cleanup[1:]}:", *landing, *(h + suffix for h in hooks), resume
        )
        _ensure_personality(editor, function)
    return routed


def _may_throw(function: Function, instruction: Instruction) -> bool:
    call = parse_call(instruction)
    if call.callee.startswith("llvm.") and not call.callee.startswith(_INVOCABLE_INTRINSICS):
        return False
    return instruction.tail != "musttail" and not has_attribute(function.module, call, "nounwind")


def _invoke(editor: Editor, call: Instruction, cleanup: str) -> str:
    """Returns the label at which the block goes on."""
    rest = editor.fresh("noexc")
    start = len(f"  {call.result} = " if call.result else "  ")
    line = editor.line(call.first).removesuffix(call.attachments)
    kept = "".join(f", !{kind} {node}" for kind in ("dbg", "prof") if (node := call.attachment(kind)))
    editor.replace(
        call,
        line[:start] + _CALL.sub("invoke ", line[start:], count=1),
        f"          to label {rest} unwind label {cleanup}{kept}",
        "",
        f"{rest[1:]}:",
    )
    return rest


def _rename_predecessors(editor: Editor, block: Block, renamed: dict[str, str]) -> None:
    for phi in block.instructions:
        if phi.opcode != "phi":
            break
        line = re.sub(rf", (%{NAME}) \]", lambda m: f", {renamed.get(m[1], m[1])} ]", editor.line(phi.first))
        editor.adjust_line(phi.first, line)


def _ensure_personality(editor: Editor, function: Function) -> None:
    if " personality " not in function.trailer:
        name = "__gxx_personality_v0" if function.module.triple.endswith("-ps5") else "__gcc_personality_v0"
        personality = (
            f" personality {function.module.layout.code_pointer} {editor.declare('i32', name, '...')}"
        )
        header = editor.line(function.first)
        editor.replace_line(
            function.first, _HEADER_END.sub(lambda end: personality + end[0], header, count=1)
        )
