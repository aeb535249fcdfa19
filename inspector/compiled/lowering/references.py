"""Structs, rows and arrays as numba's types. Each is a pointer, whose ctypes class says what lies there."""

import ctypes
from inspect import getattr_static, signature
from types import NoneType, SimpleNamespace
from typing import Any

import numba
from numba.core.datamodel.models import OpaqueModel
from numba.core.typeconv import Conversion
from numba.core.typing import templates
from numba.extending import register_model

from inspector.compiled.registry import Function, is_integer, is_struct, kind_of, registered
from inspector.compiled.structs import Held, Table, row_class

types: Any = numba.core.types  # its stubs are incomplete


class Reference(types.Type):  # type: ignore[misc]
    """A struct's may be null. With no `kind` it is None or comes from `struct_at`, and fits every struct."""

    def __init__(self, kind: Any) -> None:
        self.kind, self.is_struct = kind, kind is None or is_struct(kind)
        self.has_rows = kind is not None and issubclass(kind, ctypes.Array | ctypes._Pointer)
        super().__init__("rows" if self.has_rows else kind.__name__ if kind else "None")

    @property
    def key(self) -> Any:
        return self.kind

    def unify(self, context: Any, other: Any) -> Any:
        if not (isinstance(other, Reference) and self.is_struct and other.is_struct):
            return None
        if not (self.kind and other.kind):
            return self if self.kind else other
        return Reference(next(base for base in self.kind.__mro__ if issubclass(other.kind, base)))

    def can_convert_from(self, context: Any, other: Any) -> Any:
        fits = self.is_struct if other == types.none else self.unify(context, other) == self
        return Conversion.safe if fits else None


ANY_STRUCT = Reference(None)
NULL = type("Null", (), {"_numba_type_": ANY_STRUCT})()
register_model(Reference)(OpaqueModel)


def type_of(kind: Any) -> Any:
    """Every integer is read as a word. Numba's own arithmetic on narrow ones can be unsigned, or floating."""
    is_number = is_integer(kind) or issubclass(kind, ctypes._SimpleCData)
    return types.int64 if is_number else types.none if kind is NoneType else Reference(kind)


def field_of(owner: Reference, name: str) -> Any:
    """Its `kind` and `offset`, and the `member` that declares it. None if compiled code does not see it."""
    declarer = next((base for base in getattr(owner.kind, "__mro__", ()) if name in vars(base)), object)
    member = vars(declarer).get(name)
    if isinstance(member, Held):
        kind, offset = kind_of(declarer.__annotations__.get(name), declarer.__module__), member.field.offset
        return SimpleNamespace(kind=kind, offset=offset, member=member) if is_struct(kind) else None
    if isinstance(member, Table):
        return SimpleNamespace(
            kind=ctypes.POINTER(row_class(member.row)), offset=member.offset, member=member
        )
    kind = dict(getattr(declarer, "_fields_", ())).get(name)
    return kind and SimpleNamespace(kind=kind, offset=member.offset, member=member)  # type: ignore[union-attr]


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, owner: Reference, name: str) -> Any:
        if method := registered(getattr_static(owner.kind, name, None)):
            declared = signature_of(method).as_method().replace(recvr=owner)
            return types.BoundFunction(template(method.face, lambda *arguments: declared), owner)
        field = field_of(owner, name)
        return field and type_of(field.kind)


def signature_of(function: Function) -> Any:
    declared = type_of(function.result)(*map(type_of, function.kinds))
    return declared.replace(pysig=signature(function.source))


def template(function: Any, typer: Any) -> Any:
    """`typer` gives the signature for the types of the arguments. They are then cast to it, or refused."""
    members = {
        "key": staticmethod(function),
        "generic": lambda self, arguments, keywords: typer(*arguments),
        "prefer_literal": True,
    }
    return type(function.__name__, (templates.AbstractTemplate,), members)
