"""The machine code of each of the `primitives`."""

import ctypes
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.np.numpy_support import as_dtype

from inspector.compiled import primitives
from inspector.compiled.lowering.access import row_at
from inspector.compiled.lowering.calls import (
    POINTER,
    STATUS,
    WORD,
    Lower,
    declare,
    invoke,
    invoke_c,
    raise_if,
    teach,
    unless_raised,
)
from inspector.compiled.lowering.references import ANY_STRUCT, Reference, types
from inspector.compiled.registry import COMPILED, MOST_PARAMETERS
from inspector.compiled.structs import row_class, words

_ARGUMENTS = Reference(words(MOST_PARAMETERS))


def _primitive(function: Callable[..., Any], typer: Callable[..., Any]) -> Callable[[Lower], Lower]:
    return partial(teach, function, typer)


def _words(*given: Any) -> Any:
    kept = Reference | types.StringLiteral
    return types.int64(*(kind if isinstance(kind, kept) else types.int64 for kind in given))


def _type_rows(row: Any, address: Any) -> Any:
    return Reference(ctypes.POINTER(row_class(as_dtype(row.dtype))))(row, types.int64)


@_primitive(primitives.rows_at, _type_rows)
@_primitive(primitives.struct_at, lambda address: ANY_STRUCT(types.int64))
def _pointer(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    return builder.inttoptr(arguments[-1], POINTER)


@_primitive(primitives.prefetch, lambda rows, index: types.none(rows, types.int64))
def _prefetch(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    kind = ir.FunctionType(ir.VoidType(), [POINTER, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    place = row_at(context, builder, call.args[0], *arguments)
    builder.call(function, [place, *map(cgutils.int32_t, (1, 3, 1))])


@_primitive(primitives.swap_bytes, lambda value: types.int64(types.int64))
def _swap_bytes(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    return builder.bswap(arguments[0])


@_primitive(primitives.divide_unsigned, lambda dividend, divisor: types.int64(types.int64, types.int64))
def _divide_unsigned(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    raise_if(context, builder, cgutils.is_null(builder, arguments[1]), ZeroDivisionError("division by zero"))
    return builder.udiv(*arguments)


@_primitive(primitives.address_of, lambda function: types.int64(function))
def _address_of(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    return builder.ptrtoint(declare(context, builder, COMPILED[call.args[0].typing_key]), WORD)


def _invoke_at(builder: Any, address: Any, arguments: Sequence[Any]) -> tuple[Any, Any]:
    kind = ir.FunctionType(STATUS, [WORD.as_pointer(), POINTER, *(each.type for each in arguments)])
    return invoke(builder, builder.inttoptr(address, kind.as_pointer()), arguments)


def _spread(builder: Any, array: Any) -> list[Any]:
    first = builder.bitcast(array, WORD.as_pointer())
    return [builder.load(builder.gep(first, [WORD(index)])) for index in range(MOST_PARAMETERS)]


@_primitive(primitives.call, _words)
def _call(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    return unless_raised(builder, *_invoke_at(builder, arguments[0], arguments[1:]))


@_primitive(primitives.call_with, lambda code, arguments: types.int64(types.int64, _ARGUMENTS))
def _call_with(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    return unless_raised(builder, *_invoke_at(builder, arguments[0], _spread(builder, arguments[1])))


@_primitive(primitives.call_without_gil, lambda code, arguments: types.int64(types.int64, _ARGUMENTS))
def _call_without_gil(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    spread, thread = _spread(builder, arguments[1]), invoke_c(builder, "PyEval_SaveThread")
    outcome = _invoke_at(builder, arguments[0], spread)
    invoke_c(builder, "PyEval_RestoreThread", thread)
    return unless_raised(builder, *outcome)


@_primitive(primitives.call_c, _words)
def _call_c(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    if any(isinstance(kind, types.StringLiteral) for kind in call.args[1:]):
        raise TypeError("only the function's name may be a text")
    return invoke_c(builder, getattr(call.args[0], "literal_value", arguments[0]), *arguments[1:])
