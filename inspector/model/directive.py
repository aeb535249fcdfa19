"""An OpenMP directive in the user's source."""

from typing import NamedTuple

from msgspec import Struct

from inspector.model.location import Location

# The first words of the directives that stand alone, and of those that govern a statement or a block.
STAND_ALONE = frozenset(
    {"barrier", "cancel", "cancellation", "depobj", "flush", "scan", "taskwait", "taskyield"}
)
WITH_BODY = frozenset(
    {
        "atomic",
        "critical",
        "distribute",
        "do",
        "for",
        "loop",
        "masked",
        "master",
        "ordered",
        "parallel",
        "scope",
    }
    | {
        "section",
        "sections",
        "simd",
        "single",
        "target",
        "task",
        "taskgroup",
        "taskloop",
        "teams",
        "workshare",
    }
)
_NOUNS = {
    **dict.fromkeys(("for", "do", "loop", "simd", "distribute", "taskloop"), "loop"),
    "sections": "sections",
    "workshare": "workshare construct",
    "task": "task",
    "single": "single construct",
    "parallel": "parallel region",
    "teams": "teams region",
    "target": "target region",
}


class Clause(NamedTuple):
    name: str
    arguments: str = ""  # what stands in its parentheses, with macros expanded


class Lines(NamedTuple):
    """Of one file, from `first` to `last` inclusive."""

    file: str
    first: int
    last: int


class Directive(Struct, frozen=True):
    location: Location  # a macro's directive stands where the macro is used
    name: str  # such as "parallel for"
    clauses: tuple[Clause, ...] = ()  # the `(x)` of `critical (x)` or `flush (x)` is one, with no name
    last_line: int = 0  # of the code that it governs
    function_lines: Lines | None = None  # None outside any function
    is_called: bool = False  # its unit names that function elsewhere, and so may have inlined it
    is_unreachable: bool = False  # the compiler found that nothing can lead there

    @property
    def lines(self) -> Lines:
        return Lines(self.location.file, self.location.line, max(self.location.line, self.last_line))

    @property
    def is_executable(self) -> bool:
        return self.name.partition(" ")[0] in STAND_ALONE | WITH_BODY

    @property
    def noun(self) -> str:
        """What messages call it. Empty unless it shares out work or makes threads or tasks."""
        words = self.name.split() if self.is_executable and "data" not in self.name else []
        return next((noun for word, noun in _NOUNS.items() if word in words), "")

    def precedes(self, place: Location) -> bool:
        """In one function."""
        function = self.function_lines
        return bool(function and function.file == place.file and self.last_line < place.line <= function.last)

    def clause(self, name: str) -> Clause | None:
        return next((clause for clause in self.clauses if clause.name == name), None)
