"""Marks the functions and methods that interpreted and compiled code may both call.

docs/architecture.md lists what a compiled function may do.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast, overload

from inspector.compiled import IS_JIT_DISABLED
from inspector.compiled.registry import COMPILED, AnyFunction, Compiled, Function, Inline, register

_Source = TypeVar("_Source", bound=AnyFunction)


@overload
def compiled(source: _Source, /) -> _Source: ...
@overload
def compiled(*, inline: Inline = None, nogil: bool = False) -> Callable[[_Source], _Source]: ...
def compiled(source: Any = None, /, *, inline: Inline = None, nogil: bool = False) -> Any:
    """The options are numba's. By default LLVM decides what to inline."""
    if source is None:
        return partial(compiled, inline=inline, nogil=nogil)
    function = Compiled(source, inline, nogil)
    function.forward_to(partial(_first_call, function))
    return register(function)


def interpreted(source: _Source) -> _Source:
    """Ordinary Python that compiled code calls, for its rare cases."""
    return cast(_Source, register(Function(source)))


def _first_call(function: Compiled, *arguments: Any) -> Any:
    """Of a function that nobody has loaded, as in a test."""
    if IS_JIT_DISABLED:
        from inspector.compiled.interpreter import interpret

        function.forward_to(interpret(function))
    else:
        from inspector.compiled.library import load

        module = function.source.__module__
        load(module, [face for face in COMPILED if face.__module__ == module])
    return function.face(*arguments)
