"""Reads and writes through references, with the checks that the interpreter makes."""

import ctypes
import operator
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.core.imputils import (
    lower_builtin,
    lower_cast,
    lower_constant,
    lower_getattr_generic,
    lower_setattr_generic,
)
from numba.core.typing import templates

from inspector.compiled.lowering.calls import POINTER, WORD, raise_if, require_struct
from inspector.compiled.lowering.references import Reference, field_of, template, type_of, types
from inspector.compiled.structs import Held, Link, Table

_SIGNED = (ctypes.c_int8, ctypes.c_int16, ctypes.c_int32, ctypes.c_int64)
_UNSIGNED = (ctypes.c_uint8, ctypes.c_uint16, ctypes.c_uint32)


def _cast(context: Any, builder: Any, source: Any, target: Reference, value: Any) -> Any:
    if not target.can_convert_from(context, source):
        raise TypeError(f"{source} is given where {target} is needed")
    return POINTER(None) if source == types.none else value


def _integer_pointer(builder: Any, place: Any, kind: Any) -> Any:
    if kind not in (*_SIGNED, *_UNSIGNED, ctypes.c_uint64):
        raise TypeError(f"compiled code has only integers, not {kind.__name__}")
    return builder.bitcast(place, ir.IntType(8 * ctypes.sizeof(kind)).as_pointer())


def _load(builder: Any, place: Any, kind: Any) -> Any:
    if isinstance(type_of(kind), Reference):
        return place
    if kind is ctypes.c_uint64:
        raise TypeError("an unsigned 64-bit integer does not fit a word")
    value = builder.load(_integer_pointer(builder, place, kind))
    return builder.sext(value, WORD) if kind in _SIGNED else builder.zext(value, WORD)


def _store(builder: Any, place: Any, kind: Any, value: Any) -> None:
    if isinstance(type_of(kind), Reference):
        cgutils.raw_memmove(builder, place, value, WORD(ctypes.sizeof(kind)), 1)
    else:
        pointer = _integer_pointer(builder, place, kind)
        builder.store(builder.trunc(value, pointer.type.pointee), pointer)


def _field(context: Any, builder: Any, owner: Reference, pointer: Any, name: str) -> tuple[Any, Any]:
    field = field_of(owner, name)
    if owner.is_struct and not isinstance(field.member, Table):
        require_struct(context, builder, pointer)
    return field, builder.gep(pointer, [WORD(field.offset)], inbounds=True)


def _get(context: Any, builder: Any, owner: Reference, pointer: Any, name: str) -> Any:
    field, place = _field(context, builder, owner, pointer, name)
    if isinstance(field.member, Held):
        return builder.load(builder.bitcast(place, POINTER.as_pointer()))
    return _load(builder, place, field.kind)


def _set(context: Any, builder: Any, call: Any, arguments: Sequence[Any], name: str) -> None:
    field, place = _field(context, builder, call.args[0], arguments[0], name)
    if isinstance(field.member, Link):
        builder.store(arguments[1], builder.bitcast(place, POINTER.as_pointer()))
    elif isinstance(field.member, Held | Table):
        raise TypeError(f"compiled code may not set `{name}`")
    else:
        _store(builder, place, field.kind, arguments[1])


def row_at(context: Any, builder: Any, rows: Reference, pointer: Any, index: Any) -> Any:
    """An array has a length, unlike a pointer."""
    if issubclass(rows.kind, ctypes.Array):
        length, given = WORD(rows.kind._length_), cgutils.alloca_once_value(builder, index)
        with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", index, length)):
            builder.store(from_end := builder.add(index, length), given)
            raise_if(
                context, builder, builder.icmp_unsigned(">=", from_end, length), IndexError("invalid index")
            )
        index = builder.load(given)
    row = ir.ArrayType(ir.IntType(8), ctypes.sizeof(rows.kind._type_))
    return builder.bitcast(
        builder.gep(builder.bitcast(pointer, row.as_pointer()), [index], inbounds=True), POINTER
    )


def _get_row(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
    return _load(builder, row_at(context, builder, call.args[0], *arguments), call.args[0].kind._type_)


def _set_row(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> None:
    place = row_at(context, builder, call.args[0], *arguments[:2])
    _store(builder, place, call.args[0].kind._type_, arguments[2])


def _type_indexing(rows: Any, index: Any, *value: Any) -> Any:
    if not (isinstance(rows, Reference) and rows.has_rows):
        return None
    row = type_of(rows.kind._type_)
    return types.none(rows, types.int64, row) if value else row(rows, types.int64)


def _type_truth(*given: Any) -> Any:
    return types.boolean(*given) if given and isinstance(given[0], Reference) and given[0].is_struct else None


lower_cast(Reference, Reference)(_cast)
lower_cast(types.NoneType, Reference)(_cast)
lower_constant(Reference)(lambda *arguments: POINTER(None))
lower_getattr_generic(Reference)(_get)
lower_setattr_generic(Reference)(_set)
for _operation, _typer, _lower in (
    (operator.getitem, _type_indexing, _get_row),
    (operator.setitem, _type_indexing, _set_row),
    (bool, _type_truth, lambda context, builder, call, given: cgutils.is_not_null(builder, given[0])),
    (operator.not_, _type_truth, lambda context, builder, call, given: cgutils.is_null(builder, given[0])),
):
    templates.infer_global(_operation, types.Function(template(_operation, _typer)))
    lower_builtin(_operation, Reference, types.VarArg(types.Any))(_lower)
