"""Calls from the interpreter into compiled functions, and errors on their way back.

Through ctypes a call would take ten times as long. Here, objects of the interpreter are known by their `id`.
"""

import ctypes
import pickle
from types import NoneType
from typing import Any

from inspector.compiled.primitives import WORD, call_c, call_with, call_without_gil, rows_at, struct_at
from inspector.compiled.registry import (
    MOST_PARAMETERS,
    AnyFunction,
    Compiled,
    Function,
    checked,
    from_word,
    is_integer,
    register,
    to_word,
)
from inspector.compiled.structs import CLASSES, Struct, word, words

_METH_FASTCALL = 0x80
_DATA = object.__basicsize__ // WORD.itemsize  # a ctypes object begins with the address of its data
_TYPE = _DATA - 1  # the last word of every object's header
_new_builtin: Any = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


class Callee(Struct):
    """The `self` of the built-in function that stands for a compiled one."""

    method: list[int] = words(4)  # a PyMethodDef
    name: int = word()  # empty
    code: int = word()
    nogil: bool = word()
    gives_nothing: bool = word()
    classes: list[int] = words(MOST_PARAMETERS)  # each parameter's `class_id`
    arguments: list[int] = words(MOST_PARAMETERS)


def class_id(kind: Any) -> int:
    return 0 if is_integer(kind) else id(kind)


def builtin(entrance: int, function: Compiled) -> AnyFunction:
    """`entrance` is the address of `enter` as a C function."""
    callee, result = Callee(), function.result
    callee.method[:3] = [callee.address_of("name"), entrance, _METH_FASTCALL]
    callee.code, callee.nogil, callee.gives_nothing = function.address, function.nogil, result is NoneType
    callee.classes[: len(function.kinds)] = [*map(class_id, function.kinds)]
    code: AnyFunction = _new_builtin(callee.address_of("method"), callee, None)
    return code if result in (int, NoneType) else lambda *arguments: from_word(code(*arguments), result)


def enter(itself: int, arguments: int, count: int) -> int:
    return _call(struct_at(rows_at(WORD, itself)[_DATA]), arguments, count)


def _call(callee: Callee, arguments: int, count: int) -> int:
    for index in range(count):
        callee.arguments[index] = word_of(rows_at(WORD, arguments)[index], callee.classes[index])
    if callee.nogil:
        result = call_without_gil(callee.code, callee.arguments)
    else:
        result = call_with(callee.code, callee.arguments)
    if callee.gives_nothing:
        return call_c("Py_BuildValue", callee.method[0])  # an empty format gives None
    return call_c("PyLong_FromLongLong", result)


def word_of(thing: int, kind: int) -> int:
    """`kind` is a `class_id`."""
    if not kind:
        value = call_c("PyLong_AsUnsignedLongLongMask", thing)
        if value != -1 or not call_c("PyErr_Occurred"):
            return value
        call_c("PyErr_Clear")
    elif call_c("PyType_IsSubtype", rows_at(WORD, thing)[_TYPE], kind) & 1:
        return int(rows_at(WORD, thing)[_DATA])
    elif call_c("Py_IsNone", thing) & 1:
        return 0
    return _checked_word(thing, kind)


def _checked_word(thing: int, kind: int) -> int:
    value, wanted = (ctypes.cast(each, ctypes.py_object).value for each in (thing, kind or id(int)))
    return to_word(checked(value, wanted))


def throw(description: int, values: int) -> None:
    """Out of line, so that a check costs its caller only a few instructions."""
    _throw(description, values)


def _throw(description: int, values: int) -> None:
    """Among the pickled arguments, a list with the name of a kind stands for the next of the `values`."""
    error_class, arguments = pickle.loads(ctypes.string_at(description))
    kinds, given = {"int": int, "bool": bool, **CLASSES}, iter(rows_at(WORD, values))
    error = error_class(
        *(from_word(next(given), kinds[each[0]]) if isinstance(each, list) else each for each in arguments)
    )
    error.add_note("Raised in compiled code. With NUMBA_DISABLE_JIT=1 the traceback shows where.")
    raise error


# No decorators here: those load the library, which needs these.
enter, _call, word_of = (register(Compiled(each)) for each in (enter, _call, word_of))
throw = register(Compiled(throw, inline="never"))
for _each in (_checked_word, _throw):
    register(Function(_each))
