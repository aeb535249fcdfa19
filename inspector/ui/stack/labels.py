"""How depths and functions are written."""

from collections.abc import Callable
from zlib import crc32

from PySide6.QtGui import QColor

from inspector.analysis.stack.usage import Share
from inspector.model.location import Location
from inspector.trace.records import DepthUnit
from inspector.ui import theme
from inspector.wording import counted, format_size

HOW_TO_RECORD_CALLS = (
    "This file records no calls. Run the program here, or build it with -finstrument-functions and use "
    "File > Record."
)
_MOST_LINES = 14
Namer = Callable[[Location], str]


def depth_text(unit: DepthUnit, depth: int, *, exact: bool = False) -> str:
    if unit is DepthUnit.FRAMES:
        return counted(depth, "frame")
    return f"{depth:,} B" if exact else format_size(depth)


def with_repeats(name: str, frames: int) -> str:
    return name + (f" \N{MULTIPLICATION SIGN}{frames:,}" if frames > 1 else "")


def function_colour(function: Location) -> QColor:
    """The same in every chart and every run."""
    return theme.wash(theme.series_colour(crc32(function.function.encode()) % 7), 0.45)


def _bytes(share: Share) -> str:
    each = f", {share.size // share.frames:,} B a frame" if share.frames > 1 else ""
    return f": {share.size:,} B{each}"


def stack_text(unit: DepthUnit, stack: list[Share], name_of: Namer) -> str:
    """Innermost frame first."""
    lines = [
        with_repeats(name_of(share.function), share.frames)
        + (_bytes(share) if unit is DepthUnit.BYTES else "")
        for share in stack[: -_MOST_LINES - 1 : -1]
    ]
    hidden = len(stack) - len(lines)
    return "\n".join([*lines, f"and {hidden} more"] if hidden else lines)
