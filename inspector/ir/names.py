"""Symbol names as people read them."""

import re
from collections.abc import Collection
from functools import lru_cache

import pycxxfilt

from inspector.model.outlined import is_outlined, outlined_noun

COPY_SUFFIX = ".inspector."  # and a number: a Check's copy of a function

# Rust's older scheme borrows C++'s, ends in a hash, and spells punctuation with escapes.
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}(?= |$)")
_RUST_ESCAPE = re.compile(r"(?:(?:^|(?<=::))_)?\$([A-Z]{1,2}|u[0-9a-f]{1,5})\$")
_RUST_PUNCTUATION = {"SP": "@", "BP": "*", "RF": "&", "LT": "<", "GT": ">", "LP": "(", "RP": ")", "C": ","}
_FLANG = re.compile(r"_Q((?:[MSF][a-z0-9_]*|B\d+)*[PE][a-z0-9_]+)(\..*)?")

_OPERATOR = re.compile(r"operator(?:\(\)|<=>|->|[<>]{1,2}=?| [\w ]+)")
_INNERMOST = re.compile(r"<[^<>()]*>|\([^<>()]*\)")
_HELD = "\0"
_QUALIFIERS = ("const", "volatile", "&", "&&")


@lru_cache(maxsize=1 << 16)
def demangle(name: str) -> str:
    """The source spelling of a C++, Rust or Flang symbol. Any other name comes back as it is."""
    name = name.removeprefix("\x01").partition(COPY_SUFFIX)[0]
    if fortran := _FLANG.fullmatch(name):
        return "::".join(re.findall(r"[MSFPE]([a-z0-9_]+)", fortran[1])) + (fortran[2] or "")
    if not name.startswith(("_Z", "_R", "?")):
        return name
    try:
        readable = pycxxfilt.demangle(name) or name
    except ValueError:
        return name
    path, hashes = _RUST_HASH.subn("", readable)
    return _RUST_ESCAPE.sub(_rust_character, path.replace("..", "::")) if hashes else readable


@lru_cache(maxsize=4096)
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
    words = [word for word in name.replace(" const::", "::").split() if word not in _QUALIFIERS]
    short = words[-1].replace(_HELD, operator[0] if operator else "") if words else symbol
    return short + (f".{suffix.removesuffix(')')}" if dot else "")


def spoken_name(symbol: str) -> str:
    """For a message, where the compiler's name for a construct's code would mean nothing."""
    return f"a {outlined_noun(symbol)}" if is_outlined(symbol) else demangle(symbol)


def is_named(symbol: str, names: Collection[str]) -> bool:
    """Whether a user may mean the symbol by one of `names`: mangled, in full, or short."""
    if not names:  # spares demangling
        return False
    readable = demangle(symbol)
    return any(name in names for name in (symbol, readable, readable.partition("(")[0], short_name(symbol)))


def _rust_character(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if code[0] == "u" else _RUST_PUNCTUATION.get(code, escape[0])
