"""Makes GCC's static loops call the runtime, so that a profile sees each loop and its iterations.

GCC divides such a loop itself. In a copy of the source it becomes a dynamic one, with a chunk size that tells
the runtime to divide it just as GCC would have. That number also finds the loop again in the assembly.
"""

import re

from inspector.directives.preprocessed import indexed_lines
from inspector.directives.syntax import parse_directive
from inspector.model.directive import Directive
from inspector.model.location import Location
from inspector.model.marks import ANNOUNCED, MOST_ANNOUNCED
from inspector.toolchain.sources import numbered_files

SCHEDULE = re.compile(r"(?i),?\s*\bschedule\s*\((?:[^()]|\([^()]*\))*\)")
_STATIC = re.compile(r"(?:monotonic\s*:\s*)?(?:static|auto)\s*(?:,\s*(\d+))?")
_PRAGMA = re.compile(r"\s*#\s*pragma\s+omp\s(.*)")
_TO_THE_CALL = re.compile(r"\$(20\d{8})\b.*\n(?:.*\n){0,60}?(?=\tcall\t\*?GOMP_)")


class Announcer:
    """For one source."""

    def __init__(self) -> None:
        self._places: dict[int, Location] = {}

    def schedule(self, directive: Directive) -> str:
        """The clause that replaces its `schedule`, if it is a static loop that calls nothing."""
        words, schedule = directive.name.split(), directive.clause("schedule")
        is_scan = any(each.arguments.startswith("inscan") for each in directive.clauses)
        if {"for", "do"}.isdisjoint(words) or words[0] == "end" or is_scan or directive.clause("ordered"):
            return ""
        found = _STATIC.fullmatch(schedule.arguments if schedule else "static")
        if not found or max(chunk := int(found[1] or 0), len(self._places)) >= MOST_ANNOUNCED:
            return ""
        code = ANNOUNCED[len(self._places) * MOST_ANNOUNCED + chunk]
        self._places[code] = directive.location
        return f"schedule(dynamic,{code})"

    def edited_c(self, text: str, path: str) -> str:
        """`text` is preprocessed."""
        lines = text.split("\n")
        for index, file, number, line in indexed_lines(text, path):
            pragma = _PRAGMA.match(line)
            if pragma and (clause := self.schedule(parse_directive(pragma[1], Location(file, number)))):
                lines[index] = f"{SCHEDULE.sub('', line)} {clause}"
        return "\n".join(lines)

    def with_lines(self, assembly: str) -> str:
        """GCC gives no line to the call that starts a loop."""
        numbers = {file: number for number, file in numbered_files(assembly) if number != "0"}

        def placed(found: re.Match[str]) -> str:
            place = self._places.get(int(found[1]), Location())
            return found[0] + (
                f"\t.loc {numbers[place.file]} {place.line} 0\n" if place.file in numbers else ""
            )

        return _TO_THE_CALL.sub(placed, assembly)
