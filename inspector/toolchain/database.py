"""Reads `compile_commands.json`.

The file may come from anywhere, and a compiler's flags can load plugins and run programs. So it never chooses
the compiler, and only flags that are known to be harmless are taken from it.
"""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from inspector.ir.triples import architecture
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.options import BuildOptions, Level
from inspector.toolchain.flags import LANGUAGES, SEARCH_FLAGS, Flag, absolute, read_flags, with_response_files
from inspector.toolchain.known_flags import IMMATERIAL, KEPT, KEPT_FOR_ITS_TARGET
from inspector.toolchain.targets import is_host, triple_of
from inspector.toolchain.text import read_text

DATABASE_NAME = "compile_commands.json"

_LEVEL = re.compile(r"-O(\d+|[sgz]|fast|)")
_LEVELS: dict[str, tuple[Level, tuple[str, ...]]] = {
    "": (1, ()),
    "g": (1, ("-Og",)),
    "s": ("s", ()),
    "z": ("z", ()),
    "fast": (3, ("-ffast-math",)),
}
_WITH_PREFIX = {"-iwithprefix": "-idirafter", "-iwithprefixbefore": "-I"}
_FORCED_INCLUDES = ("-include", "-imacros")
_CXX_DRIVER = re.compile(r".*\+\+(?:-?[\d.]+)?|(?:mpi)?(?:CC|cxx|icp[cx])")
_CROSS_COMPILER = re.compile(
    r"((?:s390x|x86_64|i\d86|aarch64|arm|powerpc|ppc|riscv|mips)\w*(?:-[a-z]\w*)+)-[a-z]"
)
_MICROSOFT_DRIVER = re.compile(r"(?:.*\\)?(?:clang-)?cl(?:\.exe)?", re.IGNORECASE)
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:(\$)\$?|(`)|.)", re.DOTALL)  # CMake leaves a dollar doubled, as Make needs it
_SHELL_EXPANSION = re.compile(r"[$`]")


class _Record(msgspec.Struct):
    file: str
    directory: str = "."
    command: str = ""
    arguments: list[str] = []


class Entry(NamedTuple):
    file: Path
    folder: Path  # where the command runs
    words: list[str]


class Compilation(NamedTuple):
    path: Path
    options: BuildOptions  # the user's own flags come last, so they win
    left_out: tuple[str, ...]  # flags that may change the code, and were not taken


def read_database(path: Path) -> list[Entry]:
    try:
        entries = msgspec.json.decode(read_text(path), type=list[_Record])
        commands = [entry.arguments or _words(entry.command) for entry in entries]
    except (msgspec.DecodeError, ValueError, OSError) as error:
        raise InputError(f"not a compilation database: {error}", Location(str(path))) from None
    if not all(commands):
        raise InputError("an entry has neither `command` nor `arguments`", Location(str(path)))
    if not entries:
        raise InputError("this compilation database lists no files", Location(str(path)))
    home = path.resolve().parent if path.is_symlink() else path.parent
    found = []
    for entry, words in zip(entries, commands, strict=True):
        if "\0" in "".join((entry.directory, entry.file, *words)):
            raise InputError("not a compilation database: it holds a NUL character", Location(str(path)))
        if _MICROSOFT_DRIVER.fullmatch(Path(words[0]).name):
            raise InputError("these are cl's flags; only GCC's and Clang's can be read", Location(str(path)))
        # The file is UTF-8 whatever the locale is.
        directory, file, *words = (
            os.fsdecode(each.encode()) for each in (entry.directory, entry.file, *words)
        )
        folder = absolute(home / directory)
        found.append(Entry(absolute(folder / file), folder, words))
    return found


def _words(command: str) -> list[str]:
    """As a shell splits it. Unlike shlex, that drops the backslash of `\\$` within double quotes too."""

    def unescaped(quoted: re.Match[str]) -> str:
        if quoted[0].startswith('"'):
            return _ESCAPE.sub(lambda found: found[1] or found[2] or found[0], quoted[0])
        return quoted[0]

    return shlex.split(_QUOTED.sub(unescaped, command))


def read_command(entry: Entry, options: BuildOptions) -> Compilation | None:
    """None if it only precompiles a header."""
    file, folder, words = entry
    flags = [*_with_passed_on(read_flags(with_response_files(words, folder)), folder)]
    # A launcher such as ccache may stand before the compiler.
    programs = [Path(flag.value).name for flag in takewhile(lambda flag: not flag.name, flags)]
    language = _language(file, folder, flags, programs)
    if language.endswith("-header"):
        return None
    target = _target(flags, programs)
    is_for_target = architecture(triple_of(options.target or target)) == architecture(triple_of(target))
    level, kept, left_out = "0", [], []
    for flag in _with_full_paths(flags, folder):
        name, value = flag
        if found := _LEVEL.fullmatch(name):
            level = found[1]
        elif _is_harmless(flag) or (is_for_target and KEPT_FOR_ITS_TARGET.fullmatch(name)):
            kept.append(name + value)  # as one word, so that no value can pass for a flag
        elif not _is_accounted_for(flag):
            left_out.append(str(flag))
    if language in LANGUAGES:
        kept.append(f"-x{language}")
    elif language != "none":
        left_out.append(f"-x {language}")
    optimisation, implied = _LEVELS.get(level) or (min(int(level), 3), ())
    if options.optimisation is not None:
        optimisation, implied = options.optimisation, ()
    merged = replace(
        options,
        target=options.target or target,
        optimisation=optimisation,
        compiler_flags=(*implied, *kept, *options.compiler_flags),
    )
    return Compilation(file, merged, tuple(left_out))


