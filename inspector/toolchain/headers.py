"""Caches a compilation whose result also depends on the files that the source includes."""

import functools
import os
import re
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.progress import Progress
from inspector.resource_files import resource_path
from inspector.toolchain import cache
from inspector.toolchain.embedded import zig
from inspector.toolchain.process import first_error, run

_SEARCH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
_SEARCH_FLAG = re.compile(r"-(?:I|iquote|isystem)(.+)")
_PLACE = re.compile(r"^(/.+?):(\d+):(\d+): ", re.MULTILINE)
_OLD_C = re.compile("do not support implicit")
_MAKE_WORD = re.compile(r"(?:\\[ #]|\S)+")


def compile_file(
    command: Sequence[str], stamp: str, source: Path, suffix: str, progress: Progress
) -> tuple[Path, list[Path]]:
    """Runs `command` on `source`. Returns the output, and the user's own files that it read."""
    searched = [source.parent, *(Path(flag[1]) for flag in map(_SEARCH_FLAG.fullmatch, command) if flag)]
    variables = [os.environ.get(name) for name in _SEARCH_VARIABLES]
    key = cache.digest(command, stamp, source, source.read_bytes(), Path.cwd(), variables)
    if listing := cache.find(f"{key}.read"):
        files = [*map(os.fsdecode, msgspec.msgpack.decode(listing.read_bytes(), type=list[bytes]))]
        if output := cache.find(cache.digest(key, _state(files, searched)) + suffix):
            return output, _own(files)

    with cache.scratch_folder() as folder:
        output, rule, listing = folder / f"output{suffix}", folder / "rule.d", folder / "listing"
        started = time.time_ns()
        arguments: list[str | Path] = [source, "-o", output, "-MD", "-MT", "output", "-MF", rule]
        result = run([*command, *arguments], f"Compiling {source.name}", progress)
        if result.returncode:
            raise _in_users_terms(first_error(result), result.stderr)
        files = [str(source), *_prerequisites(rule)]
        state = _state(files, searched)
        if any(started <= file.stat().st_mtime_ns <= time.time_ns() for file in _own(files)):
            state.append(str(started))  # a file was saved meanwhile, so nothing may find this output again
        listing.write_bytes(msgspec.msgpack.encode([os.fsencode(file) for file in files]))
        cache.keep(listing, f"{key}.read")
        return cache.keep(output, cache.digest(key, state) + suffix), _own(files)


def is_system_file(path: str | Path) -> bool:
    return _system_folders().match(str(path)) is not None


@functools.cache
def _system_folders() -> re.Pattern[str]:
    ours = [re.escape(str(folder)) for folder in (zig().parent, resource_path("include"))]
    return re.compile("|".join([r"/usr/(?:lib|lib64|include|[\w-]+-linux-gnu)/", *ours]))


def _in_users_terms(error: InputError, diagnostics: str) -> InputError:
    """An error inside a library's template is shown at the user's line that led there."""
    if _OLD_C.search(error.message):
        return InputError(f"{error.message}; old C builds with --cflags=-std=gnu89", error.location)
    if error.location is None or not is_system_file(error.location.file):
        return error
    for file, line, column in _PLACE.findall(diagnostics):
        if not is_system_file(file):
            return InputError(
                f"{error.message} (in {error.location})", Location(file, int(line), "", int(column))
            )
    return error


def _own(files: Iterable[str]) -> list[Path]:
    paths = (Path(file) for file in dict.fromkeys(files) if not is_system_file(file))
    return [path for path in paths if path.is_file()]


def _prerequisites(rule: Path) -> list[str]:
    if not rule.exists():  # nothing was preprocessed
        return []
    text = os.fsdecode(rule.read_bytes()).replace("\\\n", " ").partition(": ")[2]
    names = (re.sub(r"\\([ #:])|\$(\$)", r"\1\2", word) for word in _MAKE_WORD.findall(text))
    return [str(Path(name).absolute()) for name in names]


def _state(files: Sequence[str], searched: Sequence[Path]) -> list[str]:
    """A file of C++ reads hundreds of headers, for which `Path` is too slow."""
    state = []
    for file in files:
        try:
            state.append(cache.file_stamp(file) if is_system_file(file) else cache.file_digest(Path(file)))
        except OSError:
            state.append("missing")
    # A new file can hide a header further along the search path, or turn a __has_include.
    included = {part for file in files for part in file.split("/")}
    for folder in searched:
        names = os.listdir(folder) if os.access(folder, os.R_OK) and folder.is_dir() else []  # noqa: PTH208
        state += sorted(name for name in names if name in included or name.endswith((".h", ".hpp")))
    return state
