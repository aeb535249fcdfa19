"""Sizes in bytes, as people write them."""

import re

from inspector.model.errors import InputError

_SIZE = re.compile(r"\s*(\d+)\s*(?:([kmgt])(?:i?b)?|(b))?\s*", re.IGNORECASE)


def parse_size(text: str, bare_unit: int = 1) -> int:
    """Reads `512K`, `8 MiB` or `4096B`. A bare number counts in `bare_unit` bytes."""
    match = _SIZE.fullmatch(text)
    if not match or not int(match[1]):
        raise InputError(f"{text!r} is not a size; write one such as 512K, 8M or 65536B")
    unit = 1024 ** ("kmgt".index(match[2].lower()) + 1) if match[2] else 1 if match[3] else bare_unit
    return int(match[1]) * int(unit)


def format_size(size: int) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size >= scale:
            return f"{size / scale:.1f}".removesuffix(".0") + f" {unit}"
    return f"{size} B"
