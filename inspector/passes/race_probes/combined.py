"""Shares the scalars of a combined construct such as `target parallel for` among its threads.

One that no clause names is firstprivate in the target region, and shared in the regions inside that.
Clang passes it on by value, so each thread has a copy, and a missing `private` would never race.
"""

import re
from collections.abc import Iterator, Sequence

from inspector.ir.instructions import Instruction
from inspector.ir.module import Function
from inspector.ir.syntax import LOCAL
from inspector.machine.device_codes import SHARED_SCALARS
from inspector.model.build import Stage
from inspector.model.directive import Directive
from inspector.passes.editor import Editor
from inspector.passes.race_probes.variables import Variables

_COMBINED = re.compile(r"target (?:teams|parallel)")
_KERNEL = re.compile(r"__omp_offloading_.*_l\d+(?:_\d+)?_debug__")
_PRIVATISING = ("private", "firstprivate", "lastprivate", "linear", "reduction", "is_device_ptr")


def with_shared_scalars(ir: str, directives: Sequence[Directive]) -> str | None:
    """None if no region changes such a scalar. resources/guest/device.c hands their addresses on."""
    editor, is_changed = Editor(Stage("", ir), "clauses"), False
    functions, variables = editor.module.functions, Variables(editor.module)
    combined = [each for each in directives if _COMBINED.match(each.name)]
    for kernel in (each for each in functions if _KERNEL.fullmatch(each.name)):
        place = kernel.location
        around = (
            each
            for each in combined
            if each.lines.file == place.file and each.lines.first <= place.line <= each.lines.last
        )
        if not (directive := next(around, None)):
            continue
        clauses = " ".join(each.arguments for each in directive.clauses if each.name in _PRIVATISING)
        named = set(re.findall(r"\w+", clauses))
        if (default := directive.clause("default")) and "private" in default.arguments:
            continue
        originals = {name: store for name, store in _by_value(variables, kernel) if name not in named}
        depth = len({"teams", "parallel"}.intersection(directive.name.split()))
        body = editor.module.function(kernel.name + ".omp_outlined_debug__" * depth)
        copies = [pair for pair in _by_value(variables, body) if pair[0] in originals] if body else []
        changed = [pair for pair in copies if body and _may_change(body, pair[1])]
        for number, (name, store) in enumerate(changed[:SHARED_SCALARS]):
            assert body
            _share(editor, number, originals[name], body, store)
            is_changed = True
    return editor.finish().ir if is_changed else None


def _by_value(variables: Variables, function: Function) -> Iterator[tuple[str, Instruction]]:
    """The parameters that are the user's scalars, each with the store that gives its variable a value."""
    parameters, declarations = {each.value for each in function.parameters}, variables.declarations(function)
    for store in function.blocks[0].instructions:
        if store.opcode == "store" and store.access and store.access.value in parameters:
            declaration = declarations.get(store.access.pointer)
            if declaration and declaration.is_users and not declaration.is_reference:
                yield declaration.name, store


def _may_change(function: Function, first_store: Instruction) -> bool:
    assert first_store.access
    others = (each for each in function.instructions if each is not first_store and each.opcode != "load")
    return any(first_store.access.pointer in LOCAL.findall(each.operands) for each in others)


def _share(editor: Editor, number: int, original: Instruction, body: Function, store: Instruction) -> None:
    assert original.access and store.access
    share = editor.declare("void", "__inspector_share_scalar", "i64, ptr", "nounwind")
    find = editor.declare("ptr", "__inspector_shared_scalar", "i64, ptr", "nounwind")
    editor.insert_after(original.last, f"  call void {share}(i64 {number}, ptr {original.access.pointer})")
    variable, own = store.access.pointer, editor.fresh("own")
    alloca = body.definitions[variable]
    editor.replace(alloca, f"  {own} = alloca {alloca.operands}")
    editor.replace(
        store,
        f"  store {store.access.type} {store.access.value}, ptr {own}, align {store.access.alignment}",
        f"  {variable} = call ptr {find}(i64 {number}, ptr {own})",
    )
