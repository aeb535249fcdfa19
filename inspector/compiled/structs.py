"""Objects that interpreted and compiled code share.

Compiled code sees only the attributes that are declared with `word`, `words`, `link`, `held` or `Table`.
It counts no references, so whatever it links to must be kept alive by interpreted code.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from inspector.compiled import IS_JIT_DISABLED

CLASSES: dict[str, type["Struct"]] = {}  # by name, since annotations name structs that are defined later
CALLABLE: set[Callable[..., Any]] = set()  # the functions and methods that compiled code may call
_object_at = ctypes.py_object.from_address


class Held:
    """With no `__get__`, reading finds the instance's own attribute."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        self.field: Any = getattr(owner, f"_{name}", None)

    def __set__(self, instance: "Struct", target: "Struct | None") -> None:
        instance.__dict__[self.name] = target
        self.field.__set__(instance, target.address if target else 0)


class Link(Held):
    def __get__(self, instance: "Struct | None", owner: type) -> Any:
        return self if instance is None else struct_of(self.field.__get__(instance))


class Table:
    """Rows at a fixed distance from the struct's own address. They are used as those of `rows_at`."""

    def __init__(self, row: np.dtype[Any], offset: int) -> None:
        self.row, self.offset = row, offset

    def __get__(self, instance: "Struct | None", owner: type) -> Any:
        return self if instance is None else pointer_to(self.row, instance.address + self.offset)


def word() -> Any:
    """A signed 64-bit integer, or a truth value. It starts at 0, and wraps."""
    return ctypes.c_int64


def words(count: int) -> Any:
    return ctypes.c_int64 * count


def link() -> Any:
    """Another struct, or None. It keeps its target alive only if interpreted code set it."""
    return Link()


def held() -> Any:
    """A link that only interpreted code sets, before it reads it. It is much quicker to read."""
    return Link() if IS_JIT_DISABLED else Held()  # a compiled function may read it before it is set


def struct_of(address: int) -> Any:
    return _object_at(address).value if address else None


@cache
def row_class(row: np.dtype[Any]) -> Any:
    """Unlike NumPy's own rows, those of ctypes give plain integers, and wrap what does not fit."""
    return np.ctypeslib.as_ctypes_type(row)


def pointer_to(row: np.dtype[Any], address: int) -> Any:
    kind = row_class(row)
    return ctypes.POINTER(kind)(kind.from_address(address))


_StructureType: Any = type(ctypes.Structure)


class _StructType(_StructureType):  # type: ignore[misc]
    def __init__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> None:
        super().__init__(name, bases, namespace)
        assert name not in CLASSES, "annotations could not tell the two apart"
        for key in namespace:
            if key in ("__bool__", "__len__") or any(_is_callable(base, key) for base in bases):
                raise TypeError(f"compiled code would not see {name}.{key}")
        CLASSES[name] = cls
        links = {key: value for key, value in namespace.items() if isinstance(value, Held)}
        plain = [(key, value) for key, value in namespace.items() if _is_field(value)]
        cls._fields_ = [
            *plain,
            *((f"_{key}", ctypes.c_int64) for key in links if not hasattr(cls, f"_{key}")),
        ]
        for key, value in links.items():
            value.__set_name__(cls, key)


def _is_callable(owner: type, name: str) -> bool:
    return callable(member := getattr(owner, name, None)) and member in CALLABLE


def _is_field(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, ctypes.c_int64 | ctypes.Array)


if TYPE_CHECKING:  # a ctypes structure would pass for having every attribute
    _Structure = object
else:
    _Structure = _StructType("_Structure", (ctypes.Structure,), {})


class Struct(_Structure):
    identity: int = word()  # first, so that a struct's address leads back to its object
    address: int = word()
    __hash__ = object.__hash__

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        return _Structure.__new__(cls)._identified()

    @classmethod
    def inside(cls, memory: Any) -> Self:
        """One that lies at the start of a buffer, ahead of its tables."""
        return cast(Self, cast(Any, cls).from_buffer(memory))._identified()

    def _identified(self) -> Self:
        self.identity, self.address = id(self), ctypes.addressof(self)  # type: ignore[arg-type]
        return self

    def address_of(self, field: str) -> int:
        return self.address + int(getattr(type(self), field).offset)
