"""The machine code of each of the `primitives`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from numba.core import cgutils
from numba.core.typing import templates

from inspector.compiled import primitives
from inspector.compiled.functions import MOST_PARAMETERS, Function
from inspector.compiled.lowering.calls import invoke, invoke_c, teach
from inspector.compiled.lowering.references import ANY_STRUCT, Reference
from inspector.compiled.lowering.values import WORD, Lower, prefetch_for_writing, rows_type, rows_value, types


def _primitive(function: Function, typer: Callable[..., Any]) -> Callable[[Lower], None]:
    members = {
        "key": staticmethod(function),
        "generic": lambda self, arguments, keywords: typer(*arguments),
        "prefer_literal": True,
    }
    return partial(teach, function, type("Primitive", (templates.AbstractTemplate,), members))


@_primitive(primitives.rows_at, lambda row, address: rows_type(row.dtype)(row, types.int64))
def _rows_at(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    return rows_value(context, builder, call.return_type, builder.inttoptr(arguments[1], cgutils.voidptr_t))


@_primitive(primitives.struct_at, lambda address: ANY_STRUCT(types.int64))
def _struct_at(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    return arguments[0]


@_primitive(primitives.prefetch, lambda address: types.none(types.int64))
def _prefetch(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    prefetch_for_writing(builder, builder.inttoptr(arguments[0], cgutils.voidptr_t))
    return context.get_dummy_value()


@_primitive(primitives.swap_bytes, lambda value: types.int64(types.int64))
def _swap_bytes(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    return builder.bswap(arguments[0])


def _words(*given: Any) -> Any:
    kept = Reference | types.Array | types.StringLiteral
    return types.int64(*(kind if isinstance(kind, kept) else types.int64 for kind in given))


@_primitive(primitives.call, _words)
def _call(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    return invoke(builder, arguments[0], arguments[1:])


@_primitive(primitives.call_with, _words)
def _call_with(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    first = context.make_array(call.args[1])(context, builder, arguments[1]).data
    spread = (builder.load(builder.gep(first, [WORD(index)])) for index in range(MOST_PARAMETERS))
    return invoke(builder, arguments[0], [*spread])


@_primitive(primitives.call_c, _words)
def _call_c(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    return invoke_c(builder, getattr(call.args[0], "literal_value", arguments[0]), arguments[1:])
