"""Reads `compile_commands.json`.

The file may come from anywhere, and a compiler's flags can load plugins and run programs. So it never chooses
the compiler, and only flags that are known to be harmless are taken from it.
"""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.options import BuildOptions
from inspector.toolchain.text import read_text

DATABASE_NAME = "compile_commands.json"

_PATH_FLAG = re.compile(r"(-I|-isystem|-iquote|-idirafter|-include(?!-pch)|-imacros)(.*)", re.DOTALL)
_MACRO_FLAG = re.compile(r"(-D|-U)(.*)", re.DOTALL)
_LEVEL = re.compile(r"-O([0-3sgz]|fast|)")
_LEVELS = {"": 1, "g": 1, "s": 2, "z": 2, "fast": 3}
_HARMLESS = re.compile(
    r"-std=[\w+]+|-ansi|-pthread|-cpp|-f(?:no-)?(?:"
    r"exceptions|rtti|common|wrapv|strict-aliasing|builtin|fast-math|math-errno|finite-math-only|inline"
    r"|(?:un)?signed-char|short-enums|permissive|ms-extensions|gnu89-inline|omit-frame-pointer|unroll-loops"
    r"|stack-protector(?:-strong|-all)?|stack-clash-protection|fp-contract=(?:on|off|fast)"
    r"|(?:free|fixed)-form|(?:free|fixed)-line-length-\w+|default-(?:real|double|integer)-8"
    r"|allow-argument-mismatch|implicit-none|recursive)"
)
_FOR_ONE_TARGET = re.compile(
    r"-m(?:arch|tune)=[\w.+-]+|-m(?:no-)?(?:s?sse[\d.]*|avx\w*|fma|bmi2?|popcnt|cx16|backchain|packed-stack)"
)
_PASSES_NEXT_WORD_ON = ("-mllvm", "-o", "-MF", "-MT", "-MQ")


class _Entry(msgspec.Struct):
    file: str
    directory: str = "."
    command: str = ""
    arguments: list[str] = []


def read_database(path: Path, options: BuildOptions) -> dict[Path, BuildOptions]:
    """The options of each file, from its first entry. The user's own come last, so they win."""
    try:
        entries = msgspec.json.decode(read_text(path), type=list[_Entry])
        commands = [entry.arguments or shlex.split(entry.command) for entry in entries]
    except (msgspec.DecodeError, ValueError, OSError) as error:
        raise InputError(f"not a compilation database: {error}", Location(str(path))) from None
    if not all(commands):
        raise InputError("an entry has neither `command` nor `arguments`", Location(str(path)))
    if not entries:
        raise InputError("this compilation database lists no files", Location(str(path)))
    files: dict[Path, BuildOptions] = {}
    for entry, words in zip(entries, commands, strict=True):
        if "\0" in "".join((entry.directory, entry.file, *words)):
            raise InputError("not a compilation database: it holds a NUL character", Location(str(path)))
        folder = path.parent / entry.directory
        files.setdefault(Path(os.path.normpath(folder / entry.file)), _with_flags(options, words[1:], folder))
    return files


def _with_flags(options: BuildOptions, words: list[str], folder: Path) -> BuildOptions:
    levels = [level[1] for level in map(_LEVEL.fullmatch, words) if level] or ["0"]
    level = _LEVELS[levels[-1]] if levels[-1] in _LEVELS else int(levels[-1])
    flags = _harmless_flags(iter(words), folder, keeps_target=options.target is None)
    return replace(
        options,
        optimisation=level if options.optimisation is None else options.optimisation,
        compiler_flags=(*flags, *options.compiler_flags),
    )


def _harmless_flags(words: Iterator[str], folder: Path, *, keeps_target: bool) -> Iterator[str]:
    """A flag and its value become one word, so that no value can pass for a flag."""
    for word in words:
        if word in _PASSES_NEXT_WORD_ON or word.startswith("-X"):
            next(words, None)
        elif path := _PATH_FLAG.fullmatch(word):
            yield path[1] + os.path.normpath(folder / (path[2] or next(words, "")))
        elif macro := _MACRO_FLAG.fullmatch(word):
            value = macro[2] or next(words, "")
            if re.match(r"[A-Za-z_]", value):
                yield macro[1] + value
        elif _HARMLESS.fullmatch(word) or (keeps_target and _FOR_ONE_TARGET.fullmatch(word)):
            yield word
