"""Calls and exceptions in compiled code. Calls go by name, so they may be recursive, and LLVM inlines them.

By numba's convention a function gives a status, and takes a place for its result, one for an exception that
is not used here, and its arguments.
"""

import pickle
from collections.abc import Callable, Sequence
from functools import partial
from types import NoneType
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.core.callconv import CPUCallConv
from numba.core.imputils import lower_builtin
from numba.core.typing import templates

from inspector.compiled.bridge import throw, word_of
from inspector.compiled.lowering.references import Reference, signature_of, template, types
from inspector.compiled.registry import COMPILED, INTERPRETED, Compiled, Function, is_integer, is_struct

WORD, POINTER, STATUS = ir.IntType(64), cgutils.voidptr_t, cgutils.int32_t
Lower = Callable[[Any, Any, Any, Sequence[Any]], Any]  # context, builder, signature, arguments
_RAISED = STATUS(-1)  # numba's status for an exception that the interpreter holds
_taught: set[Function] = set()


class CallConvention(CPUCallConv):  # type: ignore[misc]
    """Raises each exception in the interpreter at once. Numba's own way needs numba at run time."""

    def return_user_exc(
        self, builder: Any, exc: type, exc_args: Any = None, *place: Any, **more: Any
    ) -> None:
        self.return_dynamic_user_exc(builder, exc, exc_args or (), [None] * len(exc_args or ()))

    def return_dynamic_user_exc(
        self, builder: Any, exc: type, exc_args: Any, nb_types: Any, **place: Any
    ) -> None:
        described, words = [], []
        for value, kind in zip(exc_args, nb_types, strict=True):
            if isinstance(kind, Reference) and is_struct(kind.kind):
                described.append([kind.kind.__name__])
                words.append(builder.ptrtoint(value, WORD))
            elif kind is not None:
                described.append(["bool" if kind == types.boolean else "int"])
                words.append(self.context.cast(builder, value, kind, types.int64))
            else:
                described.append(value)
        text = self.context.insert_const_bytes(builder.module, pickle.dumps((exc, described), 0) + b"\0")
        values = cgutils.alloca_once_value(builder, cgutils.pack_array(builder, words)) if words else text
        arguments = [builder.ptrtoint(each, WORD) for each in (text, values)]
        invoke(builder, declare(self.context, builder, COMPILED[throw]), arguments)
        builder.ret(_RAISED)


def raise_if(context: Any, builder: Any, condition: Any, error: Exception) -> None:
    with cgutils.if_unlikely(builder, condition):
        context.call_conv.return_user_exc(builder, type(error), error.args)


def require_struct(context: Any, builder: Any, pointer: Any) -> None:
    """With one message for all, LLVM merges a function's failures, and so inlines more."""
    raise_if(context, builder, cgutils.is_null(builder, pointer), AttributeError("None is used as a struct"))


def teach_functions() -> None:
    for function in {*COMPILED.values(), *INTERPRETED.values()} - _taught:
        teach(
            function.face,
            partial(lambda each, *given: signature_of(each), function),
            partial(_call, function),
        )
        _taught.add(function)


def teach(function: Callable[..., Any], typer: Callable[..., Any], lower: Lower) -> Lower:
    templates.infer_global(function, types.Function(template(function, typer)))
    lower_builtin(function, types.VarArg(types.Any))(lower)
    return lower


def declare(context: Any, builder: Any, function: Compiled) -> Any:
    context.needed.append(function)
    declared = signature_of(function)
    kind = context.call_conv.get_function_type(declared.return_type, declared.args)
    return cgutils.get_or_insert_function(builder.module, kind, function.symbol)


def invoke(builder: Any, code: Any, arguments: Sequence[Any]) -> tuple[Any, Any]:
    """Gives the status and the result, for `unless_raised`."""
    result_type, exception_type = code.type.pointee.args[:2]
    result = cgutils.alloca_once_value(builder, result_type.pointee(None))
    return builder.call(code, [result, exception_type(None), *arguments]), builder.load(result)


def unless_raised(builder: Any, status: Any, result: Any) -> Any:
    with cgutils.if_unlikely(builder, builder.icmp_signed("==", status, _RAISED)):
        builder.ret(_RAISED)
    return result


def invoke_c(builder: Any, name_or_address: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(WORD, [], var_arg=True)
    if isinstance(name_or_address, str):
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name_or_address), arguments)
    return builder.call(builder.inttoptr(name_or_address, kind.as_pointer()), arguments)


def _call(function: Function, context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    if function.is_method:
        require_struct(context, builder, arguments[0])
    if isinstance(function, Compiled):
        return unless_raised(builder, *invoke(builder, declare(context, builder, function), arguments))
    return _call_interpreted(function, context, builder, arguments)


def _call_interpreted(function: Function, context: Any, builder: Any, arguments: Sequence[Any]) -> Any:
    """Under the function's symbol, the loader puts its object and the `class_id` of its result."""
    if not all(
        is_integer(kind) or is_struct(kind) for kind in {*function.kinds, function.result} - {NoneType}
    ):
        raise function.refusal("an interpreted function cannot take or give a row")
    context.needed.append(function)
    slot = builder.load(_variable(builder, ir.ArrayType(WORD, 2), function.symbol))
    codes = context.insert_const_string(builder.module, "".join("LO"[is_struct(k)] for k in function.kinds))
    values = [_object_of(builder, value) if value.type == POINTER else value for value in arguments]
    lock = invoke_c(builder, "PyGILState_Ensure")
    answer = invoke_c(builder, "PyObject_CallFunction", builder.extract_value(slot, 0), codes, *values)
    has_answer = builder.icmp_signed("!=", answer, WORD(0))
    places = [
        cgutils.alloca_once_value(builder, each)
        for each in (builder.select(has_answer, STATUS(0), _RAISED), WORD(0))
    ]
    if function.result is not NoneType:
        with cgutils.if_likely(builder, has_answer):
            convert = declare(context, builder, COMPILED[word_of])
            for value, place in zip(
                invoke(builder, convert, [answer, builder.extract_value(slot, 1)]), places, strict=True
            ):
                builder.store(value, place)
    invoke_c(builder, "Py_DecRef", answer)
    invoke_c(builder, "PyGILState_Release", lock)
    result = unless_raised(builder, *map(builder.load, places))
    return result if is_integer(function.result) else builder.inttoptr(result, POINTER)


def _object_of(builder: Any, struct: Any) -> Any:
    place = cgutils.alloca_once_value(builder, _variable(builder, ir.IntType(8), "_Py_NoneStruct"))
    with cgutils.if_likely(builder, cgutils.is_not_null(builder, struct)):
        builder.store(builder.load(builder.bitcast(struct, POINTER.as_pointer())), place)  # its `identity`
    return builder.load(place)


def _variable(builder: Any, kind: Any, name: str) -> Any:
    return builder.module.globals.get(name) or ir.GlobalVariable(builder.module, kind, name)
