"""Calls in compiled code. They go by name, so they may be recursive, and LLVM inlines them afterwards."""

from collections.abc import Sequence
from functools import partial
from inspect import signature
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.core.imputils import (
    lower_builtin,
    lower_cast,
)
from numba.core.registry import cpu_target
from numba.core.typing import templates

from inspector.compiled.bridge import word_of
from inspector.compiled.functions import COMPILED, INTERPRETED, Function, symbol
from inspector.compiled.lowering.references import Reference, template_of
from inspector.compiled.lowering.values import WORD, Lower, types

_RAISED = cgutils.int32_t(-1)  # numba's status for an exception of the interpreter's
_taught: set[Function] = set()


def teach_functions() -> None:
    for functions, lower in ((COMPILED, _call_compiled), (INTERPRETED, _call_interpreted)):
        for function in set(functions) - _taught:
            teach(function, template_of(function), partial(lower, function))


def teach(function: Function, template: Any, lower: Lower) -> None:
    templates.infer_global(function, types.Function(template))
    lower_builtin(function, types.VarArg(types.Any))(lower)
    _taught.add(function)


@lower_cast(types.Function, types.Integer)  # type: ignore[untyped-decorator]
def _code_address(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return _address_of(builder, source.typing_key)


def _code_type(count: int) -> Any:
    return cpu_target.target_context.call_conv.get_function_type(types.int64, [types.int64] * count)


def _address_of(builder: Any, function: Function) -> Any:
    kind = _code_type(len(signature(function).parameters))
    return builder.ptrtoint(cgutils.get_or_insert_function(builder.module, kind, symbol(function)), WORD)


def invoke(builder: Any, address: Any, arguments: Sequence[Any]) -> Any:
    """By numba's convention: where the result goes, where its own exceptions would, and the arguments."""
    result = cgutils.alloca_once_value(builder, WORD(0))
    kind = _code_type(len(arguments))
    code, no_exceptions = builder.inttoptr(address, kind.as_pointer()), kind.args[1](None)
    _unwind_if(
        builder, builder.icmp_signed("==", builder.call(code, [result, no_exceptions, *arguments]), _RAISED)
    )
    return builder.load(result)


def _unwind_if(builder: Any, condition: Any) -> None:
    with cgutils.if_unlikely(builder, condition):
        builder.ret(_RAISED)


def _call_compiled(
    function: Function, context: Any, builder: Any, call: Any, arguments: Sequence[Any]
) -> Any:
    result = invoke(builder, _address_of(builder, function), arguments)
    return context.get_dummy_value() if call.return_type == types.none else result


def _call_interpreted(
    function: Function, context: Any, builder: Any, call: Any, arguments: Sequence[Any]
) -> Any:
    """The loader puts the function's object in a variable of the function's name."""
    module, name = builder.module, symbol(function)
    are_structs = [isinstance(kind, Reference) for kind in call.args]
    codes = context.insert_const_string(module, "".join("LO"[is_struct] for is_struct in are_structs))
    values = [
        builder.load(builder.inttoptr(value, WORD.as_pointer())) if is_struct else value
        for value, is_struct in zip(arguments, are_structs, strict=True)
    ]
    target = builder.load(module.globals.get(name) or ir.GlobalVariable(module, WORD, name))
    answer = invoke_c(builder, "PyObject_CallFunction", [target, builder.ptrtoint(codes, WORD), *values])
    _unwind_if(builder, builder.icmp_signed("==", answer, WORD(0)))
    gives_nothing = call.return_type == types.none
    result = (
        context.get_dummy_value()
        if gives_nothing
        else invoke(builder, _address_of(builder, word_of), [answer])
    )
    invoke_c(builder, "Py_DecRef", [answer])
    return result


def invoke_c(builder: Any, name_or_address: Any, arguments: Sequence[Any]) -> Any:
    kind = ir.FunctionType(WORD, [], var_arg=True)
    if isinstance(name_or_address, str):
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name_or_address), arguments)
    return builder.call(builder.inttoptr(name_or_address, kind.as_pointer()), arguments)
