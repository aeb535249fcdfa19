"""Turns compiled functions into one module of LLVM IR, which needs nothing of numba's at run time."""

import re
from collections.abc import Sequence
from typing import Any

import numba
from llvmlite import binding
from numba.core import compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.cpu import CPUContext
from numba.core.registry import cpu_target

from inspector.compiled.bridge import enter
from inspector.compiled.lowering import intrinsics  # noqa: F401
from inspector.compiled.lowering.calls import CallConvention, teach_functions
from inspector.compiled.lowering.pipeline import Compiler
from inspector.compiled.lowering.references import signature_of
from inspector.compiled.lowering.syntax import for_numba
from inspector.compiled.registry import COMPILED, Compiled, Function

# The toolchain optimises the finished module, so numba's own passes would only double the wait.
numba.config.OPT = type(numba.config.OPT)(0)

# `enter` by C's convention. An exception leaves the result null, which is how the interpreter hears of one.
_ENTRANCE = f"""
declare i32 @{COMPILED[enter].symbol}(ptr, ptr, i64, i64, i64)
define i64 @entrance(i64 %itself, i64 %arguments, i64 %count) {{
  %result = alloca i64
  store i64 0, ptr %result
  call i32 @{COMPILED[enter].symbol}(ptr %result, ptr null, i64 %itself, i64 %arguments, i64 %count)
  %answer = load i64, ptr %result
  ret i64 %answer
}}
"""
_NOISE = re.compile(r"\x1b\[\d*m|^Failed in .*\n", re.MULTILINE)


class _Context(CPUContext):  # type: ignore[misc]
    current: Compiled
    needed: list[Function]  # each call adds its callee
    call_conv = property(CallConvention)


@global_compiler_lock  # type: ignore[untyped-decorator]
def llvm_ir(exported: Sequence[Compiled]) -> str:
    """Of these functions and all that they call."""
    teach_functions()
    target = cpu_target.target_context.with_aot_codegen("inspector")
    target.__class__, target.needed = _Context, [*exported, COMPILED[enter]]
    library, glue = target.codegen().create_library("inspector"), _ENTRANCE
    done: set[Function] = set()
    for function in target.needed:  # which grows
        if function in done:
            continue
        done.add(function)
        if isinstance(function, Compiled):
            _compile(function, target, library)
        else:
            glue += f'@"{function.symbol}" = global [2 x i64] zeroinitializer\n'
    library.finalize()
    module = binding.parse_assembly(library.get_llvm_str())
    module.link_in(binding.parse_assembly(glue))
    public = {"entrance", *(each.symbol for each in exported)}
    for defined in module.functions:
        if not defined.is_declaration and defined.name not in public:
            defined.linkage = "internal"
    return str(module)


def _compile(function: Compiled, target: Any, library: Any) -> None:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    source, declared, target.current = for_numba(function), signature_of(function), function
    try:
        Compiler(
            target.typing_context, target, library, declared.args, declared.return_type, flags, {}
        ).compile_extra(source)
    except Exception as error:  # numba lets many kinds through
        reason = _NOISE.sub("", str(error)).strip().partition("\n\n")[0].partition("\nDuring: ")[0]
        lines = re.findall(r'File "[^"]*", line (\d+)', str(error))
        raise function.refusal(" ".join(reason.split()), int(lines[0]) if lines else None) from error
