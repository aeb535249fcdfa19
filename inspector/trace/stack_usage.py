"""Reads the `.su` files that GCC and Clang write for `-fstack-usage`."""

import re
from pathlib import Path
from typing import NamedTuple

from inspector.model.errors import InputError, unreadable
from inspector.model.location import Location
from inspector.trace.readers.source import text_of

_SIZE_LIMIT = 1 << 28
_SMALLEST_S390X_FRAME = 160
# GCC has a column and a C++ signature where Clang has a symbol. Editors may have turned the tabs into blanks.
_SIZE = re.compile(r"[ \t](\d{1,20})[ \t]+(static|dynamic(?:,bounded)?)$")
_PLACE = re.compile(r"(.*?):(\d{1,10}):(?:(\d{1,10}):)?(.+)")


class StackUsage(NamedTuple):
    function: str
    file: str
    line: int
    size: int
    is_dynamic: bool  # with no bound
    is_from_gcc: bool  # which on x86-64 counts the return address, as Clang does not


def is_stack_usage(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".su"


def read_stack_usage(path: str | Path) -> list[StackUsage]:
    """Text above the first entry and `#` comments are passed over."""
    try:
        if Path(path).stat().st_size > _SIZE_LIMIT:
            raise InputError(f"a .su file over {_SIZE_LIMIT >> 20} MiB is not supported", Location(str(path)))
        lines = text_of(Path(path)).splitlines()
    except OSError as error:
        raise unreadable(path, error) from None
    entries = [
        (number, _entry(line)) for number, line in enumerate(map(str.strip, lines), 1) if line[:1] not in "#"
    ]
    first = next((index for index, (_, usage) in enumerate(entries) if usage), 0)
    for number, usage in entries[first:]:
        if usage is None:
            message = "expected `file:line:function`, then bytes, then static or dynamic"
            raise InputError(message, Location(str(path), number))
    return [usage for _, usage in entries if usage]


def with_return_addresses(usages: list[StackUsage]) -> list[StackUsage]:
    """Adds the 8 bytes that Clang leaves out on x86-64. A .su file names no machine, but its sizes tell.

    There a caller's frame is 8 more than a multiple of 16. None on AArch64 is, and none on s390x is small.
    """
    sizes = [usage.size for usage in usages if usage.size and not usage.is_from_gcc]
    uneven = [size for size in sizes if size % 16 == 8]
    if not uneven or (len(uneven) < len(sizes) and min(sizes) >= _SMALLEST_S390X_FRAME):
        return usages
    return [usage if usage.is_from_gcc else usage._replace(size=usage.size + 8) for usage in usages]


def _entry(line: str) -> StackUsage | None:
    size = _SIZE.search(line)
    head = line[: size.start()].rstrip() if size else ""
    if size is None or ":" not in head:
        return None
    if place := _PLACE.fullmatch(head):
        file, number, column, function = place.groups()
    else:  # Clang without debug information
        (file, _, function), number, column = head.rpartition(":"), "0", None
    return StackUsage(function, file, int(number), int(size[1]), size[2] == "dynamic", column is not None)
