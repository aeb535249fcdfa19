"""One row of the table.

An effect is a C statement, such as `writes(to, n)`, in the words of resources/guest/race_library.c.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_PROTOTYPE = re.compile(r"(.+?)([\w|]+)\((.*)\)")
_PARAMETER = re.compile(r"(.+?) ?(\w+)")
# A stream has a lock of its own, and nothing says how much lies behind the other two.
_OPAQUE = ("FILE *", "void *", "const void *")
_WRITES = re.compile("writes|changes|appends|scans|relinks")
_GOES_FURTHER = re.compile(r"_state|signgam|relinks|scans")
_TEXT_LENGTHS = {"char *": "whole", "wchar_t *": "whole_wide"}


class Parameter(NamedTuple):
    type: str
    name: str


class Prototype(NamedTuple):
    result: str
    parameters: tuple[Parameter, ...]


class LibraryCall(NamedTuple):
    """With a prototype, the effects follow the call, and may use its parameters and its `result`.

    Without one they precede it, and `argument[N]` are the registers that hold its integers and pointers.
    """

    effects: tuple[str, ...] = ()
    prototype: Prototype | None = None
    forwards_to: str = ""  # a variadic function's form that takes a `va_list`
    is_emitted: bool = False  # compilers also call it of their own accord, for code that has its probes
    only_computes: bool = False  # it neither waits nor frees, so probes may move across it
    is_often_own: bool = False  # many programs define it themselves, in a file with probes

    @property
    def writes(self) -> bool:
        return any(_WRITES.search(effect) for effect in self.effects)

    @property
    def touches_only_arguments(self) -> bool:
        return not self.is_often_own and not any(_GOES_FURTHER.search(effect) for effect in self.effects)


def declared(rows: dict[str, str], **traits: bool) -> dict[str, LibraryCall]:
    """By name, from each prototype and those of its effects that the types do not imply."""
    calls: dict[str, LibraryCall] = {}
    for declaration, written in rows.items():
        found = _PROTOTYPE.fullmatch(declaration)
        assert found, declaration
        parameters = tuple(Parameter(*each) for each in _parameters(found[3]))
        stated = tuple(filter(None, written.split("; ")))
        subjects = re.findall(r"(?:^|; )\w+\((\w+)", written)
        implied = (_implied(each) for each in parameters if each.name not in subjects)
        call = LibraryCall((*filter(None, implied), *stated), Prototype(found[1], parameters))
        calls |= dict.fromkeys(found[2].split("|"), call._replace(**traits))  # type: ignore[arg-type]
    return calls


def _parameters(text: str) -> Iterator[tuple[str, str]]:
    for found in map(_PARAMETER.fullmatch, text.split(", ") if text else ()):
        assert found, text
        yield found[1], found[2]


def _implied(parameter: Parameter) -> str:
    """A pointer leads to a string or to one object, which is read if it is `const`, and else written."""
    kind, name = parameter
    if not kind.endswith("*") or kind in _OPAQUE:
        return ""
    verb = "reads" if kind.startswith("const ") and not kind.endswith("**") else "writes"
    length = _TEXT_LENGTHS.get(kind.removeprefix("const "))
    return f"{verb}({name}, {f'{length}({name})' if length else f'sizeof *{name}'})"
