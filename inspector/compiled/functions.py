"""Functions and methods that interpreted and compiled code may both call.

Their parameters and results are words and structs, as their annotations say, and are passed by position.
An interpreted one is never given None for a struct.
An exception passes through compiled code, which cannot catch it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar, cast

Function = Callable[..., Any]
_Function = TypeVar("_Function", bound=Function)

MOST_PARAMETERS = 12


@dataclass
class Compiled:
    source: Function
    code: Function
    address: int = 0  # once the library is loaded

    def defaults(self) -> list[int]:
        """A word for each parameter."""
        given = [int(value or 0) for value in self.source.__defaults__ or ()]
        return [0] * (self.source.__code__.co_argcount - len(given)) + given


COMPILED: dict[Function, Compiled] = {}
INTERPRETED: list[Function] = []


def compiled(source: _Function) -> _Function:
    """Written in numba's subset of Python, less `:=`. It calls only what is `compiled` or `interpreted`."""

    def load_and_call(*arguments: Any) -> Any:
        from inspector.compiled.library import load

        load()
        return function(*arguments)

    @wraps(source)
    def function(*arguments: Any) -> Any:
        return record.code(*arguments)

    record = COMPILED[function] = Compiled(source, load_and_call)
    return cast(_Function, function)


def interpreted(function: _Function) -> _Function:
    """Ordinary Python that compiled code calls, for its rare cases."""
    INTERPRETED.append(function)
    return function


def symbol(function: Function) -> str:
    return f"{function.__module__}.{function.__qualname__}"
