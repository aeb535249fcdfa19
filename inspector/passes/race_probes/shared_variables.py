"""Keeps the debug information of the stack variables that threads may share, so that a race can name them.

The optimiser would be slowed by records of variables, and would turn them into lists of values. So each
variable goes through it as a tag on its `alloca`, and those that are still there get a record at the end.
"""

import re

from inspector.ir.module import Function
from inspector.ir.syntax import LOCAL
from inspector.passes.editor import Editor
from inspector.passes.race_probes.hooks import SIMD_LANE
from inspector.passes.race_probes.locals import Locals
from inspector.passes.race_probes.variables import Variables

TAG = "inspector.variable"
_SLOT = "%vla.address"
_LENGTH = "__vla_expr"
_DYNAMIC = re.compile(r", i\d+ %")
_SCOPE = re.compile(r"\bscope: (!\d+)")
_OWN_FIELDS = re.compile(r"\b(?:scope|arg|flags): [^,)]+(?:, )?")


def tag_shared_variables(editor: Editor, variables: Variables, stack: Locals) -> None:
    function = stack.function
    declared = {
        name: each for name, each in variables.declarations(function).items() if name in stack.allocas
    }
    arrays = {name for name in declared if _DYNAMIC.search(stack.allocas[name].operands)}
    # Storing an array's address hides from the optimiser that it is private, which it is not beside a fork.
    keeps_arrays = bool(arrays) and any("@__kmpc_" in each.operands for each in function.instructions)
    lengths = {name for name, each in declared.items() if keeps_arrays and each.name.startswith(_LENGTH)}
    has_lanes = any(f"@{SIMD_LANE}(" in each.operands for each in function.instructions)
    for name, declaration in declared.items():
        alloca, tag = stack.allocas[name], f", !{TAG} {declaration.node}"
        if name in arrays:
            if keeps_arrays:
                slot = f"{_SLOT}.{alloca.first}"
                editor.insert_at_entry(function, f"  {slot} = alloca ptr, align 8{tag}")
                editor.insert_after(alloca.last, f"  store volatile ptr {name}, ptr {slot}, align 8")
        elif not stack.is_unshared(name) or name in lengths or has_lanes:
            editor.replace_line(alloca.first, editor.line(alloca.first) + tag)
    for line, access in function.accesses.items() if lengths else ():
        if access.pointer in lengths:
            editor.replace_line(line, editor.line(line).replace("store i", "store volatile i", 1))


def declare_tagged_variables(editor: Editor, function: Function) -> None:
    """Each keeps its place in the frame to itself, for as long as the function runs."""
    tagged, seen = set(), set()
    for alloca in function.instructions:
        if alloca.opcode == "alloca" and (variable := alloca.attachment(TAG)) and function.subprogram:
            scope = _scope_within(function, variable)
            if scope is None or variable in seen:
                variable, scope = _inlined_copy(editor, function, variable), function.subprogram
            seen.add(variable)
            tagged.add(alloca.result)
            expression = "DW_OP_deref" if (alloca.result or "").startswith(_SLOT) else ""
            place = editor.node(f"!DILocation(line: 0, scope: {scope})")
            record = f"#dbg_declare(ptr {alloca.result}, {variable}, !DIExpression({expression}), {place})"
            editor.insert_after(alloca.last, f"    {record}")
    for call in function.instructions if tagged else ():
        if "@llvm.lifetime." in call.operands and not tagged.isdisjoint(LOCAL.findall(call.operands)):
            editor.replace(call)


def _scope_within(function: Function, variable: str) -> str | None:
    """None if the variable is another function's."""
    nodes, scopes = function.module.metadata.nodes, [variable]
    while scopes[-1] != function.subprogram:
        if "!DISubprogram(" in (text := nodes.get(scopes[-1], "")) or not (outer := _SCOPE.search(text)):
            return None
        scopes.append(outer[1])
    return scopes[1]


def _inlined_copy(editor: Editor, function: Function, variable: str) -> str:
    """Artificial, since the function's own source does not know its name."""
    fields = _OWN_FIELDS.sub("", function.module.metadata.nodes[variable].partition("(")[2]).rstrip(", )")
    return editor.node(
        f"distinct !DILocalVariable({fields}, scope: {function.subprogram}, flags: DIFlagArtificial)"
    )
