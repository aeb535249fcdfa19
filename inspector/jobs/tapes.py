"""Makes a run's tape, and later its journal again, unless the program or its input has changed."""

import os
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from xxhash import xxh3_128, xxh3_128_hexdigest

from inspector.jobs.again import FirstRun
from inspector.machine.journal import MOST_BYTES
from inspector.machine.linking import with_archives
from inspector.model.build import Build, Language
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.options import RunOptions
from inspector.model.tape import FileRead, InputFile, Tape
from inspector.toolchain.text import read_text

_LONGEST_JOURNAL = 8 * MOST_BYTES
_NOT_FILES = ("/proc/", "/sys/", "/dev/")
_READS_ENVIRONMENT = ("getenv", "get_environment_variable", "GetEnvVariable")


def make_tape(first: FirstRun, options: RunOptions, reads: Mapping[str, Sequence[FileRead]]) -> Tape:
    """What came from a pipe, or from a file that the run itself has changed, stays in it."""
    try:
        first.require_repeatable()
        binaries = _binaries(first.build)
    except InputError as error:
        return Tape(obstacle=error.message)
    journal, inputs = bytearray(Path(first.journals.system_calls).read_bytes()), []
    for path, parts in reads.items():
        with suppress(OSError):
            size, contents = _read(path, parts)
            if all(
                journal[at : at + size] == data for (at, _, size), data in zip(parts, contents, strict=True)
            ):
                inputs.append(InputFile(path, size, _digest(contents), [*parts]))
                for part in parts:
                    journal[part.position : part.position + part.size] = bytes(part.size)
    return Tape(
        journal=zlib.compress(journal, 1),
        ending=first.journal_ending,
        inputs=inputs,
        settings=dict(first.settings or {}),
        variables=_variables(first.build, options),
        binaries=binaries,
    )


def journal_of(tape: Tape, build: Build, options: RunOptions) -> bytes:
    """A build in hand is the program itself, so only a saved one is compared with its sources."""
    if not build.paths and not build.modules:
        _require_same_sources(build)
    for path, digest in _binaries(build).items():
        if tape.binaries.get(path) != digest:
            raise _changed("program", path)
    variables = _variables(build, options)
    for name, _ in sorted(variables.items() ^ tape.variables.items()):
        raise InputError(
            f"the run cannot be replayed: its input has changed, in the environment variable {name}"
        )
    try:
        journal = bytearray(zlib.decompressobj().decompress(tape.journal, _LONGEST_JOURNAL))
    except zlib.error:
        raise InputError("this trace is damaged: its journal cannot be decompressed") from None
    for each in tape.inputs:
        if not all(0 <= part.position <= part.position + part.size <= len(journal) for part in each.reads):
            raise InputError("this trace is damaged: an input lies outside its journal")
        try:
            size, contents = _read(each.path, each.reads)
        except (OSError, ValueError, OverflowError):
            raise _changed("input", each.path, "cannot be read") from None
        if (size, _digest(contents)) != (each.size, each.digest):
            raise _changed("input", each.path)
        for part, data in zip(each.reads, contents, strict=True):
            journal[part.position : part.position + len(data)] = data
    return bytes(journal)


def _require_same_sources(build: Build) -> None:
    for path, text in build.sources.items():
        if not Path(path).is_file():
            raise _changed("program", path, "is gone")
        if read_text(Path(path)) != text:
            raise _changed("program", path)


def _changed(what: str, path: str, how: str = "has changed") -> InputError:
    return InputError(f"the run cannot be replayed: this file of its {what} {how}", Location(path))


def _read(path: str, parts: Sequence[FileRead]) -> tuple[int, list[bytes]]:
    if path.startswith(_NOT_FILES) or not Path(path).is_file():
        raise FileNotFoundError(path)
    with Path(path).open("rb") as file:
        return os.fstat(file.fileno()).st_size, [
            os.pread(file.fileno(), each.size, each.offset) for each in parts
        ]


def _digest(contents: Sequence[bytes]) -> str:
    digest = xxh3_128()
    for data in contents:
        digest.update(data)
    return digest.hexdigest()


def _binaries(build: Build) -> dict[str, str]:
    paths = (Path(unit.path) for unit in with_archives(build).units if unit.language is Language.BINARY)
    return {str(path): xxh3_128_hexdigest(path.read_bytes()) if path.is_file() else "" for path in paths}


def _variables(build: Build, options: RunOptions) -> dict[str, str]:
    """The journal does not see the environment. A program asks by a name, which stands in its code."""
    texts = [unit.assembly or "" for unit in build.units]
    if not any(word in text for word in _READS_ENVIRONMENT for text in texts):
        return {}
    return {
        name: xxh3_128_hexdigest(os.fsencode(value))
        for name, value in os.environ.items()
        if name not in options.environment and not name.startswith(("OMP_", "KMP_", "GOMP_"))
        if any(f'"{name}{end}' in text for text in texts for end in '"\\')
    }
