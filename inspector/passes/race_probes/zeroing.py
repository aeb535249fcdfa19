"""Gives scalar variables the value zero until the program gives them another.

Otherwise the verdict on a flag that was never set would depend on what lay on the stack, and the optimiser
could delete the accesses that follow a test of it.
"""

import re

from inspector.passes.editor import Editor
from inspector.passes.race_probes.locals import Locals, begun_by

_SCALAR = re.compile(r"(i\d+|ptr|float|double), (align \d+)")


def zero_scalars(editor: Editor, stack: Locals) -> None:
    starts = [(name, call) for call in stack.function.instructions for name in begun_by(call)]
    scoped = {name for name, _ in starts}
    starts += [(name, alloca) for name, alloca in stack.allocas.items() if name not in scoped]
    for name, start in starts:
        is_parameter = name.endswith(".addr")
        if (
            not is_parameter
            and name in stack.allocas
            and (kind := _SCALAR.match(stack.allocas[name].operands))
        ):
            editor.insert_after(start.last, f"  store {kind[1]} zeroinitializer, ptr {name}, {kind[2]}")
