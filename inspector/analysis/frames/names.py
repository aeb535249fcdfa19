"""Names short enough for a path of calls."""

import re

from inspector.ir.names import demangle

_OPERATOR = re.compile(r"operator(?:\(\)|<=>|->|[<>]{1,2}=?| [\w ]+)")
_INNERMOST = re.compile(r"<[^<>()]*>|\([^<>()]*\)")
_HELD = "\0"


def short_name(symbol: str) -> str:
    """A C++ function without its return type, template arguments and parameters."""
    name = demangle(symbol)
    if name == symbol or not symbol.startswith("_Z"):
        return name
    name, dot, suffix = name.replace("(anonymous namespace)::", "").partition(" (.")
    operator = _OPERATOR.search(name)
    name, removed = _OPERATOR.sub(_HELD, name), 1
    while removed:
        name, removed = _INNERMOST.subn("", name)
    words = [
        word
        for word in name.replace(" const::", "::").split()
        if word not in ("const", "volatile", "&", "&&")
    ]
    short = words[-1].replace(_HELD, operator[0] if operator else "") if words else symbol
    return short + (f".{suffix.removesuffix(')')}" if dot else "")
