"""Objects that interpreted and compiled code share.

Compiled code sees only the attributes that are declared with `word`, `words`, `link` or `held`. It counts
no references, so whatever it links to must be kept alive by interpreted code.
"""

import ctypes
import re
from typing import TYPE_CHECKING, Any, Self

CLASSES: dict[str, type["Struct"]] = {}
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
    return Held()


def struct_of(address: int) -> Any:
    return _object_at(address).value if address else None


def named_struct(annotation: object) -> "type[Struct] | None":
    """By name, since structs refer to each other before they are all defined."""
    return next((CLASSES[name] for name in re.findall(r"\w+", str(annotation)) if name in CLASSES), None)


_StructureType: Any = type(ctypes.Structure)


class _StructType(_StructureType):  # type: ignore[misc]
    def __init__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> None:
        super().__init__(name, bases, namespace)
        assert name not in CLASSES, "annotations could not tell the two apart"
        CLASSES[name] = cls
        links = {key: value for key, value in namespace.items() if isinstance(value, Held)}
        plain = [(key, value) for key, value in namespace.items() if _is_field(value)]
        cls._fields_ = [
            *plain,
            *((f"_{key}", ctypes.c_int64) for key in links if not hasattr(cls, f"_{key}")),
        ]
        for key, value in links.items():
            value.__set_name__(cls, key)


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
        self: Any = _Structure.__new__(cls)
        self.identity, self.address = id(self), ctypes.addressof(self)
        return self  # type: ignore[no-any-return]

    def address_of(self, field: str) -> int:
        return self.address + int(getattr(type(self), field).offset)
