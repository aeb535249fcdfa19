"""Says which clause left a variable unset."""

import re
from collections.abc import Iterator, Sequence

from inspector.model.directive import Directive
from inspector.model.location import Location
from inspector.races.call_stacks import Stack

_PRIVATE = ("private", "lastprivate")
_COPYING_OUT = frozenset({"for", "do", "simd", "loop", "taskloop", "distribute", "sections"})


def explain_unset(name: str, stack: Stack, directives: Sequence[Directive]) -> tuple[str, Directive | None]:
    """The message, and the directive whose clause must change."""
    read = f"`{name}` is read at {stack.place} before it is set."
    for place in stack.places:
        for directive in sorted(directives, key=lambda each: -each.location.line):
            if _holds(directive, place) and (clause := next(_privatising(directive, name), None)):
                return (
                    f"The private {read} `{clause}` on the {_noun(directive)} at {directive.location} "
                    f"makes copies with no value. Use `firstprivate({name})`, or set it first.",
                    directive,
                )
    earlier = [each for each in directives if each.precedes(stack.place)]
    for directive in sorted(earlier, key=lambda each: -each.location.line):
        if any(_privatising(directive, name)):
            can_copy_out = not _COPYING_OUT.isdisjoint(directive.name.split())
            cure = f"Use `lastprivate({name})`." if can_copy_out else "Make it shared, or a reduction."
            return (
                f"{read} The {_noun(directive)} at {directive.location} set only its private copies. {cure}",
                directive,
            )
    if any(each.name == "task" for each in earlier):
        return f"{read} A task sets only its own copy, unless it has `shared({name})`.", None
    if any(not _COPYING_OUT.isdisjoint(each.name.split()) for each in earlier):
        return f"{read} If a parallel loop counts with it, that needs `lastprivate({name})`.", None
    return read, None


def _privatising(directive: Directive, name: str) -> Iterator[str]:
    for clause in directive.clauses:
        if clause.name in _PRIVATE and name in re.findall(r"\w+", clause.arguments):
            yield f"{clause.name}({name})"
    if (default := directive.clause("default")) and default.arguments == "private":
        yield "default(private)"


def _holds(directive: Directive, place: Location) -> bool:
    file, first, last = directive.lines
    return file == place.file and first <= place.line <= last


def _noun(directive: Directive) -> str:
    return directive.noun or "construct"
