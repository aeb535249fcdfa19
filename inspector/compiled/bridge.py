"""Calls from the interpreter into compiled functions. Through ctypes they would take ten times as long."""

import ctypes
from typing import Any

from inspector.compiled.functions import MOST_PARAMETERS, Function, compiled
from inspector.compiled.primitives import WORD, call_c, call_with, rows_at, struct_at
from inspector.compiled.structs import Struct, word, words

_METH_FASTCALL = 0x80
_DATA = object.__basicsize__ // WORD.itemsize  # a ctypes object begins with the address of its data
_new_builtin: Any = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


class Callee(Struct):
    """The `self` of the built-in function that stands for a compiled one."""

    method: list[int] = words(4)  # a PyMethodDef
    name: int = word()  # empty
    code: int = word()
    defaults: list[int] = words(MOST_PARAMETERS)
    arguments: list[int] = words(MOST_PARAMETERS)


def builtin(entrance: int, code: int, defaults: list[int]) -> Function:
    """`entrance` is the address of `enter` as a C function."""
    callee = Callee()
    callee.code, callee.defaults[: len(defaults)] = code, defaults
    callee.method[:3] = [callee.address_of("name"), entrance, _METH_FASTCALL]
    function: Function = _new_builtin(callee.address_of("method"), callee, None)
    return function


@compiled
def word_of(thing: int) -> int:
    """From the address of an integer, a struct or None."""
    if call_c("PyIndex_Check", thing) & 1:
        return call_c("PyLong_AsUnsignedLongLongMask", thing)
    return int(rows_at(WORD, thing)[_DATA]) if call_c("PyObject_IsTrue", thing) & 1 else 0


@compiled
def enter(itself: int, arguments: int, count: int) -> int:
    return _call(struct_at(rows_at(WORD, itself)[_DATA]), arguments, count)


@compiled
def _call(callee: Callee, arguments: int, count: int) -> int:
    for index in range(MOST_PARAMETERS):
        is_given = index < count
        callee.arguments[index] = (
            word_of(rows_at(WORD, arguments)[index]) if is_given else callee.defaults[index]
        )
    return call_c("PyLong_FromLongLong", call_with(callee.code, callee.arguments))
