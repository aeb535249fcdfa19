"""Tells what kind of file each input is."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from inspector.elf.archives import BINARY_MAGICS
from inspector.ir.llvm_child import BITCODE_MAGIC
from inspector.model.build import Language
from inspector.model.errors import InputError, unreadable
from inspector.model.location import Location
from inspector.model.options import BuildOptions
from inspector.toolchain.database import DATABASE_NAME, Compilation, Entry, read_command, read_database
from inspector.toolchain.flags import LANGUAGES, absolute, chosen_language

SUFFIXES = {
    Language.C: (".c", ".i", ".h"),
    Language.CXX: (".cc", ".cpp", ".cxx", ".c++", ".cp", ".ii", ".hh", ".hpp", ".hxx"),
    Language.FORTRAN: (".f", ".for", ".ftn", ".f77", ".f90", ".f95", ".f03", ".f08"),
    Language.IR: (".ll", ".bc"),
    Language.ASSEMBLY: (".s", ".asm"),
    Language.BINARY: (".o", ".a", ".so"),
    Language.STACK_USAGE: (".su",),
}
_LANGUAGES = {suffix: language for language, suffixes in SUFFIXES.items() for suffix in suffixes}
_SAMPLE_BYTES = 1 << 16
_OPENING_BYTES = 16  # further down, a NUL may stand in a comment or a string
_CXX_MARKS = re.compile(
    rb"\w::\w|#\s*include\s*<\w+>|^\s*(?:template\s*<|(?:using )?namespace |class )", re.M
)
_MARKS = {
    Language.IR: re.compile(
        rb"^(?:; ModuleID|target triple =|source_filename =|(?:define|declare) .*@)", re.M
    ),
    Language.ASSEMBLY: re.compile(rb"^\s+\.(?:text|globl|cfi_startproc)\b", re.M),
    Language.C: re.compile(rb'^\s*#\s*(?:include\s*[<"]|pragma omp)|\bint\s+main\s*\(', re.M),
}


class Input(NamedTuple):
    path: Path  # absolute
    language: Language
    options: BuildOptions  # the user's, with what a compilation database adds for this file
    left_out: tuple[str, ...] = ()  # the database's flags that may change the code, and were not taken


def read_inputs(paths: Sequence[str | Path], options: BuildOptions) -> list[Input]:
    """A compilation database stands for all its files, or only lends its flags if sources are named too.

    A file that it builds with different flags comes once for each set.
    """
    files = list(dict.fromkeys(map(_input_file, paths)))
    if not files:
        raise InputError("no input file was given")
    databases = [file for file in files if file.suffix.lower() == ".json"]
    entries = [entry for path in databases for entry in read_database(path)]
    by_real_path = defaultdict[str, list[Entry]](list)
    for entry in entries:
        by_real_path[os.path.realpath(entry.file)].append(entry)
    named = {file: by_real_path[os.path.realpath(file)] for file in files if file not in databases}
    found = [] if any(named.values()) else [read_command(entry, options) for entry in entries]
    for file, listed in named.items():
        # Quoted includes are found beside a link, so that is another file than the one it leads to.
        same = [entry._replace(file=file) for entry in listed if _place(entry.file) == _place(file)]
        compilations = [read_command(entry, options) for entry in same or listed]
        found += [*filter(None, compilations)] or [Compilation(file, options, ())]
    inputs = [
        Input(path, _language_of(path, chosen_language(own.compiler_flags)), own, left_out)
        for path, own, left_out in filter(None, found)
    ]
    if not inputs:
        raise InputError("this compilation database lists only headers", Location(str(databases[0])))
    return list({repr(source): source for source in inputs}.values())  # a script's options may not hash


def _place(file: Path) -> Path:
    return Path(os.path.realpath(file.parent), file.name)


def _language_of(path: Path, chosen: str | None) -> Language:
    """Binaries are told by content, and text by -x, by its suffix, or else by content too."""
    try:
        with path.open("rb") as file:
            sample = file.read(_SAMPLE_BYTES)
    except OSError as error:
        raise unreadable(path, error) from None
    if sample.startswith(BINARY_MAGICS):
        return Language.BINARY
    if sample.startswith(BITCODE_MAGIC):
        return Language.IR
    if chosen in LANGUAGES:
        return LANGUAGES[chosen]
    marked = (language for language, marks in _MARKS.items() if b"\0" not in sample and marks.search(sample))
    language = _LANGUAGES.get(path.suffix.lower()) or next(marked, None)
    if language is None:
        kinds = "C, C++, Fortran, LLVM IR, assembly or an ELF file"
        raise InputError(f"this is not {kinds}", Location(str(path)))
    if language is not Language.BINARY and b"\0" in sample[:_OPENING_BYTES]:
        raise InputError("this is not plain text; if it is UTF-16, save it as UTF-8", Location(str(path)))
    # `.C` is C++ to a compiler, but C to whoever writes names in capitals; `.h` is either.
    if language is Language.C and path.suffix not in (".c", ".i") and _CXX_MARKS.search(sample):
        return Language.CXX
    return language


def _input_file(name: str | Path) -> Path:
    path = absolute(Path(name))
    if path.is_dir():
        if not (path / DATABASE_NAME).is_file():
            raise InputError(f"this folder holds no {DATABASE_NAME}; name the files", Location(str(name)))
        return path / DATABASE_NAME
    if not path.is_file():
        raise InputError("not a regular file" if path.exists() else "no such file", Location(str(name)))
    return path
