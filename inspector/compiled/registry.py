"""The functions that compiled code may call, and what they take and give.

A *word* is a signed 64-bit integer, which wraps. Every value in compiled code is one: an integer, a truth
value, or the address of a struct or a row. Its *kind* says which: `int`, `bool`, or a ctypes class.
"""

import ctypes
import sys
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from inspect import CO_VARARGS, CO_VARKEYWORDS
from operator import index
from types import CodeType, FunctionType, ModuleType, NoneType, UnionType
from typing import Annotated, Any, Literal, NoReturn, Union, get_args, get_origin

import numpy as np

from inspector.compiled.structs import CALLABLE, CLASSES, Struct, row_class, struct_of

AnyFunction = Callable[..., Any]
Inline = Literal["always", "never"] | None
MOST_PARAMETERS = 12


class CompileError(Exception):
    """A compiled function does what cannot be compiled rightly. The message begins with the file and line."""


class Function:
    """`face` is what its module calls it by, and `source` what was written there."""

    def __init__(self, source: Any) -> None:
        self.face = self.source = source
        self.symbol = f"{source.__module__}.{source.__qualname__}"
        code = source.__code__
        self.parameters: tuple[str, ...] = code.co_varnames[: code.co_argcount]
        self.is_method = self.parameters[:1] == ("self",)
        if code.co_kwonlyargcount or code.co_flags & (CO_VARARGS | CO_VARKEYWORDS):
            raise self.refusal("compiled code has no parameters after `*` or `**`")
        if code.co_argcount > MOST_PARAMETERS:
            raise self.refusal(f"compiled code passes at most {MOST_PARAMETERS} arguments")

    def refusal(self, reason: str, line: int | None = None) -> CompileError:
        code = self.source.__code__
        return CompileError(f"{code.co_filename}:{line or code.co_firstlineno}: {reason}")

    @cached_property
    def kinds(self) -> list[Any]:
        """Of the parameters."""
        kinds = [*map(self._kind, self.parameters)]
        if NoneType in kinds:
            raise self.refusal("a parameter cannot be of the type None")
        return kinds

    @cached_property
    def result(self) -> Any:
        return self._kind("return")

    def defaults(self) -> list[int]:
        """A word for each parameter."""
        given = self.source.__defaults__ or ()
        required = len(self.kinds) - len(given)
        for value, kind in zip(given, self.kinds[required:], strict=True):
            if not isinstance(value, int if is_integer(kind) else NoneType):
                raise self.refusal(f"{value!r} cannot be the default of a parameter of type {kind.__name__}")
        return [0] * required + [*map(to_word, given)]

    def _kind(self, name: str) -> Any:
        owner = self.source.__qualname__.rpartition(".")[0]
        annotation = self.source.__annotations__.get(name, owner if name == "self" else "missing")
        if kind := kind_of(annotation, self.source.__module__):
            return kind
        raise self.refusal(f"the annotation of `{name}` must be int, bool, a struct or a row")


class Compiled(Function):
    """The face has the source's parameters, so the interpreter deals with keywords, defaults and counts."""

    def __init__(self, source: Any, inline: Inline = None, nogil: bool = False) -> None:
        super().__init__(source)
        self.inline, self.nogil = inline, nogil
        self.address = id(self)  # of its machine code, once that is loaded
        self._scope: dict[str, Any] = {"__name__": __name__}
        copied = ("co_posonlyargcount", "co_name", "co_qualname", "co_filename", "co_firstlineno")
        code = _forwarder(len(self.parameters)).replace(
            co_varnames=self.parameters, **{name: getattr(source.__code__, name) for name in copied}
        )
        self.face = update_wrapper(FunctionType(code, self._scope, argdefs=source.__defaults__), source)

    def forward_to(self, target: AnyFunction) -> None:
        self._scope["target"] = target


COMPILED: dict[AnyFunction, Compiled] = {}  # by face
INTERPRETED: dict[AnyFunction, Function] = {}


def register(function: Function) -> Any:
    """Gives the face."""
    table: Any = COMPILED if isinstance(function, Compiled) else INTERPRETED
    table[function.face] = function
    CALLABLE.add(function.face)
    return function.face


def registered(value: Any) -> Function | None:
    return (COMPILED.get(value) or INTERPRETED.get(value)) if isinstance(value, FunctionType) else None


@cache
def _forwarder(count: int) -> CodeType:
    names = ", ".join(f"a{number}" for number in range(count))
    code: CodeType = eval(f"lambda {names}: target({names})").__code__
    return code


def kind_of(annotation: Any, module: str) -> Any:
    """None if compiled code has no such values. A row is written `Annotated[Any, dtype]`."""
    while isinstance(annotation, str):
        try:
            annotation = _evaluated(annotation, sys.modules[module])
        except NameError:
            return None
    if annotation is None or annotation is NoReturn:
        return NoneType
    if annotation is Any:  # a function's address, which mypy takes for the function
        return int
    if is_integer(annotation) or is_struct(annotation):
        return annotation
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated and isinstance(parts[1], np.dtype) and parts[1].names:
        return row_class(parts[1])
    if origin in (Union, UnionType) and parts[1:] == (NoneType,) and is_struct(parts[0]):
        return parts[0]
    return None


@cache
def _evaluated(annotation: str, module: ModuleType) -> Any:
    return eval(annotation, CLASSES | vars(module))


def is_integer(kind: Any) -> bool:
    return kind is int or kind is bool


def is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Struct)


def wrapped(value: int) -> int:
    return (value + 2**63 & 2**64 - 1) - 2**63


def checked(value: Any, kind: Any) -> Any:
    """What compiled code makes of a value that the interpreter gives it."""
    if is_integer(kind):
        return wrapped(index(value))
    if isinstance(value, kind) or value is None:
        return value
    raise TypeError(f"compiled code needs {kind.__name__} here, not {type(value).__name__}")


def to_word(value: Any) -> int:
    if value is None or isinstance(value, int):
        return wrapped(value or 0)
    return ctypes.addressof(value.contents if isinstance(value, ctypes._Pointer) else value)


def from_word(word: int, kind: Any) -> Any:
    if is_integer(kind):
        return bool(word) if kind is bool and word in (0, 1) else word
    return struct_of(word) if is_struct(kind) else kind.from_address(word)
