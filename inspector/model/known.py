"""The findings that the user already knows of, and has accepted."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from msgspec import Struct

from inspector.model.finding import Acceptance, FindingKind
from inspector.model.location import Location

BY_BASELINE = "the baseline"  # the text of such an `Acceptance`


class Suppression(Struct, frozen=True):
    """A line such as `race:legacy_*`, in ThreadSanitizer's format."""

    type: str
    pattern: str
    location: Location

    @property
    def acceptance(self) -> Acceptance:
        return Acceptance(f"{self.type}:{self.pattern}", self.location)

    def matches(self, names: Iterable[str]) -> bool:
        """Any part of a name will do, unless `^` or `$` anchors the pattern."""
        text, end, _ = self.pattern.replace("[", "[[]").replace("?", "[?]").partition("$")
        glob = (text[1:] if text.startswith("^") else f"*{text}") + ("" if end else "*")
        return any(fnmatchcase(name, glob) for name in names if name)


class LinePrint(Struct, frozen=True):
    """One of a finding's source lines, as digests that stay when the line moves."""

    key: str  # of the kind of finding, the file's name, the function and the code
    line: int = 0  # this and the rest only tell equal lines apart
    before: str = ""  # of the lines above it
    after: str = ""


class BaselineFinding(Struct, frozen=True):
    kind: FindingKind
    lines: tuple[LinePrint, ...]
    acceptance: Acceptance


class KnownFindings(Struct, frozen=True):
    suppressions: tuple[Suppression, ...] = ()
    baseline: tuple[BaselineFinding, ...] = ()
