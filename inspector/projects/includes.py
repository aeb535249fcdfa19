"""The project's files that a source may read: headers, Fortran's included files and modules.

They are found by reading the text, since asking the compiler would run its preprocessor a second time. Every
branch of an `#if` counts, which also serves another compiler. The wrappers import this, so it avoids `re`.
"""

import os

_SYSTEM_FOLDERS = ("/usr/include/", "/usr/lib/", "/usr/lib64/")
_SEPARATORS = bytes.maketrans(b",:()&!", b"      ")
_CLOSERS = {b'"': b'"', b"<": b">", b"'": b"'"}


def files_read(starts: list[str], folders: list[str], is_fortran: bool) -> dict[str, bytes]:
    """By absolute path. `folders` is the search path, and what the system installed is left out."""
    folders = [folder for folder in dict.fromkeys(folders) if not (folder + "/").startswith(_SYSTEM_FOLDERS)]
    files: dict[str, bytes] = {}
    waiting, tried, searched = [*starts], set[str](), set[str]()
    while waiting:
        if (path := os.path.normpath(waiting.pop())) in tried:
            continue
        tried.add(path)
        try:
            with open(path, "rb") as file:
                files[path] = text = file.read()
        except (OSError, ValueError):
            continue
        for name in _included(text) + (_modules(text) if is_fortran else []):
            places = [os.path.dirname(path), *(() if name in searched else folders)]
            searched.add(name)
            found = (os.path.join(folder, name) for folder in places)
            waiting += (each for each in found if not each.startswith(_SYSTEM_FOLDERS))
    return files


def _included(text: bytes) -> list[str]:
    names = []
    for keyword in (b"include", b"INCLUDE", b"Include"):
        for rest in text.split(keyword)[1:]:
            line = rest[:4096].partition(b"\n")[0].removeprefix(b"_next").lstrip(b" \t(")
            if closer := _CLOSERS.get(line[:1]):
                names.append(os.fsdecode(line[1:].partition(closer)[0]))
    return names


def _modules(text: bytes) -> list[str]:
    """Flang's module files are Fortran too, and name those that they need."""
    names: list[str] = []
    for statement in text.lower().replace(b";", b"\n").split(b"\n"):
        statement = statement.lstrip().removeprefix(b"!$").lstrip()
        if statement.startswith((b"use", b"submodule", b"!need$")):
            words = [os.fsdecode(word) for word in statement.translate(_SEPARATORS).split()[:5]]
            names += (f"{word}{suffix}" for word in words[1:] for suffix in (".mod", ".smod"))
            if words[0] == "submodule" and len(words) > 3:
                names += f"{words[1]}@{words[2]}.smod", f"{words[1]}-{words[2]}.mod"
    return names
