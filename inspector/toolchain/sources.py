"""Collects the source text that a build shows and a saved trace carries."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from inspector.model.build import Language
from inspector.toolchain.headers import is_system_file
from inspector.toolchain.inputs import SUFFIXES
from inspector.toolchain.text import read_text
from inspector.wording import as_text

_SIZE_LIMIT = 16 << 20
_SOURCE_SUFFIXES = frozenset(
    suffix for language in (Language.C, Language.CXX, Language.FORTRAN) for suffix in SUFFIXES[language]
) | {".inc", ".inl", ".tcc", ".ipp", ".def", ".cu", ".rs", ".zig", ".s"}
_ESCAPE = re.compile(rb"\\(?:([0-7]{3})|(.))")
FILE_DIRECTIVE = re.compile(r'\.file\s+(\d+)\s+"([^"]*)"(?:[ \t]+"([^"]*)")?')


def read_sources(files: Iterable[str | Path]) -> dict[str, str]:
    """The text of those that can be read, by normalised path."""
    texts = {}
    for name in dict.fromkeys(map(os.path.normpath, files)):
        try:
            if Path(name).is_file() and Path(name).stat().st_size <= _SIZE_LIMIT:
                texts[as_text(name)] = read_text(Path(name))
        except (OSError, ValueError):
            continue
    return texts


def named_sources(names: Iterable[str], beside: Path) -> dict[str, str]:
    """The sources that the debug information of the file `beside` names, or their namesakes in its folder.

    Debug information can name any file, and traces are passed around, so only source files are taken.
    """
    texts = {}
    for name in names:
        places = (beside.parent / name, beside.with_name(Path(name).name)) if Path(name).name else ()
        allowed = (place for place in places if "\0" not in name and _is_users_source(place))
        if not is_system_file(name) and (found := read_sources(allowed)):
            texts[name] = next(iter(found.values()))
    return texts


def assembly_files(assembly: str) -> list[str]:
    return [file for _, file in numbered_files(assembly)]


def numbered_files(assembly: str) -> list[tuple[str, str]]:
    """What `.file` directives name. File 0, if any, names the folder that the others are relative to."""
    entries = FILE_DIRECTIVE.findall(assembly)
    base = next((folder for number, folder, name in entries if number == "0" and name), "")
    paths = ((number, os.path.normpath(Path(base, folder, name))) for number, folder, name in entries)
    return [(number, as_text(unescaped(path))) for number, path in paths]


def unescaped(name: str) -> str:
    """Compilers write a path's bytes beyond ASCII in octal, in assembly and in line markers."""
    raw = _ESCAPE.sub(lambda found: found[2] or bytes([int(found[1], 8) & 0xFF]), os.fsencode(name))
    return os.fsdecode(raw)


def _is_users_source(path: Path) -> bool:
    return Path(os.path.realpath(path)).suffix.lower() in _SOURCE_SUFFIXES
