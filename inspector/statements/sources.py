"""A program's files and directives, and the constructs that a call stack lies in."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

from inspector.directives.syntax import has_body
from inspector.model.directive import Directive
from inspector.model.location import Location
from inspector.statements.code import Code

_SHARES_WORK = {"for", "do", "sections", "single", "workshare", "loop", "scope"}
_MAKES_THREADS = {"parallel", "teams"}


def exact_text(path: str) -> str:
    """`exact_bytes` gives the file back, with its line ends and any other encoding. Empty if it is gone."""
    try:
        return Path(path).read_bytes().decode(errors="surrogateescape") if Path(path).is_file() else ""
    except OSError:
        return ""


def exact_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


class Sources:
    def __init__(self, directives: Sequence[Directive], read: Callable[[str], str] = exact_text) -> None:
        self.directives = directives
        self.code = cache(lambda path: Code(path, read(path)))

    def nest(self, stack: Iterable[Location]) -> list[Directive]:
        """The constructs around each frame, the innermost first."""
        found: dict[Directive, None] = {}
        for place in stack:
            around = [each for each in self.directives if has_body(each) and holds(each, place)]
            found |= dict.fromkeys(sorted(around, key=lambda each: -each.lines.first))
        return [*found]

    def within(self, file: str, first: int, last: int) -> list[Directive]:
        found = (each for each in self.directives if each.location.file == file)
        return sorted((each for each in found if first <= each.lines.first <= last), key=lambda d: d.lines)

    def parting(
        self, one: Sequence[Location], other: Sequence[Location], origin: Location | None
    ) -> tuple[Location, Location] | None:
        """The two lines of one function at which two call stacks go different ways.

        A recursion appears only once in a stack. If both use a local, declared at `origin`, they part there.
        """
        code = self.code(origin.file) if origin else None
        home = code.function_at(origin.line) if code and origin else None
        lines = {each[0].line for each in (one, other) if code and each[0].file == code.path}
        if code and home and len(lines) == 2 and all(code.function_at(line) is home for line in lines):
            return one[0], other[0]
        for first, second in zip(reversed(one), reversed(other), strict=False):
            if (first.file, first.line) != (second.file, second.line):
                return (first, second) if first.file == second.file and first.line and second.line else None
        return None

    def has_nowait(self, directive: Directive) -> bool:
        """Fortran puts it on the `end` directive."""
        code = self.code(directive.location.file)
        last = code.line(directive.lines.last).lower().partition("$omp")[2].partition("!")[0]
        return bool(directive.clause("nowait")) or (last.lstrip().startswith("end") and "nowait" in last)

    def ends_in_barrier(self, directive: Directive) -> bool:
        return directive.name == "barrier" or (shares_work(directive) and not self.has_nowait(directive))


def holds(directive: Directive, place: Location) -> bool:
    file, first, last = directive.lines
    return place.file == file and first <= place.line <= last


def shares_work(directive: Directive) -> bool:
    """Among the threads of a region that another directive begins."""
    return directive.name.partition(" ")[0] in _SHARES_WORK


def makes_threads(directive: Directive) -> bool:
    return not _MAKES_THREADS.isdisjoint(directive.name.split())


def makes_task(directive: Directive) -> bool:
    is_deferred_target = directive.name.startswith("target") and bool(directive.clause("nowait"))
    return directive.name == "task" or is_deferred_target
