"""Builds a recorded compilation again, for the simulator."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from functools import cache as once
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

import inspector
from inspector.model.build import Build, Language
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.options import BuildOptions
from inspector.model.progress import Progress
from inspector.projects.records import Record, as_recorded, read_record
from inspector.resource_files import resource_path
from inspector.toolchain import cache
from inspector.toolchain.compiler import find_compiler
from inspector.toolchain.database import Entry, read_command
from inspector.toolchain.flags import SEARCH_FLAGS, read_flags
from inspector.toolchain.inputs import read_inputs
from inspector.toolchain.process import run
from inspector.toolchain.processor import processor_stamp
from inspector.wording import as_text

_OPENMP = re.compile(r"-fopenmp(=.*)?")
# These would put the calls of another runtime into the code, or write files.
_LEFT_OUT = re.compile(
    r"--?coverage|-pg?|-f(no-)?(sanitize|profile|test-coverage|coverage|instrument|dump|save-|opt-info|callgraph)"
    r".*|--?save-temps.*|-Wa,.*|-module-dir.*|-include-pch.*|-fopenmp-targets.*|--offload.*|-f(no-)?offload.*"
)
_PATH_FLAG = re.compile(rf"({'|'.join(SEARCH_FLAGS)}|-include|-imacros)(/.*)")


class _Failure(Struct):
    message: str
    location: Location | None


def recorded_unit(packed: bytes, holder: str, options: BuildOptions, progress: Progress) -> Build:
    """A build of that one unit, with its assembly. A link's record gives one of no unit."""
    key = (packed, options, _own_version())

    def compute() -> Build:
        record = read_record(packed, holder)
        return _build(record, options, progress) if record.source else Build(options=options, units=[])

    # Tests that start together share most of their files.
    with cache.exclusively(f"unit-{cache.digest(packed)[:3]}", lambda: progress("Compiling", None)):
        return cache.cached_value(key, ".unit", Build, compute)


@once
def _own_version() -> str:
    files = sorted(Path(inspector.__file__).parent.rglob("*.py"))
    return cache.digest([*map(cache.file_stamp, files)], processor_stamp())


def _build(record: Record, options: BuildOptions, progress: Progress) -> Build:
    from inspector.building.program import build_files, with_assembly

    failures = []
    with as_recorded(record) as root:
        for attempt in _attempts(record, root, options, progress):
            try:
                built = with_assembly(build_files([root + record.source], attempt, progress), progress)
                # A finding with no place is about a flag, which the user did not choose for this compiler.
                return _at_home(
                    replace(built, findings=[each for each in built.findings if each.locations]), root
                )
            except InputError as error:
                failures.append(error)
    if not failures:
        raise InputError(f"its compiler, {record.compiler}, is not installed here", Location(record.source))
    place = failures[-1].location or Location(record.source)
    raise InputError(failures[-1].message, replace(place, file=place.file.removeprefix(root)))


def _attempts(record: Record, root: str, options: BuildOptions, progress: Progress) -> Iterator[BuildOptions]:
    """The embedded Clang checks more than any other compiler, but a run measures the project's own frames."""
    words = ["-J" if word == "-module-dir" else word for word in record.words]
    entry = Entry(Path(record.source), Path(record.folder), [Path(record.compiler).name, *words])
    compilation = read_command(entry, options)
    assert compilation
    flags = [*compilation.options.compiler_flags]
    language = read_inputs([root + record.source], compilation.options)[0].language
    others = [each for each in compilation.left_out if not _LEFT_OUT.fullmatch(each)]
    if not any(map(_OPENMP.fullmatch, words)):
        flags.append("-fno-openmp")
    if language is Language.FORTRAN:
        flags.insert(0, f"-I{record.folder}")
    if root:
        flags = _with_copies(flags, root, Path(record.source).parent, language)
    compiler = record.compiler if shutil.which(record.compiler) else shutil.which(Path(record.compiler).name)

    def attempt(compiler: str | None, more: Sequence[str]) -> BuildOptions:
        words = [word for flag in more for word in flag.split(" ", 1)]
        return replace(compilation.options, compiler=compiler, compiler_flags=(*words, *flags))

    def with_own_compiler() -> Iterator[BuildOptions]:
        if compiler:  # the files that it builds must agree with the others on the size of a lock
            header = [] if language is Language.FORTRAN else [f"-isystem{resource_path('include')}"]
            yield attempt(compiler, [*others, *header])

    if not options.race_probes:
        yield from with_own_compiler()
    if language is not Language.FORTRAN and "-stdlib=libc++" not in others:
        yield attempt(None, [*(flag for flag in others if _is_clangs(flag, progress)), "-Wno-everything"])
    if options.race_probes:
        yield from with_own_compiler()


def _is_clangs(flag: str, progress: Progress) -> bool:
    compiler = find_compiler(None)
    command = [*compiler.command, *flag.split(" ", 1), "-fsyntax-only", "-xc", os.devnull]
    return cache.cached_value(
        (command, compiler.stamp),
        ".taken",
        bool,
        lambda: not run(command, "Reading the flags", progress).returncode,
    )


def _with_copies(flags: Sequence[str], root: str, home: Path, language: Language) -> list[str]:
    """The originals come behind the copies, for a header that a macro names and that was not recorded."""
    moved, behind = [], [f"-I{home}"]
    for flag in flags:
        found = _PATH_FLAG.fullmatch(flag)
        moved.append(found[1] + root + found[2] if found and Path(root + found[2]).exists() else flag)
        if found and found[1] in SEARCH_FLAGS:
            behind.append(flag)
    if language is Language.FORTRAN:
        return [*moved, *behind]
    return [
        *moved,
        *(f"-idirafter{flag.value}" for flag in read_flags(behind)),
        f"-fmacro-prefix-map={root}=",
    ]


def _at_home(built: Build, root: str) -> Build:
    """With the files' own paths, and only the IR that a second look starts from."""
    from inspector.passes.pipeline import RACE_PROBES

    (unit,) = built.units
    stages = [stage for stage in unit.stages if stage.name != RACE_PROBES][-1:]
    built = replace(built, units=[replace(unit, stages=stages)])
    if not root:
        return built
    import msgspec

    # A string constant must keep its length, and slashes name the same file.
    def home(found: re.Match[bytes]) -> bytes:
        return b";" + b"/" * (len(found[0]) - 1) if found[1] else b""

    text = re.sub(b"(;)?" + re.escape(as_text(root).encode()), home, msgspec.json.encode(built))
    return msgspec.json.decode(text, type=Build)
