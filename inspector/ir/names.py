"""Symbol names as people read them."""

import re
from functools import lru_cache

import pycxxfilt

# Rust's older scheme borrows C++'s, ends in a hash, and spells punctuation with escapes.
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}(?= |$)")
_RUST_ESCAPE = re.compile(r"(?:(?:^|(?<=::))_)?\$([A-Z]{1,2}|u[0-9a-f]{1,5})\$")
_RUST_PUNCTUATION = {"SP": "@", "BP": "*", "RF": "&", "LT": "<", "GT": ">", "LP": "(", "RP": ")", "C": ","}
_FLANG = re.compile(r"_Q((?:[MSF][a-z0-9_]+)*P[a-z0-9_]+)(\..*)?")


@lru_cache(maxsize=1 << 16)
def demangle(name: str) -> str:
    """The source spelling of a C++, Rust or Flang symbol. Any other name comes back as it is."""
    name = name.removeprefix("\x01")
    if fortran := _FLANG.fullmatch(name):
        return "::".join(re.findall(r"[a-z0-9_]+", fortran[1])) + (fortran[2] or "")
    if not name.startswith(("_Z", "_R", "?")):
        return name
    try:
        readable = pycxxfilt.demangle(name) or name
    except ValueError:
        return name
    path, hashes = _RUST_HASH.subn("", readable)
    return _RUST_ESCAPE.sub(_rust_character, path.replace("..", "::")) if hashes else readable


def _rust_character(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if code[0] == "u" else _RUST_PUNCTUATION.get(code, escape[0])
