"""Turns the compiled functions into one module of LLVM IR, which needs nothing of numba's at run time."""

import re
from enum import Enum, EnumType
from types import FunctionType, ModuleType
from typing import Any

from numba.core import compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from inspector.compiled.bridge import enter
from inspector.compiled.functions import COMPILED, INTERPRETED, Function, symbol
from inspector.compiled.lowering import intrinsics  # noqa: F401
from inspector.compiled.lowering.calls import teach_functions
from inspector.compiled.lowering.references import signature_of

# Of one of our own functions or variables, whose names alone have dots.
_DECLARATION = re.compile(r"\ndeclare i32 @\w+\.[\w.]+\(ptr, ptr\b.*|\n@\w+\.[\w.]+ = external global i64")
# `enter` by C's convention. An exception leaves the result null, which is how the interpreter hears of one.
_ENTRANCE = f"""
define i64 @entrance(i64 %itself, i64 %arguments, i64 %count) {{
  %result = alloca i64
  store i64 0, ptr %result
  call i32 @{symbol(enter)}(ptr %result, ptr null, i64 %itself, i64 %arguments, i64 %count)
  %answer = load i64, ptr %result
  ret i64 %answer
}}
"""


def _with_plain_integers(source: Function) -> Function:
    """Numba gives each enumeration a type of its own, which would not mix with words."""
    scope = dict(source.__globals__)
    for name in scope.keys() & source.__code__.co_names:
        if isinstance(value := scope[name], EnumType):
            scope[name] = ModuleType(name)
            members: Any = value.__members__
            vars(scope[name]).update((key, member.value) for key, member in members.items())
        elif isinstance(value, Enum):
            scope[name] = value.value
    return FunctionType(source.__code__, scope)


@global_compiler_lock  # type: ignore[untyped-decorator]
def llvm_ir() -> str:
    """Of all the functions that are `compiled` by now."""
    teach_functions()
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model = "numpy"
    target = cpu_target.target_context.with_aot_codegen("inspector")
    library, symbols = target.codegen().create_library("inspector"), {}
    for function, record in COMPILED.items():
        declared, source = signature_of(function), _with_plain_integers(record.source)
        result = compiler.compile_extra(
            target.typing_context, target, source, declared.args, declared.return_type, flags, {}, library
        )
        symbols[result.fndesc.llvm_func_name] = symbol(function)
    library.finalize()
    text = _DECLARATION.sub("", library.get_llvm_str())
    text = re.sub(r"(?<=@)_ZN\w+", lambda name: symbols.get(name[0], name[0]), text)
    return text + _ENTRANCE + "".join(f"@{symbol(each)} = global i64 0\n" for each in INTERPRETED)
