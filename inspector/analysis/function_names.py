"""Functions by the names that their source gives them. An outlined one is named for its construct."""

import re

from inspector.ir.names import short_name
from inspector.model.build import Build
from inspector.model.directive import Directive
from inspector.model.location import Location
from inspector.model.outlined import is_generated, is_outlined, outlined_noun

_GFORTRAN_MEMBER = re.compile(r"__(\w+?)_MOD_(.+)")
_FORTRAN_FILE = re.compile(r"\.f(?:or|\d\d)?$", re.IGNORECASE)
_FORKING = {"parallel", "task", "taskloop", "teams", "target"}


def function_label(start: Location, build: Build | None) -> str:
    """Such as `Mesh::refine` or `loop at mesh.cc:12`."""
    if not (start.line and is_generated(start.function)):
        return _fortran_name(start) or short_name(start.function) or "(unknown)"
    construct = construct_of(start, build)
    name = f"{construct.noun} at {construct.location}" if construct else ""
    if is_outlined(start.function):
        return name or f"{outlined_noun(start.function)} at {start}"
    return f"{'reduction' if 'reduction' in start.function else 'helper'} of {name or start}"


def _fortran_name(start: Location) -> str:
    """Of the symbols that are not mangled as C++'s are: the main program, and gfortran's."""
    if start.function in ("MAIN__", "_QQmain"):
        return "main program"
    if member := _GFORTRAN_MEMBER.fullmatch(start.function):
        return "::".join(member.groups())
    return (
        start.function.removesuffix("_")
        if _FORTRAN_FILE.search(start.file) and start.function.endswith("_")
        else ""
    )


def construct_of(start: Location, build: Build | None) -> Directive | None:
    """The one that the generated function which begins at `start` was made of."""
    around = (
        each
        for each in (build.directives if build else ())
        if each.location.line <= start.line <= max(each.last_line, each.location.line)
        and each.location.file == start.file
        and each.noun
        and _FORKING.intersection(each.name.split())
    )
    return max(around, key=lambda each: each.location.line, default=None)
