"""Makes threads take turns at `ordered threads simd`, which Clang compiles as `ordered simd`."""

from collections.abc import Sequence
from pathlib import PurePath

from inspector.ir.instructions import parse_call
from inspector.model.build import Stage
from inspector.model.directive import Directive
from inspector.passes.editor import Editor
from inspector.passes.race_probes.constructs import Role, reserved_role


def with_ordered_threads(ir: str, directives: Sequence[Directive]) -> str | None:
    """For the front end's IR. None if there is no such construct."""
    places = {
        (PurePath(each.location.file).name, each.location.line)
        for each in directives
        if each.name == "ordered" and each.clause("threads") and each.clause("simd")
    }
    if not places:
        return None
    editor = Editor(Stage("", ir), "race probes")
    begin, end = (editor.declare("void", f"__kmpc_{name}", "ptr, i32") for name in ("ordered", "end_ordered"))
    for function in editor.module.functions:
        for call in () if reserved_role(function.name) else function.instructions:
            file, line = editor.module.metadata.place(call.attachment("dbg"))
            is_body = call.opcode == "call" and reserved_role(parse_call(call).callee) is Role.ORDERED_SIMD
            if is_body and (PurePath(file).name, line) in places:
                arguments = f"(ptr null, i32 0){editor.debug_suffix(function, call)}"
                editor.insert_before(call.first, f"  call void {begin}{arguments}")
                editor.insert_after(call.last, f"  call void {end}{arguments}")
    return editor.finish().ir
