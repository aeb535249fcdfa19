"""Structs in compiled code: their attributes and methods, and the annotations that name them."""

import operator
from collections.abc import Sequence
from ctypes import c_int64
from inspect import getattr_static, signature
from typing import Any

from numba.core import cgutils
from numba.core.datamodel.models import PrimitiveModel
from numba.core.imputils import (
    lower_builtin,
    lower_cast,
    lower_constant,
    lower_getattr_generic,
    lower_setattr_generic,
)
from numba.core.typeconv import Conversion
from numba.core.typing import templates
from numba.extending import register_model, type_callable

from inspector.compiled.functions import COMPILED, INTERPRETED, Function, symbol
from inspector.compiled.lowering.values import WORD, Lower, rows_type, rows_value, types
from inspector.compiled.structs import Held, Struct, named_struct


class Reference(types.Type):  # type: ignore[misc]
    """The address of a struct, or 0 for None."""

    def __init__(self, kind: type[Struct]) -> None:
        self.kind = kind
        super().__init__(f"Reference({kind.__name__})")

    def unify(self, context: Any, other: Any) -> Any:
        if isinstance(other, Reference):
            return Reference(next(base for base in self.kind.__mro__ if issubclass(other.kind, base)))
        return self if other == types.none else None

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if other == ANY_STRUCT or self.unify(context, other) == self else None


ANY_STRUCT = Reference(Struct)


register_model(Reference)(lambda manager, reference: PrimitiveModel(manager, reference, WORD))
lower_cast(Reference, Reference)(lambda context, builder, source, target, value: value)
lower_cast(types.NoneType, Reference)(lambda *arguments: WORD(0))
lower_constant(Reference)(lambda *arguments: WORD(0))  # None, as a default


@lower_cast(types.Optional, Reference)  # type: ignore[untyped-decorator]
def _unwrap(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    optional = context.make_helper(builder, source, value)
    return builder.select(cgutils.as_bool_bit(builder, optional.valid), optional.data, WORD(0))


def _compare(relation: str) -> Lower:
    """Two structs, or one with None."""

    def lower(context: Any, builder: Any, call: Any, arguments: Sequence[Any]) -> Any:
        other = arguments[1] if isinstance(call.args[-1], Reference) and len(arguments) > 1 else WORD(0)
        return builder.icmp_signed(relation, arguments[0], other)

    return lower


for _test, _relation in ((bool, "!="), (operator.not_, "==")):
    type_callable(_test)(
        lambda context: lambda value: types.boolean if isinstance(value, Reference) else None
    )
    lower_builtin(_test, Reference)(_compare(_relation))
for _other in (Reference, types.NoneType):
    lower_builtin(operator.is_, Reference, _other)(_compare("=="))


def type_of(annotation: object) -> Any:
    kind = named_struct(annotation)
    return Reference(kind) if kind else types.int64


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, owner: Reference, name: str) -> Any:
        member = getattr_static(owner.kind, name, None)
        declarer = next((base for base in owner.kind.__mro__ if name in vars(base)), None)
        if callable(member) and (member in COMPILED or member in INTERPRETED):
            return types.BoundFunction(template_of(member, owner), owner)
        if isinstance(member, Held):
            return type_of(declarer.__annotations__[name])
        field = dict(getattr(declarer, "_fields_", ())).get(name)
        return field and (types.int64 if field is c_int64 else rows_type(types.int64))


def _field(builder: Any, owner: Reference, address: Any, name: str) -> Any:
    member: Any = getattr_static(owner.kind, name)
    offset = (member.field if isinstance(member, Held) else member).offset
    return builder.inttoptr(builder.add(address, WORD(offset)), WORD.as_pointer())


@lower_getattr_generic(Reference)  # type: ignore[untyped-decorator]
def _get(context: Any, builder: Any, owner: Reference, address: Any, name: str) -> Any:
    kind, field = context.typing_context.resolve_getattr(owner, name), _field(builder, owner, address, name)
    return rows_value(context, builder, kind, field) if isinstance(kind, types.Array) else builder.load(field)


@lower_setattr_generic(Reference)  # type: ignore[untyped-decorator]
def _set(context: Any, builder: Any, call: Any, arguments: Sequence[Any], name: str) -> None:
    assert type(getattr_static(call.args[0].kind, name)) is not Held, f"compiled code may not set {name}"
    builder.store(arguments[1], _field(builder, call.args[0], arguments[0], name))


def signature_of(function: Function) -> Any:
    """A method's first parameter is its class."""
    declared, owner = signature(function), function.__qualname__.rpartition(".")[0]
    parameters = (owner if p.annotation is p.empty else p.annotation for p in declared.parameters.values())
    gives_nothing = declared.return_annotation in (None, "None")
    result = types.none if gives_nothing else type_of(declared.return_annotation)
    return result(*map(type_of, parameters)).replace(pysig=declared)


def template_of(function: Function, receiver: Reference | None = None) -> Any:
    declared = (
        signature_of(function).as_method().replace(recvr=receiver) if receiver else signature_of(function)
    )
    members = {"key": staticmethod(function), "generic": lambda self, arguments, keywords: declared}
    return type(symbol(function), (templates.AbstractTemplate,), members)
