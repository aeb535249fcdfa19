"""Which marks a construct needs in GCC's code, in any language. See model/marks.py."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from inspector.directives.syntax import OF_LOOP
from inspector.model.directive import Directive
from inspector.model.location import Location
from inspector.model.marks import MOST_VALUES, Mark, MarkKind

_PRIVATISING = ("private", "firstprivate", "lastprivate", "linear", "reduction", "in_reduction")
_FORKING = frozenset({"parallel", "teams", "target", "taskloop"})


class Marked(NamedTuple):
    text: str
    unmarked: list[Location]  # the constructs that needed marks and got none
    marked: list[Location]


class Marks(NamedTuple):
    before: Sequence[Mark] = ()  # the directive
    first: Sequence[Mark] = ()  # in the body
    last: Sequence[Mark] = ()
    after: Sequence[Mark] = ()
    clause: str = ""  # for the directive


def is_loop(directive: Directive) -> bool:
    words = directive.name.split()
    return bool(words) and words[-1] in OF_LOOP and directive.is_executable


def loop_depth(directive: Directive) -> int | None:
    """How many loops it governs. None if that takes a compiler to work out."""
    depths = [each.arguments for each in directive.clauses if each.name in ("collapse", "ordered")]
    return max(int(each or 1) for each in ["", *depths]) if re.fullmatch(r"\d*", "".join(depths)) else None


def block_marks(directive: Directive) -> Marks | None:
    if directive.name == "single":
        return Marks(first=[Mark(MarkKind.BEGIN_SINGLE)], last=[Mark(MarkKind.END_SINGLE)])
    if directive.name == "ordered" and directive.clause("simd"):
        return Marks(first=[Mark(MarkKind.TAKE_TURN)], last=[Mark(MarkKind.PASS_TURN)])
    return None


def loop_marks(
    directive: Directive,
    variables: Sequence[str],
    assigned: Sequence[str],
    extent: Callable[[str], tuple[str, str]],
) -> Marks | None:
    """`assigned` are the outer variables that the body sets; `extent` spells one's address and size."""
    words, names = directive.name.split(), tuple(variables[: MOST_VALUES - 1])
    if any(each.arguments.startswith("inscan") for each in directive.clauses):
        return None
    forks = not _FORKING.isdisjoint(words)
    if "simd" not in words:
        if (period := _period(directive)) is None:
            return None
        end = MarkKind.END_OF_TEAM if forks else MarkKind.END_ITERATIONS
        return Marks(first=[Mark(MarkKind.ITERATION, (period, *names), names)], after=[Mark(end)])
    if any(
        each.name == "if" and (words == ["simd"] or each.arguments.startswith("simd"))
        for each in directive.clauses
    ):
        return None
    listed = " ".join(each.arguments for each in directive.clauses if each.name in _PRIVATISING)
    private = {*re.findall(r"\w+", listed), *variables}
    shared = [] if forks else [name for name in assigned if name not in private]
    safelen = directive.clause("safelen")
    return Marks(
        before=[Mark(MarkKind.SHARE, extent(name)) for name in shared],
        first=[Mark(MarkKind.SIMD_LANE, (safelen.arguments if safelen else "0", *names), names)],
        after=[Mark(MarkKind.END_OF_TEAM if forks else MarkKind.END_SIMD_LANES)],
        clause="" if directive.clause("simdlen") else "simdlen(1)",  # or GCC trusts that no lanes race
    )


def _period(directive: Directive) -> str | None:
    """After how many iterations another thread might take over, unseen by the runtime; 0 for never."""
    words, ordered = directive.name.split(), directive.clause("ordered")
    schedule = directive.clause("dist_schedule" if words[-1] == "distribute" else "schedule")
    found = re.fullmatch(r"(?:[\w\s,]*:)?\s*(\w+)\s*(?:,(.*))?", schedule.arguments if schedule else "static")
    if not found:
        return None
    kind, chunk = found[1], (found[2] or "").strip()
    if words[-1] == "taskloop" or kind == "dynamic" or (ordered and (ordered.arguments or chunk)):
        return "0"
    if words == ["loop"]:  # it may bind to one thread, and GCC then makes it a simd loop
        bind = directive.clause("bind")
        return "0" if bind and bind.arguments == "thread" else "1"
    if kind != "static" or not chunk:
        return "1"
    # The body works the size out again, so that must be harmless and allowed.
    is_plain = re.fullmatch(r"[\w\s+*/-]+", chunk) and not re.search(r"\+\+|--", chunk)
    is_usable = chunk.isdecimal() or (is_plain and not directive.clause("default"))
    return chunk if is_usable and ("distribute" not in words or words[-1] == "distribute") else None


def line_marker(file: str, line: int) -> str:
    escaped = file.replace("\\", "\\\\").replace('"', '\\"')
    return f'# {line} "{escaped}"'


def stores(mark: Mark, place: Location) -> Iterator[tuple[str, int, str]]:
    """Each with its line marker, its index in the array, and its value."""
    for index, value in enumerate(mark.values, 1):
        yield line_marker(Mark(MarkKind.VALUE).file_name(place.file), place.line), index, value
    yield line_marker(mark.file_name(place.file), place.line), 0, "0"
