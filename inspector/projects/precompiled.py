"""A precompiled header serves only the flags that it was made with, so a record names its source instead.

A note beside it says where that is. The wrappers import this.
"""

import os

_SUFFIXES = (".gch", ".pch")
_NOTE = ".inspector"


def note_source(output: str, header: str) -> None:
    if output.endswith(_SUFFIXES) and os.path.isfile(output):
        with open(output + _NOTE, "wb") as file:
            file.write(os.fsencode(os.path.abspath(header)))


def with_sources(words: list[str], folders: list[str]) -> list[str]:
    """And with full paths, from the search path `folders`. CMake names both forms of a header for Clang."""
    result: list[str] = []
    included, rest = set[str](), iter(words)
    for word in rest:
        if word not in ("-include", "-include-pch"):
            result.append(word)
            continue
        if result[-1:] == ["-Xclang"]:
            result.pop()
            next(rest, "")
        name = next(rest, "")
        paths = [os.path.abspath(os.path.join(folder, name)) for folder in (".", *folders)]
        found = (_source_of(path) or (os.path.isfile(path) and word == "-include" and path) for path in paths)
        if not (source := next(filter(None, found), "")):
            result += word, name
        elif source not in included:
            result += "-include", source
            included.add(source)
    return result


def _source_of(path: str) -> str:
    for note in (path + suffix + _NOTE for suffix in (*_SUFFIXES, "")):
        if os.path.isfile(note):
            with open(note, "rb") as file:
                return os.fsdecode(file.read())
    return ""
