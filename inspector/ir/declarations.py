"""Mends the debug information of OpenMP loop variables in unoptimised IR.

Clang declares such a variable twice: a copy that tests whether the loop runs at all, and then the real one.
The back end keeps the first, so that a debugger would show the first iteration's value throughout.
"""

import re

# As a record, and as a call before LLVM 19. The group has the variable, its expression and its scope.
_DECLARATION = re.compile(r"\n +(?:#dbg_declare|call void @llvm\.dbg\.declare)\([^,\n]*,([^\n]*)")


def with_last_declarations(ir: str) -> str:
    if ".omp.iv" not in ir or "optnone" not in ir:
        return ir
    last = {found[1]: found.start() for found in _DECLARATION.finditer(ir)}
    return _DECLARATION.sub(lambda found: found[0] if last[found[1]] == found.start() else "\n", ir)
