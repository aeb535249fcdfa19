"""Reads ThreadSanitizer's suppressions, and applies those that are not about races."""

import re
from collections.abc import Iterable, Iterator

from inspector.ir.names import demangle
from inspector.model.errors import InputError
from inspector.model.finding import Acceptance, Finding, FindingKind
from inspector.model.known import Suppression
from inspector.model.location import Location
from inspector.wording import listed

RACE, RACE_TOP, DEADLOCK = "race", "race_top", "deadlock"
_TYPE_OF_KIND = {FindingKind.LOCK_ORDER: DEADLOCK, FindingKind.LOCK_MISUSE: "mutex"}
_TYPES = (RACE, RACE_TOP, DEADLOCK, "mutex", "thread", "signal", "called_from_lib")
_OPTION = re.compile(r"""([^\s,:=]+)=(?:"([^"]*)"|'([^']*)'|([^\s,:]*))""")
_LONGEST_QUOTE = 60


def parse_suppressions(text: str, file: str) -> Iterator[Suppression]:
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line and not line.startswith("#"):
            place, (kind, colon, pattern) = Location(file, number), line.partition(":")
            if not colon or kind not in _TYPES:
                form = f"write TYPE:PATTERN, where the types are {listed(_TYPES)}"
                raise InputError(f"{line[:_LONGEST_QUOTE]!r} is not a suppression; {form}", place)
            if not pattern:
                raise InputError(f"`{kind}:` needs a pattern: a function, a file or a global variable", place)
            yield Suppression(kind, pattern, place)


def file_in_tsan_options(options: str) -> str:
    """Empty if they name none."""
    return {name: "".join(value) for name, *value in _OPTION.findall(options)}.get("suppressions", "")


def names_of(frames: Iterable[Location]) -> Iterator[str]:
    for frame in frames:
        yield from (demangle(frame.function), frame.file)


def suppressing(finding: Finding, suppressions: Iterable[Suppression]) -> Iterator[Acceptance]:
    """Races are matched in races/acceptance.py, one by one, before those of one cause become a finding."""
    frames = [*finding.locations, *(frame for item in finding.evidence for frame in item.stack)]
    for each in suppressions:
        if each.type == _TYPE_OF_KIND.get(finding.kind) and each.matches(names_of(frames)):
            yield each.acceptance