def _with_passed_on(flags: Iterator[Flag], folder: Path) -> Iterator[Flag]:
    """What the driver passes on to the preprocessor, and then to Clang's front end, comes after the rest."""
    passed: dict[str, list[str]] = {"-Xpreprocessor": [], "-Xclang": []}
    for flag in flags:
        if flag.name.startswith("-Wp,"):
            passed["-Xpreprocessor"] += flag.name.split(",")[1:]
        elif flag.name.startswith("-Xclang="):
            passed["-Xclang"].append(flag.name.partition("=")[2])
        elif flag.name in passed:
            passed[flag.name].append(flag.value)
        else:
            yield flag
    for words in passed.values():
        yield from read_flags(with_response_files(words, folder))


def _language(file: Path, folder: Path, flags: Sequence[Flag], programs: Sequence[str]) -> str:
    """As -x names it. That flag holds only for the files after it."""
    language = "none"
    for name, value in flags:
        if name == "-x":
            language = value
        elif not name and os.path.realpath(folder / value) == os.path.realpath(file):
            break
    is_cxx = language == "none" and file.suffix in (".c", ".i") and any(map(_CXX_DRIVER.fullmatch, programs))
    return "c++" if is_cxx else language


def _target(flags: Sequence[Flag], programs: Sequence[str]) -> str | None:
    """None for this machine."""
    triples = [found[1] for found in map(_CROSS_COMPILER.match, programs) if found]
    triples += (flag.name.partition("=")[2] for flag in flags if flag.name.startswith("--target="))
    return triples[-1] if triples and not is_host(triple_of(triples[-1])) else None


def _with_full_paths(flags: Sequence[Flag], folder: Path) -> Iterator[Flag]:
    """The compiler will run in another folder than the entry's."""
    prefix, included = None, {absolute(folder / flag.value) for flag in flags if flag.name == "-include"}
    for name, value in flags:
        if name == "-iprefix":
            prefix = value
        elif name in _WITH_PREFIX and prefix is not None:
            yield Flag(_WITH_PREFIX[name], str(absolute(folder / (prefix + value))))
        elif name in SEARCH_FLAGS and value != "-" and not value.startswith(("=", "$")):
            yield Flag(name, str(absolute(folder / value)))
        elif name == "-J":  # gfortran also reads modules there
            yield Flag("-I", str(absolute(folder / value)))
        elif name in _FORCED_INCLUDES:
            yield Flag(name, _forced_include(value, flags, folder))
        elif name.startswith("-ffile-prefix-map="):  # debug information must keep the real paths
            yield Flag(name.replace("file", "macro", 1))
        elif name == "-include-pch" and value.endswith((".pch", ".gch")):
            header = absolute(folder / value[:-4])  # only the compiler that wrote the file can read it
            if header not in included:
                yield Flag("-include", str(header)) if header.is_file() else Flag(name, value)
        else:
            yield Flag(name, value)


def _forced_include(name: str, flags: Sequence[Flag], folder: Path) -> str:
    """It is sought in the working folder, and then along the search path."""
    if os.path.isfile(folder / name) or not re.match(r"[\w.]", name):  # noqa: PTH113  # it raises no error
        return str(absolute(folder / name))
    if not os.path.lexists(name):
        return name
    # The compiler would take the file of that name in our own working folder.
    places = (folder / flag.value / name for kind in SEARCH_FLAGS for flag in flags if flag.name == kind)
    return str(absolute(next(filter(os.path.isfile, places), folder / name)))


def _is_harmless(flag: Flag) -> bool:
    if flag.name in ("-D", "-U"):
        return bool(re.match(r"[A-Za-z_]", flag.value))
    if flag.name in SEARCH_FLAGS:
        return flag.value.startswith("/")
    return flag.name in _FORCED_INCLUDES or bool(KEPT.fullmatch(flag.name))


def _is_accounted_for(flag: Flag) -> bool:
    if not flag.name:
        return not _SHELL_EXPANSION.match(flag.value)
    return flag.name == "-x" or flag.name.startswith("--target=") or bool(IMMATERIAL.fullmatch(flag.name))
