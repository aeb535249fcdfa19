"""Names a finding by the code of its lines, so that it is recognised after they have moved."""

import re
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from pathlib import Path

from inspector.model.finding import Finding, FindingKind
from inspector.model.known import LinePrint
from inspector.model.location import Location
from inspector.toolchain.sources import named_sources

_C_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])')|/\*(?s:.*?)\*/|//.*""")
_FORTRAN_COMMENT = re.compile(r"""("[^"\n]*"|'[^'\n]*')|!(?!\$).*""")
_FORTRAN_FILE = re.compile(r".*\.f(?:or|pp|tn|\d\d)?", re.IGNORECASE)
_CONSTRUCT = re.compile(r"the [\w ]+ at ")  # as a race's stack names one, by its line
_CONTEXT_LINES = 3
_DIGITS = 16


def digest(*parts: object) -> str:
    return sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:_DIGITS]


class Fingerprints:
    def __init__(self, sources: Mapping[str, str]) -> None:
        """`sources` are the texts that were compiled. Other files are read as they are now."""
        self._sources = sources
        self._code = cache(self._read_code)

    def of(self, finding: Finding) -> tuple[LinePrint, ...]:
        """Never empty."""
        places = [place for place in finding.locations if place.line or place.function]
        if not places:
            return (LinePrint(digest(finding.kind, re.sub(r"\d[\d,.]*", "", finding.message))),)
        return tuple(dict.fromkeys(self._of_line(finding, place) for place in places))

    def _of_line(self, finding: Finding, place: Location) -> LinePrint:
        code, name = self._code(place.file), Path(place.file).name
        if not 0 < place.line <= len(code):
            return LinePrint(digest(finding.kind, name, place.line or place.function), place.line)
        before = [*filter(None, code[: place.line - 1])][-_CONTEXT_LINES:]
        after = [*filter(None, code[place.line :])][:_CONTEXT_LINES]
        key = digest(finding.kind, name, _function_around(finding, place), code[place.line - 1])
        return LinePrint(key, place.line, digest(before), digest(after))

    def _read_code(self, file: str) -> list[str]:
        """Its lines without comments and blanks."""
        text = self._sources.get(file) or named_sources([file], Path("any")).get(file, "")
        comment = _FORTRAN_COMMENT if _FORTRAN_FILE.fullmatch(file) else _C_COMMENT
        bare = comment.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
        return ["".join(line.split()) for line in bare.split("\n")] if text else []


def _function_around(finding: Finding, place: Location) -> str:
    """Only a race has the source's names for functions; the compiler's are numbered anew after an edit."""
    stacks = (item.stack for item in finding.evidence if finding.kind is FindingKind.DATA_RACE)
    outwards = next((stack[stack.index(place) :] for stack in stacks if place in stack), ())
    return next((frame.function for frame in outwards if not _CONSTRUCT.match(frame.function)), "")
