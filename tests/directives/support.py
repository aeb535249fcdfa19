import re
from pathlib import Path

from inspector.analysis.coverage import NEVER_RAN
from inspector.model.options import BuildOptions
from tests.oracles import tool

PROGRAMS = Path(__file__).parent / "programs"
_MARK = re.compile(r"(?://|/\*|!) (ran|never)\b")


def options(compiler=None, **others):
    return BuildOptions(compiler=compiler and tool(compiler), **others)


def marked(program, *marks):
    """The file name and line of each such comment, in the program and in what it includes."""
    included = {".c": ["constructs.h"], ".f": ["constructs.inc"]}.get(Path(program).suffix, [])
    return {
        (name, number)
        for name in (program, *included)
        for number, line in enumerate((PROGRAMS / name).read_text().splitlines(), 1)
        if (found := _MARK.search(line)) and found[1] in marks
    }


def places(locations):
    return {(Path(location.file).name, location.line) for location in locations}


def never_ran(gaps):
    return places(place for gap in gaps if gap.message == NEVER_RAN for place in gap.locations)
